"""Skim an assistant row. Its text is passed over, and the rest mostly repeats.

The first row with a given envelope, or with a given layout of counts, is parsed to
learn what those bytes mean. Later rows only have their numbers and ids picked out.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from itertools import count
from operator import itemgetter
from typing import Any, NamedTuple

from token_audit.logs.decode import parse_value
from token_audit.logs.fields import MAX_COUNT, Record, instant, part, parts
from token_audit.logs.formats.claude_message import (
    SYNTHETIC_MODEL,
    miss_reason_of,
    read_calls,
    with_terms,
)
from token_audit.logs.formats.transcript import TranscriptReader, state_of
from token_audit.logs.sheet import Chain, Draft
from token_audit.model.records import Setup
from token_audit.model.usage import Usage

ROW_START = b'"parentUuid"'  # a second one means that a cut row ran into another
_DIGITS = b"0123456789"
_ONLY_DIGITS = bytes(byte if byte in _DIGITS else 32 for byte in range(256))
_COUNTS_START, _COUNTS_END = b'],"stop_reason":', b'},"requestId":"'
_MOST_LAYOUTS = 1000
_LONGEST_COUNTS = 2000
_FIRST_PLACE = 1000  # past any number that is no place


@cache
def _tail() -> re.Pattern[bytes]:
    return re.compile(
        rb'\},"requestId":"(\w{1,200}+)",((?:"(?!type")[^"]++":"[^"]*+",)*+)'
        rb'"type":"assistant","uuid":"[^"]*+","timestamp":"([-+:.\w]*+)"((?s:.*))'
    )


class _Layout(NamedTuple):
    """What the end of a message says, apart from its numbers."""

    numbers: int
    pick: Callable[[list[bytes]], tuple[bytes, ...]]
    terms: Record
    state: str
    miss_reason: str


_Form = tuple[Chain, Setup, _Layout]
# A row's opening, its counts, its ending, how far from the end the counts begin, and
# its request.
_Row = tuple[tuple[bytes, ...], bytes, bytes, int, Draft]

_layouts: dict[bytes, _Layout | None] = {}
_new = tuple.__new__


def _layout_of(counts: bytes) -> _Layout | None:
    """Parse it with each number replaced by its place, to see which is which."""
    places = count(_FIRST_PLACE)

    def marked(number: re.Match[bytes]) -> bytes:
        place = b"%d" % next(places)
        return place if counts[number.start() - 1] == ord(":") else number[0]

    try:
        message = json.loads(b"{" + re.sub(rb"\d+", marked, counts)[2:] + b"}")
    except ValueError:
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
    passes = [entry.get("type") for entry in parts(logged, "iterations")]
    is_plain = (
        all(n is None or (type(n) is int and n >= _FIRST_PLACE) for n in picked)
        and None not in (picked[0], picked[3])
        and passes in ([], ["message"])
        and message["stop_reason"] != "refusal"
        and message.keys().isdisjoint(("id", "model", "content"))
    )
    if not is_plain:
        return None
    pick = itemgetter(*(-1 if n is None else n - _FIRST_PLACE for n in picked))
    numbers = next(places) - _FIRST_PLACE
    return _Layout(numbers, pick, logged, state_of(message), miss_reason_of(message))


class ResponseSkimmer:
    def __init__(self, reader: TranscriptReader, with_tools: bool) -> None:
        self._reader, self._tail = reader, _tail().match
        self._with_tools = with_tools
        self._places: dict[object, tuple[Chain, Setup] | None] = {}
        self._forms: dict[object, _Form] = {}
        self._last: _Row | None = None

    def skim(self, line: bytes, head: re.Match[bytes]) -> bool:
        opening, row = head.group("before", "model", "after", "id"), self._last
        # Most rows only add a block to the response before them, and end as it did.
        if not (
            row
            and opening == row[0]
            and line.startswith(row[1], -row[3])
            and line.endswith(row[2])
        ):
            row = self._last = self._new_row(line, head.end(), opening)
            if row is None:
                return False
        draft = row[4]
        # Where no prompt is logged, tool calls tell where a turn ends.
        if self._with_tools or not (draft.turn or draft.chain.agent):
            self._calls(draft, line[head.end() : 1 - row[3]])
        return True

    def _new_row(
        self, line: bytes, start: int, opening: tuple[bytes, ...]
    ) -> _Row | None:
        end = line.rfind(_COUNTS_END)
        middle, tail = line.rfind(_COUNTS_START, start, end), self._tail(line, end)
        if middle < 0 or tail is None or end - middle > _LONGEST_COUNTS:
            return None
        if line.rfind(ROW_START, start, middle) > 0:
            return None
        request_id, between, time, ending = tail.groups()
        counts = line[middle:end]
        key = (counts.translate(None, _DIGITS), opening[:3], between, ending)
        form = self._forms.get(key) or self._learn(key, line, counts)
        if form is None:
            return None
        chain, setup, (expected, pick, _, state, miss_reason) = form
        numbers = counts.translate(_ONLY_DIGITS).split()
        if len(numbers) != expected:
            return None
        numbers.append(b"0")  # for what the layout lacks
        plain, written, read, output, short, long, searches = map(int, pick(numbers))
        if written < short + long:
            written = short + long
        if not 0 < plain + written + read + output + searches <= MAX_COUNT:
            return None
        usage = _new(Usage, (plain, written, read, output, short, long, searches, 0))
        draft = chain.request(opening[3].decode(), setup, instant(time.decode()))
        draft.request_id = draft.request_id or request_id.decode()
        if miss_reason:
            draft.miss_reason = miss_reason
        if draft.offer(usage, state):
            draft.setup = setup
        return opening, line[middle : tail.end(2)], ending, len(line) - middle, draft

    def _calls(self, draft: Draft, content: bytes) -> None:
        if b'"input"' not in content:
            return
        try:
            blocks, _ = parse_value(content.decode("utf-8", "replace"))
        except (ValueError, RecursionError):
            return  # its counts are whole, and must not depend on the depth
        read_calls(draft, blocks)
        self._reader.await_agents(draft, blocks)

    def _learn(self, key: tuple[Any, ...], line: bytes, counts: bytes) -> _Form | None:
        shape, envelope = key[0], key[1:]
        if shape not in _layouts and len(_layouts) < _MOST_LAYOUTS:
            _layouts[shape] = _layout_of(counts)
        if layout := _layouts.get(shape):
            if envelope not in self._places:
                self._places[envelope] = self._place_of(line)
            if place := self._places[envelope]:
                self._forms[key] = place[0], with_terms(place[1], layout.terms), layout
        return self._forms.get(key)

    def _place_of(self, line: bytes) -> tuple[Chain, Setup] | None:
        try:
            row = json.loads(line.decode("utf-8", "replace"))
            model = row["message"]["model"]
            is_nameless = row.get("isSidechain") and not row.get("agentId")
            if is_nameless or model == SYNTHETIC_MODEL:
                return None
            return self._reader.place_of(row, model)
        except (ValueError, LookupError, TypeError):
            return None
