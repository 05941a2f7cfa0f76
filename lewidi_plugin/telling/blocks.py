"""Blocks: what a finding is told in. The terminal, HTML and Markdown each render them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.stats.bootstrap import Estimate

#: What a plot or a table shows at most, so that a page stays quick and readable.
MAX_SHOWN_ROWS = 12
#: The same in the terminal, whose summary fits one screen.
MAX_BRIEF_ROWS = 6
MAX_BRIEF_GROUPS = 4

#: The title under which the names of schemes and coefficients are folded away.
METHOD = "The method, and all figures"

Role = Literal["text", "note", "alert", "verdict"]


@dataclass(frozen=True)
class Styled:
    """A `name` is a user's text, which may run from right to left. A `note` stands small under
    what it follows, and a `chip`, a `ruling` or a `badge` in a box of its own."""

    content: "Inline"
    style: Literal["strong", "name", "note", "code", "chip", "ruling", "badge", "reason"]


@dataclass(frozen=True)
class Link:
    """To one of the pages. Where there are none, it is just its text."""

    text: str
    page: str
    query: Mapping[str, str] = field(default_factory=dict)
    #: Whether it is something to do, and so is left out where there are no pages.
    is_action: bool = False


@dataclass(frozen=True)
class Drawn:
    """Markup that a kind of answer has made and escaped. It shows an item's text, so it is veiled
    where texts are blurred."""

    html: str
    text: str


@dataclass(frozen=True)
class Swatch:
    """A label beside its colour."""

    text: str
    colour: str


@dataclass(frozen=True)
class Part:
    label: Swatch
    share: float
    #: What follows the label under the bar. With None, the label does not stand there.
    legend: "Inline | None"


@dataclass(frozen=True)
class Bar:
    """What the parts leave of it stays empty."""

    parts: Sequence[Part]

    @property
    def text(self) -> str:
        return ", ".join(f"{part.label.text} {part.share:.0%}" for part in self.parts)


@dataclass(frozen=True)
class Line:
    """An agreement and its interval, on a line from a little under 0 to 1."""

    estimate: Estimate
    text: str
    #: A value to compare it with.
    bar: float | None = None


#: The content of a paragraph or a cell. The parts of a tuple stand one after the other.
Inline = str | Styled | Link | Drawn | Swatch | Bar | Line | tuple["Inline", ...]


def strong(content: Inline) -> Styled:
    return Styled(content, "strong")


def code(text: str) -> Styled:
    return Styled(text, "code")


def chip(*content: Inline) -> Styled:
    return Styled(content, "chip")


def with_note(content: Inline, note: str | None) -> Inline:
    return (content, Styled(note, "note")) if note else content


def plain(content: Inline) -> str:
    if isinstance(content, tuple):
        return "".join(map(plain, content))
    if isinstance(content, Styled):
        return "" if content.style == "note" else plain(content.content)
    return content if isinstance(content, str) else content.text


@dataclass(frozen=True)
class Heading:
    text: str
    is_minor: bool = False


@dataclass(frozen=True)
class Paragraph:
    content: Inline
    role: Role = "text"
    #: In the terminal, what does not fit is cut.
    max_lines: int | None = None


def note(*content: Inline) -> Paragraph:
    return Paragraph(content, "note")


def with_code(text: str, role: Role = "text") -> Paragraph:
    """Of our own words, with what stands in backticks as code."""
    parts = text.split("`")
    return Paragraph(tuple(code(one) if at % 2 else one for at, one in enumerate(parts)), role)


@dataclass(frozen=True)
class Bullets:
    entries: Sequence[Inline]


@dataclass(frozen=True)
class Figures:
    """A few large numbers, each with what it means."""

    entries: Sequence[tuple[str, Inline]]


@dataclass(frozen=True)
class Facts:
    """Each with what it is."""

    entries: Sequence[tuple[Inline, Inline]]


@dataclass(frozen=True)
class Table:
    """The first cell of a row is its heading. A column with nothing in it is not shown."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Inline]]
    #: The columns that hold running text, and not a figure.
    wordy: Sequence[str] = ()
    #: By heading, the link that sorts by it.
    sorting: Mapping[str, Link] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        first: str,
        rows: Iterable[tuple[Inline, Mapping[str, Inline]]],
        wordy: Sequence[str] = (),
    ) -> "Table":
        """From each row's own heading, and its cells by the heading of their column."""
        rows = list(rows)
        headings = list(dict.fromkeys(name for _, cells in rows for name in cells))
        cells = [[own, *(cells.get(name, "") for name in headings)] for own, cells in rows]
        return cls([first, *headings], cells, wordy)

    def undrawn(self) -> "Table":
        """With words for its bars and lines, which is lighter where the rows are many."""
        rows = [
            [one.text if isinstance(one, Bar | Line) else one for one in row] for row in self.rows
        ]
        return Table(self.headings, rows, self.wordy, self.sorting)

    def filled(self) -> "Table":
        kept = [
            place
            for place in range(len(self.headings))
            if not place or any(row[place] for row in self.rows)
        ]
        rows = [[row[place] for place in kept] for row in self.rows]
        return Table([self.headings[place] for place in kept], rows, self.wordy, self.sorting)


@dataclass(frozen=True)
class Command:
    """Something to type or to put in a file."""

    text: str


@dataclass(frozen=True)
class Dots:
    """A plot. Each series has a value for each row, with its interval if it has one."""

    description: str
    rows: Sequence[str]
    series: Mapping[str, Sequence[Estimate]]
    axis: str
    percent: bool = False


@dataclass(frozen=True)
class Matrix:
    """A plot of the agreement of every two."""

    description: str
    names: Sequence[str]
    values: Floats


@dataclass(frozen=True)
class Crowd:
    """A plot with a dot for each of many annotators."""

    description: str
    votes: Sequence[int]
    kappas: Sequence[float | None]
    flagged: Sequence[bool]


@dataclass(frozen=True)
class ItemCard:
    id: str
    title: str
    text: Drawn | None
    votes: Inline
    #: Where it stands, such as that it is to be settled.
    state: Inline = ""


@dataclass(frozen=True)
class Card:
    """A box with a title."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Cards:
    """As many stand side by side as there is room for."""

    cards: Sequence[Card]


@dataclass(frozen=True)
class Beside:
    """Columns, which stand side by side where there is room."""

    columns: Sequence[Sequence["Block"]]


@dataclass(frozen=True)
class Folded:
    """Shown when its title is clicked."""

    title: str
    blocks: Sequence["Block"]


Plot = Dots | Matrix | Crowd
Block = (
    Heading
    | Paragraph
    | Bullets
    | Figures
    | Facts
    | Table
    | Command
    | Plot
    | ItemCard
    | Cards
    | Beside
    | Folded
)


def beside(*blocks: Block) -> Beside:
    return Beside([[block] for block in blocks])
