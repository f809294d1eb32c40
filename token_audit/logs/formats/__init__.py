"""One reader per log format."""

from token_audit.logs.formats.agent_meta import AgentMetaReader
from token_audit.logs.formats.anthropic import AnthropicReader
from token_audit.logs.formats.codex import CodexReader
from token_audit.logs.formats.codex_exec import CodexExecReader
from token_audit.logs.formats.custom import CustomReader
from token_audit.logs.formats.export import ExportReader
from token_audit.logs.formats.gemini import GeminiApiReader
from token_audit.logs.formats.gemini_cli import GeminiChatReader, GeminiRunReader
from token_audit.logs.formats.genai_spans import GenAiSpanReader
from token_audit.logs.formats.litellm import LiteLlmReader
from token_audit.logs.formats.openai import OpenAiReader
from token_audit.logs.formats.otel import OtelReader
from token_audit.logs.formats.pi import PiReader
from token_audit.logs.formats.stream import StreamReader
from token_audit.logs.sheet import Reader

# Each record goes to the first reader that accepts it, so the loosest come last.
# Transcripts are tried before all of these: see `Scanner`.
READERS: tuple[type[Reader], ...] = (
    ExportReader,
    CodexReader,
    CodexExecReader,
    GeminiRunReader,
    StreamReader,
    GeminiChatReader,
    PiReader,
    OtelReader,
    GenAiSpanReader,
    LiteLlmReader,
    OpenAiReader,
    GeminiApiReader,
    AnthropicReader,
    CustomReader,
    AgentMetaReader,
)
