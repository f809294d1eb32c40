"""The options that commands share."""

import argparse
from collections.abc import Iterable
from functools import partial
from typing import NoReturn

from token_audit.analysis.grouping import KEYS
from token_audit.model.notes import AuditError
from token_audit.render.output import FORMATS


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, examples: str) -> None:
        layout = partial(argparse.RawDescriptionHelpFormatter, width=80)
        super().__init__(prog, None, description, examples, formatter_class=layout)

    def error(self, message: str) -> NoReturn:
        raise AuditError(f"{message}; see `{self.prog} --help`")


def add_logs(parser: Parser, metavar: str = "LOG") -> None:
    parser.usage = f"%(prog)s [{metavar} ...] [options]"
    parser.add_argument(
        "logs",
        nargs="*",
        metavar=metavar,
        help="a file, a folder, a quoted pattern or -; by default, piped input or "
        "else your agents' own logs",
    )
    parser.add_argument("--no-cache", action="store_true", help="read every log afresh")
    add = parser.add_argument_group("filters").add_argument
    add("--since", metavar="WHEN", help="from a date, a time, or 7d or 12h ago")
    add("--until", metavar="WHEN", help="up to it; a date is inclusive")
    add("--timezone", metavar="ZONE", help="such as UTC or Asia/Tokyo (default: local)")
    add(
        "--project",
        metavar="NAME",
        default="",
        help="the folder that a session began in",
    )
    add("--session", metavar="ID", default="", help="a session's id, or its start")
    add("--model", default="", help="a model's id, or a piece of one such as opus")


def add_rates(parser: Parser) -> None:
    parser.add_argument(
        "--rates",
        metavar="FILE",
        help="your prices, laid over ours: a CSV, or LiteLLM's file",
    )


def add_format(parser: Parser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="text",
        metavar="FORMAT",
        help="text (the default), csv, json or markdown",
    )


def add_by(parser: Parser, purpose: str) -> None:
    parser.add_argument(
        "--by", choices=KEYS, metavar="KEY", help=f"{purpose} {', '.join(KEYS)}"
    )


def add_shared(parser: Parser, metavar: str = "LOG") -> None:
    add_format(parser)
    add_rates(parser)
    parser.add_argument(
        "--price-as", metavar="MODEL", default="", help="price everything as this model"
    )
    parser.add_argument(
        "--default-model",
        metavar="MODEL",
        default="",
        help="the model of requests that log none",
    )
    add_logs(parser, metavar)


def nearest(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    names = list(known)
    close = get_close_matches(word.lower(), names, 3)
    close = close or [name for name in names if word.lower() in name][:3]
    return f"did you mean {' or '.join(close)}?" if close else ""
