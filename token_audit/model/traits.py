"""What later layers need to know of a log format, which its reader declares."""

from typing import NamedTuple


class Controls(NamedTuple):
    """How an agent's user can act on a finding, in words that fit into advice.

    The defaults speak to those who call an API from their own code.
    """

    resume: str = ""  # a command, with {} for the session's id
    instructions: str = "the system prompt"
    compact: str = "summarise the history"
    clear: str = "start a new session"
    compact_at: str = "summarise the history when it gets there"  # at 200,000 tokens
    effort: str = "lower the reasoning effort"
    shell_limit: str = ""  # caps the output of a command
    mcp_limit: str = ""  # and that of an MCP tool
    mcp_off: str = "remove them"
    skills_off: str = "remove them"
    subagent_model: str = "give them a cheaper model"
    lifetime: str = "set the ttl of cache_control to {}"
    subagent_lifetime: str = "set the ttl of cache_control to {}"


class Traits(NamedTuple):
    source: str  # the value of `--by source`
    provider: str = ""  # whose models it runs, for requests that name none
    logs_limits: bool = False  # it would show a usage limit being hit
    logs_tools: bool = True  # its chains show tool calls
    # Whether a request id can join copies in sessions that share nothing else.
    request_ids_cross_sessions: bool = True
    is_converted: bool = False  # from an agent's own log, which wins if both are read
    controls: Controls = Controls()
