"""The text of markup as Label Studio's editor has it, which is what spans' offsets count in."""

import html
import re
from html.parser import HTMLParser

_SPACE = " \t\n\f\r"
#: Label Studio removes the first two, and a browser keeps the last out of the page.
_REMOVED = ("script", "iframe", "template")
#: Their text is counted, but not shown.
_UNSEEN = ("style", "title", "noscript", "noframes", "noembed")
#: Any other tag begins the body.
_BEFORE_THE_BODY = (
    *("html", "head", "meta", "link", "base", "basefont", "bgsound"),
    *("style", "title", "noscript", "noframes", *_REMOVED),
)
_SKIP_A_FIRST_LINE_BREAK = ("pre", "textarea", "listing")
#: These have no end tag, and Label Studio writes them with a closing slash.
_VOID = ("img", "br", "hr", "area", "base", "basefont", "input", "link", "meta")


def text_of_markup(markup: str, is_inline: bool) -> str:
    """With a line break for each <br>, and spaces for what is counted but not shown.

    Unless it `is_inline`, markup is a page of its own, of which only the body counts.
    """
    parser = _MarkupText(is_inline)
    parser.feed(re.sub(r"\r\n?", "\n", markup))
    parser.close()
    return "".join(parser.pieces)


class _MarkupText(HTMLParser):
    def __init__(self, is_inline: bool) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._in_body = is_inline
        self._skips_line_break = False
        self._removed: list[str] = []
        self._unseen: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _REMOVED:
            self._removed.append(tag)
        if self._removed:
            return
        self._skips_line_break = tag in _SKIP_A_FIRST_LINE_BREAK
        if self._unseen:
            self._add(_start_tag(tag, attrs))
            return
        self._in_body |= tag not in _BEFORE_THE_BODY
        if tag in _UNSEEN:
            self._unseen = tag
        elif tag == "br":
            self._add("\n")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag not in _VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._removed:
            if tag in self._removed:
                del self._removed[self._removed.index(tag) :]
            return
        self._skips_line_break = False
        if tag == self._unseen:
            self._unseen = None
        elif self._unseen:
            self._add(f"</{tag}>")
        elif tag == "br":
            self.handle_starttag(tag, [])

    def handle_data(self, data: str) -> None:
        if self._removed:
            return
        # A character reference can stand for a carriage return.
        text = re.sub(r"\r\n?", "\n", data).replace("\0", "")
        if self._skips_line_break:
            text, self._skips_line_break = text.removeprefix("\n"), False
        if self._unseen == "noscript":
            text = html.escape(text, quote=False)
        elif not self._in_body and not self._unseen:
            text = text.lstrip(_SPACE)
            self._in_body = bool(text)
        self._add(text)

    def _add(self, text: str) -> None:
        if self._in_body:
            self.pieces.append(" " * len(text) if self._unseen else text)


def _start_tag(tag: str, attrs: list[tuple[str, str | None]]) -> str:
    """As Label Studio writes it out. Within a <noscript>, a browser takes that for text."""
    parts = [tag]
    for name, value in attrs:
        if name == "style" and value:
            value = re.sub(r"\s*([:;])\s*", r"\1", value).strip(_SPACE + ";")
        if (value or name == "alt") and not name.startswith("on"):
            escaped = html.escape(value or "", quote=False).replace('"', "&quot;")
            parts.append(f'{name}="{escaped}"')
    return f"<{' '.join(parts)}{' /' if tag in _VOID else ''}>"
