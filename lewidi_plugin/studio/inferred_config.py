"""The controls that an export's results show, for one that comes without its config."""

from collections.abc import Sequence

from lewidi_plugin.data.answers import Question
from lewidi_plugin.studio.controls import KIND_NAMES, kind_named
from lewidi_plugin.studio.label_config import Control, LabelConfig, ShownText
from lewidi_plugin.studio.task_data import user_fields
from lewidi_plugin.studio.tasks import Task

#: A value with one of these belongs to a span, a box or a stretch of time.
_REGION_KEYS = frozenset({"start", "x", "points", "rle", "ranges", "sequence", "vertices"})
#: The text is looked for in this many tasks.
_TASKS_SAMPLED = 100


def infer_label_config(tasks: Sequence[Task]) -> LabelConfig:
    text_field = _text_field(tasks)
    shown = (ShownText(f"${text_field}"),) if text_field is not None else ()
    controls: dict[str, Control] = {}
    left_out: dict[str, str] = {}
    results = (result for task in tasks for one in task.annotations for result in one.result)
    for result in results:
        name, kind, value = result.get("from_name"), result.get("type"), result.get("value")
        if not (isinstance(name, str) and isinstance(kind, str) and isinstance(value, dict)):
            continue
        if kind not in KIND_NAMES:
            left_out[name] = kind
        elif not _REGION_KEYS.isdisjoint(value) or "item_index" in result:
            left_out[name] = f"{kind} for each part of a task"
        elif name not in controls:
            controls[name] = Control(
                Question(name, scale=kind_named(kind).scale), kind, shown=shown
            )
    usable = {name: controls[name] for name in sorted(controls) if name not in left_out}
    return LabelConfig(usable, left_out)


def _text_field(tasks: Sequence[Task]) -> str | None:
    """The field `text`, or else the only one that holds words."""
    with_words = set()
    for task in tasks[:_TASKS_SAMPLED]:
        for name, value in user_fields(task.data).items():
            if name == "text":
                return name
            if isinstance(value, str) and " " in value.strip():
                with_words.add(name)
    return with_words.pop() if len(with_words) == 1 else None
