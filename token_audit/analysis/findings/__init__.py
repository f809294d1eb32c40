"""The findings of `explain`. Each is a function from a session to its hits."""

from collections.abc import Callable, Iterable

from token_audit.analysis.findings import caching, shape, tool_use
from token_audit.analysis.findings.hit import Hit, View

FINDINGS: tuple[Callable[[View], Iterable[Hit]], ...] = (
    caching.rebuild,
    caching.ttl,
    shape.cold_start,
    shape.fixed_prefix,
    shape.compaction,
    shape.subagents,
    shape.output,
    tool_use.round_trips,
    tool_use.tool_output,
)
