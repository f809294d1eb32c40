"""Match sessions with the rows of --outcomes."""

from collections import defaultdict
from typing import NamedTuple

from token_audit.files.outcomes import SESSION, Outcome, column_of, comparable
from token_audit.model.doubts import NO_OUTCOME, TWO_OUTCOMES, Doubt
from token_audit.model.labels import Labels
from token_audit.model.records import Request, Session
from token_audit.model.text import short_id


class Run(NamedTuple):
    """A session, or those of its requests that share their labels."""

    session: str
    labels: Labels  # those that the outcomes name
    results: tuple[bool, ...]  # of each row that matches; one is wanted

    @property
    def name(self) -> str:
        return " ".join(f"{k}={v}" for k, v in self.labels) or short_id(self.session)

    @property
    def doubts(self) -> list[Doubt]:
        kind = TWO_OUTCOMES if self.results else NO_OUTCOME
        return [Doubt(kind, session=self.session, detail=self.name)] * (
            len(self.results) != 1
        )


class Outcomes:
    def __init__(self, rows: list[Outcome]) -> None:
        self._by_session: dict[str, list[bool]] = defaultdict(list)
        self._rows = rows
        self._columns = {column for row in rows for column in row.cells}
        self._by_labels: dict[
            tuple[str, ...], dict[tuple[str, ...], list[Outcome]]
        ] = {}
        for row in rows:
            self._by_session[row.cells.get(SESSION, "")].append(row.passed)

    def run_of(self, request: Request, session: Session) -> Run:
        """A row that names the session wins; else one must fit all the named labels."""
        id = comparable(session.id)
        for known_as in (id, comparable(short_id(session.id))):
            if known_as and known_as in self._by_session:
                return Run(session.id, (), tuple(self._by_session[known_as]))
        every = sorted(session.labels_of(request).items())
        labels = tuple(pair for pair in every if column_of(pair[0]) in self._columns)
        columns = tuple(column_of(name) for name, _ in labels)
        values = tuple(comparable(value) for _, value in labels)
        rows = self._index(columns).get(values, []) if labels else []
        return Run(session.id, labels, tuple(row.passed for row in rows))

    def _index(self, columns: tuple[str, ...]) -> dict[tuple[str, ...], list[Outcome]]:
        if columns not in self._by_labels:
            index = self._by_labels[columns] = defaultdict(list)
            for row in self._rows:
                if SESSION in columns or not row.cells.get(SESSION):
                    index[tuple(row.cells.get(one, "") for one in columns)].append(row)
        return self._by_labels[columns]
