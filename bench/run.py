"""Time token-audit beside ccusage on the enlarged corpus: `make bench`."""

import argparse
import compileall
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import measure

ROOT = Path(__file__).resolve().parent.parent
PEER = "ccusage@20.0.24"
PEER_ARGUMENTS = "claude daily --offline --json --mode calculate --timezone UTC"
EXPECTED = {"requests": "95460", "cost_usd": "12496.958950"}  # of 12 copies
OURS = [sys.executable, "-m", "token_audit"]


def enlarged(corpus, work, copies):
    folder = work / f"copies-{copies}"
    if not folder.exists():
        draft = work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        command = [sys.executable, corpus / "enlarge.py", draft, str(copies)]
        subprocess.run(command, check=True)
        draft.rename(folder)
    return folder


def peer_program(work):
    pattern = "node_modules/@ccusage/*/bin/ccusage"
    if not any(work.glob(pattern)):
        command = ["npm", "install", "--prefix", work, PEER, "--ignore-scripts"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    program = next(work.glob(pattern))
    program.chmod(0o755)
    return program


class Bench:
    def __init__(self, corpus, work):
        self.large = enlarged(corpus, work, 12)
        self.one, self.ten = (enlarged(corpus, work, copies) for copies in (1, 10))
        self.peer = [peer_program(work), *PEER_ARGUMENTS.split()]
        self.cache = work / "cache"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(work),
            "XDG_CACHE_HOME": str(self.cache),
            "CLAUDE_CONFIG_DIR": str(self.large),
            "PYTHONPATH": str(ROOT),
        }
        self.growing = max(self.large.rglob("*.jsonl"), key=lambda f: f.stat().st_size)

    def ours(self, command, folder, is_first, with_memory=False):
        if is_first:
            shutil.rmtree(self.cache, ignore_errors=True)
        else:
            with self.growing.open("a") as log:
                log.write('{"type":"last-prompt"}\n')
        line = [*OURS, command, folder, "--format", "csv"]
        run = measure(line, self.environment, with_memory)
        if command == "report" and folder == self.large:
            row = next(csv.DictReader(run.output.splitlines()))
            if {key: row[key] for key in EXPECTED} != EXPECTED:
                raise SystemExit(f"wrong total: {row}")
        return run

    def round(self):
        """Each is run once, so that a busy spell slows all of them alike."""
        peer = measure(self.peer, self.environment)
        self.peer_total = json.loads(peer.output)["totals"]["totalCost"]
        figures = {"peer": peer.seconds}
        for command in ("report", "explain", "turns"):
            for name, is_first in (("first", True), ("next", False)):
                figures[command, name] = self.ours(
                    command, self.large, is_first
                ).seconds
        figures["peer memory"] = measure(self.peer, self.environment, True).megabytes
        figures["memory"] = self.ours("report", self.large, True, True).megabytes
        figures["ten"] = self.ours("report", self.ten, True).seconds
        figures["one"] = self.ours("report", self.one, True).seconds
        shutil.rmtree(self.cache)
        readme = [*OURS, "report", *sorted(ROOT.glob("samples/v?.jsonl"))]
        for name, line in (("start", [sys.executable, "-c", ""]), ("readme", readme)):
            figures[name] = median(
                measure(line, self.environment).seconds for _ in range(9)
            )
        return figures


def show(figures, peer_total):
    def line(label, ours, other, unit="s"):
        value, base = figures[ours], figures[other]
        ratio = f"{value / base:5.2f}x" if base else "not measured"
        print(
            f"{label:<38}{value:8.2f} {unit:<2} against {base:7.2f} {unit:<2}  {ratio}"
        )

    print(
        f"{EXPECTED['requests']} requests, ${EXPECTED['cost_usd']} in every run", end=""
    )
    print(f" (ccusage: ${peer_total:.6f})")
    line("first report / ccusage", ("report", "first"), "peer")
    line("next report / ccusage", ("report", "next"), "peer")
    line("peak memory / ccusage", "memory", "peer memory", "MB")
    line("10 copies / 1 copy", "ten", "one")
    for command in ("explain", "turns"):
        for run in ("first", "next"):
            line(f"{run} {command} / {run} report", (command, run), ("report", run))
    above = 1000 * (figures["readme"] - figures["start"])
    print(f"{'README report above Python start':<38}{above:8.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpus", type=Path, default=ROOT.parent / "shared" / "corpus"
    )
    parser.add_argument(
        "--work", type=Path, help="keep the inputs here for the next run"
    )
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not (options.corpus / "enlarge.py").exists():
        raise SystemExit(f"no corpus at {options.corpus}; pass --corpus FOLDER")
    compileall.compile_dir(ROOT / "token_audit", quiet=1)  # as an install would
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.corpus, work)
        rounds = [bench.round() for _ in range(options.rounds)]
    print(
        f"Medians of {len(rounds)} rounds, "
        f"{os.cpu_count()} cores, Python {sys.version[:6]}"
    )
    show(
        {key: median(one[key] for one in rounds) for key in rounds[0]}, bench.peer_total
    )


if __name__ == "__main__":
    main()
