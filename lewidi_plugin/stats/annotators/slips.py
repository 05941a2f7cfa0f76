"""The votes that are most likely to be slips.

A slip is blind to the item and to the label, and a view is not. So a vote is suspect where its
label is one that the evidence all but rules out, and that its author does not keep giving there.
The evidence is the votes of colleagues in their own group or, for an item's only vote, a model's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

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
#: Even the most careful team slips on this share of its votes.
LEAST_SLIPS = 0.005
#: A label is ruled out if at most this share of the colleagues gave it, or one near it.
_MOST_BACKING = 0.1
_OUTSIDE_BACKING = 0.3
#: On a scale, labels are near each other within this share of it.
_NEAR = 0.34
#: A person's rate of dissent starts from this many occasions at the usual rate.
_USUAL_OCCASIONS = 30
_LEAST_OCCASIONS = 10
#: A model is judged on at least this many votes.
MIN_SINGLE_VOTES = 30
#: Of those that colleagues rule out, in each group and on each option.
MAX_LISTED = 10_000
#: In standard errors. One label alone needs one more.
_BEYOND_CHANCE = 2.5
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


def is_informed(votes: Votes, from_text: Floats) -> bool:
    """Whether the model foretells the single votes beyond chance, and no label the wrong way."""
    judged = is_left_to_a_model(votes) & np.isfinite(from_text[votes.item, 0])
    if judged.sum() < MIN_SINGLE_VOTES:
        return True
    guess, given = from_text[votes.item[judged]], np.eye(len(votes.labels))[votes.label[judged]]
    together = (guess - guess.mean(axis=0)) * (given - given.mean(axis=0))
    spread = np.sqrt(len(guess) * guess.var(axis=0) * given.var(axis=0)).round(9)
    by_label = divide(together.sum(axis=0), spread, 0.0)
    in_all = together.sum() / max(np.sqrt((together.sum(axis=1) ** 2).sum()), 1e-9)
    return bool(
        max(in_all, by_label.max() - 1) > _BEYOND_CHANCE and by_label.min() > -_BEYOND_CHANCE - 1
    )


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
        vote, label, chance = _judged(votes, evidence, part.has_names)
        listed = np.flatnonzero((chance >= LEAST_CHANCE) & ~_is_backed(votes, ~members, vote))
        listed = listed[:MAX_LISTED]
        vote, label, chance = vote[listed], label[listed], chance[listed]
        # The first vote in the group for each label on each part.
        keys, first = np.unique(
            votes.item[judged].astype(np.int64) * len(votes.labels) + votes.label[judged],
            return_index=True,
        )
        wanted = votes.item[vote].astype(np.int64) * len(votes.labels) + label
        colleague = judged[first[np.searchsorted(keys, wanted)]]
        rows = (own.tolist() for own in (part.vote[vote], chance, part.vote[colleague]))
        yield from map(Slip, *rows)


def _is_backed(votes: Votes, outsiders: Mask, chosen: Ints) -> Mask:
    """Other groups cannot rule a vote out, but one that many of them share is hardly blind."""
    counts = votes.tally(outsiders * 1.0)[votes.item[chosen]]
    backing = (counts * _are_near(votes)[votes.label[chosen]]).sum(axis=1)
    return np.asarray(backing > _OUTSIDE_BACKING * counts.sum(axis=1))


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
        if len(votes.team.groups) > 1:
            # A label that a group gives far more often than the model does is a view that it lacks.
            given, foreseen = (
                np.bincount(votes.label[judged], None, len(votes.labels)),
                guess.sum(axis=0),
            )
            is_ruled_out &= given < 1.1 * foreseen + 2 * np.sqrt(foreseen)
        evidence = _Evidence(
            judged, np.arange(len(judged)), expected, is_ruled_out, likeliest, rate
        )
        vote, label, chance = _judged(votes, evidence, has_names=True)
        # To cut at half the chance of a clear case gives about the best F1. The bar is lower while
        # the list is shorter than the slips are thought to be many.
        least = np.quantile([0, *chance], 0.6) / 2
        has_room = np.arange(len(vote)) < 1.25 * rate * (len(votes.labels) - 1) * len(judged)
        is_listed = chance >= np.where(has_room, least / 2, least).clip(min=LEAST_BY_A_MODEL)
        for at in np.flatnonzero(is_listed).tolist():
            yield Slip(int(vote[at]), float(chance[at]), likelier_label=int(label[at]))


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


def _judged(votes: Votes, evidence: _Evidence, has_names: bool) -> tuple[Ints, Ints, Floats]:
    """The votes that are ruled out and no steady view, the likeliest slip first. With them come the
    likelier labels, and their chances."""
    person, label = votes.annotator[evidence.votes] + 1, votes.label[evidence.votes]
    case, is_odd = evidence.case, evidence.is_ruled_out[evidence.case, label]
    shape = (len(votes.annotators) + 1, len(votes.labels))
    met = sparse.csr_array((np.ones(len(case)), (person, case)), (shape[0], len(evidence.expected)))
    habits = _Habits(
        occasions=met @ evidence.is_ruled_out.astype(float),
        foreseen=met @ (evidence.expected * evidence.is_ruled_out),
        given=cross_tabulate(person[is_odd], label[is_odd], shape),
        slip_rate=evidence.slip_rate,
        has_names=has_names,
    )
    ordinary = evidence.expected[case, label] * habits.typical[label] + habits.view[person, label]
    slips, careless = habits.usual_slips, habits.careless[person]
    chance = (slips + careless) / (np.maximum(ordinary, slips) + careless)
    found = np.flatnonzero(is_odd & ~habits.is_steady[person, label])
    found = found[np.argsort(-chance[found], kind="stable")]
    return (
        evidence.votes[found],
        evidence.likeliest[case[found]],
        (_MOST_CHANCE * chance[found]).round(4),
    )


@dataclass(frozen=True)
class _Habits:
    #: People × labels: how often it was ruled out, would still be given then, and was.
    occasions: Floats
    foreseen: Floats
    given: Floats
    #: As in `_Evidence`.
    slip_rate: float | None
    has_names: bool

    @cached_property
    def typical(self) -> Floats:
        """By label, a typical person's rate ÷ the team's, which someone's view may have raised."""
        ratios = (self.given + self._noise(self.foreseen) + 1) / (self.foreseen + 1)
        return _low(ratios, self.occasions, 0.5).clip(max=1)

    @cached_property
    def careless(self) -> Floats:
        """By person, how much more often they surely dissent in every direction."""
        surely = self._excess(2 * np.sqrt(self.given))
        has_directions = (self.occasions >= _LEAST_OCCASIONS).sum(axis=1) > 1
        least = _low(surely.T, self.occasions.T, 0.25).clip(min=0)
        return np.where(has_directions & self.has_names, least, 0.0)

    @property
    def view(self) -> Floats:
        """People × labels: how much more often than that they do so in this one."""
        return (self._excess(self._noise(self._usual)) - self.careless[:, None]).clip(min=0)

    @property
    def is_steady(self) -> Mask:
        """A model errs by itself on some people's items, so there it takes more to show a view."""
        blameless = self._usual + self.careless[:, None] * self.occasions
        is_often = self.given > np.maximum((1.5 if self.slip_rate is None else 3) * blameless, 3)
        return np.asarray(
            is_often & (scipy.special.pdtrc((self.given - 1).clip(0), blameless) < 0.05)
        )

    @property
    def usual_slips(self) -> float:
        """How often one gives any one label."""
        if self.slip_rate is not None:
            return self.slip_rate * self._of_rare_labels(self.typical)
        rates = divide(self._usual.sum(axis=0), self.occasions.sum(axis=0), 1.0)
        return max(SLIPS_IN_DISSENT * self._of_rare_labels(rates), LEAST_SLIPS / len(rates))

    @property
    def _usual(self) -> Floats:
        return self.foreseen * self.typical

    def _excess(self, allowed: Floats) -> Floats:
        return (self.given - self._usual - allowed) / (self.occasions + _USUAL_OCCASIONS)

    def _noise(self, counts: Floats) -> Floats:
        """A model's order of the votes is good as it is, and must not be shuffled by chance."""
        return np.sqrt(counts) * (0.5 if self.slip_rate is None else 2)

    def _of_rare_labels(self, values: Floats) -> float:
        return float(_low(values[:, None], self.occasions.sum(axis=0)[:, None], 0.25)[0])


def _low(values: Floats, occasions: Floats, share: float) -> Floats:
    """For each column, that quantile of the values which rest on a fair part of the occasions."""
    counts = occasions >= np.minimum(occasions.max(axis=0), _LEAST_OCCASIONS)
    rising = np.sort(np.where(counts, values, np.inf), axis=0)
    places = (share * (counts.sum(axis=0) - 1)).astype(int)
    return np.asarray(rising[places, np.arange(values.shape[1])])
