"""Boxes and ranges for people and for programs. Each kind adds its drawing and its columns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from markupsafe import Markup

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.kinds.analysis import main_scheme
from lewidi_plugin.kinds.composite.distance_outputs import DistanceTabulation, DistanceTelling
from lewidi_plugin.kinds.regions.control import DETAILS
from lewidi_plugin.kinds.regions.shapes import Region, Regions
from lewidi_plugin.kinds.tabulation import ITEM_COLUMNS, STATE_COLUMNS, Column, Rows
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Drawn,
    Inline,
    Paragraph,
    with_code,
    with_note,
)
from lewidi_plugin.telling.colours import category_colour
from lewidi_plugin.telling.wording import ALPHA, Term, percent, short

_COLUMN_CHARACTERS = 200
#: One drawing has the answers of at most so many people.
_MAX_DRAWN = 20


class Layer(NamedTuple):
    """One answer in a drawing."""

    name: str
    answer: Regions


class RegionTelling(DistanceTelling, ABC):
    #: As in "box".
    shape: ClassVar[str]
    all_measures: ClassVar = {
        "krippendorff_alpha": ALPHA,
        "f1": Term(
            "F1", "How often a colleague has a region with its label that overlaps it by half."
        ),
    }
    plain_measure = "f1"
    share_meaning = "share of the votes that have a region of each label"
    about_people = (
        "F1 is how often a region of theirs and a colleague's have the same label and "
        "overlap by half. A "
        "low one alone is no fault."
    )
    about_overruling = (
        "It overrules a group when it has a region that the group alone would not, or lacks one."
    )
    about_contention = "Their regions match least."
    standing_alone = "no colleague drew much the same"

    @abstractmethod
    def drawing(self, item: int, layers: Sequence[Layer], is_small: bool) -> Markup:
        """A small one stands in a list, or in the report."""

    def plain_agreement(self) -> str:
        matched = percent(self.analysis.agreement[self.plain_measure])
        return f"A colleague draws much the same {self.shape} {matched} of the time."

    def what_may_be_unclear(self) -> str:
        return f"it is unclear what gets a {self.shape}, or where that ends"

    def text(self, item: int, most: int | None = None) -> Drawn:
        votes = self.analysis.votes
        own = votes.places_on(item)[:_MAX_DRAWN]
        layers = [Layer(votes.voter(one) or "A deleted user", votes.answers[one]) for one in own]
        merged = self.analysis.schemes[self.analysis.share_scheme][item].answer
        if most is None and merged is not None and layers[1:]:
            layers.append(Layer("Merged", merged))
        name = Markup("<small><bdi>{}</bdi></small>").format(short(votes.text[item], 120))
        return Drawn(
            self.drawing(item, layers, most is not None) + name, votes.text[item] or "The drawing"
        )

    def votes_on(self, item: int) -> Inline:
        """The drawing shows them."""
        return ""

    def vote(self, vote: int) -> Inline:
        votes = self.analysis.votes
        return self._alone(int(votes.item[vote]), votes.answers[vote])

    def ruling(self, item: int) -> Inline:
        votes = self.analysis.votes
        return self._alone(item, votes.ruled[votes.items[item]])

    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        answer = self.analysis.schemes[scheme][item].answer
        return "None" if answer is None else self._alone(item, answer), ""

    def about_columns(self) -> list[Paragraph]:
        return [
            with_code(
                f"`{self.sort}` has each annotator's, and an annotation without any is a "
                "vote for none. "
                "For each scheme, `soft_NAME` has every region that anyone drew, with "
                "the `support` of each label that it got, and "
                "`hard_NAME` those with half of the say, or a third if two people drew "
                "them. α is over "
                "the overlap of regions that are matched one to one."
            )
        ]

    def colour(self, layers: Sequence[Layer], place: int, region: Region) -> str:
        """By person, or in one person's drawing by label."""
        labels = self.analysis.labels
        by_label = labels.index(region.label) if region.label in labels else len(labels)
        return category_colour(place if layers[1:] else by_label)

    def _alone(self, item: int, answer: Regions) -> Inline:
        words = self.analysis.kind.in_words(answer)
        if not answer.regions:
            return words
        said = (
            f"{one.label}: {', '.join(f'{name} “{own}”' for name, own in one.details)}"
            for one in answer.regions
            if one.details
        )
        details = Markup("<small><bdi>{}</bdi></small>").format(short("; ".join(said), 600))
        return with_note(
            Drawn(self.drawing(item, [Layer("", answer)], False) + details, words), words
        )


def tooltip(layer: Layer, row: int) -> str:
    region, support = layer.answer.regions[row], layer.answer.support[row : row + 1]
    parts = [
        layer.name,
        region.label,
        *(said for _, said in region.details),
        *map(percent, support),
    ]
    return short(", ".join(filter(None, parts)), 300)


def listed(labels: Iterable[str]) -> str:
    counts = Counter(labels).most_common(MAX_SHOWN_ROWS)
    return (
        short(", ".join(f"{count:,} × {label}" for label, count in counts), _COLUMN_CHARACTERS)
        or "(none)"
    )


class RegionTabulation(DistanceTabulation):
    #: Of a region, as the label table has them.
    region_columns: ClassVar[Mapping[str, pa.DataType]]

    def __init_subclass__(cls, place: Mapping[str, pa.DataType]) -> None:
        """`place` has the keys that say where a region is."""
        named = {**place, "label": pa.string()}
        details = pa.list_(pa.struct([("control", pa.string()), ("answer", pa.string())]))
        cls.region_columns = named | {DETAILS: pa.string(), "support": pa.float64()}
        cls.columns = {**ITEM_COLUMNS, **cls.region_columns, "tied": pa.bool_(), **STATE_COLUMNS}
        cls.answer_type = pa.list_(pa.struct({**named, DETAILS: details}))
        cls.soft_type = pa.struct({**named, DETAILS: details, "support": pa.float64()})
        cls.hard_type = pa.list_(cls.soft_type)

    def rows(self, scheme: str, items: Ints, wanted: Collection[str]) -> tuple[Ints, Rows]:
        """An item without a region has one row, in which a region's own cells are empty."""
        by_item = [self.analysis.hard(scheme, item) or [{}] for item in items.tolist()]
        regions, items = (
            [one for own in by_item for one in own],
            np.repeat(items, list(map(len, by_item))),
        )
        rows = {
            name: Column.listing([one.get(name) for one in regions]) for name in self.region_columns
        }
        merged = self.analysis.schemes[scheme]
        return items, rows | {
            "tied": Column.listing([merged[item].is_tied for item in items.tolist()])
        }

    def soft_entries(self, soft: Any) -> list[Any]:
        return list(soft)

    @classmethod
    def in_words(cls, result: Mapping[str, Any]) -> str:
        scheme = main_scheme(result["hard"])
        words = (
            ""
            if result["hard"][scheme] is None
            else listed(one["label"] for one in result["hard"][scheme])
        )
        return f"{words} (tied)".strip() if scheme in result["tied"] else words
