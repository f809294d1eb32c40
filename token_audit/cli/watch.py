"""`context --watch`: keep one session's chart up to date."""

import gc
import os
import time
from argparse import Namespace
from contextlib import suppress

from token_audit.analysis.context import Context, context_of
from token_audit.analysis.selection import Selection
from token_audit.cli.console import DONE, Console
from token_audit.cli.inputs import Inputs, Source
from token_audit.cli.latest import NO_CHAIN, latest
from token_audit.cli.terminal import ReadKey, draw, full_screen
from token_audit.logs.find import STDIN
from token_audit.logs.follow import Follower
from token_audit.model.notes import AuditError, Note
from token_audit.model.records import Kind
from token_audit.render.live import live_line, live_screen, status_lines

_POLL_SECONDS = 0.25


class _Watcher:
    """Stays with one session for as long as it is in the logs."""

    def __init__(
        self, inputs: Inputs, sources: list[Source], window: int, here: str
    ) -> None:
        self._inputs, self._window = inputs, window
        self.context: Context | None = None
        self.notes: list[Note] = []
        self._lasting_notes: list[Note] = []
        self._session, ignored = "", set[str]()
        first, *others = inputs.read(sources)
        log = first.joined(*others)
        for priced in latest(inputs.priced(log), here, self._lasting_notes):
            if context_of(priced, inputs.pricer, window):
                self._session = priced.session.id
                ignored = log.paths_beside(self._session)
            elif not any(
                line.request.agent and line.turn == 0 for line in priced.lines
            ):
                raise AuditError(NO_CHAIN)
        is_filtered = inputs.selection != Selection()
        if log.has_usage and not self._session and is_filtered:
            raise inputs.nothing_matches()
        self._follower = Follower(
            [p for source in sources for p in source.paths], ignored
        )

    def update(self) -> bool:
        if not self._follower.poll():
            return False
        log = self._follower.log()
        sessions = list(self._inputs.priced(log))
        own = [priced for priced in sessions if priced.session.id == self._session]
        self.context, self.notes = None, list(self._lasting_notes)
        for priced in (*own, *latest(sessions, "", [])):
            self.context = context_of(priced, self._inputs.pricer, self._window)
            if self.context:
                break
        if self.context:
            self._session = self.context.session
            self.notes += self.context.live.tally.notes
        elif any(
            line.request.kind == Kind.TURN for one in sessions for line in one.lines
        ):
            self.notes.append(Note("no chain", f"So far, {NO_CHAIN}."))
        return True


def watch(
    options: Namespace,
    console: Console,
    inputs: Inputs,
    sources: list[Source],
    window: int,
    here: str,
) -> int:
    if options.format != "text":
        raise AuditError(f"--watch prints text; leave out --format {options.format}")
    if any(STDIN in source.paths for source in sources):
        raise AuditError(
            "--watch cannot follow standard input; write the log to a file"
        )
    watcher = _Watcher(inputs, sources, window, here)
    gc.enable()  # this may run for days
    with suppress(KeyboardInterrupt):
        if console.stdout.isatty() and os.environ.get("TERM") != "dumb":
            with full_screen(console.stdout) as read_key:
                _redraw(watcher, console, read_key, options.vertical)
        else:
            _print_changes(watcher, console)
    return DONE


def _now() -> int:
    return round(time.time() * 1000)


def _print_changes(watcher: _Watcher, console: Console) -> None:
    shown, noted = "", set()
    while not console.is_closed:
        if watcher.update() or not shown:
            if (line := live_line(watcher.context)) != shown:
                shown = line
                console.write([line + "\n"])
            console.note(note for note in watcher.notes if note.topic not in noted)
            noted |= {note.topic for note in watcher.notes}
        time.sleep(_POLL_SECONDS)


def _redraw(
    watcher: _Watcher, console: Console, read_key: ReadKey, vertical: bool
) -> None:
    body: list[str] = []
    drawn: list[str] = []
    layout: object = None
    key = ""
    while key not in ("q", "Q", "\x03"):
        vertical ^= key in ("v", "V")
        screen = console.screen()
        height = os.get_terminal_size(console.stdout.fileno()).lines or 24
        is_changed = watcher.update()
        status = status_lines(watcher.context, _now(), screen)
        if is_changed or layout != (screen, height, vertical, len(status)):
            layout, drawn = (screen, height, vertical, len(status)), []
            room = height - len(status) - 1
            body = live_screen(watcher.context, watcher.notes, vertical, screen, room)
        if (lines := [*body, "", *status][-height:]) != drawn:
            drawn = lines
            draw(console.stdout, lines)
        key = read_key(_POLL_SECONDS)
