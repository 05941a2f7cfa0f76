"""The part of the protocol that follows from a distance."""

import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Floats, Ints, Mask, divide
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import listing
from lewidi_plugin.kinds.composite.analysis import CompositeAnalysis
from lewidi_plugin.kinds.composite.model_answers import ModelAnswers
from lewidi_plugin.kinds.composite.votes import FIRST_OR_OTHER, MAX_COMPARED_ANSWERS, CompositeVotes
from lewidi_plugin.kinds.kind import SILENT, UNTOUCHED, Kind
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES
from lewidi_plugin.stats.agreement.rounds import RoundAgreement
from lewidi_plugin.stats.annotators.attention import Accord, cells_of
from lewidi_plugin.stats.annotators.standing_out import above_its_item
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.estimation.estimated import Estimated, corrected_figures
from lewidi_plugin.stats.model_annotators import ModelVotes
from lewidi_plugin.stats.planning.plans import CollectionDesign
from lewidi_plugin.stats.planning.progress import PlanArrays

#: Under the adaptive rule, every item gets this many votes whatever they say.
_SURE_VOTES = 2
_PAIRS_BY_CHANCE = 200
_NEAR_ENOUGH = 0.25


class CompositeKind(Kind, ABC):
    """Its answers can be sorted, too."""

    schemes: ClassVar[tuple[str, ...]]
    #: If the code 0 is for lacking a part: the share of the votes with which a merged answer has
    #: it.
    needed_for_a_part: ClassVar[float | None] = None

    @abstractmethod
    def distance(self, one: Any, other: Any) -> float:
        """From 0 for the same answer to 1."""

    @abstractmethod
    def in_words(self, answer: Any) -> str: ...

    @abstractmethod
    def analyse(
        self, votes: Votes, settings: Settings, from_text: Floats | None = None
    ) -> CompositeAnalysis: ...

    def is_alike(self, one: Any, other: Any) -> bool:
        """Whether there is nothing to settle between the two."""
        return bool(one == other)

    def is_near(self, given: Any, right: Any) -> bool:
        """Whether it counts as the right answer."""
        return self.distance(given, right) <= _NEAR_ENOUGH

    def by_chance(self, votes: CompositeVotes) -> Sequence[Any]:
        """Each vote's answer, in a form in which it can be compared with another item's."""
        return votes.answers

    def pairs_by_chance(self, answers: Sequence[Any]) -> int:
        """About how many such comparisons take no more than a moment."""
        return 50_000

    def parts(self, answers: Sequence[Any]) -> Ints:
        """Parts × answers: what one item's answers decide on each thing that they can differ in.

        By default that is one thing, the whole answer. The codes need mean nothing elsewhere.
        """
        different: list[Any] = []
        code_of = {}
        for answer, _ in Counter(sorted(answers)).most_common():
            alike = (code for code, other in enumerate(different) if self.is_alike(answer, other))
            code_of[answer] = next(alike, min(len(different), MAX_COMPARED_ANSWERS - 1))
            different += [answer] * (code_of[answer] == len(different))
        return np.array([[code_of[answer] for answer in answers]])

    def is_blank(self, answer: Any) -> bool:
        """Whether it is what a control that was left untouched gives."""
        return False

    def is_untouched(self, answer: Any) -> bool:
        """The same, where such a control has a result all the same."""
        return False

    def fitted(self, answer: Any, votes: CompositeVotes, item: int) -> Any:
        """A right answer or a model's, as `finished_votes` would have made a vote of it. None if
        it cannot be about that item."""
        return answer

    def in_field(
        self, cells: "pd.Series[Any]", votes: Votes, new_names: Mapping[str, str]
    ) -> "pd.Series[Any]":
        """What is not such an answer is another control's."""

        def answer_in(cell: Any, text: str) -> Any:
            try:
                answer = self.read(json.loads(cell) if isinstance(cell, str) else cell, text)
            except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
                return None
            return self.renamed(new_names, (), answer)

        return pd.Series(list(map(answer_in, cells, votes.text)), cells.index, dtype=object)

    def ballots(
        self, rows: pd.DataFrame, question: Question, settings: Settings
    ) -> tuple[pd.DataFrame, Question]:
        answers = rows["label"]
        columns: dict[str, Any] = {
            "label": np.where(answers.notna(), FIRST_OR_OTHER[0], ""),
            COMPOSITE: answers,
        }
        if "answered" in rows and question.multiple is not False:
            is_blank = answers.map(self.is_blank, na_action="ignore")
            columns[SILENT] = is_blank.eq(True) & rows["answered"].notna()
        elif "answered" in rows:
            is_untouched = answers.map(self.is_untouched, na_action="ignore")
            columns[UNTOUCHED] = is_untouched.eq(True)
        as_counted = replace(question, labels=FIRST_OR_OTHER, multiple=False)
        return rows.assign(**columns), as_counted

    def with_checks(self, votes: Votes, right_answers: "pd.Series[Any]") -> tuple[Votes, int]:
        assert isinstance(votes, CompositeVotes)
        place_of = {item: place for place, item in enumerate(votes.items)}
        given = defaultdict(set)
        for item, answer in right_answers.items():
            given[str(item)].add(self.fitted(answer, votes, place_of[str(item)]))
        right = {
            item: answer
            for item, [answer, *others] in given.items()
            if not others
            and answer is not None
            and (not votes.part_labels or {*self.labels_in(answer)} <= {*votes.part_labels})
        }
        return replace(votes, right=right), len(given) - len(right)

    def model_votes(self, votes: Votes, answers: Mapping[str, Any]) -> ModelVotes:
        assert isinstance(votes, CompositeVotes)
        given = [
            self.fitted(answers[item], votes, place) if item in answers else None
            for place, item in enumerate(votes.items)
        ]
        return ModelAnswers(given, votes.distance, self)

    def outvoted(self, votes: Votes) -> Mask:
        assert isinstance(votes, CompositeVotes)
        return above_its_item(votes.from_colleagues(votes.item), votes.item)

    def accord(self, votes: Votes) -> Accord:
        assert isinstance(votes, CompositeVotes)
        cell = cells_of(votes)
        # Pairs from all over the data, in an order that no name changes.
        answers = sorted(self.by_chance(votes))
        pairs = min(_PAIRS_BY_CHANCE, self.pairs_by_chance(answers))
        drawn = np.random.default_rng(0).integers(len(answers), size=(pairs, 2))
        by_chance = np.mean([votes.distance(answers[one], answers[other]) for one, other in drawn])
        apart = divide(votes.from_colleagues(cell), np.bincount(cell)[cell] - 1, 0.0)
        return Accord(cell, by_chance - apart, np.ones(len(votes.annotators)))

    def round_agreement(self, name: str, votes: Votes) -> RoundAgreement:
        analysis = self.analyse(votes, Settings())
        measure = self.telling.plain_measure
        return RoundAgreement(
            name=name,
            shared_items=votes.shared_items,
            votes=len(votes),
            krippendorff_alpha=analysis.alpha,
            by_label=analysis.alpha_by_label(),
            annotators={one: own.measured()[measure] for one, own in analysis.annotators.items()},
        )

    def estimated(
        self, votes: Votes, collection: CollectionDesign, from_text: Floats | None
    ) -> Estimated:
        """α is that of the votes which the items would have got without any plan."""
        choice = votes.as_choice
        rates = Estimated({}, {}, {}) if choice is None else corrected_figures(choice, collection)
        if collection.for_groups:
            alpha = Estimate(None, why=f"a group's missing {self.name} cannot be predicted")
        elif np.isnat(votes.time).any():
            alpha = Estimate(None, why="the source does not say in which order the votes came")
        else:
            alpha = self.analyse(votes.where(_unplanned(votes, collection)), Settings()).alpha
        return replace(rates, agreement={"krippendorff_alpha": alpha})

    def unusable(self, settings: Settings) -> dict[str, str]:
        for_labels = {
            "scale": settings.scale,
            "multiple": settings.multiple,
            "threshold": settings.threshold,
            "positive": settings.positive,
            "anchor": settings.anchor,
            "pretrained": settings.pretrained not in (None, "none"),
        }
        why = f"is for choices and ratings, and not for {self.name}"
        reasons = {name: f"`{name}` {why}." for name, is_set in for_labels.items() if is_set}
        if settings.ties == PRETRAINED_TIES:
            reasons["ties"] = f"The tie rule `pretrained` {why}. Their ties are broken at random."
        if lacking := [name for name in settings.schemes if name not in self.schemes]:
            reasons["schemes"] = f"The scheme {listing(lacking)} {why}."
        if chat := settings.models_of(ModelKind.CHAT):
            reasons["chat"] = (
                f"The chat model {listing(chat)} is asked only for labels. To test its "
                f"{self.name}, put them in a data field and use column:FIELD."
            )
        return reasons


def _unplanned(votes: Votes, collection: CollectionDesign) -> Mask:
    """The votes that came before any plan, or the adaptive rule, chose among the items."""
    most = np.full(len(votes.items), _SURE_VOTES if collection.most_votes else np.inf)
    for plan in collection.for_anyone:
        planned = PlanArrays.of(plan, votes)
        most[planned.item] = np.minimum(most[planned.item], planned.votes_before)
    turn = np.empty(len(votes), dtype=int)
    turn[np.lexsort((votes.time, votes.item))] = np.arange(len(votes)) - votes.starts[votes.item]
    # An item keeps one vote, so that it stays an item.
    return np.asarray(turn < np.maximum(most, 1)[votes.item])
