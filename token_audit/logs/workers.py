"""Scan files on every core, or here alone if they are small or no process starts."""

import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from token_audit.logs.scan import Depth, Scan, scan_file

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

BYTES_PER_WORKER = 16 << 20
_BATCH_BYTES = 4 << 20


def scan_files(sizes: dict[str, int], depth: Depth) -> Iterator[tuple[str, Scan]]:
    """Scan each path, in any order."""
    left = dict(sizes)
    workers = min(_cores(), len(left), sum(left.values()) // BYTES_PER_WORKER)
    if workers > 1:
        # Whatever the workers could not do is done below.
        with suppress(OSError, EOFError, ImportError, RuntimeError, AssertionError):
            for path, scan in _in_parallel(_batches(sizes), workers, depth):
                del left[path]
                yield path, scan
    for path in left:
        yield path, scan_file(path, depth)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 60)  # Windows cannot wait on more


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


def _in_parallel(
    batches: list[list[str]], workers: int, depth: Depth
) -> Iterator[tuple[str, Scan]]:
    from multiprocessing import Pipe, Process
    from multiprocessing.connection import wait

    processes = []
    busy: list[Connection] = []
    try:
        for _ in range(min(workers, len(batches))):
            ours, theirs = Pipe()
            process = Process(target=_work, args=(theirs, ours, depth), daemon=True)
            process.start()
            processes.append(process)
            theirs.close()
            ours.send(batches.pop())
            busy.append(ours)
        while busy:
            ready = wait(busy)
            for pipe in [pipe for pipe in busy if pipe in ready]:
                scans = pipe.recv()
                if batches:
                    pipe.send(batches.pop())
                else:
                    busy.remove(pipe)
                yield from scans
    finally:
        for process in processes:
            process.terminate()
            process.join()


def _work(pipe: "Connection", parents_end: "Connection", depth: Depth) -> None:
    parents_end.close()  # or a killed parent would leave this process waiting
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError, EOFError, MemoryError):
        while True:
            pipe.send([(path, scan_file(path, depth)) for path in pipe.recv()])
