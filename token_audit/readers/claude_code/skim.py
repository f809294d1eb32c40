"""The quick way through a transcript: most of its lines need no parsing.

A line is judged by words that it holds anywhere, so the order and the set of its keys
do not matter. Inside a JSON string a quote is escaped, so no conversation can fake
one of these words. A line that is passed over is not checked to be valid JSON.
"""

import re
from collections.abc import Callable, Iterator

_USAGE = b'"usage"'
_ENDINGS = (b"}\n", b"}\r\n")
_NEVER_NEEDED = b"progress|api-request-blob|file-history-snapshot|queue-operation"
_FOR_DETAILS = b"tool_result|attachment|api-request-shape"


class Skimmer:
    """Without `with_details`, tool results and the prefix are passed over too."""

    def __init__(self, needs_every_row: Callable[[], bool], with_details: bool) -> None:
        self._needs_every_row, self._with_details = needs_every_row, with_details
        types = _NEVER_NEEDED if with_details else _NEVER_NEEDED + b"|" + _FOR_DETAILS
        self._find_needless_type = re.compile(rb'"type":"(?:%b)"' % types).search

    def skim(self, lines: Iterator[tuple[bytes, int]]) -> tuple[bytes, int] | None:
        """Pass over numbered lines, up to the first one that must be parsed."""
        for line, number in lines:
            if (
                _USAGE in line
                or b'"assistant"' in line
                or line.count(b'"parentUuid"') > 1
                or self._needs_every_row()
                or not (self._find_needless_type(line) and line.endswith(_ENDINGS))
                or (self._with_details and b'"tool_result"' in line)
            ):
                return line, number
        return None
