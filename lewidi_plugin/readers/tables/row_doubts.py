"""Signs that a long table's rows do not mean what its header says."""

from collections.abc import Mapping

from lewidi_plugin.errors import Remedy
from lewidi_plugin.readers.tables import column_names
from lewidi_plugin.readers.tables.profile import TableProfile
from lewidi_plugin.readers.tables.suggestions import refuse

#: With fewer items, people can agree on all of them.
_MIN_UNANIMOUS_ITEMS = 3


def refuse_a_label_that_is_no_vote(profile: TableProfile, roles: Mapping[str, str]) -> None:
    """A column called label can hold the item's right answer, or the status of the row."""
    item, label = roles["item"], roles["label"]
    named_so = filter(column_names.has_answer_word, profile.columns)
    rivals = [
        name for name in named_so if name not in roles.values() and profile.could_hold_labels(name)
    ]
    if not rivals or profile.varies_within(label, item):
        return
    shared_items = sum(rows > 1 for rows in profile.counts(item).values())
    rivals = [name for name in rivals if profile.varies_within(name, item)]
    if rivals and shared_items >= _MIN_UNANIMOUS_ITEMS:
        refuse(
            profile,
            f"{label!r} is the same in all rows of an item, and {rivals[0]!r} is not",
            Remedy(f"{rivals[0]!r} holds the votes", ["--column", f"label={rivals[0]}"]),
            Remedy(f"{label!r} does", ["--column", f"label={label}"]),
        )
