"""The part of the protocol that is the same for boxes and for ranges."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.labels import MAX_LABELS
from lewidi_plugin.data.names import Spelling, natural_order
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.relabelling import refuse_unclear_labels
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.kinds.composite.by_distance import Merged, MergingKind
from lewidi_plugin.kinds.composite.votes import CompositeVotes, answers_given
from lewidi_plugin.kinds.control import Fields
from lewidi_plugin.kinds.regions import merging
from lewidi_plugin.kinds.regions.control import DETAILS
from lewidi_plugin.kinds.regions.outputs import listed
from lewidi_plugin.kinds.regions.shapes import Region, Regions, match
from lewidi_plugin.settings import Settings

#: From this F1 on, an answer counts as the right one.
NEAR_F1 = 0.75
#: For the distance by chance: the pairs of answers, and the pairs of regions in all of them.
_PAIRS_BY_CHANCE = 3_000
_CELLS_BY_CHANCE = 5_000_000


class RegionKind(MergingKind, ABC):
    has_regions = True
    needed_for_a_part = merging.LEAST_SUPPORT

    @abstractmethod
    def regions_in(self, values: Sequence[Fields], aliases: Mapping[str, str]) -> Regions:
        """From Label Studio's values, or from what `written` gives."""

    @abstractmethod
    def place(self, region: Region, answer: Regions) -> dict[str, Any]:
        """The keys that say where a region is."""

    def least_length(self, answers: Sequence[Regions], settings: Settings) -> float:
        return 0.0

    def written(self, answer: Regions) -> list[dict[str, Any]]:
        def details(region: Region) -> dict[str, Any]:
            given = [{"control": name, "answer": said} for name, said in region.details]
            return {DETAILS: given} if given else {}

        return [
            self.place(one, answer) | {"label": one.label} | details(one) for one in answer.regions
        ]

    def hard(self, answer: Regions) -> list[dict[str, Any]]:
        both = zip(self.written(answer), answer.support, strict=True)
        return [region | {"support": support} for region, support in both]

    def read(self, written: Any, text: str) -> Regions:
        """Label Studio's results and their values will do too."""
        if not isinstance(written, list):
            raise TypeError
        answer = self.regions_in([one | one.get("value", {}) for one in written], {})
        if answer.misplaced:
            raise ValueError
        return answer

    def labels_in(self, answer: Regions) -> list[str]:
        return [one.label for one in answer.regions]

    def renamed(
        self, new_names: Mapping[str, str], dropped: Collection[str], answer: Regions
    ) -> Regions:
        return answer.relabelled(new_names)

    def with_text_changed(self, change: Callable[[str], str], answer: Regions) -> Regions:
        regions = (
            one._replace(details=tuple((name, change(said)) for name, said in one.details))
            for one in answer.regions
        )
        return replace(answer, regions=tuple(regions))

    def own_words(self, answer: Regions) -> list[str]:
        return [said for one in answer.regions for _, said in one.details]

    def in_words(self, answer: Regions) -> str:
        return listed(self.labels_in(answer))

    def is_blank(self, answer: Regions) -> bool:
        return not (answer.regions or answer.misplaced)

    def distance(self, one: Regions, other: Regions) -> float:
        return 1 - match(one, other).closeness

    def plain_score(self, one: Regions, other: Regions) -> float:
        return match(*sorted((one, other))).f1

    def is_alike(self, one: Regions, other: Regions) -> bool:
        """No two hands draw the very same."""
        return one == other or match(*sorted((one, other))).f1_with_details == 1

    def is_near(self, given: Regions, right: Regions) -> bool:
        return match(*sorted((given, right))).f1_with_details >= NEAR_F1

    def overrules(self, merged: Merged, own: Merged) -> bool:
        is_decided = merged.answer is not None and not own.is_tied
        return is_decided and not self.is_alike(merged.answer, own.answer)

    def pairs_by_chance(self, answers: Sequence[Regions]) -> int:
        regions = np.mean([len(one.regions) for one in answers]) + 1
        return int(np.clip(_CELLS_BY_CHANCE / regions**2, 10, _PAIRS_BY_CHANCE))

    def parts(self, answers: Sequence[Regions]) -> Ints:
        return merging.parts(answers)

    def merge(self, answers: Sequence[Regions], weights: Floats) -> Merged:
        kept, drawn, is_tied = merging.merge(answers, weights)
        return Merged(kept, self.hard(drawn), is_tied)

    def fitted(self, answer: Regions, votes: CompositeVotes, item: int) -> Regions:
        name_of = {
            given: name
            for given, name in _spelt(self.labels_in(answer), votes.part_labels).items()
            if name
        }
        return replace(answer.relabelled(name_of), least_length=votes.answers[0].least_length)

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        given: list[Regions] = answers_given(votes)
        uses = Counter(label for answer in given for label in self.labels_in(answer))
        labels = tuple(settings.labels or question.labels or natural_order(uses))
        if len(labels) > MAX_LABELS:
            raise InputError(f"There are more than {MAX_LABELS:,} different labels on {self.name}.")
        name_of, least = _spelt(uses, labels), self.least_length(given[: len(votes)], settings)
        answers = [replace(one.relabelled(name_of), least_length=least) for one in given]
        unknown = Counter({label: uses[label] for label, name in name_of.items() if name is None})
        misplaced = sum(one.misplaced for one in given)
        ignored = {
            f"misplaced_{self.name}": misplaced,
            f"{self.name}_with_unknown_label": unknown.total(),
        }
        votes = replace(
            votes,
            ignored={**votes.ignored, **{why: count for why, count in ignored.items() if count}},
            unknown_labels=tuple(sorted(unknown)),
            cautions=(*votes.cautions, *_cautions(misplaced, unknown)),
        )
        finished = CompositeVotes.holding(votes, answers, part_labels=labels)
        refuse_unclear_labels(question, settings, finished, finished.having, has_sets=True)
        return finished


def _spelt(given: Collection[str], labels: Sequence[str]) -> dict[str, str | None]:
    spelling = Spelling(labels)
    codes = {label: spelling.code(label) for label in given}
    return {label: None if code == MISSING else labels[code] for label, code in codes.items()}


def _cautions(misplaced: int, unknown: Counter[str]) -> list[Caution]:
    messages = {
        "misplaced_spans": misplaced
        and f"Left out {counted(misplaced, 'region')} without a place or a size.",
        "unknown_label": unknown
        and (
            f"Left out {counted(unknown.total(), 'region')} that the labels do not allow: "
            f"{listing(sorted(unknown))}."
        ),
    }
    return [Caution(kind, str(message)) for kind, message in messages.items() if message]
