"""Choices: a label, a rating or a set of ticks. Their figures come from the arrays of `stats`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Mask
from lewidi_plugin.data.labels import Answer, WrittenLabel, as_answer, as_ticks
from lewidi_plugin.data.names import name_gist
from lewidi_plugin.data.questions import CHOICES, Question
from lewidi_plugin.data.relabelling import refuse_unclear_labels
from lewidi_plugin.data.typed_answers import Structure, answers_or_structures, has_sets, split_ticks
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import listing
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.choices.analysis import analyse_as_set
from lewidi_plugin.kinds.choices.control import CONTROLS
from lewidi_plugin.kinds.choices.model_labels import ModelLabels
from lewidi_plugin.kinds.choices.sides import sides_of
from lewidi_plugin.kinds.choices.tabulation import ChoiceTabulation
from lewidi_plugin.kinds.choices.telling import ChoiceTelling
from lewidi_plugin.kinds.control import Control, Interface
from lewidi_plugin.kinds.kind import SILENT, Kind, Sample
from lewidi_plugin.kinds.lineup import Lineup
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.ties import leaders
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.agreement.rounds import RoundAgreement
from lewidi_plugin.stats.annotators.attention import Accord, accord_of_labels
from lewidi_plugin.stats.annotators.profiles import profiles
from lewidi_plugin.stats.annotators.standing_out import above_its_item
from lewidi_plugin.stats.bootstrap import Bootstrap
from lewidi_plugin.stats.estimation.estimated import Estimated, corrected_figures
from lewidi_plugin.stats.model_annotators import ModelVotes
from lewidi_plugin.stats.planning.plans import CollectionDesign


class ChoiceKind(Kind):
    name = CHOICES
    key = "controls"
    tags: ClassVar = {tag: control.value_key for tag, control in CONTROLS.items()}
    telling = ChoiceTelling
    tabulation = ChoiceTabulation

    def control(self, name: str, tag: Element, interface: Interface) -> Control:
        return CONTROLS[tag.tag.lower()].of(name, tag, interface)

    def inferred_control(self, sample: Sample) -> Control:
        return CONTROLS[sample.result_type].inferred(sample.name, sample.with_words)

    def reading(self, controls: Sequence[Control]) -> str:
        return f"labels {listing(control.name for control in controls)}"

    def written(self, answer: Answer) -> WrittenLabel:
        return answer if isinstance(answer, str) else sorted(answer)

    def read(self, written: Any, text: str) -> Answer:
        return as_answer(written)

    def in_field(
        self, cells: "pd.Series[Any]", votes: Votes, new_names: Mapping[str, str]
    ) -> "pd.Series[Any]":
        """A label can also be written as people mistype it. A list of objects is another kind's."""
        if cells.dtype == object:
            cells = cells.mask(cells.map(_holds_objects))
        given, labels = answers_or_structures(cells).dropna(), votes.label_set.columns
        # A structure is another control's answer.
        given = given[[not isinstance(one, Structure) for one in given]]
        usual = {name_gist(label): label for label in labels}

        def as_label(name: str) -> str:
            name = new_names.get(name, name)
            return name if name in labels else usual.get(name_gist(name), name)

        def as_meant(answer: Answer) -> Answer:
            if votes.label_set.is_multiple:
                ticks = as_ticks(answer) if answer in labels else split_ticks(answer)
                return frozenset(map(as_label, ticks))
            names = [as_label(name) for name in as_ticks(answer)]
            return names[0] if len(names) == 1 else frozenset(names)

        meant = {answer: as_meant(answer) for answer in set(given)}
        return pd.Series([meant[answer] for answer in given], given.index, dtype=object)

    def labels_in(self, answer: Answer) -> Iterable[str]:
        return as_ticks(answer)

    def renamed(
        self, new_names: Mapping[str, str], dropped: Collection[str], answer: Answer
    ) -> Answer:
        if isinstance(answer, str) and not dropped:
            return new_names.get(answer, answer)
        return frozenset(new_names.get(tick, tick) for tick in as_ticks(answer)).difference(dropped)

    def ballots(
        self, rows: pd.DataFrame, question: Question, settings: Settings
    ) -> tuple[pd.DataFrame, Question]:
        multiple = has_sets(rows["label"]) if question.multiple is None else question.multiple
        if multiple and settings.dropped_labels:
            without = partial(self.renamed, {}, settings.dropped_labels)
            rows = rows.assign(label=rows["label"].astype(object).map(without, na_action="ignore"))
        if multiple and "answered" in rows:
            rows = _with_empty_sets(rows)
        labels = tuple(settings.labels or ()) or question.labels
        scale = settings.scale or question.scale
        return rows, replace(question, labels=labels, scale=scale, multiple=multiple)

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        labels = votes.label_set

        def having(label: str) -> Mask:
            columns = labels.outcomes[:, [one == label for one in labels.columns]]
            return np.asarray(columns.any(axis=1))[votes.label]

        refuse_unclear_labels(question, settings, votes, having, labels.is_multiple)
        return votes

    def with_checks(self, votes: Votes, right_answers: "pd.Series[Any]") -> tuple[Votes, int]:
        coded = pd.Series(votes.label_set.codes(right_answers), right_answers.index, dtype=int)
        codes = coded.groupby(level=0)
        right = codes.min().where(codes.min() == codes.max(), MISSING)
        check = right.reindex(list(votes.items), fill_value=MISSING).to_numpy(np.int32)
        return replace(votes, check=check), int((right == MISSING).sum())

    def model_votes(self, votes: Votes, answers: Mapping[str, Answer]) -> ModelVotes:
        return ModelLabels.of(votes, answers)

    def analyse(self, votes: Votes, settings: Settings, from_text: Floats | None) -> Analysis:
        return analyse_as_set(Aggregator.as_set(votes, settings, from_text), settings)

    def outvoted(self, votes: Votes) -> Mask:
        labels, item = votes.label_set, votes.item
        if labels.is_ordered:
            own = labels.numbers[votes.label]
            distance = np.abs(own - (np.bincount(item, own) / votes.sizes)[item])
        elif labels.is_multiple:
            ticks = votes.counts @ labels.outcomes / votes.sizes[:, None]
            distance = np.zeros(len(votes))
            for option, share in zip(labels.outcomes.T, ticks.T, strict=True):
                distance += np.abs(option[votes.label] - share[item])
        else:
            return np.asarray(~leaders(votes.counts)[item, votes.label])
        return above_its_item(distance, item)

    def accord(self, votes: Votes) -> Accord:
        return accord_of_labels(votes)

    def round_agreement(self, name: str, votes: Votes) -> RoundAgreement:
        bootstrap = Bootstrap(votes)
        shared = SharedItems(votes, bootstrap)
        by_label = {label: own.krippendorff_alpha for label, own in shared.by_label().items()}
        if votes.label_set.is_multiple:
            by_label = {
                option: SharedItems(votes.option(option), bootstrap).agreement()[
                    "krippendorff_alpha"
                ]
                for option in votes.label_set.columns
            }
        people = profiles(votes, bootstrap)
        return RoundAgreement(
            name=name,
            shared_items=len(shared),
            votes=len(votes),
            krippendorff_alpha=shared.agreement()["krippendorff_alpha"],
            by_label=by_label,
            annotators={person: own.kappa_with_others for person, own in people.items()},
        )

    def estimated(
        self, votes: Votes, collection: CollectionDesign, from_text: Floats | None
    ) -> Estimated:
        return corrected_figures(votes, collection, from_text)

    def lineup(self, votes: Votes, question: Question, settings: Settings) -> Lineup | str:
        return sides_of(votes, question, settings)


def _holds_objects(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.lstrip().startswith("[{")
    return isinstance(cell, list) and any(isinstance(part, dict | list) for part in cell)


def _with_empty_sets(rows: pd.DataFrame) -> pd.DataFrame:
    """In an annotation that answers anything, an untouched multiple choice is the empty set."""
    given = rows["label"]
    sets = given.astype(object).map(as_ticks, na_action="ignore").to_numpy(object, copy=True)
    untouched = given.isna() & rows["answered"].eq(True)
    sets[untouched.to_numpy()] = frozenset()
    return rows.assign(label=sets, **{SILENT: untouched})


KIND = ChoiceKind()
