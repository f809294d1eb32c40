"""What went wrong in reading: errors where no figure can be given, else notes."""

from token_audit.logs.formats.custom import SIMPLEST_LINE
from token_audit.logs.log import Log, Scanned
from token_audit.logs.packing import unpack
from token_audit.model.notes import AuditError, Note, counted, listed
from token_audit.model.records import Happening

UNREAD = "unread"


def require_usage(log: Log, title: str, in_pool: bool = False) -> None:
    """Refuse a log with nothing to count, or a named file that cannot be used."""
    for one in log.files:
        if one.scan.refusal:
            raise AuditError(f"{one.file.shown}: {one.scan.refusal}")
    for one in log.files:
        if one.file.named and not one.scan.has_usage:
            # Among many named files, some may be sessions that made no request.
            is_idle = one.scan.known and not (one.scan.unread_cause or one.scan.damaged)
            if is_idle and (in_pool or log.has_usage):
                return
            raise AuditError(_why_no_usage(one))
    if log.has_usage:
        return
    if not log.files:
        raise AuditError(
            f"{title}: no .jsonl, .ndjson or .json file here; "
            "name other files one by one or with a pattern"
        )
    telling = max(log.files, key=lambda one: (one.scan.damaged, one.scan.keys_seen))
    raise AuditError(f"no usage in {title}; {_why_no_usage(telling)}")


def _why_no_usage(one: Scanned) -> str:
    shown, scan = one.file.shown, one.scan
    if scan.unread_cause:
        return _unread(one)
    if scan.keys_seen and not scan.known:
        return (
            f"{shown}: JSON in no known format (keys: {scan.keys_seen}); "
            f"the simplest line accepted is {SIMPLEST_LINE}"
        )
    if scan.damaged:
        return (
            f"{shown}:{scan.damage_line}: {scan.damage_cause}, and no line has usage; "
            f"a line should be like {SIMPLEST_LINE}"
        )
    if any(event.kind == Happening.UNCOUNTED for event in unpack(scan.packed)[1]):
        return (
            f"{shown}: it has no token counts; use the run's "
            "own output, or a stream with usage"
        )
    what = "no usage in it" if scan.known else "no records in it"
    return f"{shown}: {what}; try the output of `claude -p --output-format json`"


def _unread(one: Scanned) -> str:
    line = f":{one.scan.unread_line}" if one.scan.unread_line else ""
    return f"{one.file.shown}{line}: {one.scan.unread_cause}"


def _is_blank(one: Scanned) -> bool:
    scan = one.scan
    return not (scan.known or scan.keys_seen or scan.unread_cause or one.file.is_loop)


def reading_notes(log: Log) -> list[Note]:
    notes = []
    if unread := [one for one in log.files if one.scan.unread_cause]:
        places = listed(map(_unread, unread), most=5)
        text = (
            f"{counted(len(unread), 'file')} not read in full, so usage may be missing"
        )
        notes.append(Note(UNREAD, f"{text}: {places}."))
    if damaged := [one for one in log.files if one.scan.damaged]:
        file, scan = damaged[0]
        lines = counted(sum(one.scan.damaged for one in damaged), "damaged line")
        place = f"{file.shown}:{scan.damage_line} ({scan.damage_cause})"
        notes.append(Note("damaged", f"Skipped {lines}, first at {place}."))
    if foreign := [o for o in log.files if o.scan.keys_seen and not o.scan.known]:
        file, scan = foreign[0]
        text = f"Skipped {counted(len(foreign), 'file')} in no known format"
        notes.append(
            Note("foreign", f"{text}, first {file.shown} (keys: {scan.keys_seen}).")
        )
    # A run with `--output-format json` prints nothing until it ends.
    blank = [one.file.shown for one in log.files if _is_blank(one)]
    if blank and any(one.scan.results for one in log.files):
        text = (
            f"{counted(len(blank), 'file')} with no "
            "whole record, as a killed run leaves"
        )
        notes.append(Note(UNREAD, f"Skipped {text}: {listed(blank)}."))
    if loops := [one.file.shown for one in log.files if one.file.is_loop]:
        text = f"Did not follow {counted(len(loops), 'link')} to a folder above it"
        notes.append(Note("loop", f"{text}: {listed(loops)}."))
    return notes
