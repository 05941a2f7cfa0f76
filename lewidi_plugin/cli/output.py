"""Results go to standard output, and everything else to standard error."""

import json
import sys
from typing import Annotated

import typer

from lewidi_plugin.errors import InputError
from lewidi_plugin.report.layout import printable

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ProjectId = Annotated[
    int, typer.Argument(min=1, max=2**63 - 1, metavar="ID", help="The project's number.")
]


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(text: str, document: dict[str, object], as_json: bool) -> None:
    print(json.dumps({"format": 1} | document) if as_json else printable(text), flush=True)


def ask(question: str) -> bool:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        say("")
        raise InputError("Nothing was changed, as nobody answered. Add --yes to agree.")
    return answer.strip().lower() in ("y", "yes")
