"""The output formats."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from token_audit.analysis.table import Table
from token_audit.render.data import csv_lines, json_lines
from token_audit.render.page import Page, Screen
from token_audit.render.text import text_lines

FORMATS = ("text", "csv", "json", "markdown")


class Output(NamedTuple):
    """One result: its rows for programs, and its page for people."""

    table: Table
    page: Callable[[Screen], Page]


def output_lines(output: Output, format: str, screen: Screen) -> Iterator[str]:
    if format == "csv":
        return csv_lines(output.table)
    if format == "json":
        return json_lines(output.table)
    if format == "markdown":
        from token_audit.render.markdown import markdown_lines

        return markdown_lines(output.page(Screen()))
    return text_lines(output.page(screen), screen)
