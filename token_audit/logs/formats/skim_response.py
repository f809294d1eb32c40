"""Skim an assistant row. Its text is passed over, and the rest mostly repeats.

The first row with a given envelope, or with a given layout of counts, is parsed to
learn what those bytes mean. Later rows only have their numbers and ids picked out.
"""

import json
import re

from token_audit.logs.decode import parse_value
from token_audit.logs.fields import instant
from token_audit.logs.formats.claude_message import (
    SYNTHETIC_MODEL,
    read_calls,
    with_terms,
)
from token_audit.logs.formats.skim_layout import (
    COUNTS_START,
    UNFINISHED,
    Layout,
    layout_at,
)
from token_audit.logs.formats.transcript import TranscriptReader
from token_audit.logs.sheet import Chain, Draft
from token_audit.model.records import Setup, State
from token_audit.model.usage import Usage

ROW_START = b'"parentUuid"'  # a second one means that a cut row ran into another

_Place = tuple[Chain, Setup]
_Envelope = tuple[bytes, ...]
# A row's opening, its counts, its ending, how far from the end the counts begin, and
# its request.
_Row = tuple[tuple[bytes, ...], bytes, bytes, int, Draft]

_new = tuple.__new__


class ResponseSkimmer:
    def __init__(self, reader: TranscriptReader, with_tools: bool) -> None:
        self._reader, self._with_tools = reader, with_tools
        self._places: dict[_Envelope, _Place | None] = {}
        self._placed: dict[tuple[_Envelope, Layout], _Place] = {}  # with its terms
        # What the row before had, which the next nearly always has too.
        self._last: _Row | None = None
        self._layout: Layout | None = None
        self._envelope: _Envelope = ()
        self._place: _Place | None = None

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
        middle, layout = line.rfind(COUNTS_START, start), self._layout
        if middle < 0 or line.rfind(ROW_START, start, middle) > 0 or b"\0" in line:
            return None
        if not (layout and (found := layout.match(line, middle))):
            layout = self._layout = layout_at(line, middle)
            self._envelope = ()
            if not (layout and (found := layout.match(line, middle))):
                return None
        picked = layout.pick(found.groups(b"0"))
        request_id, between, time, ending = picked[7:]
        envelope = (opening[0], opening[1], opening[2], between, ending)
        if envelope != self._envelope:
            self._envelope, self._place = (
                envelope,
                self._place_of(line, envelope, layout),
            )
        plain, written, read, output, short, long, searches = map(int, picked[:7])
        if self._place is None or not (plain or read or output):
            return None
        if written < short + long:
            written = short + long
        chain, setup = self._place
        usage = _new(Usage, (plain, written, read, output, short, long, searches, 0))
        draft = chain.request(opening[3].decode(), setup, instant(time.decode()))
        draft.request_id = draft.request_id or request_id.decode()
        if layout.miss_reason:
            draft.miss_reason = layout.miss_reason
        state = State.PARTIAL if line.startswith(UNFINISHED, middle) else State.FINAL
        if draft.offer(usage, state):
            draft.setup = setup
        shared = line[middle : found.end(layout.counts_end)]
        return opening, shared, ending, len(line) - middle, draft

    def _calls(self, draft: Draft, content: bytes) -> None:
        if b'"input"' not in content:
            return
        try:
            blocks, _ = parse_value(content.decode("utf-8", "replace"))
        except (ValueError, RecursionError):
            return  # its counts are whole, and must not depend on the depth
        read_calls(draft, blocks)
        self._reader.await_agents(draft, blocks)

    def _place_of(
        self, line: bytes, envelope: _Envelope, layout: Layout
    ) -> _Place | None:
        if placed := self._placed.get((envelope, layout)):
            return placed
        if envelope not in self._places:
            self._places[envelope] = self._learn_place(line)
        if place := self._places[envelope]:
            placed = place[0], with_terms(place[1], layout.terms)
            self._placed[envelope, layout] = placed
        return placed

    def _learn_place(self, line: bytes) -> _Place | None:
        try:
            row = json.loads(line.decode("utf-8", "replace"))
            model = row["message"]["model"]
            is_nameless = row.get("isSidechain") and not row.get("agentId")
            if is_nameless or model == SYNTHETIC_MODEL:
                return None
            return self._reader.place_of(row, model)
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
