"""Which requests a total holds, beyond those of the turn that a printed result ends."""

from bisect import bisect_right
from itertools import accumulate
from math import inf

from token_audit.logs.claims import Bill, fits, main_loop, sum_of
from token_audit.logs.ledger import Ledger
from token_audit.logs.totals import cost_of_totals, holds, minus, usage_of
from token_audit.model.doubts import GUESSED_OUTPUT, SIDE_CALLS
from token_audit.model.records import Request, State


def cut_turns_held(
    bills: list[Bill], turns: list[list[Request]], may_reach_back: bool
) -> dict[Bill, list[Request]]:
    """The turns with no result of their own that the next result's totals hold.

    A run that is stopped, not killed, leaves its usage in the running total. A result
    that states its own share is then widened to take that in, if `may_reach_back`.
    """
    owners = {row.id: place for place, bill in enumerate(bills) for row in bill.rows}
    held, waiting = {}, list[Request]()
    for rows in turns:
        place = owners.get(rows[0].id)
        if place is None:
            waiting += rows if any(row.state == State.CUT for row in rows) else []
            continue
        bill, previous = bills[place], bills[place - 1] if place else None
        if waiting and _holds_too(bill, previous, waiting, may_reach_back):
            held[bill] = waiting
        waiting = []
    return held


def _holds_too(
    bill: Bill, previous: Bill | None, cut: list[Request], may_reach_back: bool
) -> bool:
    increment, wanted = bill.increment, sum_of(cut)
    before = previous.result.totals if previous else ()
    if not (increment.is_stated and may_reach_back):
        room = usage_of(bill.added).less(sum_of(bill.rows))
    elif holds(increment.start, before):
        room = usage_of(minus(increment.start, before))
    else:
        return False
    # With no result before it, the room may just as well be that of unlogged runs.
    is_exact = room.cache_read == wanted.cache_read
    if not (fits(wanted, room) and (is_exact or (previous and increment.start))):
        return False
    if increment.is_stated and may_reach_back:
        bill.added = minus(bill.result.totals, before)
        bill.stated_cost = cost_of_totals(bill.added)
    return True


def cover_saved(ledger: Ledger, bills: list[Bill], turns: list[list[Request]]) -> None:
    """A saved total holds the requests that were made since the one before it."""
    rows = sorted((row for rows in turns for row in rows), key=_time)
    start = 0
    for bill in bills:
        time = bill.result.time
        end = max(bisect_right(rows, time, key=_time), start) if time else len(rows)
        since = bill.result.since or 0
        span = [row for row in rows[start:end] if (row.time or since) >= since]
        ledger.cover(bill, _of_last_process(bill, span))
        start = end
    # Subagents, a compaction and an interrupted answer can be logged a moment later.
    last = bills[-1]
    starts = (loop[0].start or 0 for loop in map(main_loop, turns) if loop)
    next_turn = min((at for at in starts if at > (last.result.time or 0)), default=inf)
    for row in rows[start:]:
        if _time(row) < next_turn and ledger.has_room_for([row]):
            ledger.cover(last, [row])
    if any(
        row.state == State.PARTIAL
        and not row.setup.headless
        and row.id in ledger.covered
        for row in main_loop(rows)
    ) and not any(GUESSED_OUTPUT in bill.doubts for bill in bills):
        last.doubts.append(GUESSED_OUTPUT)


def _of_last_process(bill: Bill, span: list[Request]) -> list[Request]:
    """A process that is killed saves no totals, so its requests are in none."""
    stated = usage_of(bill.increment.added)
    finished = [row for row in main_loop(span) if row.state != State.PARTIAL]
    if not bill.increment.added or fits(sum_of(finished), stated):
        return span
    from_the_end = list(accumulate(row.usage.cached for row in reversed(span)))
    if stated.cached in from_the_end:
        return span[-1 - from_the_end.index(stated.cached) :]
    bill.doubts.append(SIDE_CALLS)  # the requests hide whatever else it holds
    return span


def _time(row: Request) -> int:
    return row.time or 0
