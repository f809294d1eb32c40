"""Run a command, and measure its time and the peak memory of all its processes."""

import os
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


def measure(command, environment, with_memory=False):
    """Watching memory takes time, so a run gives either a true time or a true peak."""
    peaks = {}
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        while with_memory and process.poll() is None:
            _note_peaks(process.pid, peaks)
            time.sleep(0.005)
        process.wait()
        seconds = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(
                f"exit {process.returncode}: {' '.join(map(str, command))}"
            )
        output.seek(0)
        return Run(seconds, sum(peaks.values()) / 1000, output.read().decode())


def _note_peaks(pid, peaks):
    """Each process's own peak counts in full, shared pages included. Linux only."""
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        peaks[pid] = int(status.split("VmHWM:")[1].split()[0])
        for task in os.listdir(f"/proc/{pid}/task"):
            for child in Path(f"/proc/{pid}/task/{task}/children").read_text().split():
                _note_peaks(int(child), peaks)
