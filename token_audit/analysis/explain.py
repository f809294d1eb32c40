"""Sum the findings over all sessions, and rank them by dollars."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import NamedTuple

from token_audit.analysis.chains import chains_of
from token_audit.analysis.findings import FINDINGS
from token_audit.analysis.findings.advice import advice_for
from token_audit.analysis.findings.caching import NEAR_MISS, ttl_verdict
from token_audit.analysis.findings.hit import Hit, View
from token_audit.analysis.priced import Fold, PricedSession
from token_audit.analysis.table import ESTIMATE, Row, Unit, iso_time, percent_of
from token_audit.analysis.tally import Tally
from token_audit.model.notes import Note, counted
from token_audit.model.records import CLAUDE_CODE, Kind
from token_audit.pricing.price import ANTHROPIC, dollars

EXPLAIN_COLUMNS = {
    "finding": Unit.TEXT,
    "cause": Unit.TEXT,
    "count": Unit.COUNT,
    "tokens": Unit.COUNT,
    "cost_usd": Unit.USD,
    "share_pct": Unit.PERCENT,
    "basis": Unit.TEXT,
    "advice": Unit.TEXT,
    "worst_session": Unit.TEXT,
    "worst_time": Unit.TEXT,
}


_WORTH_CACHING = 4096  # tokens: the largest minimum that a model has


class Explanation(NamedTuple):
    rows: list[Row]  # the dearest first
    tally: Tally
    notes: list[Note]


class _Sum:
    def __init__(self, worst: Hit) -> None:
        self.worst, self.basis = worst, worst.basis
        self.cases = self.tokens = self.cost = self.detail = 0
        self.is_priced = False
        self.is_claude_code = True

    def add(self, hit: Hit) -> None:
        self.is_priced |= not hit.line.price.problem
        self.is_claude_code &= hit.line.request.setup.source == CLAUDE_CODE
        self._count(hit, hit)

    def absorb(self, other: "_Sum") -> None:
        self.is_priced |= other.is_priced
        self.is_claude_code &= other.is_claude_code
        self._count(other, other.worst)

    def _count(self, more: "Hit | _Sum", worst: Hit) -> None:
        self.cases += more.cases
        self.tokens += more.tokens
        self.cost += more.cost
        self.detail += more.detail
        if more.basis != self.basis:
            self.basis = ESTIMATE
        if worst.cost >= self.worst.cost and _rank(worst) > _rank(self.worst):
            self.worst = worst


def _rank(hit: Hit) -> tuple[int, int, int, str]:
    request = hit.line.request
    return hit.cost, hit.tokens, request.time or 0, request.session


def _summarise(
    sessions: Iterable[PricedSession],
) -> tuple[Tally, dict[tuple[str, str], _Sum]]:
    tally = Tally()
    sums: dict[tuple[str, str], _Sum] = {}
    for priced in sessions:
        tally.add_session(priced)
        view = View(priced, chains_of(priced))
        for finding in FINDINGS if priced.shown else ():
            for hit in finding(view):
                key = hit.finding, hit.cause
                (sums.get(key) or sums.setdefault(key, _Sum(hit))).add(hit)
    return tally, sums


def explain(fold: Fold, zone: tzinfo | None) -> Explanation:
    tally = Tally()
    sums: dict[tuple[str, str], _Sum] = {}
    for own_tally, own_sums in fold(_summarise):
        tally.absorb(own_tally)
        for key, own in own_sums.items():
            sums.setdefault(key, _Sum(own.worst)).absorb(own)
    rows = [_row(sums[key], tally, zone) for key in sorted(sums)]
    rows.sort(key=lambda row: (row["cost_usd"] or 0, row["tokens"]), reverse=True)
    return Explanation(rows, tally, [*tally.notes, *_blind_spots(tally)])


def _row(found: _Sum, tally: Tally, zone: tzinfo | None) -> Row:
    finding, cause = found.worst.finding, found.worst.cause
    units, quoted = found.cost, found.detail
    if finding == "ttl" and cause != NEAR_MISS:
        cause, units, quoted = ttl_verdict(cause, found.cost, found.detail)
    cost = dollars(units) if found.is_priced else None
    amount = dollars(quoted) if found.is_priced else None
    advice = advice_for(
        finding, cause, found.cases, found.detail, amount, found.is_claude_code
    )
    request = found.worst.line.request
    return {
        "finding": finding,
        "cause": cause or None,
        "count": found.cases,
        "tokens": found.tokens,
        "cost_usd": cost,
        "share_pct": percent_of(cost, tally.cost),
        "basis": found.basis,
        "advice": advice,
        "worst_session": request.session,
        "worst_time": iso_time(request.start, zone),
    }


def _blind_spots(tally: Tally) -> Iterator[Note]:
    """What this log cannot show, so that its absence is not taken for good news."""
    if results := tally.count([Kind.TURN]):
        text = (
            f"{counted(results, 'turn')} logged only totals, "
            "which cannot show cold_start, "
            "fixed_prefix, round_trips, tool_output, repeat_reads, ttl, compaction or "
            "subagents."
        )
        if ANTHROPIC in tally.providers:
            text += " Log requests with --output-format stream-json --verbose."
        else:
            text += " Read the agent's own session files instead."
        yield Note("results only", text)
    if loose := tally.count([Kind.LOOSE]):
        text = f"{counted(loose, 'request')} in no known chain can show only output."
        yield Note("no chain", f"{text} In your own log, give each line a session.")
    if "custom" in tally.sources:
        text = "A home-made log has no tool calls, so no round_trips, tool_output or"
        yield Note("no tools", f"{text} repeat_reads.")
    usage = tally.usage
    is_large = usage.input > _WORTH_CACHING * tally.count() > _WORTH_CACHING
    if tally.providers == {ANTHROPIC} and not usage.cached and is_large:
        text = (
            "No request used the prompt cache, "
            "where a read costs a tenth of input or less."
        )
        yield Note(
            "no cache", f"{text} Check that it is on, and that no gateway strips it."
        )
    if tally.providers - {ANTHROPIC}:
        text = (
            "rebuild and ttl follow Anthropic's cache rules, "
            "so other models have neither."
        )
        yield Note("other provider", text)
