"""Spread jobs over every core, or do them here if no process can be started."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Done = TypeVar("Done")
_JOBS_IN_HAND = 3
_NO_WORKERS = (OSError, EOFError, ImportError, RuntimeError, AssertionError)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 60)  # Windows cannot wait on more


def start_method() -> str | None:
    """How a worker can start here, if at all. The host's own choice is never set."""
    import threading

    if sys.platform == "linux" and threading.active_count() == 1:
        return "fork"
    # A new interpreter runs the main module again, which only ours is ready for.
    main = os.path.basename(getattr(sys.modules["__main__"], "__file__", None) or "")
    is_ours = (
        main.startswith("token-audit")
        or sys.modules["__main__"].__package__ == "token_audit"
    )
    return "spawn" if is_ours else None


def each(
    do: Callable[[Job], Done], jobs: Sequence[Job], processes: int
) -> Iterator[Done]:
    """The outcome of every job, in any order.

    The longest jobs should come last. Workers begin with those, and this process
    with the short ones, as it must also look after the workers.
    """
    return (done for _, done in _numbered(do, jobs, processes))


def together(do: Callable[[Job], Done], jobs: Sequence[Job]) -> list[Done]:
    """One job here, and each other one in a fork, which shares what is in memory."""
    can_fork = len(jobs) > 1 and start_method() == "fork"
    outcomes = dict(_numbered(do, jobs, len(jobs) if can_fork else 1))
    return [outcomes[number] for number in range(len(jobs))]


def _numbered(
    do: Callable[[Job], Done], jobs: Sequence[Job], processes: int
) -> Iterator[tuple[int, Done]]:
    left, workers = dict(enumerate(jobs)), min(processes, len(jobs)) - 1
    if workers > 0 and (method := start_method()):
        # Whatever the workers could not do is done below.
        with suppress(*_NO_WORKERS):
            for number, done in _in_parallel(do, jobs, workers, method):
                del left[number]
                yield number, done
    for number, job in left.items():
        yield number, do(job)


def _in_parallel(
    do: Callable[[Job], Done], jobs: Sequence[Job], workers: int, method: str
) -> Iterator[tuple[int, Done]]:
    from multiprocessing import Pipe, get_context
    from multiprocessing.connection import wait

    context: Any = get_context(method)
    waiting = deque(range(len(jobs)))
    processes = []
    held: dict[Connection, int] = {}  # how many jobs each worker has
    try:
        for _ in range(workers):
            ours, theirs = Pipe()
            process = context.Process(
                target=_work, args=(do, jobs, theirs, ours), daemon=True
            )
            process.start()
            processes.append(process)
            theirs.close()
            ours.send(waiting.pop())
            held[ours] = 1
        while waiting or any(held.values()):
            ready = wait(held, timeout=0 if waiting else None)
            for pipe in [pipe for pipe in held if pipe in ready]:
                outcome = pipe.recv()
                held[pipe] -= 1
                # With jobs in hand, no worker waits while this process does its own.
                fair_share = 1 + len(waiting) // (workers + 1)
                while waiting and held[pipe] < min(_JOBS_IN_HAND, fair_share):
                    pipe.send(waiting.pop())
                    held[pipe] += 1
                yield outcome
            if waiting and not ready:
                number = waiting.popleft()
                yield number, do(jobs[number])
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
