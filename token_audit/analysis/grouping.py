"""Split requests into groups: by a key, or at a moment."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, timedelta, tzinfo
from functools import cache, partial
from typing import NamedTuple

from token_audit.analysis.priced import Fold, Line, Mark, PricedSession
from token_audit.analysis.table import local
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import Doubt
from token_audit.model.names import version_order
from token_audit.model.records import UNKNOWN_AGENT, Happening, Request, Session

UNKNOWN = "unknown"
PERIODS = ("day", "week", "month", "window")
_HOUR = 3_600_000
_QUARTER_HOUR = _HOUR // 4  # every zone's days begin on one
_WINDOW_HOURS = 5
_MAKE_A_GROUP = (Happening.LIMIT, Happening.FAILED)  # even with no request in it

Labeller = Callable[[Request, Session], str]


class Group(NamedTuple):
    name: str
    tally: Tally


def agent_label(request: Request) -> str:
    if request.agent == UNKNOWN_AGENT:
        return UNKNOWN
    return "subagent" if request.agent else "main"


_LABELLERS: dict[str, Labeller] = {
    "session": lambda _, session: session.id,
    "project": lambda _, session: session.project,
    "branch": lambda request, _: request.setup.branch,
    "model": lambda request, _: request.setup.model,
    "version": lambda request, _: request.setup.version,
    "agent": lambda request, _: agent_label(request),
    "source": lambda request, _: request.setup.source,
}
_CALENDAR: dict[str, Callable[[date], str]] = {
    "day": str,
    "week": lambda day: str(day - timedelta(day.weekday())),
    "month": lambda day: str(day)[:7],
}
KEYS = (*PERIODS, *_LABELLERS)


def group_by(key: str, fold: Fold, zone: tzinfo | None) -> tuple[list[Group], Tally]:
    """The groups in reading order, and their total."""
    tallies, whole = _tallies(fold, _labeller(key, zone))
    unknown = tallies.pop("", None)
    if key == "window":
        tallies = _windows(tallies, zone)
    groups = [Group(name, tallies[name]) for name in sorted(tallies)]
    if key == "version":
        groups.sort(key=lambda group: version_order(group.name))
    elif key not in PERIODS:
        groups.sort(key=lambda group: -group.tally.session_costs.total())
    if unknown and UNKNOWN in tallies:
        tallies[UNKNOWN].absorb(unknown)
    elif unknown:
        groups.append(Group(UNKNOWN, unknown))
    return groups, whole


def split_at(moment: int, fold: Fold) -> tuple[list[Group], Tally]:
    def side(request: Request, _: Session) -> str:
        return "before" if (request.time or 0) < moment else "after"

    tallies, whole = _tallies(fold, side)
    return [
        Group(name, tallies.get(name, Tally())) for name in ("before", "after")
    ], whole


def _labeller(key: str, zone: tzinfo | None) -> Labeller:
    if key == "window":  # by the hour first: `_windows` joins them
        return lambda request, _: str(request.time // _HOUR) if request.time else ""
    if key not in _CALENDAR:
        return _LABELLERS[key]

    @cache
    def period(quarter: int) -> str:
        return _CALENDAR[key](local(quarter * _QUARTER_HOUR, zone).date())

    return lambda request, _: (
        period(request.time // _QUARTER_HOUR) if request.time else ""
    )


def _tallies(fold: Fold, label: Labeller) -> tuple[dict[str, Tally], Tally]:
    parts = fold(partial(_part, label))
    tallies: dict[str, Tally] = defaultdict(Tally)
    for own, _, _ in parts:
        for name, tally in own.items():
            tallies[name].absorb(tally)
    whole = Tally.sum_of(tallies.values())
    for _, marks, doubts in parts:
        whole.log_doubts.update(doubts)
        for tally in tallies.values():
            tally.log_doubts.update(doubt for doubt in doubts if not doubt.session)
        for name, mark in marks:
            whole.mark([mark])
            if name in tallies or mark.event.kind in _MAKE_A_GROUP:
                tallies[name].mark([mark])
    return dict(tallies), whole


def _part(
    label: Labeller, sessions: Iterable[PricedSession]
) -> tuple[dict[str, Tally], list[tuple[str, Mark]], list[Doubt]]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    marks, doubts = [], []
    for priced in sessions:
        by_label: dict[str, list[Line]] = defaultdict(list)
        for line in priced.shown:
            by_label[label(line.request, priced.session)].append(line)
        for name, lines in by_label.items():
            tallies[name].add(priced, lines)
        marks += [(label(mark.place, priced.session), mark) for mark in priced.marks]
        doubts += priced.doubts
    return tallies, marks, doubts


def _windows(hours: dict[str, Tally], zone: tzinfo | None) -> dict[str, Tally]:
    """A window opens on the hour of the first request after the last one closed.

    A limit that is hit between windows goes to the one before it.
    """
    windows: dict[str, Tally] = {}
    closes, window = 0, Tally()
    for hour in sorted(map(int, hours)):
        has_requests = bool(hours[str(hour)].kinds)
        if hour >= closes and (has_requests or not windows):
            closes, window = hour + _WINDOW_HOURS * has_requests, Tally()
            windows[local(hour * _HOUR, zone).isoformat(timespec="minutes")] = window
        window.absorb(hours[str(hour)])
    return windows
