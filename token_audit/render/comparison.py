"""The sentences under a comparison, which `report` and `check` share."""

from collections.abc import Sequence
from fractions import Fraction

from token_audit.analysis.columns import Entry
from token_audit.analysis.compare import Comparison
from token_audit.analysis.interval import FEWEST_SESSIONS, HIGHER, LOWER
from token_audit.analysis.keys import Key
from token_audit.analysis.numbers import Cell, money, money_decimals, percent, scaled
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import UNCERTAIN
from token_audit.model.notes import counted
from token_audit.render.page import Block, Grid, Prose, bar


def cost_of(tally: Tally, cost: Cell) -> str:
    if cost is None:
        return "unpriced"
    bound = tally.bound
    return f"{'about' if bound == UNCERTAIN else bound} {money(cost)}".lstrip()


def what_moved(comparison: Comparison, subject: str = "Cost per turn") -> list[Block]:
    size, change = abs(comparison.change_usd), comparison.change_pct
    largest = max(map(abs, comparison.moved.values()))
    decimals = max(money_decimals(largest), 3) if largest < 10 else 2
    moved = [pair for pair in comparison.moved.items() if scaled(pair[1], decimals)]
    rows = [
        (what, money(amount, decimals, signed=True), bar(amount, largest))
        for what, amount in sorted(moved, key=lambda pair: -abs(pair[1]))
    ]
    verb = "fell" if comparison.change_usd < 0 else "rose"
    how_far = "" if change is None else f" {percent(abs(change))},"
    said = f"{verb}{how_far} by {money(size)}" if size else "did not change"
    heading = Prose(f"{subject} {said}{':' if rows else '.'}", "strong")
    return [heading, Grid((), rows, "lrl", indent=2)] if rows else [heading]


def span(comparison: Comparison) -> str:
    _, low, high = comparison.interval
    if low is None or high is None:
        return ""
    return " to ".join(percent(Fraction(end), signed=True) for end in (low, high))


def verdict(comparison: Comparison, before: Tally, after: Tally) -> Prose:
    word = comparison.interval.verdict
    if interval := span(comparison):
        tone = {LOWER: "good", HIGHER: "bad"}.get(word, "strong")
        return Prose(f"Verdict: {word} (95% interval {interval}).", tone)
    fewer, more = sorted(len(side.session_turns) for side in (before, after))
    have = "One session" if fewer == 1 else counted(fewer, "session")
    where = "a side" if fewer == more else "on one side"
    verb = "is" if fewer == 1 else "are"
    return Prose(
        f"{have} {where} {verb} too few to say whether this repeats; "
        f"{FEWEST_SESSIONS} are needed."
    )


def shown_values(entry: Entry, keys: Sequence[Key]) -> list[str]:
    """A group's value for each key. A row with none, such as a total, has its name."""
    values = [key.shown(value) for key, value in zip(keys, entry.values, strict=False)]
    return values or [entry.name, *[""] * (len(keys) - 1)]


def shown_name(entry: Entry, keys: Sequence[Key]) -> str:
    return ", ".join(filter(None, shown_values(entry, keys)))
