"""The votes that are most likely to be slips.

A slip is blind to the item and to the label, and a view is not. So a vote is suspect where its
label is one that the evidence all but rules out, and that its author does not keep giving there.
The evidence is the votes of colleagues in their own group or, for an item's only vote, a model's.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, Mask, cross_tabulate, distinct_rows, divide
from lewidi_plugin.data.votes import Decisions, Votes
from lewidi_plugin.stats.certainty import Prior

#: A vote is listed from this chance on. A weak model's are all low, but still in the right order.
LEAST_CHANCE = 0.15
LEAST_BY_A_MODEL = 0.08
#: Votes cannot tell how much of the rarest kind of dissent is slips. Half is the best guess.
SLIPS_IN_DISSENT = 0.5
#: A label is ruled out if at most this share of the colleagues gave it, or one near it.
_MOST_BACKING = 0.1
#: On a scale, labels are near each other within this share of it.
_NEAR = 0.34
#: A person's rate of dissent starts from this many occasions at the usual rate.
_USUAL_OCCASIONS = 30
_LEAST_OCCASIONS = 10
#: A model is judged on at least this many votes.
MIN_SINGLE_VOTES = 30
_USUAL_SLIPS = 0.1
_MOST_CHANCE = 0.99


@dataclass(frozen=True)
class Slip:
    #: Its place among the control's votes.
    vote: int
    chance: float
    #: A colleague's vote that has the likelier answer, or else the model's label.
    likelier_vote: int | None = None
    likelier_label: int | None = None


@dataclass(frozen=True)
class _Evidence:
    """On some votes of one group. A case is a state of the evidence, which votes can share."""

    #: The votes' places, and the case of each.
    votes: Ints
    case: Ints
    #: Cases × labels: how often each would be given, and whether it is ruled out.
    expected: Floats
    is_ruled_out: Mask
    likeliest: Ints
    #: How often a slip gives any one label, if that is known.
    slip_rate: float | None = None


def slips(votes: Votes, from_text: Floats | None = None) -> list[Slip]:
    """The likeliest first.

    Parameters
    ----------
    votes : Votes
    from_text : ndarray of shape (n_items, n_labels), optional
        For a single choice, a model's probabilities from a fit without the item, or NaN.

    Returns
    -------
    list of Slip
    """
    found = [one for part in votes.decisions for one in _against_colleagues(part)]
    if from_text is not None:
        found += _against_the_model(votes, from_text)
    clearest = {one.vote: one for one in sorted(found, key=lambda one: one.chance)}
    return sorted(clearest.values(), key=lambda one: (-one.chance, one.vote))


def is_judged_by_colleagues(votes: Votes) -> Mask:
    """One colleague is not enough to say which of the two has slipped."""
    is_judged = np.zeros(len(votes), dtype=bool)
    for members in _groups(votes):
        is_judged |= members & (np.bincount(votes.item, members)[votes.item] > 2)
    return is_judged


def is_left_to_a_model(votes: Votes) -> Mask:
    """Not the votes of a group of one, which nobody else's model may overrule."""
    team = votes.team
    members = np.bincount(team.group_codes[:-1], minlength=len(team.groups) + 1)
    has_peers = members[team.group_codes[votes.annotator]] > (len(team.groups) > 1)
    return np.asarray((votes.sizes[votes.item] == 1) & (has_peers | (len(team.groups) < 2)))


def _groups(votes: Votes) -> list[Mask]:
    group = votes.team.group_codes[votes.annotator]
    return [group == code for code in range(max(len(votes.team.groups), 1))]


def _against_colleagues(part: Decisions) -> Iterator[Slip]:
    votes, can_be_judged = part.votes, is_judged_by_colleagues(part.votes)
    for members in _groups(votes):
        judged = np.flatnonzero(members & can_be_judged)
        if not len(judged) or len(votes.labels) < 2:
            continue
        patterns, pattern = distinct_rows(votes.tally(members * 1.0))
        is_voted = patterns.any(axis=1)
        prior = Prior.fitted(part, patterns[is_voted, None], np.bincount(pattern)[is_voted])
        cases, case = distinct_rows(np.column_stack([pattern[votes.item], votes.label])[judged])
        others = patterns[cases[:, 0]]
        others[np.arange(len(cases)), cases[:, 1]] -= 1
        expected = prior.next_vote(others)
        backing = others @ _are_near(votes) / others.sum(axis=1, keepdims=True)
        is_ruled_out = (backing <= _MOST_BACKING) & (backing.max(axis=1, keepdims=True) > 0.5)
        likeliest = (others + expected).argmax(axis=1)
        evidence = _Evidence(judged, case, expected, is_ruled_out, likeliest)
        for vote, label, chance in _judged(votes, evidence, part.has_names):
            if chance < LEAST_CHANCE:
                continue
            on_part = votes.on_item(votes.item[vote])
            colleague = (
                on_part.start + (members[on_part] & (votes.label[on_part] == label)).argmax()
            )
            yield Slip(int(part.vote[vote]), chance, likelier_vote=int(part.vote[colleague]))


def _against_the_model(votes: Votes, from_text: Floats) -> Iterator[Slip]:
    can_be_judged = is_left_to_a_model(votes) & np.isfinite(from_text[votes.item, 0])
    for members in _groups(votes):
        judged = np.flatnonzero(members & can_be_judged)
        if len(judged) < MIN_SINGLE_VOTES:
            continue
        guess = from_text[votes.item[judged]]
        expected, rate = _with_slips(guess, votes.label[judged])
        likeliest = expected.argmax(axis=1)
        is_ruled_out = ~_are_near(votes)[likeliest]
        evidence = _Evidence(
            judged, np.arange(len(judged)), expected, is_ruled_out, likeliest, rate
        )
        found = list(_judged(votes, evidence, has_names=True))
        # To cut at half the chance of a clear case gives about the best F1.
        least = max(LEAST_BY_A_MODEL, np.quantile([0, *(own for *_, own in found)], 0.6) / 2)
        yield from (
            Slip(vote, own, likelier_label=label) for vote, label, own in found if own >= least
        )


def _are_near(votes: Votes) -> Mask:
    """Labels × labels."""
    if not votes.label_set.is_ordered:
        return np.eye(len(votes.labels), dtype=bool)
    numbers = votes.label_set.numbers
    return np.asarray(np.abs(np.subtract.outer(numbers, numbers)) <= _NEAR * np.ptp(numbers))


def _with_slips(guess: Floats, given: Ints) -> tuple[Floats, float]:
    """The model's probabilities as they fit these votes, of which some are for a random label.

    With them comes the chance that a vote is such a slip to any one label.
    """
    logs, (votes, labels) = np.log(guess.clip(min=1e-4)), guess.shape
    start = np.array([scipy.special.logit(_USUAL_SLIPS), 0, *np.zeros(labels)])

    def parts(values: Floats) -> tuple[float, Floats]:
        meant = scipy.special.softmax(np.exp(values[1]) * logs + values[2:], axis=1)
        return float(scipy.special.expit(values[0])), meant

    def loss(values: Floats) -> tuple[float, Floats]:
        rate, meant = parts(values)
        own = meant[np.arange(votes), given]
        chance = (1 - rate) * own + rate / labels
        by_score = ((1 - rate) * own / chance)[:, None] * (np.eye(labels)[given] - meant)
        by_rate = ((1 / labels - own) / chance).sum() * rate * (1 - rate)
        gradient = [by_rate, np.exp(values[1]) * (by_score * logs).sum(), *by_score.sum(axis=0)]
        shift = values - start
        return shift @ shift / 2 - np.log(chance).sum(), shift - gradient

    rate, meant = parts(scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x)
    return (1 - rate) * meant + rate / labels, rate / labels


def _judged(votes: Votes, evidence: _Evidence, has_names: bool) -> Iterator[tuple[int, int, float]]:
    """Each suspect vote, with the likelier label and the chance that it is a slip."""
    person, label, case = (
        votes.annotator[evidence.votes] + 1,
        votes.label[evidence.votes],
        evidence.case,
    )
    shape = (len(votes.annotators) + 1, len(votes.labels))
    met = sparse.csr_array((np.ones(len(case)), (person, case)), (shape[0], len(evidence.expected)))
    is_odd = evidence.is_ruled_out[case, label]
    if not is_odd.any():
        return
    # People × labels: how often it was ruled out, would still be given then, and was.
    occasions = met @ evidence.is_ruled_out.astype(float)
    foreseen = met @ (evidence.expected * evidence.is_ruled_out)
    given = cross_tabulate(person[is_odd], label[is_odd], shape)
    # Someone's view raises the team's rate, so each label's is scaled to a typical person's.
    typical = _low((given + 1) / (foreseen + 1), occasions, 0.5).clip(max=1)
    usual = foreseen * typical
    excess = (given - usual) / (occasions + _USUAL_OCCASIONS)
    # Only what they surely do more often in every direction is carelessness.
    surely = excess - 2 * np.sqrt(given) / (occasions + _USUAL_OCCASIONS)
    has_directions = (occasions >= _LEAST_OCCASIONS).sum(axis=1) > 1
    careless = (_low(surely.T, occasions.T, 0.25).clip(min=0) * has_directions * has_names)[:, None]
    view = (excess - careless - np.sqrt(usual) / (occasions + _USUAL_OCCASIONS)).clip(min=0)
    blameless = usual + careless * occasions
    # A model errs by itself on some people's items, so it takes more to call that a view.
    is_steady = (given > (1.5 if evidence.slip_rate is None else 3) * blameless) & (given >= 4)
    is_steady &= scipy.special.pdtrc(np.maximum(given - 1, 0), blameless) < 0.05
    by_label = occasions.sum(axis=0)[:, None]
    if evidence.slip_rate is None:
        rates = divide(usual.sum(axis=0)[:, None] + 0.1, by_label, 1.0)
        slip_rate = SLIPS_IN_DISSENT * _low(rates, by_label, 0.25)[0]
    else:
        slip_rate = evidence.slip_rate * _low(typical[:, None], by_label, 0.25)[0]
    ordinary = evidence.expected[case, label] * typical[label] + view[person, label]
    chance = (slip_rate + careless[person, 0]) / (
        np.maximum(ordinary, slip_rate) + careless[person, 0]
    )
    for at in np.flatnonzero(is_odd & ~is_steady[person, label]).tolist():
        likelier = int(evidence.likeliest[case[at]])
        yield int(evidence.votes[at]), likelier, round(_MOST_CHANCE * float(chance[at]), 4)


def _low(values: Floats, occasions: Floats, share: float) -> Floats:
    """For each column, that quantile of the values which rest on a fair part of the occasions."""
    counts = occasions >= np.minimum(occasions.max(axis=0), _LEAST_OCCASIONS)
    rising = np.sort(np.where(counts, values, np.inf), axis=0)
    places = (share * (counts.sum(axis=0) - 1)).astype(int)
    return np.asarray(rising[places, np.arange(values.shape[1])])
