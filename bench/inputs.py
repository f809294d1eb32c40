"""The large logs that the benchmark reads. Each is made once in its work folder."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime

GATEWAY_LINES = 1_000_000
DAY = re.compile(rb'("timestamp":")\d{4}-\d\d-\d\d')


def made(path, make):
    if not path.exists():
        draft = path.with_name("draft")
        shutil.rmtree(draft, ignore_errors=True)
        make(draft)
        draft.rename(path)
    return path


def enlarged(script, folder, size):
    return made(
        folder,
        lambda draft: subprocess.run(
            [sys.executable, script, draft, str(size)], check=True
        ),
    )


def gateway(folder):
    """Chat completions with no session, as a proxy logs them."""

    def make(draft):
        draft.mkdir()
        chance = random.Random(0)
        with open(draft / "log.jsonl", "w", encoding="utf-8") as log:
            for number in range(GATEWAY_LINES):
                prompt, answer = chance.randint(2000, 90_000), chance.randint(1, 3000)
                usage = {
                    "prompt_tokens": prompt,
                    "completion_tokens": answer,
                    "total_tokens": prompt + answer,
                    "prompt_tokens_details": {"cached_tokens": prompt // 2},
                }
                about = {
                    "id": f"chatcmpl-{number:024}",
                    "object": "chat.completion",
                    "created": 1_785_751_200 + number,
                    "model": "gpt-5.4",
                }
                print(json.dumps(about | {"usage": usage}), file=log)

    return made(folder, make) / "log.jsonl"


def mostly_old(source, work):
    """Every tenth transcript is of today, and the others are a month old."""
    today = datetime.now(UTC).date()

    def make(draft):
        draft.mkdir()
        for number, file in enumerate(sorted(source.rglob("*.jsonl"))):
            written = time.time() - (30 * 86_400 if number % 10 else 0)
            day = str(datetime.fromtimestamp(written, UTC).date()).encode()
            (draft / file.name).write_bytes(DAY.sub(rb"\g<1>" + day, file.read_bytes()))
            os.utime(draft / file.name, (written + 86_400 * bool(number % 10),) * 2)

    return made(work / f"old-{today}", make)


def one_long_session(source, folder, megabytes=50):
    """A transcript of that size, and the lines of some further requests."""
    lines, size = [], 0
    for file in sorted(source.rglob("*.jsonl")):
        lines += re.sub(
            rb'"sessionId":"[^"]*"', b'"sessionId":"long"', file.read_bytes()
        ).splitlines(keepends=True)
        size += file.stat().st_size
        if size > megabytes * 10**6:
            break
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "long.jsonl").write_bytes(b"".join(lines[:-400]))
    return folder / "long.jsonl", [
        b"".join(lines[at : at + 10 or None]) for at in range(-400, 0, 10)
    ]
