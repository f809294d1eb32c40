"""A table for programs and spreadsheets: CSV and JSON."""

import json
from collections.abc import Iterator
from functools import lru_cache

from token_audit.analysis.numbers import fixed, trimmed
from token_audit.analysis.table import Cell, Table, decimals_of
from token_audit.render.words import clean

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # also their wide forms


def csv_lines(table: Table) -> Iterator[str]:
    yield ",".join(table.columns)
    for row in table.rows:
        yield ",".join([_csv_cell(column, row[column]) for column in table.columns])


def _csv_cell(column: str, cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return _csv_text(cell)
    if column.endswith("_usd"):
        return fixed(cell, decimals_of(column), "")
    return str(cell) if type(cell) is int else trimmed(cell, _decimals(column), "")


def _decimals(column: str) -> int:
    return decimals_of(column) if column.endswith(("_pct", "_per_turn")) else 6


@lru_cache(maxsize=256)
def _csv_text(cell: str) -> str:
    text = clean(cell)
    if text.lstrip().startswith(_FORMULA_STARTS):
        text = f"'{text}"
    if ";" in text:  # some locales split a line there, whatever the quotes
        head, *rest = text.split(";")
        guarded = ("'" * p.lstrip(' "').startswith(_FORMULA_STARTS) + p for p in rest)
        text = ";".join((head, *guarded))
    if "," in text or '"' in text or ";" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def json_lines(table: Table) -> Iterator[str]:
    """A row a line, so that a long table is never held as one string."""
    yield '{"rows": ['
    previous = ""
    for row in table.rows:
        if previous:
            yield f"{previous},"
        pairs = [
            f'"{column}": {_json_cell(column, row[column])}' for column in table.columns
        ]
        previous = "  {" + ", ".join(pairs) + "}"
    if previous:
        yield previous
    yield f'], "notes": {json.dumps([clean(note.text) for note in table.notes])}}}'


def _json_cell(column: str, cell: Cell) -> str:
    if cell is None:
        return "null"
    return json.dumps(clean(cell)) if isinstance(cell, str) else _csv_cell(column, cell)
