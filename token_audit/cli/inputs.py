"""From the shared options to priced sessions."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from token_audit.analysis.priced import Fold, Part, PricedSession, price_sessions
from token_audit.analysis.selection import Selection
from token_audit.analysis.tally import Tally
from token_audit.cli.console import Console
from token_audit.cli.options import nearest
from token_audit.cli.values import parse_when, parse_zone
from token_audit.logs.fields import last_folder
from token_audit.logs.find import STDIN
from token_audit.logs.homes import default_folders
from token_audit.logs.load import load_logs
from token_audit.logs.log import Log
from token_audit.logs.scan import Depth
from token_audit.logs.troubles import require_usage
from token_audit.model.doubts import UNTIMED
from token_audit.model.notes import AuditError, Note, counted, listed
from token_audit.pricing.price import Pricer
from token_audit.pricing.table import RateTable

OWN_LOGS = "your logs"
_FILTERS = ("since", "until", "project", "session", "model")


class Source(NamedTuple):
    """One argument, or all of the default folders."""

    name: str
    paths: list[str]

    @property
    def title(self) -> str:
        return "standard input" if self.paths == [STDIN] else ", ".join(self.paths)


def rate_table(path: str | None) -> RateTable:
    if path is None:
        return RateTable()
    from token_audit.pricing.rate_file import read_rate_file

    return RateTable(read_rate_file(path))


def require_model(table: RateTable, model: str) -> None:
    if not table.knows(model):
        hint = nearest(model, table.models()) or "`token-audit rates` lists them."
        raise AuditError(f"no rate for {model}; {hint} Add your own with --rates FILE")


class Inputs:
    def __init__(
        self, options: Namespace, console: Console, depth: Depth = Depth.TOOLS
    ) -> None:
        self._options, self._console, self._depth = options, console, depth
        self.zone = parse_zone(options.timezone)
        table = rate_table(getattr(options, "rates", None))
        models = [getattr(options, name, "") for name in ("price_as", "default_model")]
        for model in filter(None, models):
            require_model(table, model)
        self.pricer = Pricer(table, *models)
        since, until = options.since, options.until
        self.selection = Selection(
            None if since is None else parse_when("--since", since, self.zone),
            None
            if until is None
            else parse_when("--until", until, self.zone, as_end=True),
            last_folder(options.project),
            options.session,
            options.model,
            model_is_whole=table.knows(options.model),
            needs_time=since is not None or until is not None,
        )

    def sources(self, directory: str = "") -> list[Source]:
        if self._options.logs:
            return named_sources(self._options.logs)
        stdin = self._console.stdin
        if stdin and self._console.is_piped_into() and stdin.peek(1):
            return [Source("stdin", [STDIN])]
        return [Source(OWN_LOGS, default_folders(directory))]

    def read(self, sources: list[Source]) -> list[Log]:
        """A log for each source, whatever it holds."""
        console, paths = self._console, [source.paths for source in sources]
        logs = load_logs(
            paths,
            console.stdin,
            not self._options.no_cache,
            console.progress,
            self._depth,
        )
        console.end_progress()
        return logs

    def pooled(self, sources: list[Source] | None = None) -> Log:
        sources = sources or self.sources()
        return pool(sources, self.read(sources))

    def priced(self, log: Log) -> Iterator[PricedSession]:
        return price_sessions(log.sessions(), self.pricer, self.selection)

    def fold(self, log: Log) -> Fold:
        def in_parts(
            summarise: Callable[[Iterable[PricedSession]], Part],
        ) -> list[Part]:
            return log.in_parts(
                lambda part: summarise(
                    price_sessions(part, self.pricer, self.selection)
                )
            )

        return in_parts

    def nothing_matches(self, where: str = "", untimed: int = 0) -> AuditError:
        values = ((name, getattr(self._options, name)) for name in _FILTERS)
        filters = " ".join(f"--{name} {value}" for name, value in values if value)
        subject = f"no request in {where}" if where else "no request"
        if untimed:
            return AuditError(
                f"{subject} can be placed by date: "
                f"{counted(untimed, 'request')} with no "
                "time; leave out --since, --until and --split"
            )
        if not filters:
            return AuditError(f"{subject} has any usage; try another log")
        return AuditError(f"{subject} matches {filters}; loosen the filter")

    def rate_notes(self, tally: Tally) -> list[Note]:
        logged = [self.pricer.price_as, *(price.model for price in tally.usage_at)]
        unused = self.pricer.table.unused_rows(logged)
        text = f"No known or logged model matches {listed(unused)} in the --rates file."
        return [Note("unused rates", text)] * bool(unused)

    def require_requests(self, tally: Tally, where: str = "") -> None:
        if not tally.kinds:
            raise self.nothing_matches(where, tally.cases_of(UNTIMED))


def pool(sources: list[Source], logs: list[Log]) -> Log:
    whole = logs[0].joined(*logs[1:])
    has_usage = whole.has_usage
    for source, log in zip(sources, logs, strict=True):
        require_usage(log, source.title, in_pool=has_usage)
    return whole


def named_sources(arguments: list[str]) -> list[Source]:
    """Each is called by its NAME=, or by as much of its path as tells it apart."""
    given: list[tuple[str, str]] = []
    for argument in arguments:
        name, equals, path = argument.partition("=")
        is_named = equals and name and path and not os.path.lexists(argument)
        given.append(
            (name, path) if is_named and os.sep not in name else ("", argument)
        )
    choices = [[name] if name else _names(path) for name, path in given]
    taken: dict[str, set[str]] = {}
    for names, (_, path) in zip(choices, given, strict=True):
        for name in names:
            taken.setdefault(name, set()).add(path)
    return [
        Source(
            next((name for name in names if len(taken[name]) == 1), names[-1]), [path]
        )
        for names, (_, path) in zip(choices, given, strict=True)
    ]


def _names(path: str) -> list[str]:
    if path == STDIN:
        return ["stdin"]
    if not os.path.lexists(path):  # a pattern
        return [path]
    *folders, last = os.path.abspath(path).split(os.sep)
    stem = (
        last if os.path.isdir(path) else os.path.splitext(last.removesuffix(".gz"))[0]
    )
    longer = ["/".join((*folders[-depth:], stem)) for depth in range(1, len(folders))]
    return [stem or path, *longer, path]
