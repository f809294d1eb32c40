"""Tables that people type by hand, or save from a spreadsheet."""

import csv
import io
from collections.abc import Callable
from typing import NamedTuple

NumberedRow = tuple[int, list[str]]


class SavedTable(NamedTuple):
    header_line: int
    columns: list[str]
    rows: list[NumberedRow]  # those under the header
    delimiter: str


def find_table(
    text: str, column_of: Callable[[str], str], is_header: Callable[[set[str]], bool]
) -> SavedTable | None:
    """The table under the first header, past any title rows."""
    for delimiter in ",;\t":
        rows = _rows(text, delimiter)
        for index, (line, cells) in enumerate(rows):
            columns = [column_of(cell) for cell in cells]
            if is_header(set(columns)):
                return SavedTable(line, columns, rows[index + 1 :], delimiter)
    return None


def _rows(text: str, delimiter: str) -> list[NumberedRow]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error:
        return []
    return [
        (line, row) for line, row in rows if any(row) and row[0][:1] not in ("#", "`")
    ]
