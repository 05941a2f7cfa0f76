"""The controls that an export's results show, for one that comes without its config."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lewidi_plugin.data.labels import SIDES
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import field_text
from lewidi_plugin.studio.controls import KIND_NAMES, kind_named
from lewidi_plugin.studio.editor_text import CODECS
from lewidi_plugin.studio.label_config import RELATIONS, Control, LabelConfig, ShownText
from lewidi_plugin.studio.span_control import SPAN_KINDS, Medium, SpanControl, medium_of
from lewidi_plugin.studio.task_data import user_fields
from lewidi_plugin.studio.tasks import Task

#: A value with one of these belongs to a span, a box or a stretch of time.
_REGION_KEYS = frozenset({"start", "x", "points", "rle", "ranges", "sequence", "vertices"})
#: A text is looked for in this many tasks, and by this many spans.
_SAMPLED = 100

#: A task's data, and the value of one of its results.
_Example = tuple[Mapping[str, Any], Mapping[str, Any]]
#: How much a span speaks for a field whose text it fits.
_EXACT_FIT = 2
_REPAIRED_FIT = 1


class _Reading(NamedTuple):
    """What a config would say about the text of a `SpanControl`."""

    field: str
    text_key: str = "text"
    encoding: str = "none"
    is_inline: bool = False
    is_in_time_order: bool = False


def infer_label_config(tasks: Sequence[Task]) -> LabelConfig:
    with_words = _fields_with_words(tasks)
    controls: dict[str, Control] = {}
    left_out: dict[str, str] = {}
    examples: dict[str, list[_Example]] = defaultdict(list)
    results = (
        (task, result) for task in tasks for one in task.annotations for result in one.result
    )
    for task, result in results:
        name, kind, value = result.get("from_name"), result.get("type"), result.get("value")
        if not (isinstance(name, str) and isinstance(kind, str) and isinstance(value, dict)):
            if kind == "relation":
                left_out |= RELATIONS
        elif kind in SPAN_KINDS:
            examples[name].append((task.data, value))
        elif kind not in KIND_NAMES:
            left_out[name] = kind
        elif not _REGION_KEYS.isdisjoint(value) or "item_index" in result:
            left_out[name] = f"{kind} for each part of a task"
        elif name not in controls:
            controls[name] = _control(name, kind, with_words)
    spans = {}
    for name in sorted(examples):
        if control := _span_control(name, examples[name][:_SAMPLED]):
            spans[name] = control
        else:
            left_out[name] = "labels on audio, or on what is no text in the task"
    usable = {name: controls[name] for name in sorted(controls) if name not in left_out}
    return LabelConfig(usable, left_out, spans)


def _control(name: str, kind: str, with_words: Sequence[str]) -> Control:
    """Its text is the field `text`, or else the only one that holds words, or a pair's two."""
    question = kind_named(kind).inferred_question(name)
    fields = ["text"] if "text" in with_words else []
    if len(with_words) == (2 if question.labels == SIDES else 1):
        fields = list(with_words)
    return Control(question, kind, shown=tuple(ShownText(f"${field}") for field in fields))


def _fields_with_words(tasks: Sequence[Task]) -> list[str]:
    """Dialogues count only if there is no plain text."""
    plain: dict[str, None] = {}
    dialogues: dict[str, None] = {}
    for task in tasks[:_SAMPLED]:
        for name, value in user_fields(task.data).items():
            if name == "text" or (isinstance(value, str) and " " in value.strip()):
                plain[name] = None
            elif _turn_keys(value) and field_text(value):
                dialogues[name] = None
    return list(plain or dialogues)


def _span_control(name: str, examples: Sequence[_Example]) -> SpanControl | None:
    """On the data field that most of its spans fit, and in the way of reading it that they fit."""
    fitting: Counter[_Reading] = Counter()
    media = [medium for _, value in examples if (medium := medium_of(value))]
    if len(media) * 2 < len(examples):
        return None

    def control(reading: _Reading) -> SpanControl:
        return SpanControl(Question(name), medium=media[0], **reading._asdict())

    for data, value in examples:
        for field, cell in user_fields(data).items():
            for reading in _readings(field, cell, media[0]):
                [marking] = control(reading).markings(data, [[value]])
                # A span without its own text fits any field that is long enough.
                if marking.spans and ("text" in value or field == "text" or " " in marking.text):
                    fitting[reading] += _REPAIRED_FIT if marking.repaired else _EXACT_FIT
    if not fitting:
        return None
    return control(max(fitting, key=lambda one: (fitting[one], one.field == "text")))


def _readings(field: str, cell: object, medium: Medium) -> list[_Reading]:
    """Of those that fit equally well, the first is taken."""
    if medium == "paragraphs":
        return [
            _Reading(field, key, is_in_time_order=is_sorted)
            for key in _turn_keys(cell)
            for is_sorted in (False, True)
        ]
    if not isinstance(cell, str):
        return []
    return [
        _Reading(field, encoding=encoding, is_inline=is_inline)
        for encoding in ("none", *reversed(CODECS))
        for is_inline in ([False, True] if medium == "hypertext" else [False])
    ]


def _turn_keys(cell: object) -> list[str]:
    """Empty unless it is a dialogue."""
    return list(cell[0]) if isinstance(cell, list) and cell and isinstance(cell[0], dict) else []
