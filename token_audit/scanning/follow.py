"""Follow logs as they grow, reading only what was appended."""

import codecs
import json
import os
import stat
import time

from token_audit.files.find import LogFile, find_files
from token_audit.files.lines import MAX_LINE
from token_audit.files.text import encoding_of
from token_audit.model.doubts import UNREAD
from token_audit.model.notes import AuditError, cause_of
from token_audit.readers import FILE_NAMES
from token_audit.scanning.scan import Scan, Scanned, left_out
from token_audit.scanning.scanner import Scanner, scan_file

_ANCHOR = 256  # bytes that must still be in place for a file to count as grown
_CHUNK = 1 << 20
_IDLE_SHARE = 0.003  # of a core, for new files, and as much again for grown ones
_FEW_FILES = 50


class _Tail:
    def __init__(self, path: str) -> None:
        self._path = path
        self._seen: tuple[int, ...] = ()
        self.scan = Scan()
        self._restart()

    def _restart(self) -> None:
        self._scanner = Scanner(self._path)
        self._decoder: codecs.IncrementalDecoder | None = None
        self._offset, self._head, self._end, self._unfinished = 0, b"", b"", b""

    def update(self, status: os.stat_result) -> bool:
        seen = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if seen == self._seen:
            return False
        if self._seen[:1] != seen[:1] or status.st_size <= self._offset:
            self._restart()
        self._seen = seen
        try:
            self.scan = (
                scan_file(self._path) if self._path.endswith(".gz") else self._read()
            )
        except OSError as error:
            self.scan = left_out(self._path, UNREAD, cause_of(error))
        return True

    def _read(self) -> Scan:
        with open(self._path, "rb") as stream:
            head = stream.read(len(self._head))
            stream.seek(self._offset - len(self._end))
            if (head, stream.read(len(self._end))) != (self._head, self._end):
                self._restart()
                stream.seek(0)
            while chunk := stream.read(_CHUNK):
                self._take(chunk)
        if _is_whole(self._unfinished):  # a last line need not end in a newline
            self._scanner.feed([self._unfinished])
            self._unfinished = b""
        return self._scanner.scan()

    def _take(self, chunk: bytes) -> None:
        if self._decoder is None:
            self._decoder = codecs.getincrementaldecoder(encoding_of(chunk))("replace")
            self._head = chunk[:_ANCHOR]
        self._offset += len(chunk)
        self._end = (self._end + chunk[-_ANCHOR:])[-_ANCHOR:]
        *lines, rest = self._decoder.decode(chunk).encode().split(b"\n")
        if lines:
            lines[0], self._unfinished = self._unfinished + lines[0], b""
            self._scanner.feed(line + b"\n" for line in lines)
        if len(self._unfinished) < MAX_LINE:
            self._unfinished += rest


def _is_whole(line: bytes) -> bool:
    try:
        return line.endswith((b"}", b"]")) and bool(json.loads(line))
    except (ValueError, RecursionError):
        return False


def _after_rest(began: float) -> float:
    """When work that began at that processor time may be done again."""
    return time.monotonic() + (time.process_time() - began) / _IDLE_SHARE


class Follower:
    def __init__(self, arguments: list[str], ignored: set[str]) -> None:
        self._arguments, self._ignored = arguments, ignored
        self._tails: dict[str, tuple[LogFile, _Tail]] = {}
        self._next_search = self._next_poll = 0.0

    def poll(self) -> bool:
        """Read what is new. True if anything changed."""
        if time.monotonic() < self._next_poll:
            return False
        changed = False
        if time.monotonic() >= self._next_search:
            self._search()
        began = time.process_time()
        for path, (_, tail) in list(self._tails.items()):
            try:
                if not stat.S_ISREG((status := os.stat(path)).st_mode):
                    raise FileNotFoundError(path)
                changed |= tail.update(status)
            except OSError:
                del self._tails[path]
                changed = True
        if not changed and len(self._tails) > _FEW_FILES:
            self._next_poll = _after_rest(began)
        return changed

    def _search(self) -> None:
        began = time.process_time()
        for argument in self._arguments:
            try:
                files = find_files(argument, FILE_NAMES)
            except AuditError:
                continue  # it may come back
            for file in files:
                is_wanted = file.named or file.path not in self._ignored
                if file.status and is_wanted and file.path not in self._tails:
                    self._tails[file.path] = file, _Tail(file.path)
        self._next_search = _after_rest(began)

    def files(self) -> list[Scanned]:
        return [Scanned(file, tail.scan) for file, tail in self._tails.values()]
