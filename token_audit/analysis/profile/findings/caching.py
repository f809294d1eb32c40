"""Findings about Anthropic's prompt cache."""

from collections.abc import Iterator

from token_audit.analysis.chains import Chain
from token_audit.analysis.profile.findings.case import Case, SessionChains
from token_audit.analysis.rebuilds import FIVE_MINUTES, ONE_HOUR
from token_audit.analysis.table import ESTIMATE, MEASURED
from token_audit.model.records import ANTHROPIC

NEAR_MISS = "near_miss"
SUBAGENTS = "_subagents"
_A_MINUTE = 60_000


def rebuild(session: SessionChains) -> Iterator[Case]:
    for charge in session.priced.shown:
        if found := charge.rebuild:
            basis = ESTIMATE if found.is_estimate else MEASURED
            yield Case(
                "rebuild", found.cause, basis, 1, found.tokens, found.cost, charge
            )
            if found.late_by is not None and found.late_by < _A_MINUTE:
                yield Case("ttl", NEAR_MISS, basis, 1, found.tokens, found.cost, charge)


def ttl(session: SessionChains) -> Iterator[Case]:
    """`cost` is what 1 hour throughout would save, and `detail` 5 minutes."""
    for chain in session.chains:
        first = chain.charges[0]
        if (
            first.price.provider == ANTHROPIC
            and first.price.rate
            and first.request.time
        ):
            yield from _replay(chain)


def _replay(chain: Chain) -> Iterator[Case]:
    writes = tokens = saved_by_1h = saved_by_5m = began = 0
    is_1h, dearest, worst = False, 0, None
    for charge in chain.charges:
        request, _, price, rebuild, shown = charge
        _, written, read, _, _, long_lived, _, _ = request.usage
        begins = request.started or request.time or began
        if shown and FIVE_MINUTES < begins - began <= ONE_HOUR:
            if is_1h:
                saved_by_5m -= read * (price.write_5m - price.read)
            elif rebuild and rebuild.late_by is not None:
                saved_by_1h += rebuild.tokens * (price.write_1h - price.read)
        began = begins
        if written:
            is_1h = bool(long_lived)
            if shown:
                premium = price.write_1h - price.write_5m
                saved_by_5m += premium * long_lived
                saved_by_1h -= premium * (written - long_lived)
                writes, tokens = writes + 1, tokens + written
                if written > dearest:
                    dearest, worst = written, charge
    if worst:
        whose = SUBAGENTS if chain.agent else ""
        yield Case(
            "ttl", whose, ESTIMATE, writes, tokens, saved_by_1h, worst, saved_by_5m
        )


def ttl_verdict(whose: str, saved_by_1h: int, saved_by_5m: int) -> tuple[str, int, int]:
    """The cause, what a switch would save, and how much dearer the other choice is."""
    lifetime = "1h" if saved_by_1h > saved_by_5m else "5m"
    saving, margin = max(saved_by_1h, saved_by_5m), abs(saved_by_1h - saved_by_5m)
    if saving < 0:
        return f"keep_both{whose}", 0, -saving
    return f"{'use' if saving else 'keep'}_{lifetime}{whose}", saving, margin
