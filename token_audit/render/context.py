"""The pages of `context`: one session's chart, or a list of sessions."""

from datetime import tzinfo

from token_audit.analysis.context.chart import Context, Contexts, Replay
from token_audit.analysis.numbers import (
    Cell,
    compact,
    money,
    number,
    percent,
    thousands,
)
from token_audit.analysis.segments import AUTO
from token_audit.analysis.table import ESTIMATE, Row, iso_time
from token_audit.model.doubts import AT_LEAST
from token_audit.model.notes import counted
from token_audit.model.text import short_id, short_time
from token_audit.render.page import (
    SEGMENT_PARTS,
    Block,
    Grid,
    GrowthChart,
    Page,
    Prose,
    SegmentChart,
    footnotes,
)
from token_audit.render.words import LIST_PRICES

_MOST_LISTED = 20


def context_page(contexts: Contexts, vertical: bool, zone: tzinfo | None) -> Page:
    sessions = contexts.sessions
    body = (
        chart_page(sessions[0], vertical)
        if len(sessions) == 1
        else _list(sessions, zone)
    )
    return [*body, footnotes(contexts.notes, LIST_PRICES)]


def chart_page(context: Context, vertical: bool, most_rows: int = 0) -> Page:
    rows, window = context.rows[-most_rows:], context.window
    about = ", ".join(
        filter(None, (short_id(context.session), context.project, context.model))
    )
    inferred = " (inferred; set it with --window)" * (window.basis == "inferred")
    marks = [
        f"{letter} {what}"
        for letter, what, is_there in (
            ("C", "compaction", any(p.follows_compaction for p in context.points)),
            ("R", "rebuild", any(p.is_rebuild for p in context.points)),
        )
        if is_there
    ]
    over = f"Context over {counted(len(context.points), 'request')}"
    return [
        [
            Prose(f"Session {about}", "strong"),
            Prose(f"Window {number(window.tokens)}{inferred}"),
        ],
        [SegmentChart(rows, vertical)],
        [_figures(rows)],
        _conclusions(context),
        [
            Prose(f"{over} ({', '.join(marks)}):" if marks else f"{over}:"),
            GrowthChart(context.points),
        ],
    ]


def _marked(cost: Cell, basis: Cell) -> str:
    return {ESTIMATE: "~", AT_LEAST: "at least "}.get(str(basis), "") + money(cost)


def _figures(rows: list[Row]) -> Grid:
    cells = [
        (
            str(row["segment"]),
            "~" * (row["system_basis"] == ESTIMATE) + thousands(row["system"]),
            thousands(row["summary"] or None),
            thousands(row["useful"]),
            thousands(row["headroom"]),
            money(row["first_request_usd"]),
            money(None)
            if row["summary_call_usd"] is None
            else _marked(row["summary_call_usd"], row["summary_call_basis"]),
        )
        for row in rows
    ]
    header = ("segment", *SEGMENT_PARTS, "first request", "summary call")
    return Grid(header, cells, "rrrrrrr", spare=(6, 5, 1))


def _conclusions(context: Context) -> list[Block]:
    said = [f"Efficiency {percent(context.efficiency)}"]
    if not context.compactions:
        said[0] += ", with no compaction."
    else:
        cost = _marked(context.compaction_cost, context.compaction_basis)
        price = "are unpriced" if context.compaction_cost is None else f"cost {cost}"
        said[0] += f". {counted(context.compactions, 'compaction')} {price}."
    if any(row["trigger"] not in (None, AUTO) for row in context.rows):
        said.append("Only the headroom of automatic compactions lowers the efficiency.")
    if any(int(row["window"] or 0) > context.window.tokens for row in context.rows):
        said.append("A segment that outgrew the window is shown at its own size.")
    if context.replay:
        said.append(_replay(context.replay))
    if estimates := _estimates(context):
        said.append(f"~ marks an estimate: {'; '.join(estimates)}.")
    return [Prose(text, "" if index else "strong") for index, text in enumerate(said)]


def _estimates(context: Context) -> list[str]:
    reasons = {
        "system_basis": "system is taken from the first request",
        "summary_call_basis": "the summary call was not logged",
    }
    return [
        why
        for key, why in reasons.items()
        if any(r[key] == ESTIMATE for r in context.rows)
    ]


def _replay(replay: Replay) -> str:
    text = (
        f"With no compaction, the main loop would cost an estimated "
        f"{money(replay.uncompacted)} in place of {money(replay.as_run)}, "
        f"and reach {compact(replay.peak)} tokens"
    )
    if replay.allowed and replay.peak > replay.allowed:
        return (
            f"{text}: that would not have fitted the model's {compact(replay.allowed)}."
        )
    return f"{text}."


def _list(contexts: list[Context], zone: tzinfo | None) -> Page:
    rows = [
        (
            short_id(context.session),
            context.project,
            short_time(iso_time(context.last_time, zone))[:10],
            compact(max(point.context for point in context.points)),
            percent(context.efficiency),
            number(context.compactions),
            _marked(context.compaction_cost, context.compaction_basis),
        )
        for context in contexts[:_MOST_LISTED]
    ]
    header = (
        "session",
        "project",
        "last day",
        "peak",
        "efficiency",
        "compactions",
        "cost",
    )
    heading = f"{counted(len(contexts), 'session')}, by what their compactions cost"
    closing = [f"Open one by adding --session {rows[0][0]}"]
    if len(contexts) > _MOST_LISTED:
        closing.insert(0, f"{len(contexts) - _MOST_LISTED:,} more are in --format csv.")
    if any(row[-1].startswith("~") for row in rows):
        closing.insert(0, "~ marks an estimate: the summary call was not logged.")
    return [
        [Prose(heading, "strong")],
        [Grid(header, rows, "rlrrrrr", spare=(3, 2))],
        [Prose(text) for text in closing],
    ]
