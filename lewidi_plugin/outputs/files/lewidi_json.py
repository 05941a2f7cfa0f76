"""Labels in the format of the Learning with Disagreements shared tasks."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

from lewidi_plugin.kinds.analysis import Analysis

#: The columns of the label table that every entry has under `other_info`.
OTHER_INFO = ("scheme", "finished", "tied", "entropy")
_KEYS = {
    "text",
    "annotation task",
    "number of annotations",
    "annotations",
    "annotators",
    "hard_label",
    "soft_label",
    "other_info",
}


def is_our_entry(entry: object, columns: Set[str]) -> bool:
    """Whether it is as we write it. Any other file of this format holds somebody's raw votes."""
    if not isinstance(entry, dict) or entry.keys() != _KEYS:
        return False
    other_info = entry["other_info"]
    return isinstance(other_info, dict) and set(OTHER_INFO) <= other_info.keys() <= columns


def lewidi_entry(
    analysis: Analysis, item: int, row: Mapping[str, Any], extra: Sequence[str]
) -> dict[str, Any]:
    """`row` is the item's row of the label table. Its columns in `extra` go into `other_info`."""
    votes = analysis.votes
    own = votes.on_item(item)
    people = [votes.voter(vote) or "" for vote in range(own.start, own.stop)]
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
