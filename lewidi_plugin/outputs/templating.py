"""The templates of the report, the pages and the data card, and how they write numbers."""

import json
import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs import wording
from lewidi_plugin.outputs.verdict.model_annotators import about_model, people_matched, stands_in

CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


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
        "interval": wording.interval,
        "moment": wording.moment,
        "number": wording.number,
        "percent": wording.percent,
        "percent_interval": wording.percent_interval,
        "points": wording.points,
        "thousands": "{:,}".format,
        "twice": lambda names: [(name, name) for name in names],
        "with_code": _with_code,
        "under": _under_headings,
        "yaml": lambda value: _Verbatim(json.dumps(value, ensure_ascii=False)),
    }
    environment.globals.update(wording=wording, policy=CONTENT_POLICY)
    environment.globals.update(
        about_model=about_model, people_matched=people_matched, stands_in=stands_in
    )
    return environment


def _with_code(message: str) -> Markup:
    """A message for the terminal, with what stands in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def _under_headings(rows: Markup, headings: Sequence[str]) -> Markup:
    """Gives each cell its column's heading, to show where a wide table is laid out row by row."""

    def with_headings(row: str) -> str:
        # The first column is the row's own heading, and no <td>.
        first, *cells = row.split("<td")
        labelled = (
            f'<td data-heading="{escape(heading)}"{cell}'
            for heading, cell in zip(headings[1:], cells, strict=False)
        )
        return first + "".join(labelled)

    return Markup("<tr>".join(map(with_headings, str(rows).split("<tr>"))))


class _Verbatim(str):
    """Text that is escaped already."""


def as_markdown(value: object) -> str:
    if isinstance(value, _Verbatim):
        return value
    return re.sub(r"[\\`*\[\]<>|&]|\b_|_\b", r"\\\g<0>", " ".join(str(value).split()))
