"""Findings about tool calls: how many requests they take, and what they bring in."""

from collections.abc import Iterator
from functools import cache

from token_audit.analysis.findings.hit import ESTIMATE, UPPER_BOUND, Hit, View
from token_audit.analysis.priced import Line
from token_audit.model.records import Effect, State

_CHARACTERS_PER_TOKEN = 4
_FRAME = 120  # characters' worth of tokens that wrap every result


def round_trips(view: View) -> Iterator[Hit]:
    for chain in view.chains:
        for stretch in chain.stretches:
            run: list[Line] = []
            for line in stretch:
                tools = line.request.tools
                only_reads = bool(tools) and tools[0][1] != Effect.OTHER
                if only_reads and len(tools) > 1:
                    only_reads = all(effect != Effect.OTHER for _, effect, _ in tools)
                if run and not (only_reads and line.turn == run[0].turn):
                    if len(run) > 1:
                        yield from _avoidable(run)
                    run = []
                if only_reads:
                    run.append(line)
            yield from _avoidable(run)


def _avoidable(run: list[Line]) -> Iterator[Hit]:
    if lines := [line for line in run[:-1] if line.shown]:
        tokens = cost = 0
        for request, _, price, _, _ in lines:
            context = request.usage.context
            tokens += context
            cost += context * (price.read if request.usage.cached else price.input)
        yield Hit("round_trips", "", UPPER_BOUND, len(lines), tokens, cost, lines[0])


def tool_output(view: View) -> Iterator[Hit]:
    """Also gives `repeat_reads`: the results that the segment already held."""
    sums: dict[tuple[str, str], list[int]] = {}  # cases, tokens, cost, dearest
    dearest: dict[tuple[str, str], Line] = {}
    for chain in view.chains:
        for stretch in chain.stretches:
            for key, tokens, cost, line in _results(stretch):
                own = sums.get(key) or sums.setdefault(key, [0, 0, 0, -1])
                own[0] += 1
                own[1] += tokens
                own[2] += cost
                if cost > own[3]:
                    own[3], dearest[key] = cost, line
    for key, (cases, tokens, cost, _) in sums.items():
        yield Hit(*key, ESTIMATE, cases, tokens, cost, dearest[key])


@cache
def _key(tool: str) -> tuple[str, str]:
    """An MCP server's tools go together."""
    is_mcp = tool.startswith("mcp__")
    return "tool_output", "__".join(tool.split("__")[:2]) if is_mcp else tool


def _results(stretch: list[Line]) -> Iterator[tuple[tuple[str, str], int, int, Line]]:
    """Each result's tokens and cost: written once, then read by all that follow."""
    carried = 0  # what one token costs in the requests after `taker`
    for index in range(len(stretch) - 1, 0, -1):
        caller, taker = stretch[index - 1], stretch[index]
        price, usage, tools = taker.price, taker.request.usage, caller.request.tools
        if tools and (taker.shown or carried):
            per_token = carried + (price.per_new_token(usage) if taker.shown else 0)
            characters = sum([size + _FRAME for _, _, size in tools])
            added = _added(caller, taker, characters)
            for tool, effect, size in tools:
                tokens = added * (size + _FRAME) // characters
                yield _key(tool), tokens, tokens * per_token, caller
                if effect == Effect.REPEAT:
                    yield ("repeat_reads", ""), tokens, tokens * per_token, caller
        if taker.shown:
            carried += price.read if usage[1] or usage[2] else price.input


def _added(caller: Line, taker: Line, characters: int) -> int:
    """The context's growth less the caller's output, or a guess from the length."""
    had, has = caller.request.usage, taker.request.usage
    growth = has[0] + has[1] + has[2] - had[0] - had[1] - had[2] - had[3]
    if growth <= 0:
        return characters // _CHARACTERS_PER_TOKEN
    if taker.turn == caller.turn and caller.request.state == State.FINAL:
        return growth
    # The growth also holds a prompt, or output that was not logged in full.
    return min(growth, 2 * characters // _CHARACTERS_PER_TOKEN)
