"""What is said beside the figures, or in place of them."""

from collections.abc import Iterable
from typing import NamedTuple


class Note(NamedTuple):
    """One line that changes how far a figure can be trusted."""

    topic: str
    text: str


class AuditError(Exception):
    """Wrong usage or unusable input. Its text names the cause and what to try."""


def cause_of(error: OSError) -> str:
    return (error.strerror or "cannot be read").lower()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    every = list(names)
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most} more"
