"""Time token-audit beside ccusage on large logs: `make bench`."""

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

import inputs
from measure import measure

ROOT = Path(__file__).resolve().parent.parent
PEER = "ccusage@20.0.24"
PEER_ARGUMENTS = "claude daily --offline --json --mode calculate --timezone UTC"
EXPECTED = {"requests": "95460", "cost_usd": "12496.958950"}  # of 12 copies
REPORT = "report --format csv"
BARE_LOOP = "import json\nfor line in open({!r}): json.loads(line)"
OURS = [sys.executable, "-m", "token_audit"]


def peer_program(work):
    pattern = "node_modules/@ccusage/*/bin/ccusage"
    if not any(work.glob(pattern)):
        command = ["npm", "install", "--prefix", work, PEER, "--ignore-scripts"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    program = next(work.glob(pattern))
    program.chmod(0o755)
    return program


class Bench:
    def __init__(self, shared, work):
        self.work, self.cache = work, work / "cache"
        self.corpus = inputs.enlarged(
            shared / "corpus/enlarge.py", work / "copies-12", 12
        )
        self.recent = inputs.enlarged(
            shared / "recorded/enlarge.py", work / "today", 120
        )
        self.gateway = inputs.gateway(work / "gateway")
        self.mostly_old = inputs.mostly_old(self.recent, work)
        self.peer = [peer_program(work), *PEER_ARGUMENTS.split()]
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(work),
            "TZ": "UTC",
            "XDG_CACHE_HOME": str(self.cache),
            "PYTHONPATH": str(ROOT),
        }
        self.growing = max(self.corpus.rglob("*.jsonl"), key=lambda f: f.stat().st_size)

    def first(self, command, log, with_memory=False):
        shutil.rmtree(self.cache, ignore_errors=True)
        return self.ours(command, log, with_memory)

    def next(self, command):
        with self.growing.open("a") as log:
            log.write('{"type":"last-prompt"}\n')
        return self.ours(command, self.corpus)

    def ours(self, command, log, with_memory=False):
        run = measure([*OURS, *command.split(), log], self.environment, with_memory)
        if command == REPORT and log == self.corpus:
            row = next(csv.DictReader(run.output.splitlines()))
            if {key: row[key] for key in EXPECTED} != EXPECTED:
                raise SystemExit(f"wrong total: {row}")
        return run

    def ccusage(self, folder, with_memory=False):
        return measure(
            self.peer,
            self.environment | {"CLAUDE_CONFIG_DIR": str(folder)},
            with_memory,
        )

    def python(self, script=""):
        return measure([sys.executable, "-c", script], self.environment)

    def round(self):
        """Pairs of ours and another figure. A busy spell slows both of a pair alike."""
        peer = self.ccusage(self.corpus).seconds
        yield "first report / ccusage, s", self.first(REPORT, self.corpus).seconds, peer
        yield "next report / ccusage, s", self.next(REPORT).seconds, peer
        peak = self.first(REPORT, self.corpus, True).megabytes
        yield (
            "peak memory / ccusage, MB",
            peak,
            self.ccusage(self.corpus, True).megabytes,
        )
        recent = self.first(REPORT, self.recent).seconds
        yield (
            "2.1.358: first report / ccusage, s",
            recent,
            self.ccusage(self.recent).seconds,
        )
        whole = self.first(REPORT, self.mostly_old).seconds
        today = self.first(f"{REPORT} --since today", self.mostly_old).seconds
        yield "--since today / the whole, s", today, whole
        yield from self.other_commands()
        bare = self.python(BARE_LOOP.format(str(self.gateway))).seconds
        yield "gateway / json.loads, s", self.first(REPORT, self.gateway).seconds, bare
        peak = self.first(REPORT, self.gateway, True).megabytes
        yield "gateway, kB a request", 1000 * peak / inputs.GATEWAY_LINES, 0
        yield "statusline above Python's start, ms", self.status_line(), 0

    def other_commands(self):
        explain = (
            self.first("explain", self.corpus).seconds,
            self.next("explain").seconds,
        )
        for command in ("profile", "report --format html"):
            own = self.first(command, self.corpus).seconds
            yield f"first {command} / explain, s", own, explain[0]
            yield (
                f"next {command} / explain, s",
                (run := self.next(command)).seconds,
                explain[1],
            )
        yield "the HTML page, kB", len(run.output.encode()) / 1000, 0

    def status_line(self):
        transcript, further = inputs.one_long_session(
            self.recent, self.work / ".claude/projects/shop"
        )
        given = json.dumps({"session_id": "long", "transcript_path": str(transcript)})
        shutil.rmtree(self.cache)
        times = []
        for lines in further:
            with transcript.open("ab") as log:
                log.write(lines)
            run = measure([*OURS, "statusline"], self.environment, given=given)
            if "session $" not in run.output:
                raise SystemExit(f"wrong status line: {run.output}")
            times.append(run.seconds - self.python().seconds)
        return 1000 * median(times[1:])


def show(rounds):
    for same in zip(*rounds, strict=True):
        ours, other = (median(one[at] for one in same) for at in (1, 2))
        against = f" against {other:7.2f} {ours / other:6.2f}x" if other else ""
        print(f"{same[0][0]:<42}{ours:8.2f}{against}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument(
        "--work", type=Path, help="keep the inputs here for the next run"
    )
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not (options.shared / "corpus").exists():
        raise SystemExit(f"no corpus in {options.shared}; pass --shared FOLDER")
    compileall.compile_dir(ROOT / "token_audit", quiet=1)  # as an install would
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.shared, work)
        rounds = [list(bench.round()) for _ in range(options.rounds)]
    print(
        f"Medians of {len(rounds)} rounds, "
        f"{os.cpu_count()} cores, Python {sys.version[:6]}"
    )
    show(rounds)


if __name__ == "__main__":
    main()
