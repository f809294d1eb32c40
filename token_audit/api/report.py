"""`report`: what it cost, and before against after."""

from datetime import date
from typing import Unpack

from token_audit.analysis.report.summary import (
    Report,
    report_by,
    report_of_logs,
    report_split,
)
from token_audit.api.answer import Answer
from token_audit.api.arguments import LogArgument, LogPath, arguments_of
from token_audit.api.inputs import Inputs, Options
from token_audit.api.values import parse_when
from token_audit.model.notes import AuditError
from token_audit.scanning.scan import Depth
from token_audit.sessions.no_usage import require_usage


def report(
    *logs: LogPath,
    by: str | None = None,
    split: str | date | None = None,
    **options: Unpack[Options],
) -> Answer[Report]:
    """A row per log, or per group of `by` or `split`. The first is the baseline."""
    with_parts = not by and (len(logs) == 2 or split is not None)
    inputs = Inputs(options, Depth.COUNTS, with_parts)
    found = grouped(inputs, arguments_of(logs), by, split)
    return inputs.answer(found, found.total.tally, found.notes)


def grouped(
    inputs: Inputs,
    arguments: list[LogArgument],
    by: str | None,
    split: str | date | None,
) -> Report:
    if split is not None and by:
        raise AuditError("--split and --by each form the groups; use one of them")
    if by:
        return report_by([inputs.key(by)], inputs.sessions(inputs.pooled(arguments)))
    if split is not None:
        return _split(inputs, arguments, str(split))
    return _of_arguments(inputs, arguments)


def _split(inputs: Inputs, arguments: list[LogArgument], when: str) -> Report:
    moment = parse_when("--split", when, inputs.zone)
    inputs.selection = inputs.selection._replace(needs_time=True)
    found = report_split(moment, inputs.sessions(inputs.pooled(arguments)))
    inputs.require_requests(found.total.tally)
    for entry in found.entries:
        if not entry.tally.kinds:
            raise AuditError(
                f"no request {entry.name} {when}; --by day shows the dates"
            )
    return found


def _of_arguments(inputs: Inputs, arguments: list[LogArgument]) -> Report:
    logs, named = inputs.read(arguments), []
    for argument, log in zip(arguments, logs, strict=True):
        require_usage(log, argument.title)
        named.append((argument.name, inputs.sessions(log)))
    found = report_of_logs(named, inputs.sessions(logs[0].joined(*logs[1:])))
    # Among many groups an empty one is a row of zeros; of two, it leaves no comparison.
    for entry in found.entries if len(logs) <= 2 else ():
        inputs.require_requests(entry.tally, entry.name)
    return found
