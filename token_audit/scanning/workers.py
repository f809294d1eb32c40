"""Spread jobs over every core, or do them here if no process can be started."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Done = TypeVar("Done")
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
    do: Callable[[Job], Done], jobs: Sequence[Job], workers: int
) -> Iterator[Done]:
    """The outcome of every job, in any order."""
    left, workers = dict(enumerate(jobs)), min(workers, len(jobs))
    if workers > 1 and (method := start_method()):
        # Whatever the workers could not do is done below.
        with suppress(*_NO_WORKERS):
            for number, done in _in_parallel(do, jobs, workers, method):
                del left[number]
                yield done
    yield from map(do, left.values())


def together(do: Callable[[Job], Done], jobs: Sequence[Job]) -> list[Done]:
    """One job here, and each other one in a fork, which shares what is in memory."""
    own, *others = jobs
    done: list[Done] = []
    if others and start_method() == "fork":
        with suppress(*_NO_WORKERS):
            theirs = dict(
                _in_parallel(
                    do, others, len(others), "fork", lambda: done.append(do(own))
                )
            )
            return done + [theirs[number] for number in sorted(theirs)]
    return list(map(do, jobs))


def _in_parallel(
    do: Callable[[Job], Done],
    jobs: Sequence[Job],
    workers: int,
    method: str,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[tuple[int, Done]]:
    from multiprocessing import Pipe, get_context
    from multiprocessing.connection import wait

    context: Any = get_context(method)
    waiting = list(range(len(jobs)))
    processes = []
    busy: list[Connection] = []  # once for each job that a worker holds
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
            busy.append(ours)
        # With a job in hand, no worker waits while this process deals with an outcome.
        for pipe in busy[: len(waiting) // 2]:
            pipe.send(waiting.pop())
            busy.append(pipe)
        meanwhile()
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
