"""Rankings: a list put in order, or sorted into buckets. An answer is a `Ranking`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.data.names import natural_order
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import WithheldError, listing
from lewidi_plugin.kinds.composite.by_distance import TIE_TOLERANCE, Merged, MergingKind
from lewidi_plugin.kinds.composite.votes import (
    MAX_COUNTED_LABELS,
    CompositeVotes,
    answers_given,
    items_answered,
)
from lewidi_plugin.kinds.control import Control, Interface
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.kinds.lineup import Lineup
from lewidi_plugin.kinds.rankings.control import (
    RANKER,
    RANKINGS,
    Ranking,
    configured_control,
    inferred_control,
)
from lewidi_plugin.kinds.rankings.entries import Entries
from lewidi_plugin.kinds.rankings.outputs import RankingTabulation, RankingTelling
from lewidi_plugin.settings import Settings


class RankingKind(MergingKind):
    name = key = RANKINGS
    tags: ClassVar = {RANKER: RANKER}
    telling = RankingTelling
    tabulation = RankingTabulation

    def control(self, name: str, tag: Element, interface: Interface) -> Control | str:
        return configured_control(name, tag, interface)

    def inferred_control(self, sample: Sample) -> Control | str:
        return inferred_control(sample)

    def written(self, answer: Ranking) -> list[list[str]]:
        return list(map(list, answer.tiers))

    def hard(self, answer: Ranking) -> list[str]:
        return list(chain(*answer.tiers))

    def read(self, written: Any, text: str) -> Ranking:
        """A list of ids, the best first. Ids that are tied stand in a list of their own."""
        if not isinstance(written, list) or any(isinstance(tier, dict) for tier in written):
            raise TypeError
        return Ranking.of(tier if isinstance(tier, list) else [tier] for tier in written)

    def labels_in(self, answer: Ranking) -> Sequence[str]:
        """Those that it puts first. Where all are tied, it puts none first."""
        return answer.tiers[0] if len(answer.tiers) > 1 else ()

    def renamed(
        self, new_names: Mapping[str, str], dropped: Collection[str], answer: Ranking
    ) -> Ranking:
        tiers = ([new_names.get(one, one) for one in tier] for tier in answer.tiers)
        return replace(answer, tiers=Ranking.of(tiers).tiers)

    def distance(self, one: Ranking, other: Ranking) -> float:
        return one.distance(other)

    def plain_score(self, one: Ranking, other: Ranking) -> float:
        return 1 - 2 * one.distance(other)

    def is_near(self, given: Ranking, right: Ranking) -> bool:
        return given.distance(right) == 0

    def in_words(self, answer: Ranking) -> str:
        return str(answer)

    def is_untouched(self, answer: Ranking) -> bool:
        return answer.is_as_shown

    def fitted(self, answer: Ranking, votes: CompositeVotes, item: int) -> Ranking | None:
        """What it leaves out comes last. It is no answer if it has an id that the item lacks."""
        ids = {one for vote in votes.answers[votes.on_item(item)] for one in vote.places}
        if not answer.places or not ids.issuperset(answer.places):
            return None
        return answer.completed(ids)

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        """Ids count as labels where the same few recur, as the names of systems do."""
        answers = answers_given(votes)
        if lost := sorted({name for answer in answers for name in answer.lost_buckets}):
            raise WithheldError(
                f"The results of {question.name!r} are withheld: some answers use the bucket "
                f"{listing(lost)}, whose place in the order is unknown. Put it back in the "
                "labelling interface."
            )
        # The list itself may be unknown, but not what others have ranked of it.
        items, ids_of = items_answered(votes), defaultdict[int, set[str]](set)
        for item, answer in zip(items, answers, strict=True):
            ids_of[item].update(answer.places)
        answers = [own.completed(ids_of[item]) for item, own in zip(items, answers, strict=True)]
        ids = {one for own in ids_of.values() for one in own}
        longest = max((len(answer.places) for answer in answers), default=0)
        recur = (
            len(ids) <= MAX_COUNTED_LABELS and len(ids) * 2 <= max(len(votes.items), 2) * longest
        )
        return CompositeVotes.holding(
            votes, answers, part_labels=tuple(natural_order(ids)) if recur else ()
        )

    def merge(self, answers: Sequence[Ranking], weights: Floats) -> Merged:
        """Borda's rule: by each id's mean place. Ids that everyone has tied stay tied."""
        ids = natural_order({one for answer in answers for one in answer.places})
        places = np.array([[own.places[one] for one in ids] for own in answers], float)
        means = weights @ places
        order = np.argsort(means, kind="stable")
        tiers = np.split(order, np.flatnonzero(np.diff(means[order]) > TIE_TOLERANCE) + 1)
        is_tied = any(np.ptp(places[:, tier], axis=1).any() for tier in tiers if len(tier) > 1)
        return Merged(
            answer=Ranking.of([ids[one] for one in tier] for tier in tiers),
            soft={ids[one]: round(float(means[one]), 9) for tier in tiers for one in sorted(tier)},
            is_tied=is_tied,
        )

    def parts(self, answers: Sequence[Ranking]) -> Ints:
        """For each two ids that follow each other in the mean order, which comes first."""
        ids = list(self.merge(answers, np.full(len(answers), 1 / len(answers))).soft)
        places = np.array([[own.places[one] for own in answers] for one in ids])
        steps = np.diff(places.reshape(len(ids), len(answers)), axis=0)
        return np.select([steps > 0, steps < 0], [0, 1], 2)

    def lineup(self, votes: Votes, question: Question, settings: Settings) -> Lineup:
        return Entries(votes, settings)

    def unusable(self, settings: Settings) -> dict[str, str]:
        return super().unusable(settings) | {
            name: f"`{name}` is not for rankings, whose ids come with each task."
            for name in ("labels", "dropped_labels")
            if getattr(settings, name)
        }

    def overrules(self, merged: Merged, own: Merged) -> bool:
        """Whether it puts some two ids in the other order, however the rest are tied."""
        ours, theirs = (np.array([one.soft[name] for name in own.soft]) for one in (merged, own))
        return bool((np.subtract.outer(ours, ours) * np.subtract.outer(theirs, theirs) < 0).any())


KIND = RankingKind()
