"""A terminal borrowed for a live view, and given back as it was."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"

ReadKey = Callable[[float], str]  # waits up to so many seconds


def no_key(seconds: float) -> str:
    time.sleep(seconds)
    return ""


def draw(stdout: TextIO, lines: list[str]) -> None:
    stdout.write("\x1b[H" + "\x1b[K\n".join(lines) + "\x1b[K\x1b[J")
    stdout.flush()


@contextmanager
def full_screen(stdout: TextIO) -> Iterator[ReadKey]:
    endings = (signal.SIGTERM, getattr(signal, "SIGQUIT", signal.SIGTERM))
    before = {n: signal.signal(n, signal.default_int_handler) for n in set(endings)}
    try:
        with _keyboard() as read_key:
            stdout.write(_ENTER)
            yield read_key
    finally:
        stdout.write(_LEAVE)
        stdout.flush()
        for number, handler in before.items():
            signal.signal(number, handler)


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
