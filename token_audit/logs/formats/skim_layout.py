"""The end of an assistant row: the same bytes every time, but for numbers and ids."""

import json
import re
from collections.abc import Callable
from itertools import count
from operator import itemgetter
from typing import Any

from token_audit.logs.fields import Record, part, parts
from token_audit.logs.formats.claude_message import miss_reason_of

COUNTS_START = b'],"stop_reason":'
UNFINISHED = COUNTS_START + b"null"
_STOP_REASON = rb'\],"stop_reason":(?:null|"(?!refusal")\w++"),'
_COUNTS_END = b'},"requestId":"'
_NUMBER = rb"(?:[1-9]\d{0,11}+|0)"
_AFTER_COUNTS = (
    rb'\},"requestId":"(\w{1,200}+)",((?:"(?!type")[^"]++":"[^"]*+",)*+)'
    rb'"type":"assistant","uuid":"[^"]*+","timestamp":"([-+:.\w]*+)"((?s:.*))'
    rb"(?#stands for a count that the layout lacks)(x){0}"
)
_MOST_LAYOUTS, _LONGEST_COUNTS = 200, 2000
_FIRST_PLACE = 1000  # past any number that is no place


class Layout:
    """`pick` takes a match's groups to the seven counts, and then to the request id,
    any keys after it, the time, and the rest of the line.
    """

    def __init__(self, pieces: list[bytes], message: Record, places: list[int]) -> None:
        used = sorted({place for place in places if place >= 0})
        pattern = re.escape(pieces[0]) + b"".join(
            (b"(%b)" % _NUMBER if place in used else _NUMBER) + re.escape(piece)
            for place, piece in enumerate(pieces[1:])
        )
        self.match = re.compile(_STOP_REASON + pattern + _AFTER_COUNTS).match
        counts = (used.index(place) if place >= 0 else -1 for place in places)
        self.pick: Callable[[tuple[bytes, ...]], Any] = itemgetter(
            *counts, -5, -4, -3, -2
        )
        self.counts_end = len(used) + 2  # the group after which the row's own id comes
        self.terms = part(message, "usage")
        self.miss_reason = miss_reason_of(message)


_layouts: dict[bytes, Layout | None] = {}


def layout_at(line: bytes, start: int) -> Layout | None:
    """None where the counts need the full reader, as with an advisor."""
    counts = line[
        line.find(b",", start + len(COUNTS_START)) + 1 : line.rfind(_COUNTS_END)
    ]
    shape = counts.translate(None, b"0123456789")
    is_new = shape not in _layouts and len(_layouts) < _MOST_LAYOUTS
    if is_new and len(counts) < _LONGEST_COUNTS:
        _layouts[shape] = _learn(re.split(rb'(?<=":)\d+', counts))
    return _layouts.get(shape)


def _learn(pieces: list[bytes]) -> Layout | None:
    """Parse it with each number replaced by its place, to see which is which."""
    marks = count(_FIRST_PLACE)
    marked = pieces[0] + b"".join(b"%d%b" % (next(marks), one) for one in pieces[1:])
    try:
        message = json.loads(b"{" + marked + b"}")
    except (ValueError, RecursionError):
        return None
    logged = part(message, "usage")
    split = part(logged, "cache_creation")
    picked = [
        logged.get("input_tokens"),
        logged.get("cache_creation_input_tokens"),
        logged.get("cache_read_input_tokens"),
        logged.get("output_tokens"),
        split.get("ephemeral_5m_input_tokens"),
        split.get("ephemeral_1h_input_tokens"),
        part(logged, "server_tool_use").get("web_search_requests"),
    ]
    places = range(_FIRST_PLACE, next(marks))
    is_plain = (
        all(n is None or (type(n) is int and n in places) for n in picked)
        and None not in (picked[0], picked[3])
        and [one.get("type") for one in parts(logged, "iterations")]
        in ([], ["message"])
        and message.keys().isdisjoint(("id", "model", "content", "stop_reason"))
    )
    if not is_plain:
        return None
    return Layout(
        pieces, message, [-1 if n is None else n - _FIRST_PLACE for n in picked]
    )
