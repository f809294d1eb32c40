"""A session's chains, cut where their context was compacted or cleared."""

from functools import cached_property
from typing import NamedTuple

from token_audit.analysis.priced import Line, PricedSession
from token_audit.model.records import Happening, Kind
from token_audit.pricing.price import ANTHROPIC


class Chain:
    def __init__(self, agent: str, lines: list[Line], breaks: dict[str, str]) -> None:
        self.agent, self.lines, self._breaks = agent, lines, breaks

    @cached_property
    def stretches(self) -> list[list[Line]]:
        """Within a stretch, the context only grows."""
        if not self._breaks:
            return [self.lines]
        stretches: list[list[Line]] = []
        for line in self.lines:
            if not stretches or line.request.id in self._breaks:
                stretches.append([])
            stretches[-1].append(line)
        return stretches

    @cached_property
    def openers(self) -> list[Line]:
        """The first request after each compaction."""
        firsts = (stretch[0] for stretch in self.stretches)
        return [
            x for x in firsts if self._breaks.get(x.request.id) == Happening.COMPACTION
        ]

    def system(self, opener: Line | None = None) -> "SystemSize":
        """The system prompt and tools: what is still cached after a compaction."""
        for line in (opener, *self.openers):
            if (
                line
                and line.price.provider == ANTHROPIC
                and line.request.usage.cache_read
            ):
                return SystemSize(line.request.usage.cache_read, True)
        smallest = min(stretch[0].request.usage.context for stretch in self.stretches)
        return SystemSize(smallest, False)


class SystemSize(NamedTuple):
    tokens: int
    is_measured: bool


def chains_of(priced: PricedSession) -> list[Chain]:
    """The main loop comes first, if it has any request."""
    breaks = {one.next_request: one.event.kind for one in priced.session.breaks}
    by_agent: dict[str, list[Line]] = {"": []}
    for line in priced.lines:
        if line.request.kind == Kind.REQUEST:
            by_agent.setdefault(line.request.agent, []).append(line)
    return [Chain(agent, lines, breaks) for agent, lines in by_agent.items() if lines]
