"""What later layers need to know of a log format, which its reader declares."""

from typing import NamedTuple


class Traits(NamedTuple):
    source: str  # the value of `--by source`
    provider: str = ""  # whose models it runs, for requests that name none
    logs_limits: bool = False  # it would show a usage limit being hit
    logs_tools: bool = True  # its chains show tool calls
    # Whether a request id can join copies in sessions that share nothing else.
    request_ids_cross_sessions: bool = True
    is_converted: bool = False  # from an agent's own log, which wins if both are read
