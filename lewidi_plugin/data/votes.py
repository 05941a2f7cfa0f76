"""`Votes`: the one table that every statistic and model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR, Annotator, Groups, Role, Team
from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, cross_tabulate, row_sums, shares
from lewidi_plugin.data.counting import Repeats, table_of_frame, warn_of_repeats
from lewidi_plugin.data.labels import LabelSet, Scale
from lewidi_plugin.data.names import Spelling, as_name
from lewidi_plugin.data.times import certain_times
from lewidi_plugin.data.vote_table import VoteTable
from lewidi_plugin.errors import InputError

#: The code of a tick in the votes on one option of a multiple choice.
YES = 1
_YES_OR_NO = LabelSet(names=("no", "yes"), values=("no", "yes"), declared=True)


@dataclass(frozen=True, eq=False, repr=False)
class Votes(VoteTable):
    """One control's votes, sorted by item and annotator whatever order they came in.

    Make them with `Votes.from_frame` or `read_votes`. `len(votes)` is the number of votes.

    Attributes
    ----------
    items, annotators, labels : tuple of str
        The names. Arrays in results have their rows and columns in these orders.
    item, annotator, label : ndarray of shape (n_votes,)
        Each vote's place in those names. A deleted user's is -1.
    cautions : tuple
        What the reader had to decide for itself. Each has a `kind` and a `message`.

    Examples
    --------
    >>> from lewidi_plugin import Votes, example_votes
    >>> Votes.from_frame(example_votes()).annotators
    ('ana', 'ben', 'cai')
    """

    #: Whether `label` says what each vote was. See `CompositeVotes` for where it does not.
    are_labels: ClassVar[bool] = True

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        labels: Sequence[str | float] | None = None,
        scale: Scale = "nominal",
        repeats: Repeats | None = None,
        adjudicators: Sequence[str | int] = (),
    ) -> "Votes":
        """Read a long table, which has one row for each answer.

        Parameters
        ----------
        frame : pandas.DataFrame
            With the columns `item`, `annotator` and `label`, or crowd-kit's `task`, `worker` and
            `label`. Lists or sets as labels make a multiple choice. `text`, `lead_time`,
            `updated_at` and `annotation_id` are optional.
        labels : sequence of str or float, optional
            The labels in their order. Other answers are left out. By default, those that occur.
        scale : {"nominal", "ordinal", "interval", "ratio"}, default="nominal"
            Whether the labels have an order, equal steps, or a true zero as well.
        repeats : {"last", "all"}, optional
            Which of one person's several answers to an item count. By default it is the latest,
            by `updated_at`, `annotation_id` and row order, with a warning if row order decided.
        adjudicators : sequence of str or int, default=()
            Those whose answers are rulings, and no votes. `analyse` then adds the scheme "final".

        Returns
        -------
        Votes

        Raises
        ------
        InputError
            If a column is missing, or the labels do not suit the scale.

        Examples
        --------
        >>> import pandas as pd
        >>> from lewidi_plugin import Votes
        >>> rows = [(1, "ana", "no"), (1, "ben", "yes"), (2, "ana", "no")]
        >>> frame = pd.DataFrame(rows, columns=["item", "annotator", "label"])
        >>> votes = Votes.from_frame(frame)
        >>> votes
        <Votes 'label': 3 votes, 2 items, 2 annotators>
        >>> votes.annotators
        ('ana', 'ben')
        """
        votes = cls.of(table_of_frame(frame, labels, scale, repeats, adjudicators))
        warn_of_repeats(votes)
        return votes

    @classmethod
    def of(cls, table: VoteTable, **further: Any) -> Self:
        return cls(**{one.name: getattr(table, one.name) for one in fields(VoteTable)}, **further)

    def __len__(self) -> int:
        return len(self.item)

    def __repr__(self) -> str:
        return (
            f"<Votes {self.name!r}: {len(self)} votes, {len(self.items)} items, "
            f"{len(self.annotators)} annotators>"
        )

    @property
    def annotators(self) -> tuple[str, ...]:
        return self.team.people

    @property
    def seeds(self) -> Sequence[str]:
        """What each item's random draws go by, so that a new id changes no result."""
        former = self.former_ids
        return [former.get(item, item) for item in self.items] if former else self.items

    @property
    def labels(self) -> tuple[str, ...]:
        return self.label_set.names

    @property
    def scale(self) -> Scale:
        return self.label_set.scale

    @property
    def pretrained(self) -> Ints | None:
        """The pretrained model's label code for each item, if it is one of the team."""
        return self.other_labels.get(PRETRAINED_ANNOTATOR)

    @cached_property
    def time(self) -> NDArray[np.datetime64]:
        """When each vote was last changed, in UTC. NaT where the source does not say for sure."""
        unknown = pd.Series([None] * len(self), dtype="str")
        return certain_times(self.details.get("updated_at", unknown))

    @cached_property
    def counts(self) -> Floats:
        """Items × labels: the number of votes."""
        return self.tally()

    @cached_property
    def sizes(self) -> Floats:
        """The number of votes on each item."""
        return row_sums(self.counts)

    @cached_property
    def is_unanimous(self) -> Mask:
        """For each item, whether all its votes are the same."""
        return np.asarray(np.count_nonzero(self.counts, axis=1) == 1)

    @property
    def shared_items(self) -> int:
        return int(np.count_nonzero(self.sizes >= 2))

    @property
    def is_ruled(self) -> Mask:
        return self.rulings.is_given if self.rulings else np.zeros(len(self.items), dtype=bool)

    @property
    def has_checks(self) -> bool:
        return bool((self.check != MISSING).any())

    @property
    def totals(self) -> dict[str, int]:
        """As under `counts` in the JSON."""
        totals = {"items": len(self.items), "annotators": len(self.annotators), "votes": len(self)}
        if self.rulings:
            totals.update(
                rulings=self.rulings.count, stale_rulings=int(self.rulings.is_stale.sum())
            )
        return totals

    @property
    def is_unsettled(self) -> Mask:
        """The closed items whose ruling is stale, or whose votes differ and have no ruling."""
        if self.rulings is None:
            return self.closed & ~self.is_unanimous
        needs_a_ruling = ~self.is_unanimous & ~self.rulings.is_given
        return self.closed & (needs_a_ruling | self.rulings.is_stale)

    @cached_property
    def starts(self) -> Ints:
        """Where each item's votes begin, and where the last one's end."""
        return np.searchsorted(self.item, np.arange(len(self.items) + 1))

    @cached_property
    def by_group(self) -> dict[str, "Votes"]:
        """Each group's votes. Empty if the user named no group."""
        group = self.team.group_codes[self.annotator]
        return {name: self.where(group == code) for code, name in enumerate(self.team.groups)}

    @property
    def as_choice(self) -> "Votes | None":
        """The votes as a choice of labels, for the figures that count labels."""
        return self

    @cached_property
    def decisions(self) -> list["Decisions"]:
        """The single choices that the items' labels are made of: one, or one for each option."""
        options = self.label_set.options
        parts = [self] if options is None else map(self.option, options)
        return [Decisions(own, np.arange(len(self.items)), np.arange(len(self))) for own in parts]

    def voter(self, vote: int) -> str | None:
        """None for a deleted user."""
        return None if self.annotator[vote] == MISSING else self.annotators[self.annotator[vote]]

    def reason(self, vote: int) -> str:
        """What its author wrote beside it, if anything."""
        written = self.details["reason"].iloc[vote] if "reason" in self.details else ""
        return written.strip() if isinstance(written, str) else ""

    def places_on(self, item: int) -> range:
        """As `on_item`, to go through one by one."""
        return range(*self.starts[item : item + 2])

    def on_item(self, item: int) -> slice:
        """Which of the votes are that item's."""
        return slice(self.starts[item], self.starts[item + 1])

    def tally(self, weights: Floats | None = None) -> Floats:
        """Items × labels: the sum of the votes' weights."""
        return cross_tabulate(self.item, self.label, (len(self.items), len(self.labels)), weights)

    def weighted_shares(self) -> Floats:
        """Items × labels: the shares of the votes, each with its author's weight."""
        if (self.team.weights == 1).all():
            return shares(self.counts)
        return shares(self.tally(self.team.weights[self.annotator]))

    def balanced_weights(self) -> Floats:
        """For each vote, its part of its group's say on its item."""
        weights, groups = self.team.weights[self.annotator], len(self.team.groups) + 1
        in_group = (
            self.item.astype(np.int64) * groups + self.team.group_codes[self.annotator] % groups
        )
        return np.asarray(weights / np.bincount(in_group, weights)[in_group])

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
        kept = np.flatnonzero(keep)
        on_kept = self.where(keep[self.item])
        return replace(
            on_kept,
            item=np.searchsorted(kept, on_kept.item).astype(np.int32),
            items=tuple(self.items[item] for item in kept),
            data=self.data.iloc[kept],
            text=[self.text[item] for item in kept.tolist()],
            closed=self.closed[kept],
            check=self.check[kept],
            other_labels={name: labels[kept] for name, labels in self.other_labels.items()},
            rulings=self.rulings and self.rulings.of_items(kept),
        )

    def option(self, option: str) -> Self:
        """A multiple choice's votes on one option, as "no" and "yes"."""
        ticked = self.label_set.outcomes[:, self.label_set.columns.index(option)]
        recode = np.array([*ticked, MISSING], dtype=np.int32)
        return replace(
            self,
            name=option,
            label=recode[self.label],
            check=recode[self.check],
            other_labels={name: recode[labels] for name, labels in self.other_labels.items()},
            rulings=self.rulings and self.rulings.recoded(recode),
            label_set=_YES_OR_NO,
        )

    def grouped(self, groups: Groups, weights: Mapping[str, float]) -> Self:
        """With these groups and weights in the team. Deleted users fall in the group `rest`."""
        has_deleted_user = bool((self.annotator == MISSING).any())
        return replace(self, team=self.team.grouped(groups, weights, needs_rest=has_deleted_user))

    def ungrouped(self) -> Self:
        """With everyone in one group, and at one weight."""
        return self.grouped({}, {})

    def with_model(self, name: str, label_by_item: Mapping[str, str]) -> Self:
        """With one more row in the team: a model, which gave these labels."""
        if self.label_set.is_multiple:
            raise InputError(
                "A pretrained model gives one label, so it cannot join a multiple choice."
            )
        spelling = Spelling(self.labels)
        codes = {
            as_name(item): spelling.code(as_name(label)) for item, label in label_by_item.items()
        }
        if MISSING in codes.values():
            raise InputError(
                "The pretrained model gave a label that the votes lack. List all labels."
            )
        if codes and len(self) and codes.keys().isdisjoint(self.items):
            raise InputError("The pretrained labels name none of the items. Key them by item id.")
        labels = np.array([codes.get(item, MISSING) for item in self.items], dtype=np.int32)
        team = replace(self.team, rows=(*self.team.rows, Annotator(name, Role.MODEL)))
        return replace(self, team=team, other_labels={**self.other_labels, name: labels})

    def without_models(self) -> Self:
        rows = tuple(row for row in self.team.rows if row.role is not Role.MODEL)
        return replace(self, team=replace(self.team, rows=rows), other_labels={})

    def counting_as_person(self, name: str) -> Self:
        """With the labels of someone who is no person as one more person's votes."""
        labels = self.other_labels[name]
        items = np.flatnonzero(labels != MISSING)
        places = self.starts[items + 1]
        people = (*self.team.with_role(Role.PERSON), Annotator(name))
        return replace(
            self,
            item=np.insert(self.item, places, items),
            annotator=np.insert(self.annotator, places, len(self.annotators)),
            label=np.insert(self.label, places, labels[items]),
            team=Team(people),
            other_labels={},
            rulings=None,
            details=pd.DataFrame(index=range(len(self) + len(items))),
        )


@dataclass(frozen=True)
class Decisions:
    """Single choices that are parts of a control's answers, such as the words of a text."""

    #: Its items are the parts.
    votes: Votes
    #: The control's item of each part, and the control's vote of each vote on a part.
    item: Ints
    vote: Ints
    #: Whether a label means the same on every part. If not, none is likelier from the start.
    has_names: bool = True
    #: By label. The one whose share is the largest multiple of this wins.
    needed: Floats | float = 1.0

    @classmethod
    def of_parts(
        cls, whole: Votes, item: Ints, label: Ints, labels: LabelSet, **further: Any
    ) -> Self:
        """`label` has an entry for each part in turn, and for each vote on its item."""
        sizes = np.diff(whole.starts)[item]
        part = np.repeat(np.arange(len(item)), sizes)
        vote = np.arange(len(part)) + (whole.starts[item] - np.cumsum(sizes) + sizes)[part]
        votes = Votes(
            item=part,
            annotator=whole.annotator[vote],
            label=label,
            # Named as their items are, so that a random tie goes the same way throughout one.
            items=tuple(map(whole.items.__getitem__, item.tolist())),
            former_ids=whole.former_ids,
            team=whole.team,
            label_set=labels,
            details=pd.DataFrame(index=range(len(part))),
            data=pd.DataFrame(index=range(len(item))),
            text=(),
            closed=whole.closed[item],
            check=np.full(len(item), MISSING),
            repeated=np.zeros((0, 2), dtype=int),
            name=whole.name,
        )
        return cls(votes, item, vote, **further)


def require_votes(votes: object) -> None:
    if not isinstance(votes, Votes):
        raise InputError("Give Votes: Votes.from_frame(frame) for a table, or read_votes(path).")
