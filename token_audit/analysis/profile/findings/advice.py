"""One true line of advice for each finding."""

from fractions import Fraction

from token_audit.analysis.numbers import scaled
from token_audit.analysis.profile.findings.caching import NEAR_MISS

_REBUILD = {
    "idle": (
        "The cache expired in a pause or a slow tool. Compact before a long break, "
        "not after; run long jobs in the background."
    ),
    "model_changed": (
        "Each model has its own cache. Choose one at the start of a session."
    ),
    "tools_changed": (
        "The tool list changed. Change tools and MCP servers between sessions."
    ),
    "system_changed": (
        "The system prompt changed. Keep dates, ids and status out of it."
    ),
    "messages_changed": (
        "Earlier messages were edited or dropped. Only append to history."
    ),
    "version_changed": (
        "An upgrade changed the prefix. Finish long sessions before upgrading."
    ),
    "prefix_changed": (
        "The tools or the system prompt changed. Change them between sessions."
    ),
    "effort_changed": "The effort level changed. Choose it at the start of a session.",
    "speed_changed": "Fast mode was switched. Turn it on at the start of a session.",
    "resumed": "The cache outlives a process, but each new "
    "one sent another prefix or came "
    "too late. Keep one process alive, or keep the prefix the same.",
    "unknown": (
        "The log shows no cause. Find the cases with `token-audit turns --requests`."
    ),
}
_GENERAL = {
    "round_trips": (
        "Ask for independent reads in one request; some may depend on others."
    ),
    "tool_output": (
        "Every later request reads these results again. Ask for less of them."
    ),
    "repeat_reads": "These ranges were already in the context. Refer back to them.",
    "subagents": "Each starts a context of its own. Use fewer, or a cheaper model.",
    "output": "The most that shorter answers and less thinking could save in output.",
}


def _money(amount: Fraction) -> str:
    decimals = 2 if amount >= Fraction(1, 10) else 4
    return f"${scaled(amount, decimals) / 10**decimals:,.{decimals}f}"


def advice_for(
    finding: str,
    cause: str,
    cases: int,
    detail: int,
    amount: Fraction | None,
    is_claude_code: bool,
) -> str:
    """`amount` is the finding's second figure in dollars, if it has one."""
    if finding == "rebuild":
        return _REBUILD[cause]
    if finding == "ttl":
        return _ttl(cause, amount, is_claude_code)
    if finding == "cold_start":
        what = "subagents" if 2 * detail > cases else "short sessions"
        return f"Every chain starts by sending its whole prefix. Start fewer {what}."
    if finding == "fixed_prefix":
        what = (
            "CLAUDE.md, tools or MCP servers"
            if is_claude_code
            else "instructions or tools"
        )
        worth = (
            "" if amount is None else f" Each 1,000 tokens cut saves {_money(amount)}."
        )
        return f"Trim {what}; a long first prompt counts too.{worth}"
    if finding == "compaction":
        floor = "At least this: their output was not logged in full. " if detail else ""
        return f"{floor}Compact between tasks; start afresh between unrelated ones."
    return _GENERAL[finding]


def _ttl(cause: str, amount: Fraction | None, is_claude_code: bool) -> str:
    if cause == NEAR_MISS:
        return (
            "These came under a minute after the cache expired. "
            "Wake sooner, or shorten the wait."
        )
    action, lifetime, *subagents = cause.split("_")
    names = {"5m": "5-minute", "1h": "1-hour"}
    whose = " for subagents" if subagents else ""
    more = "more" if amount is None else f"{_money(amount)} more"
    if lifetime == "both":
        return (
            f"Keep the mix of cache lifetimes{whose}: either alone would cost {more}."
        )
    chosen, other = names.pop(lifetime), names.popitem()[1]
    if action == "keep":
        return f"Keep the {chosen} cache{whose}: the {other} one would cost {more}."
    setting = "subagentPromptCacheTtl" if subagents else "promptCacheTtl"
    how = (
        f"set {setting} to {lifetime} (2.1.242 on)" if is_claude_code else "set its ttl"
    )
    return f"Use the {chosen} cache{whose}: {how}. The {other} one costs {more}."
