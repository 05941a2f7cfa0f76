"""The templates of the report and of the data card, and how they write numbers."""

import json
import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs import wording


@cache
def load_template(name: str) -> Template:
    """HTML is escaped by Jinja, and Markdown here."""
    is_html = name.endswith(".html")
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=is_html,
        finalize=None if is_html else _as_markdown,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "interval": wording.interval,
        "number": wording.number,
        "percent": wording.percent,
        "points": wording.points,
        "yaml": lambda value: _Verbatim(json.dumps(value, ensure_ascii=False)),
    }
    environment.globals["wording"] = wording
    return environment.get_template(name)


class _Verbatim(str):
    """Text that is escaped already."""


def _as_markdown(value: object) -> object:
    if isinstance(value, _Verbatim):
        return value
    return re.sub(r"[\\`*\[\]<>|&]|\b_|_\b", r"\\\g<0>", " ".join(str(value).split()))
