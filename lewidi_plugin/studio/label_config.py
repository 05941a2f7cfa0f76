"""Reads the controls out of a label config.

The SDK's parser is not used: it loses a Rating's range and a Taxonomy's paths, and takes seconds
to import.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from lewidi_plugin.data.questions import Question, default_questions
from lewidi_plugin.data.texts import field_text, turn_keys
from lewidi_plugin.errors import InputError, first_line
from lewidi_plugin.kinds import kinds_with_tag
from lewidi_plugin.kinds.control import MAX_DEPTH, Control, Fields, Interface, is_on, region_of
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.task_data import user_fields
from lewidi_plugin.studio.tasks import Task

MAX_CONFIG_CHARACTERS = 5_000_000
MAX_NAMED_TAGS = 2_000

#: Links between spans have no control of their own, and are left out under this name.
RELATIONS = {"relations": "Relations"}

#: As a config or a JSON export calls one, and as a flat export shows it.
_TEXT_BOXES = ("textarea", "free text")
#: A value with one of these belongs to a span, a box or a stretch of time.
_REGION_KEYS = frozenset({"start", "x", "points", "rle", "ranges", "sequence", "vertices"})
#: A text is looked for in this many tasks, and by this many results.
_SAMPLED = 100


@dataclass(frozen=True)
class LabelConfig:
    controls: dict[str, Control] = field(default_factory=dict)
    #: The other controls, with their kind.
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def questions(self) -> dict[str, Question]:
        return {name: control.question for name, control in self.controls.items()}

    @property
    def reasons(self) -> list[str]:
        """The text boxes in which people say why."""
        unread = [name for name, kind in self.left_out.items() if kind.lower() in _TEXT_BOXES]
        asked = default_questions(self.questions)
        boxes = (name for name, own in self.questions.items() if own.may_be_a_reason)
        return [*unread, *(name for name in boxes if name not in asked)]

    @property
    def companions(self) -> list[str]:
        """The controls that are read with another's regions."""
        return [name for control in self.controls.values() for name in control.companions]

    def add(self, name: str, control: Control | str) -> None:
        """In place of a control that cannot be read comes what it is."""
        if isinstance(control, str):
            self.left_out[name] = control
        else:
            self.controls[name] = control

    def without_companions(self) -> "LabelConfig":
        """They are not left out, and are no questions of their own."""
        taken = self.companions
        return LabelConfig(
            self.controls, {name: own for name, own in self.left_out.items() if name not in taken}
        )

    def prelabelled(self, settings: Settings) -> list[Control]:
        """The controls that the settings choose and that can be pre-labelled."""
        chosen = settings.control or default_questions(self.questions)
        return [
            own for name, own in self.controls.items() if own.takes_prelabels and name in chosen
        ]


@lru_cache(maxsize=64)
def parse_label_config(xml: str) -> LabelConfig:
    tags = list(_tree(xml).iter())
    named = {tag.get("name", ""): tag for tag in tags if "name" in tag.attrib}
    if len(named) > MAX_NAMED_TAGS:
        raise InputError(f"The label config has more than {MAX_NAMED_TAGS:,} named tags.")
    interface, config = Interface(named), LabelConfig()
    for name, tag in named.items():
        if "toname" in tag.attrib:
            config.add(name, _control(name, tag, interface))
    if any(tag.tag.lower() == "relations" for tag in tags):
        config.left_out.update(RELATIONS)
    return config.without_companions()


def _tree(xml: str) -> Element:
    if len(xml) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"The label config has more than {MAX_CONFIG_CHARACTERS:,} characters.")
    try:
        root = ElementTree.fromstring(xml.strip(), forbid_dtd=True)
    except (ParseError, ValueError) as error:
        raise InputError(f"Correct the label config's XML: {first_line(error)}.") from None
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for tag in level for child in tag]
    if level:
        raise InputError(f"The label config is nested more than {MAX_DEPTH} deep.")
    for tag in root.iter():
        # Label Studio ignores the case of tags and attributes.
        tag.attrib = {key.lower(): value for key, value in tag.attrib.items()}
    return root


def _control(name: str, tag: Element, interface: Interface) -> Control | str:
    is_for_parts = is_on(tag, "perregion") or is_on(tag, "peritem") or "{{" in name
    return (
        first_control(
            f"{tag.tag} for each part of a task"
            if is_for_parts and not kind.has_regions
            else kind.control(name, tag, interface)
            for kind in kinds_with_tag(tag.tag.lower())
        )
        or tag.tag
    )


def first_control(readings: Iterable[Control | str]) -> Control | str | None:
    """Several kinds can have one tag. If none can read it, this is what the first says."""
    return min(readings, key=lambda one: isinstance(one, str), default=None)


def infer_label_config(tasks: Sequence[Task]) -> LabelConfig:
    config = LabelConfig()
    type_of: dict[str, str] = {}
    examples: dict[str, list[tuple[Fields, Fields]]] = defaultdict(list)
    on_regions = set()
    results = (
        (task, result) for task in tasks for one in task.annotations for result in one.result
    )
    for task, result in results:
        name, tag, value = result.get("from_name"), result.get("type"), result.get("value")
        if not (isinstance(name, str) and isinstance(tag, str) and isinstance(value, dict)):
            config.left_out.update(RELATIONS if tag == "relation" else {})
            continue
        if not kinds_with_tag(tag):
            config.left_out[name] = tag
            continue
        type_of.setdefault(name, tag)
        if len(examples[name]) < _SAMPLED:
            examples[name].append((user_fields(task.data), value))
        if not _REGION_KEYS.isdisjoint(value) or "item_index" in result:
            on_regions.add(name)

    with_words = _fields_with_words(tasks)
    companions = _on_the_same_regions(tasks) if len(on_regions) + len(config.left_out) > 1 else {}
    for name in sorted(type_of.keys() - config.left_out.keys()):
        tag = type_of[name]
        readings = (
            f"{tag} for each part of a task"
            if name in on_regions and not kind.has_regions
            else kind.inferred_control(
                Sample(name, tag, examples[name], with_words, companions.get(name, ()))
            )
            for kind in kinds_with_tag(tag)
        )
        config.add(name, first_control(readings) or tag)
    return config.without_companions()


def _on_the_same_regions(tasks: Sequence[Task]) -> dict[str, list[str]]:
    """By control, the others that have a result in the place of one of its own."""
    found = defaultdict[str, set[str]](set)
    for annotation in (one for task in tasks for one in task.annotations):
        by_place = defaultdict(set)
        for result in annotation.result:
            if isinstance(result.get("value"), dict) and (place := region_of(result)):
                by_place[place].add(str(result.get("from_name")))
        for names in by_place.values():
            for name in names:
                found[name] |= names - {name}
    return {name: sorted(others) for name, others in found.items()}


def _fields_with_words(tasks: Sequence[Task]) -> list[str]:
    """Dialogues count only if there is no plain text."""
    plain: dict[str, None] = {}
    dialogues: dict[str, None] = {}
    for task in tasks[:_SAMPLED]:
        for name, value in user_fields(task.data).items():
            if name == "text" or (isinstance(value, str) and " " in value.strip()):
                plain[name] = None
            elif turn_keys(value) and field_text(value):
                dialogues[name] = None
    return list(plain or dialogues)
