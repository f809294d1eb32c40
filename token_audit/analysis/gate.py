"""Hold the report's rows to limits. What cannot be judged never passes."""

from datetime import tzinfo
from fractions import Fraction
from typing import Final, NamedTuple

from token_audit.analysis.grouping import PERIODS, UNKNOWN, Group, group_by
from token_audit.analysis.interval import FEWEST_SESSIONS
from token_audit.analysis.priced import Fold
from token_audit.analysis.report import (
    COLUMNS,
    Entry,
    comparison_notes,
    entry_of,
    tally_of,
)
from token_audit.analysis.table import Row, decimals_of, scaled
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import CUT, EMPTY_RUN, UNREAD, UNTIMED
from token_audit.model.notes import Note, counted
from token_audit.model.records import Happening

PASS: Final = "pass"
FAIL: Final = "fail"
UNJUDGED: Final = "unjudged"
NUMERIC_COLUMNS = tuple(
    c for c in COLUMNS if c not in ("group", "verdict", "cost_bound")
)
GATE_COLUMNS = (
    "status",
    "column",
    "bound",
    "limit",
    "value",
    "group",
    "groups_failed",
    "reason",
)
# Keys whose groups exist on both sides. With any other, each meets the whole baseline.
_LASTING_KEYS = ("model", "agent", "project", "source")
_WORST_FIRST = (FAIL, UNJUDGED, PASS)


class Limit(NamedTuple):
    column: str
    is_max: bool
    value: Fraction


class Judgement(NamedTuple):
    limit: Limit
    status: str
    entry: Entry  # the worst group
    value: Fraction | None
    reason: str = ""  # why it is unjudged
    groups_failed: int = 0

    def row(self) -> Row:
        return {
            "status": self.status,
            "column": self.limit.column,
            "bound": "max" if self.limit.is_max else "min",
            "limit": self.limit.value,
            "value": self.value,
            "group": self.entry.name,
            "groups_failed": self.groups_failed,
            "reason": self.reason or None,
        }


class Gate(NamedTuple):
    judgements: list[Judgement]
    key: str
    groups: int
    notes: list[Note]

    @property
    def status(self) -> str:
        return min((one.status for one in self.judgements), key=_WORST_FIRST.index)


class Side(NamedTuple):
    """A log's groups, and whether any of it could not be read."""

    groups: list[Group]
    whole: Tally
    ids: set[str]


def side_of(name: str, fold: Fold, key: str, zone: tzinfo | None) -> Side:
    if key:
        return Side(*group_by(key, fold, zone), set())
    whole, ids = tally_of(fold, with_ids=True)
    return Side([Group(name, whole)], whole, ids)


def judge(limits: list[Limit], log: Side, baseline: Side | None, key: str) -> Gate:
    namesakes = dict(baseline.groups) if baseline and key in _LASTING_KEYS else {}
    pairs = []
    for group in log.groups:
        before = namesakes.get(group.name, baseline.whole) if baseline else None
        pairs.append((entry_of(group, before), before))
    is_misplaced = key in PERIODS and any(name == UNKNOWN for name, _ in log.groups)
    gap = _gap(log) or ("some requests have no time" if is_misplaced else "")
    baseline_gap = _gap(baseline) if baseline else ""
    judgements = []
    for limit in limits:
        each = [
            _judge(limit, entry, before, gap, baseline_gap, log)
            for entry, before in pairs
        ]
        failed = sum(one.status == FAIL for one in each)
        judgements.append(min(each, key=_badness)._replace(groups_failed=failed))
    return Gate(judgements, key, len(log.groups), _notes(log, baseline))


def _notes(log: Side, baseline: Side | None) -> list[Note]:
    notes = log.whole.notes
    if baseline:
        notes += [n._replace(text=f"Baseline: {n.text}") for n in baseline.whole.notes]
        sides = [Group("the baseline", baseline.whole), Group("the log", log.whole)]
        notes += comparison_notes(sides, len(log.ids & baseline.ids))
    return notes


def _badness(judgement: Judgement) -> tuple[int, Fraction]:
    value = judgement.value or Fraction(0)
    return _WORST_FIRST.index(
        judgement.status
    ), -value if judgement.limit.is_max else value


def _gap(side: Side) -> str:
    """Why whole requests may be missing."""
    if side.whole.cases_of(UNREAD, EMPTY_RUN):
        return "a file could not be read"
    if side.whole.cases_of(UNTIMED):
        return f"{counted(side.whole.cases_of(UNTIMED), 'request')} had no time"
    return (
        "a turn has no token counts" if side.whole.events[Happening.UNCOUNTED] else ""
    )


def _judge(
    limit: Limit,
    entry: Entry,
    before: Tally | None,
    gap: str,
    baseline_gap: str,
    log: Side,
) -> Judgement:
    column, cell = limit.column, entry.row[limit.column]
    if not isinstance(cell, (int, Fraction)):
        return Judgement(
            limit, UNJUDGED, entry, None, _why_unknown(column, entry, before)
        )
    # At the precision of the CSV, so that a value copied from it equals itself.
    decimals = decimals_of(column)
    value = Fraction(scaled(cell, decimals), 10**decimals)
    low_by, high_by = _biases(column, entry.tally, before, gap, baseline_gap)
    if log.whole.events[Happening.OPENED] and _needs_output(column):
        low_by = low_by or _CUT_OFF  # such a run is in no group
    is_broken = all(
        seen > limit.value if limit.is_max else seen < limit.value
        for seen in (value, cell)
    )
    if is_broken:
        doubt = high_by if limit.is_max else low_by
    else:
        doubt = low_by if limit.is_max else high_by
        doubt = doubt or gap or baseline_gap or (low_by if low_by == _UNPRICED else "")
    status = UNJUDGED if doubt else FAIL if is_broken else PASS
    return Judgement(limit, status, entry, value, doubt)


_CUT_OFF = "a run was cut off before its result"
_UNPRICED = "some requests are unpriced"


def _needs_output(column: str) -> bool:
    return column.startswith(("output", "cost", "change"))


def _biases(
    column: str, tally: Tally, before: Tally | None, gap: str, baseline_gap: str
) -> tuple[str, str]:
    """Why the value may be too low, and why it may be too high."""
    is_change = column.startswith("change")
    is_average = is_change or "_pct" in column or "_per_turn" in column
    low_by, high_by = gap, gap if is_average else ""
    if is_change and before and before.unpriced:
        low_by = high_by = _UNPRICED
    if tally.unpriced and (is_change or column.endswith(("_usd", "rebuild_pct"))):
        low_by = _UNPRICED
        high_by = _UNPRICED if column == "rebuild_pct" else high_by
    if tally.cases_of(CUT) and _needs_output(column):
        low_by = low_by or _CUT_OFF
    if tally.cases_of(CUT) and column == "rebuild_pct":
        high_by = high_by or _CUT_OFF
    if is_change and baseline_gap:
        low_by = high_by = f"in the baseline, {baseline_gap}"
    if is_change and before and before.cases_of(CUT):
        high_by = high_by or f"in the baseline, {_CUT_OFF}"
    return low_by, high_by


def _why_unknown(column: str, entry: Entry, before: Tally | None) -> str:
    is_change = column.startswith("change")
    if is_change and before is None:
        return "it needs --baseline LOG"
    if entry.tally.unpriced and (is_change or column.endswith("_usd")):
        return _UNPRICED
    if is_change and before and before.unpriced:
        return f"in the baseline, {_UNPRICED}"
    if column == "change_pct":
        return "the baseline cost nothing"
    if is_change:
        return f"too few sessions; {FEWEST_SESSIONS} a side are needed"
    if column == "requests":
        return "results alone do not show requests"
    return "this log cannot give it"
