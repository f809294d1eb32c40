"""One reader for each log format, and what each declares of itself."""

from token_audit.model.traits import Traits
from token_audit.readers.anthropic import AnthropicReader
from token_audit.readers.atif import AtifReader
from token_audit.readers.claude_code.side_files import SideFileReader
from token_audit.readers.claude_code.stream import StreamReader
from token_audit.readers.claude_code.telemetry import TelemetryReader
from token_audit.readers.claude_code.transcript import TranscriptReader
from token_audit.readers.codex import CodexReader
from token_audit.readers.codex_exec import CodexExecReader
from token_audit.readers.copilot import CopilotReader
from token_audit.readers.custom import CustomReader
from token_audit.readers.export import ExportReader
from token_audit.readers.gemini import GeminiApiReader
from token_audit.readers.gemini_cli import GeminiChatReader, GeminiRunReader
from token_audit.readers.genai_spans import GenAiSpanReader
from token_audit.readers.kimi import KimiReader
from token_audit.readers.litellm import LiteLlmReader
from token_audit.readers.openai import OpenAiReader
from token_audit.readers.opencode import OpenCodeReader
from token_audit.readers.pi import PiReader
from token_audit.readers.qwen import QwenReader
from token_audit.readers.shared.reader import Reader

# A record goes to the first reader that accepts it, so the loosest come last.
READERS: tuple[type[Reader], ...] = (
    QwenReader,
    TranscriptReader,
    ExportReader,
    CodexReader,
    CodexExecReader,
    CopilotReader,
    KimiReader,
    OpenCodeReader,
    AtifReader,
    GeminiRunReader,
    StreamReader,
    GeminiChatReader,
    PiReader,
    TelemetryReader,
    GenAiSpanReader,
    LiteLlmReader,
    OpenAiReader,
    GeminiApiReader,
    AnthropicReader,
    CustomReader,
    SideFileReader,
)
FILE_NAMES = tuple(name for reader in READERS for name in reader.file_names)
_TRAITS = {traits.source: traits for reader in READERS for traits in reader.traits}


def traits_of(source: str) -> Traits:
    return _TRAITS.get(source) or Traits(source)
