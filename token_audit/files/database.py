"""A SQLite database, read while its program may be writing to it."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from token_audit.files.lines import UnreadableError
from token_audit.files.text import to_text

MAGIC = b"SQLite format 3\0"
HEADER_SIZE = 100
_WRITE_VERSION, _WRITE_AHEAD = 18, 2  # a byte of the header, and its value in WAL mode


def companion_of(path: str) -> str:
    """The write-ahead log, which can change while the database itself does not."""
    return f"{path}-wal"


@contextmanager
def snapshot(
    path: str, head: bytes
) -> Iterator[Callable[[str], Iterator[dict[str, Any]]]]:
    """A function from a query to its rows. All queries see the same moment."""
    import sqlite3
    from pathlib import Path

    # With no write-ahead log, nobody has it open, and reading would create one.
    is_idle = head[_WRITE_VERSION] == _WRITE_AHEAD and not os.path.exists(
        companion_of(path)
    )
    address = f"{Path(path).absolute().as_uri()}?mode=ro&immutable={int(is_idle)}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.row_factory, database.text_factory = sqlite3.Row, to_text
            database.execute("BEGIN")
            yield lambda query: map(dict, database.execute(query))
    except sqlite3.Error as error:
        raise UnreadableError(f"the database cannot be read ({error})") from error
