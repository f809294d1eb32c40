"""Form one session's requests into turns."""

from token_audit.logs.claims import Bill
from token_audit.logs.running import Increment
from token_audit.logs.settle import settle
from token_audit.model.records import (
    Break,
    Event,
    Happening,
    Kind,
    Records,
    Request,
    Session,
    Turn,
)

_BREAKS = (Happening.COMPACTION, Happening.CLEARING)


def form_session(records: Records, increments: dict[str, Increment]) -> Session:
    requests, results, events = records
    keyed = _by_turn(requests)
    turns, inherited = list(keyed.values()), False
    if results:
        ordered = sorted(results, key=lambda result: increments[result.id].order)
        bills = [Bill(result, increments[result.id]) for result in ordered]
        turns, inherited = settle(bills, keyed), bills[0].inherited
        if all(rows[0].time for rows in turns):
            turns.sort(key=lambda rows: rows[0].time or 0)
    # Subagents can run with no prompt at all, such as to warm the cache.
    is_unprompted = not results and all(r.agent and not r.turn for r in requests)
    return Session(
        records.session,
        _project(turns),
        [
            Turn(number, rows)
            for number, rows in enumerate(turns, 0 if is_unprompted else 1)
        ],
        [event for event in events if not _is_moot(event, records)],
        [_placed(event, turns) for event in events if event.kind in _BREAKS],
        inherited,
    )


def _by_turn(requests: list[Request]) -> dict[str, list[Request]]:
    has_prompts = any(request.turn for request in requests)
    turns: dict[str, list[Request]] = {}
    current: list[Request] = []  # until a turn begins: what came before the first
    is_answering_tools = False
    for request in requests:
        key = request.turn
        if not (has_prompts or request.agent or request.kind == Kind.PASS):
            key = "" if is_answering_tools else request.id
            is_answering_tools = bool(request.tools) and request.kind == Kind.REQUEST
        if not key:
            current.append(request)
        elif key in turns:
            turns[key].append(request)
        elif turns:
            turns[key] = [request]
            if not request.agent:
                current = turns[key]
        else:
            if any(not one.agent and one.kind == Kind.REQUEST for one in current):
                turns[current[0].id], current = current, []
            turns[key] = current
            current.append(request)
    return turns or ({current[0].id: current} if current else {})


def _project(turns: list[list[Request]]) -> str:
    """A subagent may run in a folder of its own, so the main loop's comes first."""
    project = ""
    for rows in turns:
        for row in rows:
            if row.setup.project and not row.agent:
                return row.setup.project
            project = project or row.setup.project
    return project


def _is_moot(event: Event, records: Records) -> bool:
    """Whether usage that an event says is missing was logged after all."""
    if event.kind == Happening.OPENED:
        return bool(records.requests or records.results)
    if event.kind == Happening.UNCOUNTED and event.after:
        return any(result.after == event.after for result in records.results)
    return False


def _placed(event: Event, turns: list[list[Request]]) -> Break:
    chain = [
        row
        for rows in turns
        for row in rows
        if row.agent == event.agent and row.kind in (Kind.REQUEST, Kind.TURN)
    ]
    ids = [row.id for row in chain]
    if event.after in ids:
        following = chain[ids.index(event.after) + 1 :]
    else:
        following = [row for row in chain if (row.time or 0) >= (event.time or 0)]
    return Break(event, following[0].id if following else "")
