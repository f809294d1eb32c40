"""The quick way through a transcript: most of its bytes need no parsing.

Only a line in the very form that Claude Code writes is skimmed. Any other line is
parsed in full. The text that is passed over is not checked to be valid JSON.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from token_audit.logs.decode import LONG_LINE, parse_value
from token_audit.logs.fields import BadRecordError, instant
from token_audit.logs.formats.skim_response import ROW_START, ResponseSkimmer
from token_audit.logs.formats.transcript import (
    BOOKKEEPING,
    RESUME_HOOK,
    TranscriptReader,
)

_RESUME_HOOK = RESUME_HOOK.encode()
_IDLE_SUBTYPES = ("turn_duration", "stop_hook_summary", "away_summary", "local_command")
_ENDINGS = (b"}\n", b"}\r\n")
_TEXT = b'"content":'
_RESULT_END, _LONG_RESULT = b'"sourceToolAssistantUUID":"', 1200
_SECOND_COPY = b',"toolUseResult":'


@cache
def _patterns() -> tuple[re.Pattern[bytes], re.Pattern[str]]:
    # Only plain values may come before what is matched, so that it is not nested.
    plain = rb'(?:"(?!type")[^"]++":(?:"[^"]*+"|true|false|null),)*+'
    model = rb'(?:"model":"[^"]*+",)?'
    response = (
        rb'"message":\{(?P<model>%b)"id":"(?P<id>\w{20,200}+)",'
        rb'(?P<after>"type":"message","role":"assistant",%b)'
        rb'"content":(?P<response>)(?=\[\{"type":")'
    ) % (model, model)
    result = (
        rb'"type":"user","message":\{"role":"user","content":\[\{'
        rb'(?:"type":"tool_result"'
        rb'|"tool_use_id":"(?P<call>[^"]{1,200}+)","type":"tool_result",)(?P<result>)'
    )
    hook = (
        rb'(?P<hook>"type":"progress","data":\{"type":"(?:hook|bash|mcp)_progress"'
        rb'|"attachment":\{|"type":"system","subtype":"(?:%b)")'
    ) % "|".join(_IDLE_SUBTYPES).encode()
    idle = rb'(?P<idle>\{"type":"(?:%b)",)' % "|".join(BOOKKEEPING).encode()
    start = rb'\{"parentUuid":(?:"[^"]*+"|null),'
    head = re.compile(
        rb"%b(?P<before>%b)(?:%b|%b|%b)|%b"
        % (start, plain, response, result, hook, idle)
    )
    after_text = re.compile(
        r'(?:,"is_error":(?:false|(true)))?\}\]\},'
        r'"uuid":"[^"]*+","timestamp":"([^"\\]*+)"'
    )
    return head, after_text


class Skimmer:
    """Without `with_tools`, tool calls and their results are passed over too."""

    def __init__(self, reader: TranscriptReader, with_tools: bool) -> None:
        self._reader, self._with_tools = reader, with_tools
        self._response = ResponseSkimmer(reader, with_tools).skim
        head, after_text = _patterns()
        self._head, self._after_text = head.match, after_text.fullmatch

    def skim(self, lines: Iterator[tuple[bytes, int]]) -> tuple[bytes, int] | None:
        """Deal with numbered lines, up to the first one that must be parsed in full."""
        head_of, response, reader = self._head, self._response, self._reader
        with_tools = self._with_tools
        for line, number in lines:
            head = head_of(line)
            if head is None or len(line) > LONG_LINE:
                return line, number
            kind = head.lastgroup
            if kind == "response":
                if not response(line, head):
                    return line, number
                continue
            is_result, start = kind == "result", head.end()
            if is_result and len(line) > _LONG_RESULT:
                # If it also ends as a result, no row with usage can have run into it.
                start = max(start, line.rfind(_RESULT_END, -_LONG_RESULT // 2))
            if (
                not line.endswith(_ENDINGS)
                or line.rfind(ROW_START, start) > 0
                or (is_result and reader.needs_whole_results)
            ):
                return line, number
            if with_tools and (
                not self._tool_result(line, head) if is_result else _RESUME_HOOK in line
            ):
                self._parse(line)
        return None

    def _parse(self, line: bytes) -> None:
        """It holds no usage, so a fault in it is passed over, as without tools."""
        with suppress(
            ValueError, TypeError, AttributeError, RecursionError, BadRecordError
        ):
            self._reader.read(parse_value(line.decode("utf-8", "replace"))[0])

    def _tool_result(self, line: bytes, head: re.Match[bytes]) -> bool:
        """A tool's result is logged twice, and the second copy is most of the line."""
        start = head.end() + len(_TEXT)
        cut = line.find(_SECOND_COPY, start)
        if cut < 0 or not head["call"] or not line.startswith(_TEXT, head.end()):
            return False
        text = line[start:cut].decode("utf-8", "replace")
        try:
            content, end = parse_value(text)
        except (ValueError, RecursionError):
            return False
        call = self._reader.sheet.calls.get(head["call"].decode("utf-8", "replace"))
        if not (call and (rest := self._after_text(text, end))):
            return False
        call.answer(content, bool(rest[1]))
        call.chain.asked = instant(rest[2])
        return True
