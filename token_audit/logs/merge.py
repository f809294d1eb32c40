"""Count each request once, however many rows, files or formats repeat it."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import inf
from operator import attrgetter

from token_audit.logs.copies import copies_of, standing
from token_audit.model.records import (
    Event,
    Happening,
    Kind,
    Records,
    Request,
    Result,
    Setup,
    State,
)

_id, _request_id, _session = map(attrgetter, ("id", "request_id", "session"))
_logged_time = attrgetter("time")


def merge(
    files: list[tuple[Records, bool]], agent_types: dict[str, str]
) -> Iterator[Records]:
    """Each session's records. Each file's come with whether it is an export."""
    copies = copies_of([(records.requests, is_export) for records, is_export in files])
    pooled = Records(
        *(
            list(chain.from_iterable(own))
            for own in zip(*(r for r, _ in files), strict=True)
        )
    )
    requests = _named_agents(
        _unique(copies) if copies else pooled.requests, agent_types
    )
    results = unique_results(pooled.results)
    if results:
        # A filtered export holds remainders that these results will give again.
        settled = set(map(_id, results))
        requests = [
            one
            for one in requests
            if one.kind not in Kind.SUMS or one.id.rpartition("#")[0] not in settled
        ]
    events = _unique_events(pooled.events, requests)
    requests.sort(key=_logged_time if all(map(_logged_time, requests)) else _time)
    ids = {*map(_session, requests), *map(_session, results), *map(_session, events)}
    if len(ids) == 1:
        yield Records(requests, results, events)
        return
    sessions = {id: Records([], [], []) for id in sorted(ids)}
    for request in requests:
        sessions[request.session].requests.append(request)
    for result in results:
        sessions[result.session].results.append(result)
    for event in events:
        sessions[event.session].events.append(event)
    yield from sessions.values()


def _time(record: Request | Result | Event) -> float:
    return record.time or inf


def _unique(copies: list[list[Request]]) -> list[Request]:
    own_starts = _own_starts(copies)
    renames: dict[tuple[str, str], str] = {}
    unique = [
        same[0] if len(same) == 1 else _combined(same, own_starts, renames)
        for same in copies
    ]
    return [_renamed(one, renames) for one in unique] if renames else unique


def _own_starts(copies: Iterable[list[Request]]) -> dict[str, float]:
    """When each session first made a request that no other session holds.

    A fork copies its parent's rows with their times, so this is all that is left to
    tell them apart: the parent went on first, or not at all.
    """
    starts: dict[str, float] = {}
    for first, *others in copies:
        if all(other.session == first.session for other in others):
            starts[first.session] = min(_time(first), starts.get(first.session, inf))
    return starts


def _combined(
    copies: list[Request],
    own_starts: dict[str, float],
    renames: dict[tuple[str, str], str],
) -> Request:
    credited = min(
        copies,
        key=lambda c: (standing(c), _time(c), own_starts.get(c.session, 0), c.session),
    )
    fullest = max(
        copies,
        key=lambda c: (
            c.usage.output,
            State.WORST_FIRST.index(c.state),
            c.usage.write_5m + c.usage.write_1h,
            c.usage.cached,
            c.usage,
        ),
    )
    usage, setup = fullest.usage, credited.setup
    beside = [copy for copy in copies if copy.session == credited.session]
    for copy in copies:
        logged = copy.usage
        if logged[:3] == usage[:3] and not usage.write_5m + usage.write_1h:
            usage = usage._replace(write_5m=logged.write_5m, write_1h=logged.write_1h)
        if logged.web_searches > usage.web_searches:
            usage = usage._replace(web_searches=logged.web_searches)
        setup = _filled(setup, copy.setup, is_beside=copy.agent == credited.agent)
    for copy in beside:
        if copy.setup.headless and standing(copy)[:3] != standing(credited)[:3]:
            # Each format has its own names for a turn and a subagent.
            for theirs, ours in (
                (copy.turn, credited.turn),
                (copy.agent, credited.agent),
            ):
                if theirs and ours:
                    renames.setdefault((copy.session, theirs), ours)
    return credited._replace(
        usage=usage,
        setup=setup,
        state=_state(fullest, copies),
        prompt_size=max(copy.prompt_size for copy in copies),
        turn=credited.turn or ("" if credited.agent else max(c.turn for c in beside)),
        request_id=credited.request_id or max(map(_request_id, copies)),
        started=credited.started
        or min(filter(None, (c.started for c in beside)), default=None),
        miss_reason=max(copy.miss_reason for copy in copies),
        resumed=any(copy.resumed for copy in beside),
        tools=max(
            (copy.tools for copy in (credited, *copies)),
            key=lambda tools: (len(tools), sum(size for _, _, size in tools)),
        ),
    )


def _state(fullest: Request, copies: list[Request]) -> str:
    """A transcript's placeholder does not make up for a run's missing result."""
    printed = {
        copy.state for copy in copies if copy.setup.headless or copy.state == State.CUT
    }
    is_cut = fullest.state == State.PARTIAL and printed == {State.CUT}
    return State.CUT if is_cut else fullest.state


def _filled(setup: Setup, other: Setup, is_beside: bool) -> Setup:
    if other == setup:
        return setup
    return setup._replace(
        model=setup.model or other.model,
        tier=setup.tier or other.tier,
        region=setup.region or other.region,
        window=setup.window or other.window,
        agent_type=setup.agent_type or (other.agent_type if is_beside else ""),
    )


def _renamed(request: Request, renames: dict[tuple[str, str], str]) -> Request:
    if not request.setup.headless:
        return request
    return request._replace(
        turn=renames.get((request.session, request.turn), request.turn),
        agent=renames.get((request.session, request.agent), request.agent),
    )


def _named_agents(requests: list[Request], types: dict[str, str]) -> list[Request]:
    if types.keys().isdisjoint(map(attrgetter("agent"), requests)):
        return requests
    setups: dict[tuple[Setup, str], Setup] = {}
    for index, one in enumerate(requests):
        if one.agent in types and one.agent and not one.setup.agent_type:
            key = one.setup, one.agent
            if key not in setups:
                setups[key] = one.setup._replace(agent_type=types[one.agent])
            requests[index] = one._replace(setup=setups[key])
    return requests


def unique_results(results: list[Result]) -> list[Result]:
    copies: dict[str, list[Result]] = {}
    for result in results:
        copies.setdefault(result.id, []).append(result)
    return [
        min(same, key=lambda r: (not r.turn, _time(r), not r.after, not r.setup.model))
        for same in copies.values()
    ]


def _unique_events(events: list[Event], requests: list[Request]) -> list[Event]:
    if len(set(map(_id, events))) < len(events):
        # A fork's copy of an event goes where the request before it went.
        owners = {request.id: request.session for request in requests}
        worst_first = sorted(
            events,
            key=lambda e: (
                e.kind == Happening.OPENED,
                owners.get(e.after) != e.session,
                _time(e),
                e.session,
            ),
            reverse=True,
        )
        events = list({event.id: event for event in worst_first}.values())
    return sorted(events, key=lambda event: (_time(event), event.id))
