"""The controls that an export's results show, for one that comes without its config."""

from collections import defaultdict
from collections.abc import Sequence

from lewidi_plugin.data.texts import field_text, turn_keys
from lewidi_plugin.kinds import kinds_with_tag
from lewidi_plugin.kinds.control import Fields
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.studio.label_config import RELATIONS, LabelConfig, first_control
from lewidi_plugin.studio.task_data import user_fields
from lewidi_plugin.studio.tasks import Task

#: A value with one of these belongs to a span, a box or a stretch of time.
_REGION_KEYS = frozenset({"start", "x", "points", "rle", "ranges", "sequence", "vertices"})
#: A text is looked for in this many tasks, and by this many results.
_SAMPLED = 100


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
    for name in sorted(type_of.keys() - config.left_out.keys()):
        tag = type_of[name]
        readings = (
            f"{tag} for each part of a task"
            if name in on_regions and not kind.has_regions
            else kind.inferred_control(Sample(name, tag, examples[name], with_words))
            for kind in kinds_with_tag(tag)
        )
        config.add(name, first_control(readings) or tag)
    return config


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
