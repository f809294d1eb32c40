"""Read one file, on its own, into compact records."""

import gc
import io
import os
import stat
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from itertools import count
from typing import NamedTuple, cast

from token_audit.logs.decode import LONG_LINE, Decoder, parse_value
from token_audit.logs.fields import BadRecordError, Record
from token_audit.logs.formats import READERS
from token_audit.logs.formats.export import ExportReader
from token_audit.logs.formats.skim import Skimmer
from token_audit.logs.formats.transcript import TranscriptReader
from token_audit.logs.lines import LongLineError, UnreadableError, read_lines
from token_audit.logs.links import links_of
from token_audit.logs.packing import pack, pack_results
from token_audit.logs.sheet import Reader, Sheet
from token_audit.model.notes import AuditError, cause_of

MAX_DAMAGED = 200_000
_BUFFER = 1 << 18
_LINE_ENDS = ("\n", "", "\r\n")
_TOO_DEEP = "JSON is nested too deep (the limit is about 1,000 levels)"


class Depth(IntEnum):
    """How much of a transcript is read. Counts, turns and costs never differ."""

    COUNTS = 0  # enough for `report` and `check`
    TOOLS = 1  # also tool calls, and when each request began
    EVERY_BYTE = 2  # no skimming: the measure of the other two


class Scan(NamedTuple):
    """All that is kept of a file. It holds no text of a conversation."""

    packed: bytes  # requests and events
    links: bytes  # checksums of its ids: files that share one are merged together
    results: str
    agent_types: dict[str, str]
    has_usage: bool = False
    known: bool = False  # some record was in a format that we read
    beside_export: bool = False  # some record was not an export's
    has_prose: bool = False
    keys_seen: str = ""  # of the first record in no known format
    damaged: int = 0
    damage_line: int = 0
    damage_cause: str = ""
    unread_line: int = 0
    unread_cause: str = ""  # why some or all of it could not be read
    depth: int = Depth.TOOLS
    refusal: str = ""  # why no figure may be given beside this file


class Scanner:
    """Takes a file's lines, at once or as the file grows."""

    def __init__(self, origin: str, depth: Depth = Depth.TOOLS) -> None:
        self._sheet = Sheet(origin)
        self._transcript = TranscriptReader(self._sheet)
        self._decoder = Decoder(self._damage)
        self._depth = depth
        self._skimmer: Skimmer | None = None  # once it proves a transcript
        self._number = 0
        self._known = self._beside_export = False
        self._found = Scan(b"", b"", "", {})

    @cached_property
    def _readers(self) -> list[Reader]:
        return [kind(self._sheet) for kind in READERS]

    def feed(self, lines: Iterable[bytes]) -> None:
        numbers = count(self._number + 1)
        numbered = zip(lines, numbers, strict=False)
        try:
            while True:
                skimmer = None if self._decoder.open_lines else self._skimmer
                left = skimmer.skim(numbered) if skimmer else next(numbered, None)
                if left is None:
                    break
                line, self._number = left
                if not line.isspace():
                    self._take(line)
            self._number = next(numbers) - 1
        except LongLineError as error:
            self.give_up(str(error), next(numbers))
        except UnreadableError as error:
            self.give_up(str(error), next(numbers) - 1)
        except MemoryError:
            self.give_up("there is not enough memory for a line", self._number)
        except AuditError as error:
            self._found = self._found._replace(refusal=str(error))

    def _take(self, line: bytes) -> None:
        try:
            if self._decoder.open_lines or len(line) > LONG_LINE:
                self._decode(line)
            else:
                self._parse(line)
        except RecursionError:
            self.give_up(_TOO_DEEP, self._number)

    def _parse(self, line: bytes) -> None:
        text = line.decode("utf-8", "replace")
        try:
            record, end = parse_value(text)
        except ValueError:
            record, end = None, 0
        if type(record) is not dict or text[end:] not in _LINE_ENDS:
            self._decode(line)
            return
        self._read(record)
        may_skim = self._skimmer is None and self._depth != Depth.EVERY_BYTE
        if may_skim and self._transcript.accepts(record):
            self._skimmer = Skimmer(self._transcript, self._depth == Depth.TOOLS)

    def _decode(self, line: bytes) -> None:
        for record in self._decoder.feed(line, self._number):
            self._read(record)

    def _read(self, record: Record) -> None:
        try:
            is_transcript = self._transcript.accepts(record)
            for reader in [self._transcript] if is_transcript else self._readers:
                if is_transcript or reader.accepts(record):
                    self._known = True
                    if type(reader) is not ExportReader:
                        self._beside_export = True
                    reader.read(record)
                    return
        except BadRecordError as error:
            self._damage(self._number, str(error))
        except (TypeError, AttributeError):
            self._damage(self._number, "a field has the wrong type")
        else:
            self._foreign(record)

    def _foreign(self, record: Record) -> None:
        self._beside_export = True
        if not self._found.keys_seen:
            keys = [key[:24] for key in record if key.replace("-", "_").isidentifier()]
            self._found = self._found._replace(keys_seen=", ".join(keys[:8]) or "none")
        holders = (record, *(value for value in record.values() if type(value) is dict))
        if any(
            one.get("usage") or any(k.endswith("_tokens") for k in one)
            for one in holders
        ):
            self._damage(self._number, "its counts are in no known format")

    def _damage(self, line: int, cause: str) -> None:
        found = self._found
        if not found.damaged:
            found = found._replace(damage_line=line, damage_cause=cause)
        self._found = found._replace(damaged=found.damaged + 1)
        if found.damaged == MAX_DAMAGED:
            raise UnreadableError(f"over {MAX_DAMAGED:,} lines are damaged")

    def give_up(self, cause: str, line: int = 0) -> None:
        if not self._found.unread_cause:
            self._found = self._found._replace(unread_line=line, unread_cause=cause)

    def close(self) -> None:
        """The file has ended, so a record that is still open was cut off."""
        try:
            for record in self._decoder.close():
                self._read(record)
        except RecursionError:
            self.give_up(_TOO_DEEP, self._number)
        except UnreadableError as error:
            self.give_up(str(error), self._number)
        except AuditError as error:
            self._found = self._found._replace(refusal=str(error))

    def scan(self) -> Scan:
        requests, results, events = records = self._sheet.records()
        return self._found._replace(
            packed=pack(requests, events),
            links=links_of(records),
            results=pack_results(results),
            agent_types=dict(self._sheet.agent_types),
            has_usage=bool(requests or results),
            depth=self._depth if self._skimmer else Depth.EVERY_BYTE,
            known=self._known,
            beside_export=self._beside_export,
            has_prose=self._decoder.saw_prose,
        )


def scan_stream(
    stream: io.BufferedReader, origin: str, size: int | None, depth: Depth
) -> Scan:
    scanner = Scanner(origin, depth)
    try:
        scanner.feed(read_lines(stream, size))
    except OSError as error:
        scanner.give_up(cause_of(error))
    scanner.close()
    return scanner.scan()


def scan_file(path: str, depth: Depth = Depth.TOOLS) -> Scan:
    try:
        with open(path, "rb", buffering=_BUFFER) as stream:
            status = os.fstat(stream.fileno())
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            return scan_stream(cast(io.BufferedReader, stream), path, size, depth)
    except OSError as error:
        return unread(cause_of(error))
    finally:
        gc.collect(0)  # a reader's drafts form cycles, and the collector may be off


def scan_lines(lines: Iterable[bytes]) -> Scan:
    scanner = Scanner("")
    scanner.feed(lines)
    return scanner.scan()


def unread(cause: str) -> Scan:
    return Scan(pack([], []), b"", "", {}, unread_cause=cause)
