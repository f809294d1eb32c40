"""Findings about tool calls: how many requests they take, and what they bring in."""

from collections.abc import Iterator
from itertools import pairwise

from token_audit.analysis.priced import Charge
from token_audit.analysis.profile.findings.case import Case, SessionChains
from token_audit.analysis.table import ESTIMATE, UPPER_BOUND
from token_audit.model.records import Effect, OutputState, Request
from token_audit.model.usage import Usage

_CHARACTERS_PER_TOKEN = 4
_REPEATS = "\0"  # stands beside the names of tools
_FRAME = 120  # characters' worth of tokens that wrap every result


def round_trips(session: SessionChains) -> Iterator[Case]:
    for chain in session.chains:
        for stretch in chain.stretches:
            run: list[Charge] = []
            for charge in stretch:
                tools = charge.request.tools
                only_reads = bool(tools) and tools[0][1] != Effect.OTHER
                if only_reads and len(tools) > 1:
                    only_reads = all(effect != Effect.OTHER for _, effect, _ in tools)
                if run and not (only_reads and charge.turn == run[0].turn):
                    if len(run) > 1:
                        yield from _avoidable(run)
                    run = []
                if only_reads:
                    run.append(charge)
            yield from _avoidable(run)


def _avoidable(run: list[Charge]) -> Iterator[Case]:
    if charges := [charge for charge in run[:-1] if charge.shown]:
        tokens = cost = 0
        for request, _, price, _, _ in charges:
            context = request.usage.context
            tokens += context
            cost += context * (price.read if request.usage.cached else price.input)
        yield Case(
            "round_trips", "", UPPER_BOUND, len(charges), tokens, cost, charges[0]
        )


def tool_output(session: SessionChains) -> Iterator[Case]:
    """Also gives `repeat_reads`: the results that the segment already held."""
    sums: dict[str, _Results] = {}
    for chain in session.chains:
        for stretch in chain.stretches:
            _size_results(stretch, sums)
    for tool, own in sums.items():
        # An MCP server's tools go together.
        cause = "__".join(tool.split("__")[:2]) if tool.startswith("mcp__") else tool
        key = ("repeat_reads", "") if tool == _REPEATS else ("tool_output", cause)
        yield Case(*key, ESTIMATE, own.cases, own.tokens, own.cost, own.dearest)


class _Results:
    __slots__ = ("cases", "cost", "dearest", "most", "tokens")

    def __init__(self, first: Charge) -> None:
        self.cases = self.tokens = self.cost = self.most = 0
        self.dearest = first


def _size_results(stretch: list[Charge], sums: dict[str, _Results]) -> None:
    """A result is written by the request after its call, and read by all later ones."""
    carried = 0  # what one token costs in the requests after `taker`
    for taker, caller in pairwise(reversed(stretch)):
        request, turn, price, _, shown = taker
        usage, tools = request.usage, caller.request.tools
        had = caller.request.usage
        if 10 * (usage[0] + usage[1] + usage[2]) < 9 * (had[0] + had[1] + had[2]):
            carried = 0  # a rewind: what came before may be gone from here on
            continue
        per_token = carried
        if shown:
            per_token += price.per_new_token(usage) if tools else 0
            carried += price.read if usage[1] or usage[2] else price.input
        if not (tools and (shown or per_token)):
            continue
        characters = 0
        for call in tools:
            characters += call[2] + _FRAME
        added = _added(caller.request, usage, turn == caller.turn, characters)
        for tool, effect, size in tools:
            tokens = added * (size + _FRAME) // characters
            cost = tokens * per_token
            for key in (tool, _REPEATS) if effect == Effect.REPEAT else (tool,):
                own = sums.get(key) or sums.setdefault(key, _Results(caller))
                own.cases += 1
                own.tokens += tokens
                own.cost += cost
                if cost > own.most:
                    own.most, own.dearest = cost, caller


def _added(caller: Request, has: Usage, in_same_turn: bool, characters: int) -> int:
    """The context's growth less the caller's output, or a guess from the length."""
    had = caller.usage
    growth = has[0] + has[1] + has[2] - had[0] - had[1] - had[2] - had[3]
    if growth <= 0:
        return characters // _CHARACTERS_PER_TOKEN
    if in_same_turn and caller.state == OutputState.FINAL:
        return growth
    # The growth also holds a prompt, or output that was not logged in full.
    return min(growth, 2 * characters // _CHARACTERS_PER_TOKEN)
