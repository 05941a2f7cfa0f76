"""`Votes`: the one table that every statistic and model reads."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, cross_tabulate, distinct
from lewidi_plugin.data.labels import (
    Answer,
    LabelSet,
    Scale,
    build_label_set,
    declared_labels,
)
from lewidi_plugin.data.names import code_answers, code_names
from lewidi_plugin.data.repeats import about_repeats, in_order
from lewidi_plugin.errors import Caution, InputError, LewidiWarning, counted, listing

Repeats = Literal["last", "all"]

#: Items times labels. Each scheme holds one probability for each.
MAX_CELLS = 50_000_000
MAX_ANNOTATORS = 100_000

_CROWD_KIT_NAMES = {"task": "item", "worker": "annotator"}
_VOTE_COLUMNS = ("lead_time", "origin", "ground_truth", "annotation_id")


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """One control's votes, sorted by item and annotator whatever order they came in.

    `item`, `annotator` and `label` hold one code for each vote, which indexes `items`,
    `annotators` and `labels`. A deleted user's annotator code is -1.
    """

    item: Ints
    annotator: Ints
    label: Ints
    items: tuple[str, ...]
    annotators: tuple[str, ...]
    label_set: LabelSet
    #: A row for each vote: whichever of lead_time, origin, ground_truth and annotation_id exist.
    details: pd.DataFrame
    #: One row for each item, with its data fields.
    data: pd.DataFrame
    #: Each item's text; empty where it has none.
    text: Sequence[str]
    #: For each item, whether the label stream is done with it.
    closed: Mask
    #: For each item, the code of the right answer if it is a check item, or else -1.
    check: Ints
    #: Rows of (annotator, whether the answer was the same), one for each repeated answer.
    repeated: Ints
    name: str = "label"
    #: How many answers were no votes, by reason.
    ignored: Mapping[str, int] = field(default_factory=dict)
    #: All names of known people, also of those without a vote, and the name that each means.
    people: Mapping[str, str] = field(default_factory=dict)
    cautions: tuple[Caution, ...] = ()

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        labels: Sequence[str | float] | None = None,
        scale: Scale = "nominal",
        repeats: Repeats | None = None,
    ) -> "Votes":
        """Read a long table with the columns `item`, `annotator` and `label`.

        crowd-kit's `task` and `worker` work too. Lists or sets as labels make a multiple choice.
        `text` and `lead_time` are optional. Of one person's several answers to an item, the latest
        by `updated_at`, `annotation_id` and row order counts, unless `repeats` is "all".
        """
        frame = frame.rename(columns={k: v for k, v in _CROWD_KIT_NAMES.items() if v not in frame})
        if missing := [name for name in ("item", "annotator", "label") if name not in frame]:
            raise InputError(
                f"The table lacks the column {listing(missing)}. It has {listing(frame.columns)}."
            )
        if not frame.columns.is_unique:
            raise InputError("The table has two columns of the same name. Rename or drop one.")
        votes = code_votes(frame, declared_labels(labels), scale, repeats)
        warn_of_repeats(votes)
        return votes

    def __len__(self) -> int:
        return len(self.item)

    def __repr__(self) -> str:
        return (
            f"<Votes {self.name!r}: {len(self)} votes, {len(self.items)} items, "
            f"{len(self.annotators)} annotators>"
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.label_set.names

    @property
    def scale(self) -> Scale:
        return self.label_set.scale

    @property
    def everyone(self) -> dict[str, str]:
        """`people`, and each annotator under their own name."""
        return {name: name for name in self.annotators} | dict(self.people)

    @cached_property
    def counts(self) -> Floats:
        """Votes by item and label."""
        return self.tally()

    @cached_property
    def starts(self) -> Ints:
        """Where each item's votes begin, and where the last one's end."""
        return np.searchsorted(self.item, np.arange(len(self.items) + 1))

    def tally(self, weights: Floats | None = None) -> Floats:
        return cross_tabulate(self.item, self.label, (len(self.items), len(self.labels)), weights)

    def where(self, keep: Mask) -> Self:
        """Some of the votes, with all codes unchanged."""
        return replace(
            self,
            item=self.item[keep],
            annotator=self.annotator[keep],
            label=self.label[keep],
            details=self.details[keep],
        )

    def of_items(self, keep: Mask) -> Self:
        """Some of the items with their votes. Annotators and labels keep their codes."""
        kept, cast = np.flatnonzero(keep), self.where(keep[self.item])
        return replace(
            cast,
            item=np.searchsorted(kept, cast.item).astype(np.int32),
            items=tuple(self.items[item] for item in kept),
            data=self.data.iloc[kept],
            text=[self.text[item] for item in kept.tolist()],
            closed=self.closed[kept],
            check=self.check[kept],
        )

    def option(self, option: str) -> Self:
        """A multiple choice's votes on one option, as "no" and "yes"."""
        ticked = [isinstance(v, frozenset) and option in v for v in self.label_set.values]
        recode = np.array([*ticked, MISSING], dtype=np.int32)
        yes_no = LabelSet(("no", "yes"), ("no", "yes"), declared=True)
        return replace(
            self, name=option, label=recode[self.label], check=recode[self.check], label_set=yes_no
        )


def code_votes(
    frame: pd.DataFrame,
    declared: Sequence[str] | None,
    scale: Scale,
    repeats: Repeats | None,
    multiple: bool | None = None,
) -> Votes:
    """Turn rows of answers into votes. With `multiple` unset, the answers decide."""
    if repeats not in (None, "last", "all"):
        raise InputError(f"repeats must be 'last' or 'all', not {repeats!r}.")
    answer, answers = code_answers(frame["label"])
    given = np.flatnonzero(answer != MISSING)
    item, items = code_names(frame["item"])
    annotator, annotators = code_names(frame["annotator"], natural=True)
    if len(annotators) > MAX_ANNOTATORS:
        raise InputError(f"There are more than {MAX_ANNOTATORS:,} annotators. Check their column.")
    if (nameless := given[item[given] == MISSING]).size:
        raise InputError(f"Row {frame.index[nameless[0]]} has a label but no item. Fill it in.")

    rows, again, by_row_order = in_order(frame, given, item, annotator)
    later = np.flatnonzero(again)
    repeated = np.column_stack(
        [annotator[rows[later]], answer[rows[later]] == answer[rows[later - 1]]]
    )
    current = rows if repeats == "all" else np.delete(rows, later - 1)

    used, answer = distinct(answer[current])
    seen = [answers[code] for code in used]
    if multiple is None:
        multiple = any(isinstance(answer, frozenset) for answer in seen)
    label_set = build_label_set(seen, declared, scale, multiple)
    codes = label_set.codes(seen)
    label = np.array(codes, dtype=np.int32)[answer]
    kept = current[label != MISSING]
    used_items, item = distinct(item[kept])
    used_annotators, _ = distinct(annotator[kept][annotator[kept] != MISSING])
    recode = np.full(len(annotators) + 1, MISSING, dtype=np.int32)
    recode[used_annotators] = np.arange(len(used_annotators))
    repeated[:, 0] = recode[repeated[:, 0]]
    if len(used_items) * len(label_set.names) > MAX_CELLS:
        raise InputError(
            f"{len(used_items):,} items with {len(label_set.names):,} labels are more than the "
            f"{MAX_CELLS:,} probabilities that fit. Split the data, or use fewer labels."
        )

    ignored = {
        "empty": len(frame) - len(given),
        "superseded": len(rows) - len(current),
        "unknown_label": len(current) - len(kept),
    }
    cautions = [] if repeats else list(about_repeats(len(later), len(rows), by_row_order))
    if unknown := [a for a, code in zip(seen, codes, strict=True) if code == MISSING]:
        cautions.append(_unknown_caution(unknown, ignored["unknown_label"]))
    text = [""] * len(used_items)
    if "text" in frame:
        firsts = frame["text"].iloc[kept].replace("", None).groupby(item).first()
        text = firsts.fillna("").astype(str).tolist()
    return Votes(
        item=item,
        annotator=recode[annotator[kept]],
        label=label[label != MISSING],
        items=tuple(items[used_items].tolist()),
        annotators=tuple(annotators[used_annotators].tolist()),
        label_set=label_set,
        details=frame[[c for c in _VOTE_COLUMNS if c in frame]].iloc[kept].reset_index(drop=True),
        data=pd.DataFrame(index=range(len(used_items))),
        text=text,
        closed=np.ones(len(used_items), dtype=bool),
        check=np.full(len(used_items), MISSING, dtype=np.int32),
        repeated=repeated[repeated[:, 0] != MISSING],
        ignored={reason: count for reason, count in ignored.items() if count},
        cautions=tuple(cautions),
    )


def _unknown_caution(answers: Sequence[Answer], count: int) -> Caution:
    names = sorted(a if isinstance(a, str) else " + ".join(sorted(a)) for a in answers)
    return Caution(
        "unknown_label",
        f"Left out {counted(count, 'answer')} that the labels do not allow: {listing(names)}.",
    )


def require_votes(votes: object) -> None:
    if not isinstance(votes, Votes):
        raise InputError("Give Votes: Votes.from_frame(frame) for a table, or read_votes(path).")


def warn_of_repeats(votes: Votes) -> None:
    """Warns the caller of a public reader that row order decided which answers count."""
    for caution in votes.cautions:
        if caution.kind == "repeats":
            warnings.warn(caution.message, LewidiWarning, stacklevel=3)
