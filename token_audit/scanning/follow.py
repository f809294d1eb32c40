"""Follow logs as they grow, and the folders in which new ones may appear."""

import os
import stat
import time

from token_audit.files.find import LogFile, find_files
from token_audit.files.status import file_status
from token_audit.model.notes import AuditError
from token_audit.readers import is_log_name
from token_audit.scanning.reading import Reading, Task, read_file
from token_audit.scanning.scan import Depth, Scan, Scanned

_IDLE_SHARE = 0.003  # of a core, for new files, and as much again for grown ones
_FEW_FILES = 50


class _Followed:
    def __init__(self, file: LogFile) -> None:
        self.file, self.reading, self._stamp = file, Reading(Scan()), ""

    def update(self, status: os.stat_result) -> bool:
        stamp = file_status(self.file.path, status).stamp
        if stamp == self._stamp:
            return False
        task = Task(Depth.TOOLS, self.reading, leaves_bookmark=True, is_following=True)
        self._stamp, self.reading = stamp, read_file(self.file.path, task)
        return True


def _after_rest(began: float) -> float:
    """When work that began at that processor time may be done again."""
    return time.monotonic() + (time.process_time() - began) / _IDLE_SHARE


class Follower:
    def __init__(self, arguments: list[str], ignored: set[str]) -> None:
        self._arguments, self._ignored = arguments, ignored
        self._followed: dict[str, _Followed] = {}
        self._next_search = self._next_poll = 0.0

    def poll(self) -> bool:
        """Read what is new. True if anything changed."""
        if time.monotonic() < self._next_poll:
            return False
        changed = False
        if time.monotonic() >= self._next_search:
            self._search()
        began = time.process_time()
        for path, followed in list(self._followed.items()):
            try:
                if not stat.S_ISREG((status := os.stat(path)).st_mode):
                    raise FileNotFoundError(path)
                changed |= followed.update(status)
            except OSError:
                del self._followed[path]
                changed = True
        if not changed and len(self._followed) > _FEW_FILES:
            self._next_poll = _after_rest(began)
        return changed

    def _search(self) -> None:
        began = time.process_time()
        for argument in self._arguments:
            try:
                files = find_files(argument, is_log_name)
            except AuditError:
                continue  # it may come back
            for file in files:
                is_wanted = file.named or file.path not in self._ignored
                if file.status and is_wanted and file.path not in self._followed:
                    self._followed[file.path] = _Followed(file)
        self._next_search = _after_rest(began)

    def files(self) -> list[Scanned]:
        return [Scanned(one.file, one.reading.scan) for one in self._followed.values()]
