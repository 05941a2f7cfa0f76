"""Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from lewidi_plugin.errors import AmbiguousError, InputError, LewidiError, printable, typed
from lewidi_plugin.options import amended
from lewidi_plugin.outputs import JSON_FORMAT


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        say(f"Warning: {message}")


def print_text(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n", flush=True)


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps({"format": JSON_FORMAT, **document}), flush=True)


def show(text: str, document: Mapping[str, object], as_json: bool) -> None:
    """Print a command's result in the form that was asked for."""
    if as_json:
        print_json(document)
    else:
        print_text(text)


def read_answer(question: str) -> str:
    print(f"{printable(question)} ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        say("")
        raise InputError("Nothing was changed, as nobody answered. Add --yes to agree.")
    return answer.strip()


def ask(question: str) -> bool:
    return read_answer(f"{question} [y/N]").lower() in ("y", "yes")


def confirm(agreed: bool) -> None:
    if not agreed and not ask("Go on?"):
        raise LewidiError("Nothing was changed.")


def chosen_command(error: AmbiguousError, arguments: Sequence[str]) -> list[str]:
    """On a terminal, it asks which remedy is meant. Elsewhere it gives a command for each."""
    commands = [amended(arguments, one.options) for one in error.remedies]
    conditions = [one.condition for one in error.remedies]
    if commands and sys.stdin.isatty() and sys.stderr.isatty():
        say(error.doubt)
        for number, condition in enumerate(conditions, start=1):
            say(f"  {number}. {condition[:1].upper()}{condition[1:]}.")
        print(
            "Which is so? Give its number, or nothing to stop: ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        by_number = {str(number): one for number, one in enumerate(commands, start=1)}
        if chosen := by_number.get(sys.stdin.readline().strip().rstrip(".")):
            say(f"Next time, run {typed(['lewidi', *chosen])}.")
            return chosen
    advice = (
        f"If {condition}, run {typed(['lewidi', *command])}."
        for condition, command in zip(conditions, commands, strict=True)
    )
    raise InputError(" ".join([error.doubt, *advice]))
