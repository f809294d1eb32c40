"""Findings about Anthropic's prompt cache."""

from collections.abc import Iterator

from token_audit.analysis.chains import Chain
from token_audit.analysis.findings.hit import ESTIMATE, MEASURED, Hit, View
from token_audit.analysis.rebuilds import FIVE_MINUTES, ONE_HOUR
from token_audit.pricing.price import ANTHROPIC

NEAR_MISS = "near_miss"
_A_MINUTE = 60_000


def rebuild(view: View) -> Iterator[Hit]:
    for line in view.priced.shown:
        if found := line.rebuild:
            basis = ESTIMATE if found.is_estimate else MEASURED
            yield Hit("rebuild", found.cause, basis, 1, found.tokens, found.cost, line)
            if found.late_by is not None and found.late_by < _A_MINUTE:
                yield Hit("ttl", NEAR_MISS, basis, 1, found.tokens, found.cost, line)


def ttl(view: View) -> Iterator[Hit]:
    """What the other lifetime would have saved; below zero if it costs more."""
    for chain in view.chains:
        first = chain.lines[0]
        if first.price.provider == ANTHROPIC and first.request.time:
            yield from _replay(chain)


def _replay(chain: Chain) -> Iterator[Hit]:
    sums = {"5m": [0, 0, 0], "1h": [0, 0, 0]}  # gaps that differ, their tokens, saving
    lifetime, began, worst, used = "", 0, (0, chain.lines[0]), set()
    for line in chain.lines:
        request, price = line.request, line.price
        _, written, read, _, _, long_lived, _, _ = request.usage
        begins = request.started or request.time or began
        is_between = bool(began) and FIVE_MINUTES < begins - began <= ONE_HOUR
        held_for, began = lifetime, begins
        if written:
            lifetime = "1h" if long_lived else "5m"
        if not (line.shown and lifetime):
            continue
        used.add(lifetime)
        premium = price.write_1h - price.write_5m
        sums[lifetime][2] += long_lived * premium if long_lived else -written * premium
        if not is_between:
            continue
        if held_for == "1h":
            tokens, saving = read, -read * (price.write_5m - price.read)
        elif held_for and line.rebuild and line.rebuild.cause == "idle":
            tokens = line.rebuild.tokens
            saving = tokens * (price.write_1h - price.read)
        else:
            continue
        gaps = sums[held_for]
        gaps[:] = gaps[0] + 1, gaps[1] + tokens, gaps[2] + saving
        used.add(held_for)
        worst = max(worst, (abs(saving), line), key=lambda pair: pair[0])
    for held_for in sorted(used):
        cause = held_for + ("_subagents" if chain.agent else "")
        cases, tokens, saving = sums[held_for]
        yield Hit("ttl", cause, ESTIMATE, cases, tokens, saving, worst[1])
