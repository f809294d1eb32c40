"""Skim an assistant row. Its text is passed over, and the rest mostly repeats.

The first row with a given envelope, or with a given layout of counts, is parsed to
learn what those bytes mean. Later rows only have their numbers and ids picked out.
"""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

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

_DIGITS = b"0123456789"
_ONLY_DIGITS = bytes(byte if byte in _DIGITS else 32 for byte in range(256))
_COUNTS_START, _COUNTS_END = b'],"stop_reason":', b'},"requestId":"'
_LONGEST_COUNTS = 2000
_FIRST_PLACE = 1000  # past any number that is no place


@cache
def _tail() -> re.Pattern[bytes]:
    return re.compile(
        rb'\},"requestId":"(\w{1,200}+)",((?:"(?!type")[^"]++":"[^"]*+",)*+)'
        rb'"type":"assistant","uuid":"[^"]*+","timestamp":"([-+:.\w]*+)"(.*)'
    )


class _Layout(NamedTuple):
    """What the end of a message says, apart from its numbers."""

    numbers: int
    pick: Callable[[list[bytes]], tuple[bytes, ...]]
    terms: Record
    state: str
    miss_reason: str


class _Form(NamedTuple):
    chain: Chain
    setup: Setup
    layout: _Layout


@lru_cache(maxsize=1024)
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
        self._forms: dict[tuple[object, ...], _Form | None] = {}
        self._last: tuple[object, ...] = ()
        self._draft: Draft | None = None

    def skim(self, line: bytes, head: re.Match[bytes]) -> bool:
        start, end = head.end(), line.rfind(_COUNTS_END)
        middle = line.rfind(_COUNTS_START, start, end)
        tail = self._tail(line, end)
        if middle < 0 or tail is None:
            return False
        request_id, between, time, ending = tail.groups()
        id, counts = head["id"], line[middle:end]
        envelope = (head.group("before", "model", "after"), between, ending)
        if (id, counts, envelope) != self._last:  # else it only adds a block
            key = (counts.translate(None, _DIGITS), envelope)
            form = self._forms.get(key)
            if form is None and key not in self._forms:
                form = self._forms[key] = self._learn(line, counts)
            usage = form and _usage(counts, form.layout)
            if not (form and usage):
                return False
            chain, setup, layout = form
            draft = self._draft = chain.request(
                id.decode(), setup, instant(time.decode())
            )
            draft.request_id = draft.request_id or request_id.decode()
            draft.miss_reason = layout.miss_reason or draft.miss_reason
            if draft.offer(usage, layout.state):
                draft.setup = setup
            self._last = (id, counts, envelope)
        last = self._draft
        # Where no prompt is logged, tool calls tell where a turn ends.
        if last and (self._with_tools or not (last.turn or last.chain.agent)):
            return self._calls(last, line[start : middle + 1])
        return True

    def _calls(self, draft: Draft, content: bytes) -> bool:
        if b'"input"' in content:
            try:
                blocks, _ = parse_value(content.decode("utf-8", "replace"))
            except ValueError:
                return False
            read_calls(draft, blocks)
            self._reader.await_agents(draft, blocks)
        return True

    def _learn(self, line: bytes, counts: bytes) -> _Form | None:
        layout = _layout_of(re.sub(rb"(?<=:)\d+", b"0", counts))
        try:
            row = json.loads(line)
            model = row["message"]["model"]
            is_nameless = row.get("isSidechain") and not row.get("agentId")
            if not layout or is_nameless or model == SYNTHETIC_MODEL:
                return None
            chain, setup = self._reader.place_of(row, model)
        except (ValueError, LookupError, TypeError):
            return None
        return _Form(chain, with_terms(setup, layout.terms), layout)


def _usage(counts: bytes, layout: _Layout) -> Usage | None:
    numbers = counts.translate(_ONLY_DIGITS).split()
    if len(numbers) != layout.numbers or len(counts) > _LONGEST_COUNTS:
        return None
    numbers.append(b"0")  # for what the layout lacks
    plain, written, read, output, short, long, searches = map(int, layout.pick(numbers))
    if written < short + long:
        written = short + long
    if not 0 < plain + written + read + output + searches <= MAX_COUNT:
        return None
    return tuple.__new__(
        Usage, (plain, written, read, output, short, long, searches, 0)
    )
