"""From LOG arguments to scans: each file is scanned once, or taken from the cache."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from token_audit.files.find import STDIN, LogFile, find_files
from token_audit.model.doubts import UNREAD
from token_audit.readers import FILE_NAMES
from token_audit.scanning.scan import Depth, Scan, Scanned, left_out
from token_audit.scanning.scanner import scan_file, scan_stream
from token_audit.scanning.workers import cores, each

if TYPE_CHECKING:
    from token_audit.scanning.cache import Cache

Progress = Callable[[int, int], None]  # bytes done, and bytes in all

WORTH_CACHING = 256 << 10
BYTES_PER_WORKER = 16 << 20
_BATCH_BYTES = 4 << 20
_STORED_AT_ONCE = 200


def cache_file() -> str:
    root = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(root):
        root = os.path.expanduser(os.path.join("~", ".cache"))
    return os.path.join(root, "token-audit", "scans.sqlite")


def scan_groups(
    groups: list[list[str]],
    stdin: io.BufferedReader | None = None,
    use_cache: bool = True,
    progress: Progress | None = None,
    depth: Depth = Depth.TOOLS,
) -> list[list[Scanned]]:
    """The files of each list of arguments, scanned."""
    found = [
        [file for one in group for file in find_files(one, FILE_NAMES)]
        for group in groups
    ]
    every = {file.path: file for files in found for file in files if not file.skipped}
    regular = {path: file.status for path, file in every.items() if file.status}
    scans = _scan_regular(regular, use_cache, progress, depth)
    for path in every.keys() - scans.keys():
        scans[path] = _scan_other(every[path], stdin, depth)
    return [
        [
            Scanned(f, left_out(f.path, f.skipped) if f.skipped else scans[f.path])
            for f in files
        ]
        for files in found
    ]


def _scan_other(file: LogFile, stdin: io.BufferedReader | None, depth: Depth) -> Scan:
    if file.problem:
        return left_out(file.path, UNREAD, file.problem)
    if file.path != STDIN:
        return scan_file(file.path, depth)
    return (
        scan_stream(stdin, STDIN, None, depth)
        if stdin
        else left_out(STDIN, UNREAD, "it is closed")
    )


def _scan_regular(
    files: dict[str, os.stat_result],
    use_cache: bool,
    progress: Progress | None,
    depth: Depth,
) -> dict[str, Scan]:
    is_large = sum(status.st_size for status in files.values()) >= WORTH_CACHING
    cache = _open_cache(is_large) if use_cache else None
    kept = cache.load(files) if cache else {}
    scans = {path: scan for path, scan in kept.items() if scan.depth >= depth}
    del kept
    sizes = {
        path: status.st_size for path, status in files.items() if path not in scans
    }
    done, in_all = 0, sum(sizes.values())
    workers = min(cores(), in_all // BYTES_PER_WORKER)
    fresh: list[tuple[str, os.stat_result, Scan]] = []
    for batch in each(partial(_scan_batch, depth), _batches(sizes), workers):
        scans.update(batch)
        done += sum(sizes[path] for path in batch)
        if progress:
            progress(done, in_all)
        fresh += [(path, files[path], scan) for path, scan in batch.items()]
        # Stored while the workers go on, and so not all lost to a Ctrl-C.
        if cache and is_large and (len(fresh) >= _STORED_AT_ONCE or done == in_all):
            cache.store(fresh)
            fresh = []
    return scans


def _scan_batch(depth: Depth, paths: list[str]) -> dict[str, Scan]:
    return {path: scan_file(path, depth) for path in paths}


def _batches(sizes: dict[str, int]) -> list[list[str]]:
    """Small files go together. The largest come last, to be taken first."""
    batches: list[list[str]] = []
    room = 0
    for path in sorted(sizes, key=sizes.__getitem__):
        if sizes[path] > room or not batches:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(path)
        room -= sizes[path]
    return batches


def _open_cache(is_wanted: bool) -> "Cache | None":
    """A cache that exists is always opened, so that it drops deleted logs."""
    file = cache_file()
    if os.path.isabs(file) and (is_wanted or os.path.exists(file)):
        with suppress(ImportError, OSError):  # Python can be built without SQLite
            from token_audit.scanning.cache import Cache

            return Cache(file)
    return None
