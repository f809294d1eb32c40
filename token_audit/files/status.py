"""The little that is kept of a file's status, as there may be many thousands."""

import os
from contextlib import suppress
from typing import NamedTuple

from token_audit.files.database import companion_of


class FileStatus(NamedTuple):
    size: int
    stamp: str  # changes whenever the file does, or the write-ahead log of a database


def file_status(path: str, status: os.stat_result) -> FileStatus:
    statuses = [status]
    if not path.endswith(".jsonl"):
        with suppress(OSError):
            statuses.append(os.stat(companion_of(path)))
    marks = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in statuses]
    return FileStatus(status.st_size, str(marks))
