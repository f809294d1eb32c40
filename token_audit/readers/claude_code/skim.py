"""The quick way through a transcript: most of its lines need no parsing.

A line is judged by words that it holds anywhere, so the order and the set of its keys
do not matter. Inside a JSON string a quote is escaped, so no conversation can fake
one of these words. A line that is passed over is not checked to be valid JSON.
"""

import re
from collections.abc import Iterator

from token_audit.files.text import to_text
from token_audit.readers.shared.fields import instant
from token_audit.readers.shared.reader import NumberedLine

_ENDINGS = (b"}\n", b"}\r\n")
_IN_EVERY_ROW = b'"parentUuid"'
_USAGE = b'"usage"'
_IDLE = (
    *("api-request-blob", "api-request-route", "atis-latch", "call-started"),
    *("custom-title", "file-history-snapshot", "last-prompt", "permission-mode"),
    *("queue-operation", "tools-used", "turn_duration", "stop_hook_summary"),
)
_ONLY_FOR_DETAILS = ("tool_result", "attachment", "api-request-shape")
_END_OF_A_ROW = 1200  # bytes, within which a response has its usage or its type
_RESPONSES = (b"assistant", b"message")
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]*)"')


class SkimState:
    """What the reader tells the skimmer as it goes."""

    needs_every_row = False
    # Words of the last response, if a further row with them can add nothing.
    last_response: tuple[bytes, bytes, bytes] | None = None


def skim(
    state: SkimState, with_details: bool, lines: Iterator[NumberedLine]
) -> Iterator[NumberedLine]:
    """The lines that must be parsed. Details are tool calls, and the prefix."""
    types = ["assistant", "message", "progress", *_IDLE, *_ONLY_FOR_DETAILS]
    find_type = re.compile(f'type": ?"({"|".join(types)})"'.encode()).search
    wanted = {one.encode() for one in _ONLY_FOR_DETAILS if with_details}
    # A response's later rows matter only for calls: all of them, or searches of the
    # web.
    a_call = b'"input"' if with_details else b'"Web'
    for numbered in lines:
        line = numbered[0]
        found = find_type(line)
        if found is None or (kind := found[1]) in wanted or state.needs_every_row:
            yield numbered
            continue
        if kind in _RESPONSES:
            id, chain, output = state.last_response or (b"", b"", b"")
            is_idle = (
                id
                and id in line
                and output in line
                and chain in line
                and a_call not in line
            )
        elif (
            kind == b"tool_result"
        ):  # too long to search: a row that ran into it ends it
            end = line[-_END_OF_A_ROW:]
            is_idle = b'_tokens":' not in end and b'"assistant"' not in end
        else:
            is_idle = _USAGE not in line and not (
                with_details and kind == b"progress" and b'"tool_result"' in line
            )
        if not (
            is_idle
            and line.find(b"nput", 0, found.start())
            < 0  # else the type may be a tool's
            and line.endswith(_ENDINGS)
            and (line.rfind(_IN_EVERY_ROW) == 1 or _is_one_row(line, kind))
        ):
            yield numbered


def _is_one_row(line: bytes, kind: bytes) -> bool:
    """For a line that does not begin as usual. A row may have run into a cut one."""
    return line.count(_IN_EVERY_ROW) < 2 and (
        kind != b"tool_result" or _USAGE not in line
    )


def last_time_in(lines: bytes) -> int | None:
    stamps = _TIMESTAMP.findall(lines) if _IN_EVERY_ROW in lines else []
    # Only times in UTC sort as their text does.
    if not stamps or not all(stamp.endswith(b"Z") for stamp in stamps):
        return None
    return instant(to_text(max(stamps)))
