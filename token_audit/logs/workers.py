"""Spread jobs over every core, or do them here if no process can be started."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Done = TypeVar("Done")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 60)  # Windows cannot wait on more


def forks() -> bool:
    """Whether a worker starts at once, with all that this process holds."""
    try:
        import multiprocessing
    except ImportError:
        return False
    return multiprocessing.get_start_method() == "fork"


def each(
    do: Callable[[Job], Done], jobs: Sequence[Job], workers: int, join_in: bool = False
) -> Iterator[Done]:
    """The outcomes, in any order. With `join_in`, this process does the last job."""
    left = dict(enumerate(jobs))
    if min(workers, len(jobs)) > 1:
        # Whatever the workers could not do is done below.
        with suppress(OSError, EOFError, ImportError, RuntimeError, AssertionError):
            for number, done in _in_parallel(
                do, jobs, min(workers, len(jobs)), join_in
            ):
                del left[number]
                yield done
    yield from map(do, left.values())


def _in_parallel(
    do: Callable[[Job], Done], jobs: Sequence[Job], workers: int, join_in: bool
) -> Iterator[tuple[int, Done]]:
    from multiprocessing import Pipe, Process
    from multiprocessing.connection import wait

    waiting = list(range(len(jobs)))
    own = [waiting.pop()] if join_in else []
    processes = []
    busy: list[Connection] = []  # once for each job that a worker holds
    try:
        for _ in range(workers - len(own)):
            ours, theirs = Pipe()
            process = Process(target=_work, args=(do, jobs, theirs, ours), daemon=True)
            process.start()
            processes.append(process)
            theirs.close()
            ours.send(waiting.pop())
            busy.append(ours)
        # With a job in hand, no worker waits while this process deals with an outcome.
        for pipe in busy[: len(waiting) // 2]:
            pipe.send(waiting.pop())
            busy.append(pipe)
        yield from ((number, do(jobs[number])) for number in own)
        while busy:
            pipes = list(dict.fromkeys(busy))
            ready = wait(pipes)
            for pipe in [pipe for pipe in pipes if pipe in ready]:
                outcome = pipe.recv()
                if waiting:
                    pipe.send(waiting.pop())
                else:
                    busy.remove(pipe)
                yield outcome
    finally:
        for process in processes:
            process.terminate()
            process.join()


def _work(
    do: Callable[[Job], Done],
    jobs: Sequence[Job],
    pipe: "Connection",
    parents_end: "Connection",
) -> None:
    parents_end.close()  # or a killed parent would leave this process waiting
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError, EOFError, MemoryError):
        while True:
            number = pipe.recv()
            pipe.send((number, do(jobs[number])))
