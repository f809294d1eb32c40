"""Before against after: the change, what moved it, and reasons to doubt it."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.interval import TOO_FEW, Interval, Sample, interval_of
from token_audit.analysis.table import change, ratio
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import CUT, NO_MODEL, PLACEHOLDER, UNPRICED
from token_audit.model.names import undated
from token_audit.model.notes import Note, counted
from token_audit.model.records import Kind
from token_audit.model.usage import KINDS
from token_audit.pricing.price import dollars

PRICES = "prices and models"
SEARCHES = "searches"
_OTHER_MIX = Fraction(1, 5)  # of the tokens, moved between models
_OTHER_PACE = Fraction(3, 2)
_OTHER_COVERAGE = Fraction(1, 5)


class Comparison(NamedTuple):
    """All of it is about cost per turn."""

    change_pct: Fraction | None
    change_usd: Fraction
    interval: Interval
    moved: dict[str, Fraction]  # dollars, which add up to `change_usd`


def compare(before: Tally, after: Tally) -> Comparison | None:
    """None if unpriced requests could change the answer."""
    found = _compare(before, after)
    if found is None or not (before.unpriced or after.unpriced):
        return found
    extremes = (
        _compare(_at_dearest(before), after),
        _compare(before, _at_dearest(after)),
    )
    if not all(other and _says_the_same(found, other) for other in extremes):
        return None
    return found


def _at_dearest(tally: Tally) -> Tally:
    return tally.with_gaps(
        g for g in tally.gaps if g.doubt.kind in (UNPRICED, NO_MODEL)
    )


def _says_the_same(found: Comparison, other: Comparison) -> bool:
    if found.interval.verdict != TOO_FEW:
        return other.interval.verdict == found.interval.verdict
    # With no verdict, the change itself is the answer.
    ours, theirs = found.change_pct, other.change_pct
    return (
        ours is not None and theirs is not None and abs(theirs - ours) <= abs(ours) / 20
    )


def _compare(before: Tally, after: Tally) -> Comparison | None:
    start, end = before.cost_per_turn, after.cost_per_turn
    if start is None or end is None:
        return None
    moved = _moved(before, after)
    moved[PRICES] = end - start - sum(moved.values())
    interval = interval_of(_sample(before), _sample(after))
    return Comparison(change(start, end), end - start, interval, moved)


def _sample(tally: Tally) -> Sample:
    return [(tally.session_costs[id], n) for id, n in tally.turns_by_session().items()]


def _moved(before: Tally, after: Tally) -> dict[str, Fraction]:
    """Tokens are valued at the baseline's prices: a price cut is not fewer tokens."""
    tokens_at: Counter[tuple[int, ...]] = Counter()
    for at, usage in before.usage_at.items():
        tokens_at[at.input, at.write_5m, at.read, at.output] += usage.tokens
    # For a kind that the baseline lacks: the prices of most of its tokens.
    listed = max(sorted(tokens_at), key=tokens_at.__getitem__)
    had, has, paid = before.usage, after.usage, before.costs
    turns_before, turns_after = before.turns, after.turns
    moved = {}
    for index, kind in enumerate(KINDS):
        price = Fraction(paid[index], had[index]) if had[index] else listed[index]
        more = Fraction(has[index], turns_after) - Fraction(had[index], turns_before)
        moved[kind] = dollars(more * price)
    fees = Fraction(after.costs.searches, turns_after) - Fraction(
        paid.searches, turns_before
    )
    return moved | {SEARCHES: dollars(fees)}


def crosses_providers(before: Tally, after: Tally) -> bool:
    known = before.providers - {""}, after.providers - {""}
    return all(known) and known[0] != known[1]


def doubts(name: str, before: Tally, other_name: str, after: Tally) -> Iterator[Note]:
    if crosses_providers(before, after):
        text = "Providers cut text into tokens of different sizes"
        yield Note("providers", f"{text}: compare the dollars, not the counts.")
    else:
        yield from _other_mix(name, before, other_name, after)
    if (before.unpriced or after.unpriced) and compare(before, after):
        text = "The change leaves out the unpriced requests"
        yield Note(
            "harmless", f"{text}; even the dearest rate would not alter the verdict."
        )
    paces = ratio(before.requests, before.turns), ratio(after.requests, after.turns)
    if (
        paces[0]
        and paces[1]
        and max(paces[0] / paces[1], paces[1] / paces[0]) >= _OTHER_PACE
    ):
        text = f"{float(paces[0]):.1f} in {name}, {float(paces[1]):.1f} in {other_name}"
        yield Note("pace", f"Requests per turn differ ({text}); so may the work.")
    lacking = _lacking_output(before), _lacking_output(after)
    if abs(lacking[0] - lacking[1]) >= _OTHER_COVERAGE:
        text = f"{float(lacking[0]):.0%} of requests in {name}"
        text += (
            f" and {float(lacking[1]):.0%} in {other_name} lack a final output count"
        )
        yield Note("coverage", f"{text}, so the change in output may not be real.")


def _lacking_output(tally: Tally) -> Fraction:
    lacking = tally.cases_of(PLACEHOLDER, CUT)
    return ratio(lacking, tally.count(Kind.COUNTED)) or Fraction(0)


def _model_shares(tally: Tally) -> dict[str, float]:
    tokens: Counter[str] = Counter()
    for price, usage in tally.usage_at.items():
        tokens[undated(price.model)] += usage.tokens
    return {model: own / (tokens.total() or 1) for model, own in tokens.items()}


def _other_mix(
    name: str, before: Tally, other_name: str, after: Tally
) -> Iterator[Note]:
    had, has = _model_shares(before), _model_shares(after)
    shifts = {m: abs(has.get(m, 0) - had.get(m, 0)) for m in sorted({*had, *has}) if m}
    if "" not in {*had, *has} and sum(shifts.values()) / 2 >= _OTHER_MIX:
        model = max(shifts, key=shifts.__getitem__)
        text = f"{model} has {had.get(model, 0):.0%} of the tokens in {name}"
        text += f" and {has.get(model, 0):.0%} in {other_name}"
        yield Note("mix", f"The model mix differs: {text}.")


def shared_note(requests: int) -> Note:
    text = f"Groups share {counted(requests, 'request')}"
    return Note("shared", f"{text}, counted in each group and once in a total.")


def straddling_note(sessions: int) -> Note:
    text = f"The sides share {counted(sessions, 'session')}"
    return Note("straddling", f"{text}, so they are not fully independent.")
