"""Reads templates and demographics, and fills the one with the other."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from lewidi_plugin.data.generated import DEMOGRAPHIC, OWN_FIELDS, PROMPT, TEMPLATE
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.texts import as_it_was, field_text
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import ReadOptions, SourceFile
from lewidi_plugin.readers.sources import naming_the_file
from lewidi_plugin.readers.tables.columns import ColumnChoices
from lewidi_plugin.settings import Reading, Settings

STARTER_TEMPLATES = Path(__file__).parents[1] / "starter" / "templates.csv"
MAX_PROMPTS = 100_000

SLOT = re.compile(r"\{([^{}]*)\}")

Row = Mapping[str, str]


@dataclass(frozen=True)
class Prompt:
    text: str
    #: The columns of its template and of its demographic.
    fields: Row


def read_prompts(templates: Path, demographics: Path, encoding: str | None = None) -> list[Prompt]:
    first, second = _rows(templates, TEMPLATE, encoding), _rows(demographics, DEMOGRAPHIC, encoding)
    if len(first) * len(second) > MAX_PROMPTS:
        raise InputError(f"That is more than {MAX_PROMPTS:,} prompts. Split the templates.")
    if both := first[0].keys() & second[0].keys():
        raise InputError(f"Both files have the column {listing(sorted(both))}. Rename one.")
    with naming_the_file(templates):
        return [
            _filled({**template, **demographic}) for template in first for demographic in second
        ]


def _filled(fields: Row) -> Prompt:
    template, values = fields[TEMPLATE], {comparable(name): own for name, own in fields.items()}
    slots = list(map(comparable, SLOT.findall(template)))
    if DEMOGRAPHIC not in slots:
        raise InputError(f"the template {template!r} has no {{{DEMOGRAPHIC}}}. Put that in.")
    if unknown := [slot for slot in slots if slot == TEMPLATE or not values.get(slot)]:
        raise InputError(
            f"the template {template!r} asks for {listing(unknown)}, which is no column or is "
            f"blank for {fields[DEMOGRAPHIC]!r}. The columns are {listing(fields)}."
        )
    text = SLOT.sub(lambda slot: values[comparable(slot[1])], template)
    return Prompt(text, {**fields, PROMPT: text})


def _rows(path: Path, key: str, encoding: str | None) -> list[Row]:
    # A title above the header is told by the column that is asked for.
    options = ReadOptions(Settings(reading=Reading(encoding=encoding, columns={"text": key})))
    with naming_the_file(path):
        table = SourceFile(path, path.name, options, None).as_saved()
        table = table.rename(columns=lambda name: key if comparable(name) == key else name)
        if key not in table:
            raise InputError(f"no column is called {key!r}. It has {listing(table.columns)}.")
        others = [str(name) for name in table.columns if name != key]
        taken = [name for name in others if comparable(name) in OWN_FIELDS]
        if taken := taken or list(ColumnChoices().roles(others).values()):
            raise InputError(f"the items need the name {listing(taken)}. Rename that column.")
        cells = ([_as_typed(cell) for cell in row] for row in table.to_numpy())
        rows = list(_distinct((dict(zip(table.columns, row, strict=True)) for row in cells), key))
        if not rows:
            raise InputError(f"it has no {key}. Write one in each row.")
    return rows


def _as_typed(cell: object) -> str:
    """A model would read a no-break space as another word."""
    return as_it_was(field_text(cell)).replace("\N{NO-BREAK SPACE}", " ").strip()


def _distinct(rows: Iterator[Row], key: str) -> Iterator[Row]:
    seen: dict[str, Row] = {}
    for row in rows:
        if any(row.values()) and not row[key]:
            raise InputError(f"a row has no {key}. Fill it in, or remove the row.")
        if row[key] and seen.setdefault(row[key], row) != row:
            raise InputError(f"{row[key]!r} stands in two rows that differ. Keep one.")
    yield from seen.values()
