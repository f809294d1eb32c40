"""The quick way through a transcript: most of its bytes need no parsing.

Each test here only accepts a line in the exact form that Claude Code writes.
Any other line is parsed in full, so skimming never changes a figure.
"""

import re

from token_audit.logs.decode import parse_value
from token_audit.logs.formats.transcript import (
    BOOKKEEPING,
    RESUME_HOOK,
    TranscriptReader,
)

# Only plain values may come first, so that the match is a top-level key.
_HEAD = re.compile(
    rb'\{"parentUuid":[^,{]*+,(?:"(?!type")\w++":(?:"[^"\\]*+"|\w++),)*+(?:'
    rb'(?P<user>"type":"user",)'
    rb'|(?P<hook>"type":"progress","data":\{"type":"(?:hook|bash|mcp)_progress"'
    rb'|"attachment":\{"type":"\w++"))'
    rb'|(?P<idle>\{"type":"(?:' + "|".join(BOOKKEEPING).encode() + rb')",)'
)
_RESUME_HOOK = RESUME_HOOK.encode()
_ENDINGS = (b"}\n", b"}\r\n")
_SECOND_COPY = b',"toolUseResult":'


def skim(line: bytes, reader: TranscriptReader) -> bool:
    """Deal with a line if that can be done without parsing all of it."""
    head = _HEAD.match(line)
    if head is None or not line.endswith(_ENDINGS):
        return False
    kind = head.lastgroup
    if kind != "user":
        if kind == "hook" and _RESUME_HOOK in line:
            return False
        return _stands_alone(line, head.end())
    # A tool's result is logged twice; the second copy is most of the line.
    cut = line.find(_SECOND_COPY, head.end())
    if cut < 0 or reader.awaited_agents or not _stands_alone(line, cut):
        return False
    text = line[:cut].decode("utf-8", "replace") + "}"
    try:
        row, end = parse_value(text)
    except ValueError:
        return False
    is_enough = end == len(text) and "timestamp" in row and "uuid" in row
    return is_enough and reader.read_tool_results(row)


def _stands_alone(line: bytes, start: int) -> bool:
    """False if a cut row may have run into a whole one."""
    return line.find(b'"parentUuid"', start) < 0
