"""Hold the groups of a log, and the whole, to limits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.columns import Entry, Form, ReportColumn
from token_audit.analysis.grouping import PERIODS, UNKNOWN, Group
from token_audit.analysis.judge import (
    FAIL,
    PASS,
    UNJUDGED,
    Judgement,
    Limit,
    Sides,
    judge,
)
from token_audit.analysis.priced import PricedSession
from token_audit.analysis.report import comparison_notes
from token_audit.analysis.table import Row, Unit
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import CUT, DOUBT_KINDS, UNTIMED, Doubt, Quantity
from token_audit.model.notes import Note, listed
from token_audit.model.records import Happening

GATE_COLUMNS = {
    **dict.fromkeys(("status", "column", "bound"), Unit.TEXT),
    **dict.fromkeys(("limit", "value"), Unit.NUMBER),
    "group": Unit.TEXT,
    "groups_failed": Unit.COUNT,
    "reason": Unit.TEXT,
}
WHOLE = "total"
_WORST_FIRST = (FAIL, UNJUDGED, PASS)
_EXPECT_SOME = "Mend the runs, or expect some with --max failed_turns=N."

# Groups a log, or only its completed turns, and gives the groups and their total.
Grouper = Callable[[bool], tuple[list[Group], Tally]]


class Gate(NamedTuple):
    judgements: list[Judgement]  # each limit's worst
    key: str
    groups: int
    log: Tally
    baseline: Tally | None
    notes: list[Note]

    @property
    def status(self) -> str:
        return min((one.status for one in self.judgements), key=_WORST_FIRST.index)

    def rows(self) -> list[Row]:
        return [
            {
                "status": one.status,
                "column": one.limit.column.name,
                "bound": "max" if one.limit.is_max else "min",
                "limit": one.limit.value,
                "value": one.value,
                "group": one.entry.name,
                "groups_failed": one.groups_failed,
                "reason": one.reason.removesuffix(".") or None,
            }
            for one in self.judgements
        ]


class _Comparisons:
    """Each group with its part of the baseline, and last the whole with the whole."""

    def __init__(
        self, log: Grouper, baseline: Grouper | None, key: str, completed: bool
    ) -> None:
        groups, self.whole = log(completed)
        found = baseline(completed) if baseline else None
        earlier = found[0] if found else []
        self.baseline = found[1] if found else None
        namesakes: dict[str, Tally] = defaultdict(Tally)
        for group in earlier if key in _LASTING_KEYS else ():
            namesakes[_identity(group, key)].absorb(group.tally)
        self.new = [
            g.name for g in groups if namesakes and _identity(g, key) not in namesakes
        ]
        self.sides = [
            Sides(
                group.name,
                group.tally,
                namesakes.get(_identity(group, key), self.baseline),
            )
            for group in groups
        ]
        if key:
            self.sides.append(Sides(WHOLE, self.whole, self.baseline))
        self.entries = [sides.entry() for sides in self.sides]


# Keys whose groups exist on both sides. With any other, each meets the whole baseline.
_LASTING_KEYS = ("model", "agent", "project", "source")


def _identity(group: Group, key: str) -> str:
    """A model is the same under any of its ids."""
    names = (price.name for price in group.tally.usage_at if key == "model")
    return next(names, group.name)


def check(
    limits: list[Limit], log: Grouper, baseline: Grouper | None, key: str
) -> Gate:
    every = _Comparisons(log, baseline, key, completed=False)
    whole, earlier = every.whole, every.baseline
    shared = [
        doubt
        for doubt in whole.doubts
        if Quantity.TURNS in DOUBT_KINDS[doubt.kind].touches
    ]
    shared += [Doubt(CUT)] * bool(whole.events[Happening.OPENED])  # it is in no group
    if key in PERIODS and any(sides.name == UNKNOWN for sides in every.sides):
        shared.append(Doubt(UNTIMED))
    expects_failures = any(limit.column.name == "failed_turns" for limit in limits)
    fails_more = whole.failed_share > (earlier.failed_share if earlier else 0)
    completed = (
        _Comparisons(log, baseline, key, completed=True)
        if fails_more and not expects_failures
        else None
    )
    judgements = []
    for limit in limits:
        each = [
            _despite_failures(judge(limit, sides, entry, shared), completed)
            for sides, entry in zip(every.sides, every.entries, strict=True)
            if _is_held_to(
                limit.column, sides, is_total=bool(key) and sides.after is whole
            )
        ]
        failed = sum(
            one.status == FAIL and (not key or one.entry.tally is not whole)
            for one in each
        )
        judgements.append(min(each, key=_badness)._replace(groups_failed=failed))
    groups = len(every.sides) - bool(key)
    return Gate(judgements, key, groups, whole, earlier, _notes(every))


def _is_held_to(column: ReportColumn, sides: Sides, is_total: bool) -> bool:
    """Work can move from cheap groups to dear ones, which only the whole shows."""
    if is_total:
        return column.is_change
    if column.form == Form.EVENTS and column.value(Entry("", sides.after)) is not None:
        return True
    return bool(sides.after.kinds)


def _despite_failures(found: Judgement, completed: _Comparisons | None) -> Judgement:
    """A turn that dies early is cheap, so the completed ones must hold alone."""
    if not (completed and found.status == PASS and found.limit.column.is_per_turn):
        return found
    same = (one for one in completed.entries if one.name == found.entry.name)
    value = found.limit.column.value(entry) if (entry := next(same, None)) else None
    if not isinstance(value, (int, Fraction)):
        reason = "turns failed, and too few completed to tell"
    elif found.limit.is_broken_by(value):
        reason = (
            "turns failed, and the completed ones give "
            f"{found.limit.column.unit.shown(value)}"
        )
    else:
        return found
    return found._replace(status=UNJUDGED, reason=f"{reason}. {_EXPECT_SOME}")


def _badness(judgement: Judgement) -> tuple[int, Fraction]:
    value = judgement.value or Fraction(0)
    return _WORST_FIRST.index(
        judgement.status
    ), -value if judgement.limit.is_max else value


def _notes(every: _Comparisons) -> list[Note]:
    notes = every.whole.notes
    if every.new:
        text = (
            f"New since the baseline, so compared with all of it: {listed(every.new)}."
        )
        notes.append(Note("new", text))
    if every.baseline:
        notes += [
            one._replace(text=f"Baseline: {one.text}") for one in every.baseline.notes
        ]
        sides = [Group("the baseline", every.baseline), Group("the log", every.whole)]
        notes += comparison_notes(sides, 0)
    return notes


def request_ids(sessions: Iterable[PricedSession]) -> set[str]:
    """Those of the requests that the filters take, and of their results and events."""
    ids: set[str] = set()
    for priced in sessions:
        ids.update(line.request.id for line in priced.shown)
        ids.update(line.request.result for line in priced.shown)
        ids.update(mark.event.id for mark in priced.marks)
    return ids - {""}


def without_requests(priced: PricedSession, ids: set[str]) -> PricedSession:
    """Leave out the baseline's own requests, with the events and doubts on them."""
    shown = [
        x for x in priced.shown if not (x.request.id in ids or x.request.result in ids)
    ]
    marks = [mark for mark in priced.marks if mark.event.id not in ids]
    is_all_old = priced.shown and not shown
    return priced._replace(
        shown=shown, marks=marks, doubts=[] if is_all_old else priced.doubts
    )


def completed_turns(priced: PricedSession) -> PricedSession:
    ends = {m.event.after for m in priced.marks if m.event.kind == Happening.FAILED}
    failed = {line.turn for line in priced.lines if line.request.id in ends}
    return priced._replace(shown=[x for x in priced.shown if x.turn not in failed])
