"""A control's suspect votes, and the model that judges those which stand alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.settings import DEFAULT_PREDICTOR, NO_ENCODER
from lewidi_plugin.stats.annotators.slips import (
    MIN_SINGLE_VOTES,
    Slip,
    is_informed,
    is_judged_by_colleagues,
    is_left_to_a_model,
    slips,
)
from lewidi_plugin.study.control import ControlStudy

#: For more items than this, no model is fitted just to find slips.
MAX_FITTED_ITEMS = 50_000
_NO_BETTER_THAN_CHANCE = (
    "The model foretells their labels no better than chance. If the probabilities are your own, "
    "see that the ids and the columns match."
)


@dataclass(frozen=True)
class Suspect:
    item: str
    #: None for a vote without a name.
    annotator: str | None
    #: As the kind writes them.
    label: Any
    likelier: Any
    chance: float
    #: "colleagues" or "model".
    judged_by: str


@dataclass(frozen=True)
class Suspects:
    """Not on open items, whose votes stay hidden, nor on those that have a ruling."""

    found: list[Suspect]
    #: The item of each.
    places: list[int]
    #: Which votes could not be judged, and why.
    limits: list[str]


def suspects_of(control: ControlStudy) -> Suspects:
    votes, (from_text, why_not) = control.counted, _probabilities(control)
    if from_text is not None and not is_informed(votes, from_text):
        from_text, why_not = None, _NO_BETTER_THAN_CHANCE

    def written(vote: int) -> Any:
        if votes.are_labels:
            return votes.label_set.written[int(votes.label[vote])]
        return control.kind.written(votes.details[COMPOSITE].iloc[vote])

    def told(slip: Slip) -> Suspect:
        of_vote = votes.items[votes.item[slip.vote]], votes.voter(slip.vote), written(slip.vote)
        if slip.likelier_vote is not None:
            return Suspect(*of_vote, written(slip.likelier_vote), slip.chance, "colleagues")
        return Suspect(*of_vote, votes.labels[slip.likelier_label or 0], slip.chance, "model")

    can_be_shown = (votes.closed & ~votes.is_ruled)[votes.item]
    found = [one for one in slips(votes, from_text) if can_be_shown[one.vote]]
    is_single, limits = is_left_to_a_model(votes), []
    if without_peers := int((~is_single & ~is_judged_by_colleagues(votes)).sum()):
        whose = " of their own group" if len(votes.team.groups) > 1 else ""
        limits.append(
            f"Not judged: {counted(without_peers, 'vote')} without two colleagues{whose} "
            "on the item."
        )
    if from_text is not None:
        is_single &= np.isnan(from_text[votes.item, 0])
    if singles := int(is_single.sum()):
        limits.append(f"Not judged: {counted(singles, 'item')} with one vote. {why_not}")
    return Suspects(list(map(told, found)), [int(votes.item[one.vote]) for one in found], limits)


def is_for_a_model(votes: Votes) -> bool:
    is_one_label = votes.are_labels and not votes.label_set.is_multiple and len(votes.labels) > 1
    return is_one_label and bool(is_left_to_a_model(votes).sum() >= MIN_SINGLE_VOTES)


def _probabilities(control: ControlStudy) -> tuple[Floats | None, str]:
    """With them comes why an item may have none."""
    from lewidi_plugin.readers.probabilities import probabilities_in, read_probabilities

    votes, settings = control.counted, control.settings
    if not is_for_a_model(votes):
        return None, f"A model takes a single choice with {MIN_SINGLE_VOTES} of them."
    if (frame := control.resources.probabilities) is not None:
        return probabilities_in(frame, votes), "The probabilities lack them."
    if settings.probabilities:
        return read_probabilities(settings.probabilities, votes, settings), "The table lacks them."
    model, how = control.stored_model, "Give your own model's with --probabilities."
    if model is None and any(votes.text) and len(votes.items) <= MAX_FITTED_ITEMS:
        from lewidi_plugin.models.training import Training

        # An encoder takes a download and minutes, so it is used only if it is named.
        encoder = settings.encoder if "encoder" in settings.model_fields_set else NO_ENCODER
        training = Training(
            votes, settings.overridden(predictor=DEFAULT_PREDICTOR, encoder=encoder)
        )
        model = None if training.shortfall() else training.fit(control.resources.cache)
    if model is None:
        return None, f"They need the probabilities of a model. {how}"
    return control.out_of_fold(model, [np.nan] * len(votes.labels)), "The model has not read them."
