"""Findings about Anthropic's prompt cache."""

from collections.abc import Iterator

from token_audit.analysis.chains import Chain
from token_audit.analysis.findings.hit import ESTIMATE, MEASURED, Hit, View
from token_audit.analysis.priced import Line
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


class _Switch:
    """What the other lifetime would change for the requests that had this one."""

    def __init__(self, line: Line) -> None:
        self.gaps = self.tokens = self.saving = self.most = 0
        self.worst = line

    def gap(self, line: Line, tokens: int, saving: int) -> None:
        self.gaps += 1
        self.tokens += tokens
        self.saving += saving
        if abs(saving) > self.most:
            self.most, self.worst = abs(saving), line


def _replay(chain: Chain) -> Iterator[Hit]:
    switches: dict[str, _Switch] = {}
    lifetime, began = "", 0
    for line in chain.lines:
        request, _, price, rebuild, shown = line
        _, written, read, _, _, long_lived, _, _ = request.usage
        begins = request.started or request.time or began
        if shown and lifetime and FIVE_MINUTES < begins - began <= ONE_HOUR:
            switch = switches.setdefault(lifetime, _Switch(line))
            if lifetime == "1h":
                switch.gap(line, read, -read * (price.write_5m - price.read))
            elif rebuild and rebuild.cause == "idle":
                tokens = rebuild.tokens
                switch.gap(line, tokens, tokens * (price.write_1h - price.read))
        began = begins
        if written:
            lifetime = "1h" if long_lived else "5m"
            if shown:
                switch = switches.get(lifetime) or switches.setdefault(
                    lifetime, _Switch(line)
                )
                premium = price.write_1h - price.write_5m
                switch.saving += premium * (long_lived or -written)
    for held_for, own in switches.items():
        cause = held_for + ("_subagents" if chain.agent else "")
        yield Hit("ttl", cause, ESTIMATE, own.gaps, own.tokens, own.saving, own.worst)
