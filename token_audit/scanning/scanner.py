"""Read one file's records, and hand each to the reader that accepts it."""

import gc
import io
import os
import stat
from collections.abc import Iterable, Iterator
from itertools import count
from typing import cast

from token_audit.files.database import HEADER_SIZE, MAGIC, snapshot
from token_audit.files.json_records import LONG_LINE, Decoder, Record, parse_value
from token_audit.files.lines import LongLineError, UnreadableError, read_lines
from token_audit.files.text import to_text
from token_audit.model.doubts import FOREIGN, UNANSWERED, UNKNOWN_COUNTS, UNREAD, Doubt
from token_audit.model.notes import AuditError, cause_of
from token_audit.model.records import Records, Request, Result, ResultKind
from token_audit.readers import READERS
from token_audit.readers.shared.collector import Collector
from token_audit.readers.shared.count_names import token_count_in
from token_audit.readers.shared.counts import HOW_TO_WRITE
from token_audit.readers.shared.fields import (
    BadRecordError,
    UnknownCountsError,
    digest,
    name,
)
from token_audit.readers.shared.reader import Reader, Skim, read_each
from token_audit.readers.shared.wrapped import responses_in
from token_audit.scanning.packing import pack, pack_requests
from token_audit.scanning.scan import Depth, Scan, left_out
from token_audit.scanning.shared_ids import id_checksums

_BUFFER = 1 << 18
_LINE_ENDS = ("\n", "", "\r\n")
_TOO_DEEP = "JSON is nested too deep (the limit is about 1,000 levels)"


class Scanner:
    """Takes a file's lines, at once or as the file grows."""

    def __init__(self, origin: str, depth: Depth = Depth.TOOLS) -> None:
        self._collector = Collector(origin)
        self._readers: list[Reader] = []
        self._main: Reader | None = None  # the first to accept a record
        self._decoder = Decoder(self._collector.damage.add_broken)
        self._depth = depth
        self._skim: Skim | None = None
        self._beside_export = False
        self._keys_seen = self._refusal = ""
        self._unread: Doubt | None = None

    def _each_reader(self) -> Iterator[Reader]:
        """Most files need only the first, so each is made when it is first asked."""
        yield from self._readers
        for kind in READERS[len(self._readers) :]:
            self._readers.append(kind(self._collector))
            yield self._readers[-1]

    def feed(self, lines: Iterable[bytes]) -> None:
        numbers = count(self._collector.line + 1)
        numbered = zip(lines, numbers, strict=False)
        try:
            while True:
                skim = None if self._decoder.open_lines else self._skim
                left = skim(numbered) if skim else next(numbered, None)
                if left is None:
                    break
                line, self._collector.line = left
                if not line.isspace():
                    self._take(line)
            self._collector.line = next(numbers) - 1
        except LongLineError as error:
            self.give_up(str(error), next(numbers))
        except UnreadableError as error:
            self.give_up(str(error), next(numbers) - 1)
        except MemoryError:
            self.give_up("there is not enough memory for a line", self._collector.line)
        except AuditError as error:
            self._refusal = str(error)

    def _take(self, line: bytes) -> None:
        try:
            if self._decoder.open_lines or len(line) > LONG_LINE:
                self._decode(line)
            else:
                self._parse(line)
        except RecursionError:
            self.give_up(_TOO_DEEP, self._collector.line)

    def _parse(self, line: bytes) -> None:
        text = to_text(line)
        try:
            record, end = parse_value(text)
        except ValueError:
            record, end = None, 0
        if type(record) is not dict or text[end:] not in _LINE_ENDS:
            self._decode(line)
            return
        self._read(record)

    def _decode(self, line: bytes) -> None:
        for record in self._decoder.feed(line, self._collector.line):
            self._read(record)

    def _read(self, record: Record) -> None:
        try:
            if reader := next(
                (r for r in self._each_reader() if r.accepts(record)), None
            ):
                self._give(reader, record)
            elif responses := responses_in(
                record, lambda one: bool(self._unwrapper(one))
            ):
                read_each(responses, lambda one: self._give(self._unwrapper(one), one))
            else:
                self._foreign(record)
        except UnknownCountsError as error:
            self._collector.damage.add(UNKNOWN_COUNTS, self._collector.line, str(error))
        except BadRecordError as error:
            session = name(record.get("session_id"))
            is_response = "message" in record
            self._collector.damage.add_loss(
                self._collector.line, str(error), session, is_response
            )
        except (TypeError, AttributeError, LookupError) as error:
            raise AuditError(
                f"line {self._collector.line} met a bug in token-audit "
                f"({type(error).__name__}); please report it"
            ) from error

    def _give(self, reader: Reader | None, record: Record) -> None:
        if reader:
            if self._main is None:
                self._main = reader
                if self._depth != Depth.EVERY_BYTE:
                    self._skim = reader.skimmer(self._depth == Depth.TOOLS)
            self._beside_export |= not reader.is_export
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

    def read_database(self, path: str, head: bytes) -> None:
        try:
            with snapshot(path, head) as query:
                tables = {
                    row["name"] for row in query("SELECT name FROM sqlite_master")
                }
                found = (reader.records_in(query, tables) for reader in READERS)
                records = next((one for one in found if one is not None), None)
                if records is None:
                    raise UnreadableError("a database in no known format")
                for record in records:
                    self._read(record)
        except UnreadableError as error:
            self.give_up(str(error))
        except AuditError as error:
            self._refusal = str(error)

    def close(self) -> None:
        """The file has ended, so a record that is still open was cut off."""
        try:
            for record in self._decoder.close():
                self._read(record)
        except RecursionError:
            self.give_up(_TOO_DEEP, self._collector.line)
        except UnreadableError as error:
            self.give_up(str(error), self._collector.line)
        except AuditError as error:
            self._refusal = str(error)

    def scan(self) -> Scan:
        records = self._collector.records()
        origins = self._origins(records)
        return Scan(
            pack_requests(records.requests),
            pack(records.events) if records.events else b"",
            pack(records.results) if records.results else b"",
            id_checksums(records),
            tuple(self._collector.agent_types.items()),
            tuple(self._doubts(records, origins[0])),
            tuple(records.doubts),
            origins,
            self._main is not None,
            self._beside_export,
            self._decoder.saw_prose,
            self._depth if self._skim else Depth.EVERY_BYTE,
            self._refusal,
            any(result.kind == ResultKind.PRINTED for result in records.results),
        )

    def _origins(self, records: Records) -> tuple[str, ...]:
        """A log is known by its first record, or by its path while it has none."""
        firsts: list[Request | Result] = [*records.requests[:1], *records.results[:1]]
        own = [digest(one.session, one.id, one.setup.headless) for one in firsts]
        return (*own * self._beside_export, self._collector.place)

    def _doubts(self, records: Records, origin: str) -> list[Doubt]:
        doubts = self._collector.damage.doubts()
        if self._unread:
            doubts.append(self._unread)
        if lines := list(self._collector.unanswered.values()):
            doubts.append(Doubt(UNANSWERED, len(lines), line=lines[0]))
        if self._keys_seen and not (
            self._main or any(d.kind == UNKNOWN_COUNTS for d in doubts)
        ):
            doubts.append(Doubt(FOREIGN, detail=f"keys: {self._keys_seen}"))
        sessions = {one.session for one in records.requests} if doubts else set()
        session = (
            sessions.pop()
            if self._main and self._main.has_one_session_a_file and len(sessions) == 1
            else ""
        )
        return [one._replace(session=session, origin=origin) for one in doubts]


def scan_stream(
    stream: io.BufferedReader, origin: str, size: int | None, depth: Depth
) -> Scan:
    scanner = Scanner(origin, depth)
    try:
        if (
            size
            and size >= HEADER_SIZE
            and (head := stream.peek(HEADER_SIZE)).startswith(MAGIC)
        ):
            scanner.read_database(origin, head)
        else:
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
