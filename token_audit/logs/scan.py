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

from token_audit.logs.count_names import token_count_in
from token_audit.logs.counts import HOW_TO_WRITE
from token_audit.logs.decode import LONG_LINE, Decoder, parse_value
from token_audit.logs.fields import (
    BadRecordError,
    Record,
    UnknownCountsError,
    digest,
    name,
)
from token_audit.logs.formats import READERS
from token_audit.logs.formats.export import ExportReader
from token_audit.logs.formats.skim import Skimmer
from token_audit.logs.formats.transcript import TranscriptReader
from token_audit.logs.lines import LongLineError, UnreadableError, read_lines
from token_audit.logs.links import links_of
from token_audit.logs.packing import pack, pack_requests
from token_audit.logs.sheet import Reader, Sheet, read_each
from token_audit.logs.wrapped import responses_in
from token_audit.model.doubts import FOREIGN, UNANSWERED, UNKNOWN_COUNTS, UNREAD, Doubt
from token_audit.model.notes import AuditError, cause_of
from token_audit.model.records import Records, Request, Result, ResultKind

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

    requests: bytes = b""  # packed, as are the next two
    events: bytes = b""
    results: bytes = b""
    links: bytes = b""  # checksums of its ids: files that share one are merged together
    agent_types: tuple[tuple[str, str], ...] = ()
    doubts: tuple[Doubt, ...] = ()  # raised by this reading
    stored_doubts: tuple[Doubt, ...] = ()  # those that an export holds
    origins: tuple[str, ...] = ()  # under which an earlier reading raised its doubts
    known: bool = False  # some record was in a format that we read
    beside_export: bool = False  # some record was not an export's
    has_prose: bool = False
    depth: int = Depth.EVERY_BYTE
    refusal: str = ""  # why no figure may be given beside this file
    has_printed: bool = False  # it holds the result of a headless run

    @property
    def has_usage(self) -> bool:
        return bool(self.requests or self.results)

    def doubt(self, *kinds: str) -> Doubt | None:
        """The first doubt that it has of these kinds."""
        return next((d for k in kinds for d in self.doubts if d.kind == k), None)


class Scanner:
    """Takes a file's lines, at once or as the file grows."""

    def __init__(self, origin: str, depth: Depth = Depth.TOOLS) -> None:
        self._sheet = Sheet(origin)
        self._transcript = TranscriptReader(self._sheet)
        self._decoder = Decoder(self._sheet.damage.add_broken)
        self._depth = depth
        self._skimmer: Skimmer | None = None  # once it proves a transcript
        self._known = self._beside_export = False
        self._keys_seen = self._refusal = ""
        self._unread: Doubt | None = None

    @cached_property
    def _readers(self) -> list[Reader]:
        return [kind(self._sheet) for kind in READERS]

    def feed(self, lines: Iterable[bytes]) -> None:
        numbers = count(self._sheet.line + 1)
        numbered = zip(lines, numbers, strict=False)
        try:
            while True:
                skimmer = None if self._decoder.open_lines else self._skimmer
                left = skimmer.skim(numbered) if skimmer else next(numbered, None)
                if left is None:
                    break
                line, self._sheet.line = left
                if not line.isspace():
                    self._take(line)
            self._sheet.line = next(numbers) - 1
        except LongLineError as error:
            self.give_up(str(error), next(numbers))
        except UnreadableError as error:
            self.give_up(str(error), next(numbers) - 1)
        except MemoryError:
            self.give_up("there is not enough memory for a line", self._sheet.line)
        except AuditError as error:
            self._refusal = str(error)

    def _take(self, line: bytes) -> None:
        try:
            if self._decoder.open_lines or len(line) > LONG_LINE:
                self._decode(line)
            else:
                self._parse(line)
        except RecursionError:
            self.give_up(_TOO_DEEP, self._sheet.line)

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
        for record in self._decoder.feed(line, self._sheet.line):
            self._read(record)

    def _read(self, record: Record) -> None:
        try:
            if self._transcript.accepts(record):
                self._give(self._transcript, record)
            elif reader := next((r for r in self._readers if r.accepts(record)), None):
                self._give(reader, record)
            elif responses := responses_in(
                record, lambda one: bool(self._unwrapper(one))
            ):
                read_each(responses, lambda one: self._give(self._unwrapper(one), one))
            else:
                self._foreign(record)
        except UnknownCountsError as error:
            self._sheet.damage.add(UNKNOWN_COUNTS, self._sheet.line, str(error))
        except BadRecordError as error:
            session = name(record.get("session_id"))
            is_response = "message" in record
            self._sheet.damage.add_loss(
                self._sheet.line, str(error), session, is_response
            )
        except (TypeError, AttributeError, LookupError) as error:
            raise AuditError(
                f"line {self._sheet.line} met a bug in token-audit "
                f"({type(error).__name__}); please report it"
            ) from error

    def _give(self, reader: Reader | None, record: Record) -> None:
        if reader:
            self._known = True
            self._beside_export |= type(reader) is not ExportReader
            reader.read(record)

    def _unwrapper(self, inner: Record) -> Reader | None:
        return next(
            (r for r in self._readers if r.reads_wrapped and r.accepts(inner)), None
        )

    def _foreign(self, record: Record) -> None:
        self._beside_export = True
        keys = [key[:24] for key in record if key.replace("-", "_").isidentifier()]
        self._keys_seen = self._keys_seen or ", ".join(keys[:8]) or "none"
        if counted := token_count_in(record):
            raise UnknownCountsError(
                f"its counts, such as {counted[:60]}, are in no known format; "
                f"{HOW_TO_WRITE}"
            )

    def give_up(self, cause: str, line: int = 0) -> None:
        self._unread = self._unread or Doubt(UNREAD, line=line, detail=cause)

    def close(self) -> None:
        """The file has ended, so a record that is still open was cut off."""
        try:
            for record in self._decoder.close():
                self._read(record)
        except RecursionError:
            self.give_up(_TOO_DEEP, self._sheet.line)
        except UnreadableError as error:
            self.give_up(str(error), self._sheet.line)
        except AuditError as error:
            self._refusal = str(error)

    def scan(self) -> Scan:
        records = self._sheet.records()
        origins = self._origins(records)
        return Scan(
            pack_requests(records.requests),
            pack(records.events) if records.events else b"",
            pack(records.results) if records.results else b"",
            links_of(records),
            tuple(self._sheet.agent_types.items()),
            tuple(self._doubts(records, origins[0])),
            tuple(records.doubts),
            origins,
            self._known,
            self._beside_export,
            self._decoder.saw_prose,
            self._depth if self._skimmer else Depth.EVERY_BYTE,
            self._refusal,
            any(result.kind == ResultKind.PRINTED for result in records.results),
        )

    def _origins(self, records: Records) -> tuple[str, ...]:
        """A log is known by its first record, or by its path while it has none."""
        firsts: list[Request | Result] = [*records.requests[:1], *records.results[:1]]
        own = [digest(one.session, one.id, one.setup.headless) for one in firsts]
        return (*own * self._beside_export, self._sheet.place)

    def _doubts(self, records: Records, origin: str) -> list[Doubt]:
        doubts = self._sheet.damage.doubts()
        if self._unread:
            doubts.append(self._unread)
        if lines := list(self._sheet.unanswered.values()):
            doubts.append(Doubt(UNANSWERED, len(lines), line=lines[0]))
        if self._keys_seen and not (
            self._known or any(d.kind == UNKNOWN_COUNTS for d in doubts)
        ):
            doubts.append(Doubt(FOREIGN, detail=f"keys: {self._keys_seen}"))
        # An agent keeps each session in a file of its own, so what is lost was of it.
        sessions = {one.session for one in records.requests} if doubts else set()
        session = (
            sessions.pop() if self._transcript.has_rows and len(sessions) == 1 else ""
        )
        return [one._replace(session=session, origin=origin) for one in doubts]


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
        return left_out(path, UNREAD, cause_of(error))
    finally:
        gc.collect(0)  # a reader's drafts form cycles, and the collector may be off


def scan_lines(lines: Iterable[bytes]) -> Scan:
    scanner = Scanner("")
    scanner.feed(lines)
    return scanner.scan()


def left_out(path: str, kind: str, cause: str = "") -> Scan:
    """The scan of a file that was not read, for a doubt of the given kind."""
    return Scan(doubts=(Doubt(kind, detail=cause, origin=digest(path)),))
