"""The sentences under a comparison, which `report` and `check` share."""

from collections.abc import Sequence
from fractions import Fraction

from token_audit.analysis.columns import Entry
from token_audit.analysis.compare import Comparison
from token_audit.analysis.interval import FEWEST_SESSIONS, HIGHER, LOWER
from token_audit.analysis.keys import Key
from token_audit.analysis.numbers import (
    Cell,
    fixed,
    money,
    money_decimals,
    percent,
    scaled,
)
from token_audit.analysis.tally import Tally
from token_audit.model.doubts import UNCERTAIN
from token_audit.model.notes import counted
from token_audit.render.page import Block, Grid, Prose, bar


def cost_of(tally: Tally, cost: Cell) -> str:
    if cost is None:
        return "unpriced"
    bound = tally.bound
    return f"{'about' if bound == UNCERTAIN else bound} {money(cost)}".lstrip()


def how_it_changed(comparison: Comparison) -> str:
    size, change = abs(comparison.change_usd), comparison.change_pct
    verb = "fell" if comparison.change_usd < 0 else "rose"
    how_far = "" if change is None else f" {percent(abs(change))},"
    return f"{verb}{how_far} by {money(size)}" if size else "did not change"


def what_moved(comparison: Comparison, subject: str = "Cost per turn") -> list[Block]:
    largest = max(map(abs, comparison.moved.values()))
    decimals = max(money_decimals(largest), 3) if largest < 10 else 2
    moved = [pair for pair in comparison.moved.items() if scaled(pair[1], decimals)]
    rows = [
        (what, money(amount, decimals, signed=True), bar(amount, largest))
        for what, amount in sorted(moved, key=lambda pair: -abs(pair[1]))
    ]
    heading = Prose(
        f"{subject} {how_it_changed(comparison)}{':' if rows else '.'}", "strong"
    )
    return [heading, Grid((), rows, "lrl", indent=2)] if rows else [heading]


def parts_moved(comparison: Comparison) -> list[Block]:
    named = [
        f"{place.part} {money(amount, signed=True)}"
        + f" ({place.detail})" * bool(place.detail)
        for place, amount in comparison.largest_parts()
    ]
    return (
        [Prose(f"What moved most, a turn: {', '.join(named)}.", hang=2)]
        if named
        else []
    )


def span(comparison: Comparison) -> str:
    interval = comparison.interval
    if interval.low is None or interval.high is None:
        return ""
    ends = Fraction(interval.low), Fraction(interval.high)
    if interval.is_vast:
        return " to ".join(map(_in_words, ends))
    return " to ".join(percent(end, signed=True) for end in ends)


def _in_words(change_pct: Fraction) -> str:
    factor = max(1 + change_pct / 100, Fraction(1, 10**9))
    times = max(factor, 1 / factor)
    if times < 2:
        return f"{fixed(abs(change_pct), 0)}% {'cheaper' if factor < 1 else 'dearer'}"
    shown = "over 1,000" if times > 1000 else fixed(times, 0)
    return f"{shown} times {'cheaper' if factor < 1 else 'dearer'}"


def verdict(comparison: Comparison, before: Tally, after: Tally) -> Prose:
    word = comparison.interval.verdict
    if interval := span(comparison):
        tone = {LOWER: "good", HIGHER: "bad"}.get(word, "strong")
        if comparison.interval.is_vast:
            return Prose(
                f"Verdict: {word}. The sessions differ so much that it may be "
                f"anything from {interval}.",
                tone,
            )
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
