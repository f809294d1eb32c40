"""Times, zones and amounts as people type them."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction

from token_audit.model.notes import AuditError

_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def parse_zone(name: str | None) -> tzinfo | None:
    """None is the machine's own."""
    if name is None or name.lower() == "local":
        return None
    if name.upper() in ("UTC", "Z"):
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return (
            datetime.strptime(name, "%z").tzinfo if name[:1] in "+-" else ZoneInfo(name)
        )
    except (KeyError, ValueError, OSError):
        raise AuditError(
            f"--timezone {name}: unknown zone; try UTC, Europe/Berlin or +02:00"
        ) from None


def parse_when(
    option: str, text: str, zone: tzinfo | None, as_end: bool = False
) -> int:
    """Epoch milliseconds. As an end: the first moment after what the text names."""
    if ago := re.fullmatch(r"([0-9]{1,6})([mhdw])", text):
        return round((time.time() - int(ago[1]) * _SECONDS[ago[2]]) * 1000)
    try:
        if text in _DAYS_AGO:
            text = str(datetime.now(zone).date() - timedelta(_DAYS_AGO[text]))
        moment = datetime.fromisoformat(text)
        if as_end:
            moment += timedelta(1) if len(text) <= 10 else timedelta(milliseconds=1)
        return round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        raise AuditError(
            f"{option} {text}: not a time; try 2026-08-03, 2026-08-03T14:30, 7d or 12h"
        ) from None


def parse_amount(text: str) -> Fraction | None:
    """Such as 5, $0.25, 80%, 20k or 1,500,000."""
    whole = r"[1-9][0-9]{0,2}(?:[,_][0-9]{3})+|[0-9]{1,20}"
    digits = (
        rf"(?:(?:{whole})(?:\.[0-9]{{0,30}})?|\.[0-9]{{1,30}})(?:e[-+]?[0-9]{{1,2}})?"
    )
    found = re.fullmatch(rf"([-+]?)\$?({digits})([kmb]?)%?", text.strip().lower())
    if found is None:
        return None
    return Fraction(found[1] + re.sub("[,_]", "", found[2])) * _SCALES[found[3]]
