"""Names from a log, made safe to show."""

import unicodedata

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


def short_id(id: object) -> str:
    """Enough of a UUID for --session. Those of version 7 begin with the time."""
    text = str(id)
    if len(text) != 36 or text.count("-") != 4:
        return text
    return text[: 18 if text[14] == "7" else 8]


def short_time(iso: object) -> str:
    return str(iso)[:16].replace("T", " ") if iso else "-"
