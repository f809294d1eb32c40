"""Names from logs, made safe and short enough to show."""

import unicodedata

from token_audit.analysis.numbers import NO_FIGURE, Cell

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


def short_id(id: Cell) -> str:
    """Enough of a UUID for --session. Those of version 7 begin with the time."""
    text = str(id)
    if len(text) != 36 or text.count("-") != 4:
        return text
    return text[: 18 if text[14] == "7" else 8]


def short_time(iso: Cell) -> str:
    return str(iso)[:16].replace("T", " ") if iso else NO_FIGURE
