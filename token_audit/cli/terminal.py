"""A terminal borrowed for a live view, and given back as it was."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
REDRAW = "\x0c"  # Ctrl-L, which is also given when the screen was lost

ReadKey = Callable[[float], str]  # waits up to so many seconds


def no_key(seconds: float) -> str:
    time.sleep(seconds)
    return ""


def draw(stdout: TextIO, lines: list[str]) -> None:
    stdout.write("\x1b[H" + "\x1b[K\n".join(lines) + "\x1b[K\x1b[J")
    stdout.flush()


@contextmanager
def full_screen(stdout: TextIO) -> Iterator[ReadKey]:
    handlers: dict[int, Any] = {signal.SIGTERM: signal.default_int_handler}
    suspensions: list[int] = []
    if sys.platform != "win32":
        handlers[signal.SIGQUIT] = signal.default_int_handler
        handlers[signal.SIGTSTP] = lambda number, _: suspensions.append(number)
    before = {number: signal.signal(number, own) for number, own in handlers.items()}
    with ExitStack() as borrowed:
        keyboard = borrowed.enter_context(_borrowed(stdout))

        def read_key(seconds: float) -> str:
            nonlocal keyboard
            if not suspensions:
                return keyboard(seconds)
            # Ctrl-Z: the shell gets its terminal back until the job goes on.
            borrowed.close()
            number = suspensions.pop()
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)
            signal.signal(number, handlers[number])
            keyboard = borrowed.enter_context(_borrowed(stdout))
            return REDRAW

        try:
            yield read_key
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


@contextmanager
def _borrowed(stdout: TextIO) -> Iterator[ReadKey]:
    try:
        with _keyboard() as read_key:
            stdout.write(_ENTER)
            yield read_key
    finally:
        stdout.write(_LEAVE)
        stdout.flush()


if sys.platform == "win32":

    @contextmanager
    def _keyboard() -> Iterator[ReadKey]:
        import msvcrt

        yield lambda seconds: msvcrt.getwch() if msvcrt.kbhit() else no_key(seconds)

else:

    @contextmanager
    def _keyboard() -> Iterator[ReadKey]:
        import select
        import termios
        import tty

        if not os.isatty(0):
            yield no_key
            return

        def read_key(seconds: float) -> str:
            if not select.select([0], [], [], seconds)[0]:
                return ""
            return os.read(0, 1).decode("latin-1") or "q"  # the terminal has gone

        modes = termios.tcgetattr(0)
        try:
            tty.setcbreak(0, termios.TCSANOW)
            yield read_key
        finally:
            termios.tcsetattr(0, termios.TCSANOW, modes)
