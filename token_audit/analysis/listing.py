"""A priced row for each turn, or for each request."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import groupby
from math import inf
from operator import attrgetter
from typing import NamedTuple

from token_audit.analysis.numbers import Cell
from token_audit.analysis.priced import Fold, Line, PricedSession
from token_audit.analysis.table import Columns, Row, Unit, iso_time
from token_audit.analysis.tally import Tally
from token_audit.model.records import UNKNOWN_AGENT, Kind
from token_audit.model.usage import KINDS, Usage, total
from token_audit.pricing.price import ANTHROPIC, dollars

TURN_COLUMNS = {
    "session": Unit.TEXT,
    "turn": Unit.COUNT,
    "start": Unit.TEXT,
    "model": Unit.TEXT,
    "requests": Unit.COUNT,
    **dict.fromkeys(KINDS, Unit.COUNT),
    "cost_usd": Unit.USD,
    "unpriced_requests": Unit.COUNT,
    "project": Unit.TEXT,
}
REQUEST_COLUMNS = {
    "session": Unit.TEXT,
    "turn": Unit.COUNT,
    "request": Unit.TEXT,
    "start": Unit.TEXT,
    "agent": Unit.TEXT,
    "model": Unit.TEXT,
    **dict.fromkeys(KINDS, Unit.COUNT),
    "cost_usd": Unit.USD,
    "rebuild_tokens": Unit.COUNT,
    "rebuild_cause": Unit.TEXT,
    "rebuild_cost_usd": Unit.USD,
    "project": Unit.TEXT,
    "source": Unit.TEXT,
}


_Block = tuple[float, str, list[tuple[Cell, ...]]]  # a session's start, id and rows


class Listing(NamedTuple):
    columns: Columns
    rows: list[tuple[Cell, ...]]  # tuples, as there may be a million
    tally: Tally

    def named_rows(self) -> Iterator[Row]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)


def list_turns(fold: Fold, zone: tzinfo | None, by_request: bool) -> Listing:
    """Sessions in the order in which they began."""
    rows_of = _request_rows if by_request else _turn_rows

    def summarise(sessions: Iterable[PricedSession]) -> tuple[Tally, list[_Block]]:
        tally, blocks = Tally(), []
        for priced in sessions:
            tally.add_session(priced)
            turns = groupby(priced.shown, attrgetter("turn"))
            if rows := [
                row for _, own in turns for row in rows_of(priced, list(own), zone)
            ]:
                blocks.append(
                    (priced.shown[0].request.time or inf, priced.session.id, rows)
                )
        return tally, blocks

    tallies, parts = zip(*fold(summarise), strict=True)
    blocks = sorted((block for part in parts for block in part), key=lambda b: b[:2])
    columns = REQUEST_COLUMNS if by_request else TURN_COLUMNS
    rows = [row for _, _, rows in blocks for row in rows]
    return Listing(columns, rows, Tally.sum_of(tallies))


def _usage(lines: list[Line]) -> Usage:
    return total(line.request.usage for line in lines)


def _cost(lines: list[Line]) -> Cell:
    costs = [line.cost for line in lines if not line.price.problem]
    return dollars(sum(costs)) if costs else None


def _turn_rows(
    priced: PricedSession, lines: list[Line], zone: tzinfo | None
) -> Iterator[tuple[Cell, ...]]:
    kinds = [line.request.kind for line in lines]
    requests = sum(map(kinds.count, Kind.COUNTED))
    first = next((line for line in lines if not line.request.agent), lines[0]).request
    unpriced = [line.request.kind for line in lines if line.price.problem]
    yield (
        priced.session.id,
        lines[0].turn,
        iso_time(lines[0].request.start, zone),
        first.setup.model or None,
        requests if requests and Kind.TURN not in kinds else None,
        *_usage(lines).kinds,
        _cost(lines),
        max(sum(kind in Kind.COUNTED for kind in unpriced), int(bool(unpriced))),
        priced.session.project or None,
    )


def _request_rows(
    priced: PricedSession, lines: list[Line], zone: tzinfo | None
) -> Iterator[tuple[Cell, ...]]:
    remainders: dict[str, list[Line]] = {}
    for line in lines:
        if line.request.kind in Kind.SUMS:
            remainders.setdefault(line.request.setup.model, []).append(line)
        else:
            yield _request_row(priced, line, line.request.usage, _cost([line]), zone)
    for own in remainders.values():
        line = own[0]
        if len(own) > 1:
            line = line._replace(request=line.request._replace(agent=UNKNOWN_AGENT))
        yield _request_row(priced, line, _usage(own), _cost(own), zone)


def _request_row(
    priced: PricedSession, line: Line, usage: Usage, cost: Cell, zone: tzinfo | None
) -> tuple[Cell, ...]:
    request, rebuild = line.request, line.rebuild
    rebuilt: tuple[Cell, ...] = (None, None, None)
    if rebuild:
        extra = None if cost is None else dollars(rebuild.cost)
        rebuilt = (rebuild.tokens, rebuild.cause, extra)
    elif line.price.provider == ANTHROPIC and request.kind in Kind.IN_A_CHAIN:
        rebuilt = (0, None, None if cost is None else 0)
    id = request.short_id or request.id
    return (
        request.session,
        line.turn,
        None if request.kind in Kind.SUMS else id + "+" * (request.kind == Kind.PASS),
        iso_time(request.start, zone),
        None if request.agent == UNKNOWN_AGENT else request.agent or "main",
        request.setup.model or None,
        *usage.kinds,
        cost,
        *rebuilt,
        priced.session.project or None,
        request.setup.source,
    )
