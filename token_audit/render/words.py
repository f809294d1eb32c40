"""Numbers and names as people read them."""

import unicodedata
from fractions import Fraction

from token_audit.analysis.table import Cell, scaled

UNKNOWN = "-"
LIST_PRICES = "Costs are API list prices, not a subscription bill."
_UNSAFE = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_MARKS = frozenset(map(chr, (*range(0x202A, 0x202F), *range(0x2066, 0x206A))))


def clean(text: str) -> str:
    """Text from a log, with nothing left in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(
        "?" if unicodedata.category(c) in _UNSAFE or c in _DIRECTION_MARKS else c
        for c in text
    )


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def shortened(text: str, room: int) -> str:
    """Names often differ only at one end, so the middle goes."""
    if width(text) <= room:
        return text
    half = max(room - 2, 0) // 2
    head, tail = text[: room - 2 - half], text[len(text) - half :]
    while (head or tail) and width(head + tail) > room - 2:
        head, tail = (
            (head[:-1], tail) if width(head) > width(tail) else (head, tail[1:])
        )
    return f"{head}..{tail}"


def fixed(value: int | Fraction, decimals: int, separator: str = ",") -> str:
    units = scaled(value, decimals)
    whole, rest = divmod(abs(units), 10**decimals)
    sign = "-" if units < 0 else ""
    return f"{sign}{whole:{separator}}" + (f".{rest:0{decimals}}" if decimals else "")


def trimmed(value: int | Fraction, decimals: int, separator: str = ",") -> str:
    return fixed(value, decimals, separator).rstrip("0").rstrip(".")


def number(value: Cell) -> str:
    if value is None or isinstance(value, str):
        return value or UNKNOWN
    return fixed(value, 0)


def compact(value: Cell) -> str:
    if value is None or isinstance(value, str) or value < 10_000:
        return number(value)
    for size, unit in ((10**9, "B"), (10**6, "M")):
        if value >= size - size // 20_000:
            return fixed(Fraction(value, size), 1) + unit
    return thousands(value)


def thousands(value: Cell) -> str:
    if value is None or isinstance(value, str):
        return UNKNOWN
    return fixed(Fraction(value, 1000), 1) + "k"


def money_decimals(value: int | Fraction) -> int:
    """Cents, or two digits that mean something."""
    decimals = 2
    while value and decimals < 6 and abs(scaled(value, decimals)) < 10:
        decimals += 1
    return decimals


def money(value: Cell, decimals: int = 0, signed: bool = False) -> str:
    if value is None or isinstance(value, str):
        return UNKNOWN
    sign = "-" if value < 0 else "+" * signed
    return f"{sign}${fixed(max(value, -value), decimals or money_decimals(value))}"


def percent(value: Cell, signed: bool = False) -> str:
    if value is None or isinstance(value, str):
        return UNKNOWN
    return "+" * (signed and scaled(value, 1) > 0) + fixed(value, 1) + "%"


def short_id(id: Cell) -> str:
    """Enough of a UUID for --session. Those of version 7 begin with the time."""
    text = str(id)
    if len(text) != 36 or text.count("-") != 4:
        return text
    return text[: 18 if text[14] == "7" else 8]


def short_time(iso: Cell) -> str:
    return str(iso)[:16].replace("T", " ") if iso else UNKNOWN
