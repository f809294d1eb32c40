"""Before against after: the change, and what moved it."""

from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple

from token_audit.analysis.interval import TOO_FEW, Interval, Sample, interval_of
from token_audit.analysis.parts import Place
from token_audit.analysis.table import change
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import NO_MODEL, UNPRICED
from token_audit.model.usage import KINDS
from token_audit.pricing.price import dollars

PRICES = "prices and models"
SEARCHES = "searches"


class Comparison(NamedTuple):
    """All of it is about cost per turn."""

    change_pct: Fraction | None
    change_usd: Fraction
    interval: Interval
    moved: dict[str, Fraction]  # dollars, which add up to `change_usd`
    parts: dict[Place, Fraction]  # the same by the profile's rows, if there is one

    def largest_parts(self, most: int = 3) -> list[tuple[Place, Fraction]]:
        """The parts that moved most. One has a detail if that is most of its move."""
        moved: dict[str, Fraction] = defaultdict(Fraction)
        for place, amount in sorted(self.parts.items()):
            moved[place.part] += amount
        ranked = sorted(moved.items(), key=lambda pair: -abs(pair[1]))[:most]
        return [
            (self._main_place(part, amount), amount)
            for part, amount in ranked
            if 20 * abs(amount) > abs(ranked[0][1])
        ]

    def _main_place(self, part: str, amount: Fraction) -> Place:
        own = (place for place in sorted(self.parts) if place.part == part)
        main = max(own, key=lambda place: self.parts[place] / amount)
        return main if 2 * self.parts[main] / amount > 1 else Place(part)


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
    return Comparison(
        change(start, end), end - start, interval, moved, _parts_moved(before, after)
    )


def _parts_moved(before: Tally, after: Tally) -> dict[Place, Fraction]:
    moved: dict[Place, Fraction] = defaultdict(Fraction)
    for sign, tally in ((-1, before), (1, after)):
        turns = tally.turns
        for place, spent in tally.parts.rows().items():
            moved[place] += sign * dollars(spent.cost) / turns
    return dict(moved)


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
    for kind, old, new, list_price in zip(
        KINDS, had.kinds, has.kinds, listed, strict=True
    ):
        price = Fraction(getattr(paid, kind), old) if old else list_price
        more = Fraction(new, turns_after) - Fraction(old, turns_before)
        moved[kind] = dollars(more * price)
    fees = Fraction(after.costs.searches, turns_after) - Fraction(
        paid.searches, turns_before
    )
    return moved | {SEARCHES: dollars(fees)}
