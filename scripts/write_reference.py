"""Write the commands and their options into the manual, from what `--help` shows.

.venv/bin/python scripts/write_reference.py
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from lewidi_plugin.cli import app
from lewidi_plugin.cli.help import OF_SOURCE, STEPS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference" / "commands.md"
MARK = "<!-- scripts/write_reference.py writes the rest of this page. -->"
#: As in "[1<=x<=100]". A value outside it is refused with that range.
RANGE = re.compile(r"\[[^]]*[<>]=[^]]*\]")


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + "\n\n".join([MARK, *paragraphs()]) + "\n"


def paragraphs() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    of_a_source = []
    for step, examples in STEPS.items():
        yield f"## {step}"
        for name, (_, example) in examples.items():
            command = group.get_command(None, name)
            sections = command.sections(typer.Context(command))
            yield from (f"### `lewidi {name}`", command.help, f"```sh\n{example}\n```")
            if OF_SOURCE in sections:
                of_a_source = sections.pop(OF_SOURCE)
                yield "It also takes the options for [reading the votes](#reading-the-votes)."
            rows = [row for own in sections.values() for row in own if row[0] != "--help"]
            if rows:
                yield table(rows)
    yield from (f"## {OF_SOURCE}", table(of_a_source))


def table(rows: list[tuple[str, str]]) -> str:
    lines = ["| Option | Meaning |", "|---|---|"]
    for written, meaning in rows:
        # Git hosts and site builders escape a bar within code differently.
        forms = " or ".join(f"`{form}`" for form in written.split("|"))
        lines.append(f"| {forms} | {' '.join(RANGE.sub('', meaning).split())} |")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
