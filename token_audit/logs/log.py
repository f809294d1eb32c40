"""A set of scanned files, which gives its sessions one at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from token_audit.logs.find import LogFile
from token_audit.logs.links import clusters_of, has_link
from token_audit.logs.merge import merge
from token_audit.logs.packing import unpack, unpack_results
from token_audit.logs.running import Increment, increments_of
from token_audit.logs.scan import Scan
from token_audit.logs.turns import form_session
from token_audit.logs.workers import cores, each, forks
from token_audit.model.records import Records, Session

PACKED_PER_WORKER = 4 << 20

Part = TypeVar("Part")


class Scanned(NamedTuple):
    file: LogFile
    scan: Scan


class Log:
    def __init__(self, files: list[Scanned], increments: dict[str, Increment]) -> None:
        # In the order of their paths, so that the order of arguments changes nothing.
        ordered = sorted(files, key=lambda one: (one.file.path, one.file.named))
        self.files = list({one.file.path: one for one in ordered}.values())
        self._increments = increments

    @property
    def has_usage(self) -> bool:
        return any(one.scan.has_usage for one in self.files)

    def joined(self, *others: "Log") -> "Log":
        """The pool of logs that were loaded together."""
        files = [one for log in (self, *others) for one in log.files]
        return Log(files, self._increments)

    def records(self) -> Iterator[Records]:
        """Each session's records, with every request once."""
        return self._records(self._clusters())

    def _records(self, clusters: list[list[Scan]]) -> Iterator[Records]:
        types = {
            a: kind for one in self.files for a, kind in one.scan.agent_types.items()
        }
        # Only files that share an id are unpacked together, which keeps memory low.
        for cluster in clusters:
            yield from merge(list(map(_unpacked, cluster)), types)

    def in_parts(self, summarise: Callable[[Iterator[Session]], Part]) -> list[Part]:
        """Summarise the sessions: those of a large log in several parts at once."""
        clusters = self._clusters()
        size = sum(len(one.scan.packed) for one in self.files)
        count = min(cores(), size // PACKED_PER_WORKER)
        if count < 2 or not forks():
            count = 1
        clusters.sort(key=lambda cluster: sum(len(scan.packed) for scan in cluster))
        return list(
            each(
                lambda own: summarise(map(self.session, self._records(own))),
                [clusters[start::count] for start in range(count)],
                count,
                join_in=True,
            )
        )

    def _clusters(self) -> list[list[Scan]]:
        places = clusters_of([one.scan.links for one in self.files])
        return [[self.files[index].scan for index in cluster] for cluster in places]

    def paths_beside(self, session: str) -> set[str]:
        """The files whose usage has nothing to do with a session."""
        clusters = self._clusters()
        apart = {
            id(scan)
            for cluster in clusters
            if not any(has_link(scan.links, session) for scan in cluster)
            for scan in cluster
        }
        return {one.file.path for one in self.files if id(one.scan) in apart}

    def session(self, records: Records) -> Session:
        return form_session(records, self._increments)

    def sessions(self) -> Iterator[Session]:
        return map(self.session, self.records())

    def stands_alone(self, records: Records) -> bool:
        """Whether a session's results mean the same without the other logs."""
        own = {"", *(result.id for result in records.results)}
        return all(self._increments[one.id].baseline in own for one in records.results)


def _unpacked(scan: Scan) -> tuple[Records, bool]:
    requests, events = unpack(scan.packed)
    results = unpack_results(scan.results) if scan.results else []
    return Records(requests, results, events), not scan.beside_export


def make_logs(groups: list[list[Scanned]]) -> list[Log]:
    # A run in one argument may carry on the totals of a run in another.
    packed = {one.file.path: one.scan.results for files in groups for one in files}
    results = [
        result
        for path in sorted(packed)
        if packed[path]
        for result in unpack_results(packed[path])
    ]
    increments = increments_of(results)
    return [Log(files, increments) for files in groups]
