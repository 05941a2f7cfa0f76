"""Labels in the format of the Learning with Disagreements shared tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.stats.results import Analysis


def lewidi_entry(
    analysis: Analysis, item: int, row: Mapping[str, Any], extra: Sequence[str]
) -> dict[str, Any]:
    """`row` is the item's row of the label table. Its columns in `extra` go into `other_info`."""
    votes = analysis.votes
    own = votes.on_item(item)
    people = ["" if code == MISSING else votes.annotators[code] for code in votes.annotator[own]]
    labels = [votes.label_set.written[code] for code in votes.label[own]]
    return {
        "text": votes.text[item],
        "annotation task": votes.name,
        "number of annotations": row["votes"],
        "annotations": _joined([one if isinstance(one, str) else sorted(one) for one in labels]),
        "annotators": _joined(people),
        "hard_label": row["label"],
        "soft_label": dict.fromkeys(analysis.labels, 0.0) | row["soft"],
        "other_info": {name: row[name] for name in extra},
    }


def _joined(entries: list[Any]) -> str | list[Any]:
    """Comma-separated, as the format has it, unless that could not be read back."""
    return ",".join(entries) if all(map(_survives_joining, entries)) else entries


def _survives_joining(entry: object) -> bool:
    return isinstance(entry, str) and entry != "" and "," not in entry and entry == entry.strip()
