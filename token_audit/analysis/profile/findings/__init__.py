"""The findings of `explain`. Each is a function from a session to its cases."""

from collections.abc import Callable, Iterable

from token_audit.analysis.profile.findings import caching, structure, tool_use
from token_audit.analysis.profile.findings.case import Case, SessionChains

FINDINGS: tuple[Callable[[SessionChains], Iterable[Case]], ...] = (
    caching.rebuild,
    caching.ttl,
    structure.cold_start,
    structure.fixed_prefix,
    structure.compaction,
    structure.subagents,
    structure.output,
    tool_use.round_trips,
    tool_use.tool_output,
)
