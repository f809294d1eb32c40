"""Run a command, and measure its time and the peak memory of all its processes."""

import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def measure(command, environment, with_memory=False, given=""):
    """Watching memory takes time, so a run gives either a true time or a true peak."""
    peak = 0
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as stdin:
        stdin.write(given.encode())
        stdin.seek(0)
        began = time.perf_counter()
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=stdin,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        while with_memory and process.poll() is None:
            peak = max(peak, _kilobytes(process.pid))
            time.sleep(0.005)
        process.wait()
        seconds = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(
                f"exit {process.returncode}: {' '.join(map(str, command))}"
            )
        output.seek(0)
        return Run(seconds, peak / 1000, output.read().decode())


def _kilobytes(pid):
    """The peaks of a process and its live children, shared pages in each."""
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(status.split("VmHWM:")[1].split()[0]) + sum(
            map(_kilobytes, children)
        )
    return 0
