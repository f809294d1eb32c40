"""Findings about how a session is built: its starts, prefix, summaries and answers."""

from collections.abc import Iterator
from operator import attrgetter, countOf, mul

from token_audit.analysis.findings.hit import Hit, View
from token_audit.analysis.priced import Line
from token_audit.analysis.segments import segments_of
from token_audit.analysis.table import ESTIMATE, MEASURED, UPPER_BOUND
from token_audit.model.doubts import AT_LEAST
from token_audit.model.records import UNKNOWN_AGENT, Kind


def cold_start(view: View) -> Iterator[Hit]:
    """`detail` counts those of subagents."""
    for chain in view.chains:
        line = chain.lines[0]
        if line.shown and line not in chain.openers:
            tokens, is_subagent = line.request.usage.context, bool(chain.agent)
            yield Hit(
                "cold_start", "", MEASURED, 1, tokens, line.cost, line, is_subagent
            )


def fixed_prefix(view: View) -> Iterator[Hit]:
    """`detail` is what 1,000 tokens of it cost."""
    for chain in view.chains:
        size = chain.system().tokens
        shown = [line for line in chain.lines if line.shown]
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
        yield Hit(
            "fixed_prefix",
            "",
            ESTIMATE,
            len(shown),
            tokens,
            cost,
            shown[0],
            per_thousand,
        )


def compaction(view: View) -> Iterator[Hit]:
    """`detail` counts the logged calls that lack their final output."""
    if not view.priced.session.breaks:
        return
    for chain in view.chains:
        for line in chain.openers:
            if line.shown:
                usage = line.request.usage
                tokens = usage.input + usage.cache_creation
                cost = sum(line.price.costs(usage)[:2])
                yield Hit("compaction", "summary", MEASURED, 1, tokens, cost, line)
        for segment in () if chain.agent else segments_of(view.priced, chain):
            call, line = segment.summary_call, (segment.lines or chain.lines)[-1]
            if call and line.shown:
                basis = ESTIMATE if call.basis == ESTIMATE else MEASURED
                sums = (call.usage.tokens, call.cost or 0, line, call.basis == AT_LEAST)
                yield Hit("compaction", "summary_call", basis, 1, *sums)


def subagents(view: View) -> Iterator[Hit]:
    by_agent: dict[str, list[Line]] = {}
    for line in view.priced.shown:
        agent = line.request.agent
        if agent and agent != UNKNOWN_AGENT and line.request.kind != Kind.SUMMARY:
            by_agent.setdefault(agent, []).append(line)
    for lines in by_agent.values():
        agent_type = max(line.request.setup.agent_type for line in lines) or "unknown"
        tokens = sum(line.request.usage.tokens for line in lines)
        cost = sum(line.cost for line in lines)
        yield Hit("subagents", agent_type, MEASURED, 1, tokens, cost, lines[0])


def output(view: View) -> Iterator[Hit]:
    lines = view.priced.shown
    counts = list(map(attrgetter("request.usage.output"), lines))
    if tokens := sum(counts):
        cost = sum(map(mul, counts, map(attrgetter("price.output"), lines)))
        remainders = countOf(map(attrgetter("request.kind"), lines), Kind.REMAINDER)
        longest = lines[counts.index(max(counts))]
        yield Hit(
            "output", "", UPPER_BOUND, len(lines) - remainders, tokens, cost, longest
        )
