"""The settings and commands of Claude Code that advice names, as of 2.1.358."""

from token_audit.model.traits import Controls

CONTROLS = Controls(
    resume="claude --resume {}",
    instructions="CLAUDE.md",
    compact="run /compact",
    clear="run /clear",
    compact_at="set autoCompactWindow to 200000",
    effort="lower the effort with /effort or --effort",
    shell_limit="lower BASH_MAX_OUTPUT_LENGTH",
    mcp_limit="lower MAX_MCP_OUTPUT_TOKENS",
    mcp_off="turn them off in /mcp",
    skills_off='set them to "off" in skillOverrides',
    subagent_model="set CLAUDE_CODE_SUBAGENT_MODEL to a cheaper model",
    lifetime="set promptCacheTtl to {} (from 2.1.242)",
    subagent_lifetime="set subagentPromptCacheTtl to {} (from 2.1.242)",
)
