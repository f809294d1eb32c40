"""Transcripts that end before a date filter begins need not be read.

One that is read may go on from an older one, as a fork or a resumed session does. So
all of its neighbours that reach into its time are read too.
"""

import os
from contextlib import suppress
from math import inf

from token_audit.readers import readers
from token_audit.scanning.scan import Depth, Scan

_TAIL, _CHUNK = 64 << 10, 1 << 20


def time_of_old(path: str, cutoff: int) -> int:
    """The latest time in a transcript, if that is before the cutoff; else 0."""
    last_time_in = next(readers()).last_time_in
    with suppress(OSError), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        file.seek(max(status.st_size - _TAIL, 0))
        tail = file.read()
        latest = last_time_in(tail) if tail.endswith((b"}\n", b"}\r\n")) else None
        if latest is None or latest >= cutoff:
            return 0
        changed = status.st_mtime_ns // 10**6
        if latest <= changed < cutoff:
            return latest
        # It was copied or touched since, and rows need not be in order of time.
        file.seek(0)
        while lines := file.read(_CHUNK) + file.readline():
            latest = max(latest, last_time_in(lines) or cutoff)
        return latest if latest < cutoff else 0
    return 0


def needed_after_all(scans: dict[str, Scan], groups: list[list[str]]) -> list[str]:
    """Of the files that were passed over as old, those that may bear on the others."""
    old = [path for path, scan in scans.items() if scan.depth == Depth.TIME]
    read = {path: scan for path, scan in scans.items() if scan.has_usage}
    if not old:
        return []
    is_mixed = any(scan.has_printed or not scan.is_agents_own for scan in read.values())
    if is_mixed or any(read.keys().isdisjoint(group) for group in groups):
        return old
    began: dict[str, int] = {}
    for path, scan in read.items():
        began[_project_folder(path)] = min(
            scan.began, began.get(_project_folder(path), scan.began)
        )
    return [
        path
        for path in old
        if scans[path].ended >= began.get(_project_folder(path), inf)
    ]


def _project_folder(path: str) -> str:
    """A subagent's file is in <project>/<session>/subagents."""
    return os.path.dirname(path.partition(f"{os.sep}subagents{os.sep}")[0])
