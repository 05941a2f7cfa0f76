"""A model annotator's labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, distinct, divide
from lewidi_plugin.data.labels import Answer, WrittenLabel, as_answer, as_ticks, label_name
from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.agreement.annotator_pairs import NO_VARIATION, latest_votes
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates
from lewidi_plugin.stats.model_annotators import (
    NO_SHARED_ITEM,
    ModelAgreement,
    ModelVotes,
    Outcome,
)


@dataclass(frozen=True)
class ModelLabels(ModelVotes):
    measure = "κ"

    #: The control's labels, and after them any others that the model gave.
    names: tuple[str, ...]
    #: For each item, its label's place in `names`, or -1. It is that of a vote for the same label.
    label: Ints

    @classmethod
    def of(cls, votes: Votes, answer_by_item: Mapping[str, Answer]) -> Self:
        given = [answer_by_item.get(item) for item in votes.items]
        answers = [answer for answer in dict.fromkeys(given) if answer is not None]
        names = list(votes.labels)
        code_of: dict[Answer | None, int] = {None: MISSING}
        for answer, code in zip(answers, votes.label_set.codes(answers), strict=True):
            code_of[answer] = len(names) if code == MISSING else code
            if code == MISSING:
                names.append(answer if isinstance(answer, str) else label_name(sorted(answer)))
        return cls(tuple(names), np.array([code_of[answer] for answer in given], int))

    @cached_property
    def is_given(self) -> Mask:
        return np.asarray(self.label != MISSING)

    @cached_property
    def numbers(self) -> Floats:
        """For each item, its label as a number. NaN where it has none, or that is no number."""
        by_label = np.array([*map(as_number, self.names), None], dtype=float)
        return by_label[self.label]

    def name_on(self, item: int) -> str:
        return self.names[int(self.label[item])]

    def answer_on(self, item: int, votes: Votes) -> Answer:
        code = int(self.label[item])
        return as_answer(
            votes.label_set.written[code] if code < len(votes.labels) else self.names[code]
        )

    def is_shared(self, votes: Votes) -> Mask:
        return np.asarray(votes.label == self.label[votes.item])

    def distances(self, votes: Votes) -> Floats:
        return np.where(self.is_given[votes.item], ~self.is_shared(votes), np.nan)

    def against(self, votes: Votes, labels: Sequence[WrittenLabel | None]) -> Iterator[Outcome]:
        written = [*votes.label_set.written, *self.names[len(votes.labels) :]]
        for item, (right, code) in enumerate(zip(labels, self.label.tolist(), strict=True)):
            if right is not None and code != MISSING:
                ours, theirs = as_ticks(as_answer(right)), as_ticks(as_answer(written[code]))
                yield Outcome(item, ours, theirs, ours != theirs)

    def unused(self, votes: Votes) -> Mask:
        return self.is_given & ~np.isin(self.label, votes.label)

    def is_foreign(self, votes: Votes) -> bool:
        return bool((self.label[self.is_given] >= len(votes.labels)).all())

    def agreement(
        self, votes: Votes, voice: Ints, voices: int, bootstrap: Bootstrap
    ) -> list[ModelAgreement]:
        """Cohen's (1960) κ = (pₒ − pₑ) ÷ (1 − pₑ), where pₒ is the share of equal labels, and pₑ
        what the model's and the voice's label rates on those items would give by chance."""
        kept = (voice != MISSING) & self.is_given[votes.item]
        item, voice = votes.item[kept], voice[kept].astype(np.int64)
        # A cell is a voice with a label. Only those that occur are counted.
        labels = np.concatenate([votes.label[kept], self.label[item]])
        keys, cell = distinct(np.tile(voice, 2) * len(self.names) + labels)
        by_voice, by_model = np.split(cell, 2)

        def by_cell(cells: Ints, values: Floats | None = None) -> Floats:
            return bootstrap.totals(item, cells, len(keys), values)

        def of_each_voice(cells: Floats) -> Floats:
            sums = np.zeros((voices, cells.shape[1]))
            np.add.at(sums, keys // len(self.names), cells)
            return sums

        of_voice = by_cell(by_voice)
        compared = of_each_voice(of_voice)
        equal = divide(of_each_voice(by_cell(by_voice, (by_voice == by_model) * 1.0)), compared)
        chance = divide(of_each_voice(of_voice * by_cell(by_model)), compared**2)
        counts = compared[:, 0]
        shares = estimates(equal, counts, NO_SHARED_ITEM)
        kappas = estimates(divide(equal - chance, 1 - chance), counts, NO_VARIATION)
        return [
            ModelAgreement(
                int(count), share, kappa if count else Estimate(None, why=NO_SHARED_ITEM)
            )
            for count, share, kappa in zip(counts, shares, kappas, strict=True)
        ]

    def leads(self, votes: Votes) -> tuple[Ints, Floats]:
        """The score is the share of equal votes or, on an interval or ratio scale, −RMSE."""
        latest = latest_votes(votes)
        # Where repeated answers count, all of a person's are left out with them.
        keys = votes.item.astype(np.int64) * (len(votes.annotators) + 1) + (votes.annotator + 1)
        _, item_and_person = np.unique(keys, return_inverse=True)

        def over_others(values: Floats) -> Floats:
            on_item = np.bincount(votes.item, values)[votes.item]
            return np.asarray(
                (on_item - np.bincount(item_and_person, values)[item_and_person])[latest]
            )

        item, label = votes.item[latest], votes.label[latest]
        others = over_others(np.ones(len(votes)))
        if votes.scale in ("interval", "ratio"):
            numbers = votes.label_set.numbers
            # RMSE grows with the distance from the others' mean, so that decides who wins.
            mean = divide(over_others(numbers[votes.label]), others)
            of_person, of_model = np.abs(numbers[label] - mean), np.abs(self.numbers[item] - mean)
            lead = np.where(
                np.isclose(of_person, of_model, rtol=1e-9, atol=0), 0, of_person - of_model
            )
            # A label that is no number loses.
            lead = np.nan_to_num(lead, nan=-1.0)
        else:
            own_label = np.zeros(len(votes), dtype=int)
            own_label[latest] = label
            latest_label = np.bincount(item_and_person, own_label)[item_and_person]
            repeats = np.bincount(item_and_person, votes.label == latest_label)[item_and_person][
                latest
            ]
            same_as_person = votes.counts[item, label] - repeats
            lead = over_others(votes.label == self.label[votes.item]) - same_as_person
        is_tested = (others > 0) & self.is_given[item]
        return votes.annotator[latest][is_tested], lead[is_tested]

    def sides(self, votes: Votes) -> tuple[int, dict[str, Mask]]:
        leaders = {name: sole_leader(own.counts) for name, own in votes.by_group.items()}
        if not leaders:
            return 0, {}
        table = np.array(list(leaders.values()))
        lowest = np.where(table == MISSING, len(votes.labels), table).min(axis=0)
        is_contested = self.is_given & (table.max(axis=0) > lowest)
        backed = {name: (own == self.label)[is_contested] for name, own in leaders.items()}
        return int(is_contested.sum()), backed
