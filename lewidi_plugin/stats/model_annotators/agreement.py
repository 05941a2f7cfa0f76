"""How often a model's label is a person's, or a group's."""

from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, distinct, divide
from lewidi_plugin.data.model_labels import ModelLabels
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.annotator_pairs import NO_VARIATION
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates

NO_SHARED_ITEM = "the model has labelled none of their items"


@dataclass(frozen=True)
class ModelAgreement:
    #: How many of their votes are on items that the model labelled.
    votes: int
    #: The share of those that are the model's label.
    pairwise: Estimate
    cohen_kappa: Estimate


def model_agreement(
    votes: Votes, model: ModelLabels, voice: Ints, voices: int, bootstrap: Bootstrap
) -> list[ModelAgreement]:
    """Compare the model's label with each vote of each voice, which is a person or a group.

    κ = (pₒ − pₑ) ÷ (1 − pₑ), where pₒ is the share of equal labels, and pₑ what the model's and the
    voice's label rates on those items would give by chance. A near miss counts as any other.

    Parameters
    ----------
    votes : Votes
    model : ModelLabels
    voice : ndarray of shape (n_votes,)
        Whose each vote is, from 0 to `voices` − 1. Those with -1 are left out.
    voices : int
    bootstrap : Bootstrap
        Of all items with a vote.

    Returns
    -------
    list of ModelAgreement
        One for each voice.

    References
    ----------
    Cohen (1960).
    """
    kept = (voice != MISSING) & model.is_given[votes.item]
    item, voice = votes.item[kept], voice[kept].astype(np.int64)
    # A cell is a voice with a label. Only those that occur are counted.
    labels = np.concatenate([votes.label[kept], model.label[item]])
    keys, cell = distinct(np.tile(voice, 2) * len(model.names) + labels)
    by_voice, by_model = np.split(cell, 2)

    def by_cell(cells: Ints, values: Floats | None = None) -> Floats:
        return bootstrap.totals(item, cells, len(keys), values)

    def of_each_voice(cells: Floats) -> Floats:
        sums = np.zeros((voices, cells.shape[1]))
        np.add.at(sums, keys // len(model.names), cells)
        return sums

    of_voice = by_cell(by_voice)
    compared = of_each_voice(of_voice)
    equal = divide(of_each_voice(by_cell(by_voice, (by_voice == by_model) * 1.0)), compared)
    chance = divide(of_each_voice(of_voice * by_cell(by_model)), compared**2)
    counts = compared[:, 0]
    shares = estimates(equal, counts, NO_SHARED_ITEM)
    kappas = estimates(divide(equal - chance, 1 - chance), counts, NO_VARIATION)
    return [
        ModelAgreement(int(count), share, kappa if count else Estimate(None, why=NO_SHARED_ITEM))
        for count, share, kappa in zip(counts, shares, kappas, strict=True)
    ]
