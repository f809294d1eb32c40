"""Which logged requests each result of a headless run accounts for."""

from collections.abc import Iterable

from token_audit.logs.running import Increment
from token_audit.model.records import Kind, Request, Result, State
from token_audit.model.usage import NO_USAGE, Usage, total


class Bill:
    """One result, what it added to the totals, and the requests of its turn."""

    def __init__(self, result: Result, increment: Increment) -> None:
        self.result = result
        self.added = increment.added
        self.is_new_run = not increment.baseline
        self.usage = result.usage
        if self.added and not self.added[0].model and not any(result.usage):
            self.usage = self.added[0].usage  # Codex logs nothing but its total
        self.rows: list[Request] = []
        self.has_totals = bool(self.added)  # without them, it covers the main loop only
        self.inherited = False


def main_loop(rows: Iterable[Request]) -> list[Request]:
    """The rows that a result's `usage` sums."""
    return [row for row in rows if not row.agent and row.kind == Kind.REQUEST]


def sum_of(rows: Iterable[Request]) -> Usage:
    return total(row.usage for row in rows)


def fits(usage: Usage, room: Usage) -> bool:
    """Output is left aside, as a row's may be a placeholder."""
    return room.covers(usage._replace(output=0))


def claim(bills: list[Bill], turns: dict[str, list[Request]]) -> list[list[Request]]:
    """Give each bill its turn. The turns that no bill claims are returned."""
    free = dict(turns)
    key_of = {row.id: key for key, rows in turns.items() for row in rows}
    for bill in bills:
        bill.rows = list(free.pop(key_of.get(bill.result.turn, ""), ()))
    # The same run may be in a transcript too, where only the counts can match it.
    sums = {key: sum_of(main_loop(rows)) for key, rows in free.items()}
    by_sum: dict[tuple[int, ...], list[str]] = {}
    for key, usage in sums.items():
        by_sum.setdefault(usage[:3], []).append(key)
    for bill in bills:
        if not bill.rows and bill.usage.context and by_sum.get(bill.usage[:3]):
            bill.rows = list(free.pop(by_sum[bill.usage[:3]].pop(0)))
    for bill in bills:
        if free and bill.usage.context:
            _claim_pieces(bill, free, sums)
    return list(free.values())


def _claim_pieces(
    bill: Bill, free: dict[str, list[Request]], sums: dict[str, Usage]
) -> None:
    """A turn's rows may lie in several pieces, or lack a few."""
    room = bill.usage.less(sum_of(main_loop(bill.rows)))
    pieces, taken = [], NO_USAGE
    for key in sorted(free, key=lambda key: -sums[key].context):
        if sums[key].context and fits(taken.plus(sums[key]), room):
            pieces.append(key)
            taken = taken.plus(sums[key])
    # Some small turn may fit by chance, but will not make up half of the result.
    if pieces and 2 * (room.context - taken.context) <= bill.usage.context:
        pooled = [row for key in list(free) if key in pieces for row in free.pop(key)]
        uncut = [
            row._replace(state=State.PARTIAL) if row.state == State.CUT else row
            for row in pooled
        ]
        bill.rows = sorted(uncut + bill.rows, key=lambda row: row.time or 0)
