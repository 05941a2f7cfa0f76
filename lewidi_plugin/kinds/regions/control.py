"""A control that draws regions, with the controls that say more of each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import encodable, field_text
from lewidi_plugin.kinds.control import (
    AnswerReader,
    Control,
    Fields,
    Interface,
    is_on,
    lookup,
    region_of,
)

#: The key of a region's value under which `values` puts what its companions say.
DETAILS = "details"
_BESIDE_THE_VALUE = ("original_width", "original_height", "item_index")
_ANSWER_KEYS = ("choices", "taxonomy", "rating", "number", "text", "datetime")
_MAX_ADDRESS = 2_000
#: The keys of a query that say which file is meant. Label Studio's own are the first three.
_NAME_A_FILE = ("d", "filepath", "fileuri", "file", "filename", "id", "name", "page", "path")


@dataclass(frozen=True)
class RegionControl(Control):
    #: From the values and the labels' aliases to the answer.
    read: Callable[[Sequence[Fields], Mapping[str, str]], Any]
    #: The data field with the address of what is labelled, or a list of them.
    address_field: str | None = None
    #: By companion, what its results hold in place of a choice's name → that name.
    detail_aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def reader(self, data: Fields) -> AnswerReader:
        """An annotation without a result has drawn nothing."""
        return lambda values: self.read(values, self.question.aliases)

    def values(self, results: Mapping[str, Sequence[Fields]]) -> list[Fields]:
        beside = defaultdict(list)
        for name in self.companions:
            for result in results.get(name, ()):
                beside[region_of(result)].append((name, result["value"]))
        return [
            {key: result[key] for key in _BESIDE_THE_VALUE if key in result}
            | dict(result["value"])
            | self._from_companions(beside[region_of(result)])
            for result in results.get(self.name, ())
        ]

    def text(self, data: Fields, fields: Sequence[str] = ()) -> str:
        """Each address on a line of its own."""
        addresses = self._addresses(data)
        return "\n".join(map(_without_secrets, addresses)) if any(addresses) else ""

    def lacks_in_a_table(self, data: Fields) -> str:
        return "which of a task's images it is on" if len(self._addresses(data)) > 1 else ""

    def _addresses(self, data: Fields) -> list[Any]:
        given = lookup(data, self.address_field) if self.address_field else None
        return given if isinstance(given, list) else [given]

    def _from_companions(self, given: Sequence[tuple[str, Fields]]) -> dict[str, Any]:
        found: dict[str, Any] = {DETAILS: []}
        for name, value in given:
            aliases = self.detail_aliases.get(name, {})
            said = next((value[key] for key in _ANSWER_KEYS if key in value), None)
            if labels := list(labels_in(value)):
                found["labels"] = labels
            elif answer := " + ".join(sorted(aliases.get(one, one) for one in _names(said))):
                found[DETAILS].append({"control": name, "answer": answer})
        return found


def labels_in(value: Fields) -> Iterator[str]:
    """As Label Studio writes them, or as we do."""
    for key in (key for key in value if key == "label" or key.endswith("labels")):
        yield from _names(value[key])


def details_in(value: Fields) -> tuple[tuple[str, str], ...]:
    given = value.get(DETAILS) or ()
    return tuple(sorted({str(one["control"]): str(one["answer"]) for one in given}.items()))


def _names(said: object) -> list[str]:
    """A path in a taxonomy is one name."""
    parts = said if isinstance(said, list) else [said]
    names = (
        " / ".join(map(str, one)) if isinstance(one, list) else as_name(one)
        for one in parts
        if one is not None
    )
    return [encodable(name.strip()) for name in names if name.strip()]


def _without_secrets(address: object) -> str:
    """A signed address holds a key in its query, and one of data the whole file."""
    text = " ".join(field_text(address).split()) if isinstance(address, str) else ""
    if text.startswith("data:") or len(text) > _MAX_ADDRESS:
        return ""
    path, _, query = encodable(text).partition("?")
    naming = [one for one in query.split("&") if one.partition("=")[0].lower() in _NAME_A_FILE]
    return f"{path}?{'&'.join(naming)}" if naming else path


def companions_of(tag: Element, interface: Interface) -> dict[str, dict[str, str]]:
    """The controls for each region of what the tag labels, each with its choices' aliases."""
    return {
        name: {
            one.attrib["alias"]: one.get("value", "") for one in other.iter() if one.get("alias")
        }
        for name, other in interface.tags.items()
        if is_on(other, "perregion")
        and "toname" in other.attrib
        and interface.target(other) is interface.target(tag)
    }
