"""Scans kept from earlier runs. Anything doubtful is simply scanned again."""

import os
import sqlite3
import sys
import time
import zlib
from contextlib import closing, suppress

from token_audit import __version__
from token_audit.files.database import companion_of
from token_audit.model.doubts import UNREAD
from token_audit.scanning.packing import pack, unpack
from token_audit.scanning.scan import Scan

_SETUP = """
PRAGMA auto_vacuum = FULL;
PRAGMA secure_delete = ON;
PRAGMA synchronous = OFF;
PRAGMA cache_size = 64;
CREATE TABLE IF NOT EXISTS scans (
    path BLOB PRIMARY KEY, stamp TEXT, checksum INTEGER, scan BLOB
);
"""
_LOCK_WAIT_SECONDS = 0.5
# A file this fresh could change again without a change in its times.
_FINE_CLOCK_NS, _COARSE_CLOCK_NS = 20_000_000, 2_000_000_000


class Cache:
    def __init__(self, file: str) -> None:
        self._file = file
        self._code = _code_fingerprint()
        self._is_failing = False
        self._busy: set[str] = set()
        self._opened_at = time.time_ns()

    def _stamp(self, status: os.stat_result) -> str:
        marks = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        return f"{self._code} {marks}"

    def _connect(self) -> sqlite3.Connection:
        os.makedirs(os.path.dirname(self._file), mode=0o700, exist_ok=True)
        os.close(os.open(self._file, os.O_RDONLY | os.O_CREAT, 0o600))
        database = sqlite3.connect(self._file, timeout=_LOCK_WAIT_SECONDS)
        try:
            database.executescript(_SETUP)
        except sqlite3.Error:
            database.close()
            raise
        return database

    def load(self, wanted: dict[str, os.stat_result]) -> dict[str, Scan]:
        """The scans of files that have not changed. Those of deleted logs go."""
        scans = {}
        # A database with a write-ahead log can change while its own file does not.
        self._busy = {path for path in wanted if os.path.exists(companion_of(path))}
        try:
            with closing(self._connect()) as database, database:
                for (key,) in database.execute("SELECT path FROM scans").fetchall():
                    path = os.fsdecode(key)
                    if path in wanted and path not in self._busy:
                        if scan := self._get(database, key, wanted[path]):
                            scans[path] = scan
                    elif not os.path.exists(path):
                        with suppress(sqlite3.OperationalError):  # locked or read-only
                            database.execute("DELETE FROM scans WHERE path = ?", (key,))
        except (OSError, sqlite3.Error, TypeError, ValueError) as error:
            self._discard_if_damaged(error)
        return scans

    def _get(
        self, database: sqlite3.Connection, key: bytes, status: os.stat_result
    ) -> Scan | None:
        stamp = self._stamp(status)
        row = database.execute(
            "SELECT checksum, scan FROM scans WHERE path = ? AND stamp = ?",
            (key, stamp),
        ).fetchone()
        if row is None or row[0] != _checksum(key, stamp.encode(), *row[1:]):
            return None
        scan: Scan = unpack(row[1])
        return scan

    def store(self, fresh: list[tuple[str, os.stat_result, Scan]]) -> None:
        if self._is_failing:
            return
        rows = (
            self._row(path, status, scan)
            for path, status, scan in fresh
            if not (scan.doubt(UNREAD) or path in self._busy)
            and self._held_still(path, status)
        )
        try:
            with closing(self._connect()) as database, database:
                database.executemany("REPLACE INTO scans VALUES (?,?,?,?)", rows)
        except (OSError, sqlite3.Error, ValueError) as error:
            self._is_failing = True
            self._discard_if_damaged(error)

    def _row(self, path: str, status: os.stat_result, scan: Scan) -> tuple[object, ...]:
        key, stamp = os.fsencode(path), self._stamp(status)
        body = pack(scan)
        return key, stamp, _checksum(key, stamp.encode(), body), body

    def _held_still(self, path: str, before: os.stat_result) -> bool:
        changed = before.st_ctime_ns if os.name == "posix" else before.st_mtime_ns
        tick = _FINE_CLOCK_NS if changed % 10**9 else _COARSE_CLOCK_NS
        try:
            unchanged = self._stamp(os.stat(path)) == self._stamp(before)
        except OSError:
            return False
        return unchanged and changed < self._opened_at - tick

    def _discard_if_damaged(self, error: Exception) -> None:
        if "locked" not in str(error) and not isinstance(error, OSError):
            with suppress(OSError):
                os.remove(self._file)


def _checksum(*pieces: bytes) -> int:
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return checksum


def _code_fingerprint() -> int:
    """All that a scan depends on besides its file: our code, and the local zone."""
    pieces = [ascii((__version__, sys.version, time.timezone, time.tzname)).encode()]
    package = os.path.dirname(os.path.dirname(__file__))
    for layer in ("model", "files", "readers", "scanning"):
        for folder, _, names in sorted(os.walk(os.path.join(package, layer))):
            for name in sorted(name for name in names if name.endswith(".py")):
                with open(os.path.join(folder, name), "rb") as source:
                    pieces.append(source.read())
    return _checksum(*pieces)
