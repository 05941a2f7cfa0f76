"""Results go to standard output, and everything else to standard error."""

import json
import sys

from lewidi_plugin.errors import InputError, LewidiError, printable
from lewidi_plugin.outputs import JSON_FORMAT


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(text: str, document: dict[str, object], as_json: bool) -> None:
    lines = (
        [json.dumps({"format": JSON_FORMAT} | document)]
        if as_json
        else map(printable, text.split("\n"))
    )
    print(*lines, sep="\n", flush=True)


def ask(question: str) -> bool:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        say("")
        raise InputError("Nothing was changed, as nobody answered. Add --yes to agree.")
    return answer.strip().lower() in ("y", "yes")


def confirm(agreed: bool) -> None:
    if not (agreed or ask("Go on?")):
        raise LewidiError("Nothing was changed.")
