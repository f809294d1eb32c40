"""Findings about how a session is built: its starts, prefix, summaries and answers."""

from collections.abc import Iterator
from operator import attrgetter, countOf, mul

from token_audit.analysis.priced import Charge
from token_audit.analysis.profile.findings.case import Case, SessionChains
from token_audit.analysis.segments import segments_of
from token_audit.analysis.table import ESTIMATE, MEASURED, UPPER_BOUND
from token_audit.model.doubts import AT_LEAST
from token_audit.model.records import UNKNOWN_AGENT, RequestKind


def cold_start(session: SessionChains) -> Iterator[Case]:
    """`detail` counts those of subagents."""
    for chain in session.chains:
        charge = chain.charges[0]
        if charge.shown and charge not in chain.openers:
            tokens, is_subagent = charge.request.usage.context, bool(chain.agent)
            yield Case(
                "cold_start", "", MEASURED, 1, tokens, charge.cost, charge, is_subagent
            )


def fixed_prefix(session: SessionChains) -> Iterator[Case]:
    """`detail` is what 1,000 tokens of it cost."""
    for chain in session.chains:
        size = chain.system().tokens
        shown = [charge for charge in chain.charges if charge.shown]
        if not (size and shown):
            continue
        tokens = cost = 0
        for request, _, price, _, _ in shown:
            usage = request.usage
            if usage.cache_read >= size:
                tokens, cost = tokens + size, cost + size * price.read
                continue
            written = min(size - usage.cache_read, usage.cache_creation)
            plain = min(size - usage.cache_read - written, usage.input)
            tokens += usage.cache_read + written + plain
            cost += usage.cache_read * price.read + plain * price.input
            cost += written * price.per_new_token(usage)
        per_thousand = cost * 1000 // size
        yield Case(
            "fixed_prefix",
            "",
            ESTIMATE,
            len(shown),
            tokens,
            cost,
            shown[0],
            per_thousand,
        )


def compaction(session: SessionChains) -> Iterator[Case]:
    """`detail` counts the logged calls that lack their final output."""
    if not session.priced.session.breaks:
        return
    for chain in session.chains:
        for charge in chain.openers:
            if charge.shown:
                usage = charge.request.usage
                tokens = usage.input + usage.cache_creation
                cost = sum(charge.price.costs(usage)[:2])
                yield Case("compaction", "summary", MEASURED, 1, tokens, cost, charge)
        for segment in () if chain.agent else segments_of(session.priced, chain):
            call, charge = segment.summary_call, (segment.charges or chain.charges)[-1]
            if call and charge.shown:
                basis = ESTIMATE if call.basis == ESTIMATE else MEASURED
                sums = (
                    call.usage.tokens,
                    call.cost or 0,
                    charge,
                    call.basis == AT_LEAST,
                )
                yield Case("compaction", "summary_call", basis, 1, *sums)


def subagents(session: SessionChains) -> Iterator[Case]:
    by_agent: dict[str, list[Charge]] = {}
    for charge in session.priced.shown:
        agent = charge.request.agent
        if (
            agent
            and agent != UNKNOWN_AGENT
            and charge.request.kind != RequestKind.SUMMARY
        ):
            by_agent.setdefault(agent, []).append(charge)
    for charges in by_agent.values():
        agent_type = (
            max(charge.request.setup.agent_type for charge in charges) or "unknown"
        )
        tokens = sum(charge.request.usage.tokens for charge in charges)
        cost = sum(charge.cost for charge in charges)
        yield Case("subagents", agent_type, MEASURED, 1, tokens, cost, charges[0])


def output(session: SessionChains) -> Iterator[Case]:
    charges = session.priced.shown
    counts = list(map(attrgetter("request.usage.output"), charges))
    if tokens := sum(counts):
        cost = sum(map(mul, counts, map(attrgetter("price.output"), charges)))
        remainders = countOf(
            map(attrgetter("request.kind"), charges), RequestKind.REMAINDER
        )
        longest = charges[counts.index(max(counts))]
        yield Case(
            "output", "", UPPER_BOUND, len(charges) - remainders, tokens, cost, longest
        )
