"""Blocks as HTML and as Markdown, and the templates that stand around them."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from lewidi_plugin.errors import counted
from lewidi_plugin.telling.blocks import Block, Inline, Link, Paragraph, Plot, Styled, Table, plain
from lewidi_plugin.telling.wording import interval, moment, scheme_title

#: The one script, which adds keys to the review queue. No other may run.
_SCRIPT = (Path(__file__).parent / "templates" / "pages" / "keys.js").read_text("utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# The pages pass on images that were uploaded to Label Studio.
PAGE_POLICY = (
    CONTENT_POLICY.replace("data:", "data: 'self'") + f"; script-src 'sha256-{_SCRIPT_HASH}'"
)

_LINE_FROM = -0.1


@dataclass(frozen=True)
class Html:
    """Renders blocks. Each function gives an address, or None where there is nothing to link to."""

    blur: bool
    item_address: Callable[[str], str | None]
    link_address: Callable[[Link], str | None] = lambda _: None

    def __call__(self, blocks: Iterable[Block]) -> Markup:
        return Markup(load_template("blocks.html").render(blocks=blocks, content="", html=self))

    def inline(self, content: Inline) -> Markup:
        return Markup(
            load_template("blocks.html").render(blocks=(), content=content, html=self).strip()
        )

    @staticmethod
    def place(agreement: float) -> str:
        """On a `Line`, in per cent of its length."""
        return f"{min(max((agreement - _LINE_FROM) / (1 - _LINE_FROM), 0), 1) * 100:.1f}%"

    @staticmethod
    def image(plot: Plot) -> str:
        from lewidi_plugin.outputs.plots import image_address

        return image_address(plot)


def markdown(blocks: Iterable[Paragraph | Table]) -> str:
    def written(block: Paragraph | Table) -> str:
        if isinstance(block, Paragraph):
            return _inline_markdown(block.content)
        rows = [list(map(_inline_markdown, row)) for row in (block.headings, *block.rows)]
        rows.insert(1, ["---"] * len(block.headings))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    return _Verbatim("\n\n".join(filter(None, map(written, blocks))))


def _inline_markdown(content: Inline) -> str:
    if isinstance(content, tuple):
        return "".join(map(_inline_markdown, content))
    if isinstance(content, Styled) and content.style == "code":
        return f"`{content.content}`"
    if isinstance(content, Styled) and content.style == "note":
        return f". {_inline_markdown(content.content)}"
    return _escaped(re.sub(r"\s+", " ", plain(content)))


@cache
def load_template(name: str) -> Template:
    return _environment(name.rpartition(".")[2]).get_template(name)


@cache
def _environment(ending: str) -> Environment:
    """HTML is escaped by Jinja, and Markdown here. Plain text is left to the caller."""
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=ending == "html",
        finalize=as_markdown if ending == "md" else None,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "counted": counted,
        "interval": interval,
        "moment": moment,
        "scheme_title": scheme_title,
        "thousands": "{:,}".format,
        "twice": lambda names: [(name, name) for name in names],
        "type_name": lambda value: type(value).__name__,
        "with_code": _with_code,
        "yaml": lambda value: _Verbatim(json.dumps(value, ensure_ascii=False)),
    }
    environment.globals.update(
        pairs=zip, policy=CONTENT_POLICY, page_policy=PAGE_POLICY, script=Markup(_SCRIPT)
    )
    return environment


def _with_code(message: str) -> Markup:
    """A message for the terminal, with what stands in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


class _Verbatim(str):
    """Text that is escaped already."""


def as_markdown(value: object) -> str:
    return value if isinstance(value, _Verbatim) else _escaped(" ".join(str(value).split()))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]|\b_|_\b", r"\\\g<0>", text)
