"""Reads the manual's code blocks, and follows them as a reader would."""

import doctest
import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    #: The page's text up to it.
    before: str

    @property
    def commands(self):
        if self.language != "sh" or self.code.startswith("# Untried."):
            return []
        return [shlex.split(line, comments=True) for line in self.code.splitlines()]

    @property
    def file_name(self):
        """The last name in backticks before it."""
        return re.findall(r"`([^`\n]+)`", self.before)[-1]


def blocks_of(page):
    text = page.read_text("utf-8")
    return [
        Block(found[2], textwrap.dedent(found[3]), text[: found.start()])
        for found in _BLOCK.finditer(text)
    ]


def follow(blocks, run):
    """Saves the files, runs the Python, and has `run` give each command's output.

    A `text` block after commands is part of what they print.
    """
    printed, names = None, {}
    for block in blocks:
        if block.language == "csv":
            Path(block.file_name).write_text(block.code, "utf-8")
        elif block.language == "sh":
            printed = " ".join(map(run, block.commands))
        elif block.language == "text" and printed is not None:
            assert " ".join(block.code.split()) in " ".join(printed.split())
        elif block.language == "python":
            exec(block.code, names)
        elif block.language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block.code, names, "manual", None, 0)
            assert doctest.DocTestRunner().run(examples, clear_globs=False).failed == 0
            names = examples.globs
