"""From the shared options to priced sessions."""

import io
import os
from collections.abc import Iterator
from datetime import date
from typing import TypedDict

from token_audit.analysis.grouping import Sessions
from token_audit.analysis.keys import Key, keys_in
from token_audit.analysis.priced import PricedSession, price_sessions
from token_audit.analysis.selection import Selection
from token_audit.analysis.tally import Tally
from token_audit.api.answer import Answer, Detail
from token_audit.api.arguments import LogArgument, LogPath
from token_audit.api.values import parse_when, parse_zone
from token_audit.model.doubts import UNTIMED
from token_audit.model.notes import AuditError, Note, counted, listed, nearest
from token_audit.pricing.price import Pricer
from token_audit.pricing.rate_table import RateTable
from token_audit.readers.shared.fields import last_folder
from token_audit.scanning.load import Progress, scan_groups
from token_audit.scanning.scan import Depth
from token_audit.sessions.log import Log, make_logs
from token_audit.sessions.no_usage import require_usage

_FILTERS = ("since", "until", "project", "session", "model")


def rate_table(path: LogPath | None) -> RateTable:
    if path is None:
        return RateTable()
    from token_audit.pricing.rate_file import read_rate_file

    return RateTable(read_rate_file(os.fspath(path)))


def require_model(table: RateTable, model: str) -> None:
    if not table.knows(model):
        hint = nearest(model, table.models()) or "`token-audit rates` lists them."
        raise AuditError(f"no rate for {model}; {hint} Add your own with --rates FILE")


class Options(TypedDict, total=False):
    """The keywords that every function takes. Most are the options of the same name."""

    since: str | date | None
    until: str | date | None
    timezone: str | None
    project: str
    session: str
    model: str
    rates: LogPath | None
    price_as: str
    default_model: str
    no_cache: bool
    stdin: io.BufferedReader | None  # what the log `-` reads
    progress: Progress | None


class Inputs:
    """The shared options, and the way from LOG arguments to priced sessions."""

    def __init__(
        self, options: Options, depth: Depth = Depth.TOOLS, with_parts: bool = False
    ) -> None:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            hint = nearest(unknown[0], Options.__optional_keys__)
            raise AuditError(
                f"{unknown[0]} is not an option; {hint or 'see the manual'}"
            )
        self._options, self._with_parts = options, with_parts
        self.depth = Depth.TOOLS if with_parts else depth
        self.zone = parse_zone(options.get("timezone"))
        table = rate_table(options.get("rates"))
        models = [options.get("price_as", ""), options.get("default_model", "")]
        for model in filter(None, models):
            require_model(table, model)
        self.pricer = Pricer(table, *models)
        since, until, model = (
            options.get("since"),
            options.get("until"),
            options.get("model", ""),
        )
        self.selection = Selection(
            None if since is None else parse_when("--since", str(since), self.zone),
            None
            if until is None
            else parse_when("--until", str(until), self.zone, as_end=True),
            last_folder(options.get("project")),
            options.get("session", ""),
            model,
            model_is_whole=table.knows(model),
            needs_time=since is not None or until is not None,
        )

    def key(self, name: str) -> Key:
        keys = keys_in(self.zone)
        if name not in keys:
            raise AuditError(f"--by {name}: no such key; use one of {', '.join(keys)}")
        return keys[name]

    def read(self, arguments: list[LogArgument]) -> list[Log]:
        """A log for each argument, whatever it holds."""
        options, paths = self._options, [argument.paths for argument in arguments]
        use_cache = not options.get("no_cache")
        return make_logs(
            scan_groups(
                paths,
                options.get("stdin"),
                use_cache,
                options.get("progress"),
                self.depth,
            )
        )

    def pooled(self, arguments: list[LogArgument]) -> Log:
        return pool(arguments, self.read(arguments))

    def sessions(self, log: Log) -> Sessions:
        def priced() -> Iterator[PricedSession]:
            for one in price_sessions(log.sessions(), self.pricer, self.selection):
                yield one._replace(with_parts=True) if self._with_parts else one

        return priced

    def nothing_matches(self, where: str = "", untimed: int = 0) -> AuditError:
        values = ((name, self._options.get(name)) for name in _FILTERS)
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

    def require_requests(self, tally: Tally, where: str = "") -> None:
        if not tally.kinds:
            raise self.nothing_matches(where, tally.cases_of(UNTIMED))

    def answer(self, detail: Detail, tally: Tally, notes: list[Note]) -> Answer[Detail]:
        """Refuse an empty result, and add to its notes what only the options show."""
        self.require_requests(tally)
        logged = [self.pricer.price_as, *(price.model for price in tally.usage_at)]
        if unused := self.pricer.table.unused_rows(logged):
            text = (
                f"No known or logged model matches {listed(unused)} in the --rates "
                "file."
            )
            notes.append(Note("unused rates", text))
        return Answer(detail)


def pool(arguments: list[LogArgument], logs: list[Log]) -> Log:
    whole = logs[0].joined(*logs[1:])
    has_usage = whole.has_usage
    for argument, log in zip(arguments, logs, strict=True):
        require_usage(log, argument.title, in_pool=has_usage)
    return whole
