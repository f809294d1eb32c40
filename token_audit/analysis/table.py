"""The shape in which every analysis hands over its rows."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from fractions import Fraction
from typing import Final, NamedTuple

from token_audit.model.notes import Note

Cell = int | Fraction | str | None  # None is unknown; a column in dollars ends in _usd
Row = dict[str, Cell]

# The basis of a figure: how far it can be trusted.
MEASURED: Final = "measured"
AT_LEAST: Final = "at least"
UPPER_BOUND: Final = "upper bound"
ESTIMATE: Final = "estimate"


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: Iterable[Row]
    notes: list[Note]


def decimals_of(column: str) -> int:
    return 6 if column.endswith("_usd") else 4


def scaled(value: int | Fraction, decimals: int) -> int:
    """The value in units of its last decimal, with halves rounded away from zero."""
    top, bottom = value.numerator * 10**decimals, value.denominator
    size = (2 * abs(top) + bottom) // (2 * bottom)
    return int(-size if top < 0 else size)


def ratio(part: int | Fraction | None, whole: int | Fraction | None) -> Fraction | None:
    return None if part is None or not whole else Fraction(part) / whole


def percent_of(
    part: int | Fraction | None, whole: int | Fraction | None
) -> Fraction | None:
    return None if part is None else ratio(100 * part, whole)


def change(before: Fraction | None, after: Fraction | None) -> Fraction | None:
    return (
        None if before is None or after is None else percent_of(after - before, before)
    )


def local(time: int, zone: tzinfo | None) -> datetime:
    """With no zone, the machine's own, at its offset on that day."""
    moment = datetime.fromtimestamp(time // 1000, zone)
    return moment if zone else moment.astimezone()


def iso_time(time: int | None, zone: tzinfo | None) -> str | None:
    return None if time is None else local(time, zone).isoformat()
