"""Whether someone agrees with their colleagues less than those do with each other, or less as time
goes on. People are compared only within their group, and a steady leaning is allowed for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from lewidi_plugin.data.arrays import Floats, Ints, cross_tabulate, distinct, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES
from lewidi_plugin.stats.annotators.profiles import votes_by_annotator
from lewidi_plugin.stats.claims import FALSE_CLAIMS

#: To be named, someone must fall short of their colleagues, or of their own start, by this share.
LEAST_SHORTFALL = 0.15
LEAST_DECLINE = 0.25
#: Where a person's votes are cut into earlier and later ones.
_TURNS = (0.5, 0.75)
#: The labels are summed up in this many questions of yes or no.
_MAX_QUESTIONS = 8
#: A person's label rates start from this many votes at the team's.
_TEAM_VOTES = 10
#: Where an item has no two other votes, a vote is compared with those of its tenth of the time.
_PERIODS = 10


@dataclass(frozen=True)
class Accord:
    #: For each vote, a code for its item and group.
    cell: Ints
    #: Its mean agreement with the other votes there, which is 0 by chance.
    value: Floats
    #: For each person: at best, with their own label rates, how much of that they could reach.
    reach: Floats


@dataclass(frozen=True)
class Decline:
    #: The share of their votes that came before it.
    after: float
    #: As `Attention.agreement`, before and since.
    earlier: float
    later: float


@dataclass(frozen=True)
class Attention:
    #: How many of their votes were compared.
    votes: int
    #: Their agreement with colleagues, as a share of that among the colleagues.
    agreement: float
    agrees_less: bool
    drift: Decline | None


def cells_of(votes: Votes) -> Ints:
    if len(votes.team.groups) < 2:
        return votes.item
    group = votes.team.group_codes[votes.annotator]
    return distinct(votes.item.astype(np.int64) * len(votes.team.groups) + group)[1]


def accord_of_labels(votes: Votes) -> Accord:
    """The covariance of two votes. As in Loevinger's (1948) H, it is set against the most that the
    two people's rates allow, so that someone who only draws the line elsewhere loses nothing."""
    cell, person, questions = cells_of(votes), votes.annotator + 1, _questions(votes)
    others = np.bincount(cell)[cell] - 1.0
    per_other, is_shared = divide(1.0, others, 0.0), others > 0
    people = len(votes.annotators) + 1
    counts = cross_tabulate(person, votes.label, (people, len(votes.labels)), is_shared * 1.0)
    shared, says_yes = counts.sum(axis=1), counts @ questions
    team = says_yes.sum(axis=0) / max(shared.sum(), 1)
    rates = (says_yes + _TEAM_VOTES * team) / (shared + _TEAM_VOTES)[:, None]
    value, theirs = np.zeros(len(votes)), np.zeros_like(rates)
    for question, (answers, rate) in enumerate(zip(questions.T, rates.T, strict=True)):
        own = answers[votes.label]
        centred = own - rate[person]
        value += centred * (np.bincount(cell, centred)[cell] - centred)
        theirs[:, question] = np.bincount(
            person, (np.bincount(cell, own)[cell] - own) * per_other, people
        )
    ours, theirs = (divide(own, shared[:, None], 0.0) for own in (says_yes, theirs))
    most = (np.minimum(ours, theirs) - ours * theirs).sum(axis=1)
    reach = divide(most, (theirs * (1 - theirs)).sum(axis=1), 1.0)
    return Accord(cell, value * per_other, reach[1:].clip(0.05, 1))


def _questions(votes: Votes) -> Floats:
    """Labels × questions: 1 for yes. On a scale, each asks whether a rating is above some step."""
    totals = np.bincount(votes.label, minlength=len(votes.labels))
    if votes.label_set.is_ordered or (len(totals) == 2 and not votes.label_set.is_multiple):
        shares = (np.arange(_MAX_QUESTIONS) + 0.5) / _MAX_QUESTIONS
        steps = np.arange(len(totals) - 1)
        if len(steps) > _MAX_QUESTIONS:
            steps = np.unique(np.searchsorted(np.cumsum(totals), shares * totals.sum()))
        return np.greater.outer(np.arange(len(totals)), steps) * 1.0
    outcomes = votes.label_set.outcomes
    return outcomes[:, np.argsort(-(totals @ outcomes), kind="stable")[:_MAX_QUESTIONS]]


def order_in_time(votes: Votes) -> tuple[Floats, bool]:
    """Numbers that rise as the votes came, and whether the source says so. Otherwise they are the
    places of the items, which Label Studio serves in their order."""
    if "updated_at" in votes.details and not np.isnat(votes.time).any():
        times = (votes.time - votes.time.min()).astype(float)
        if len(pd.unique(times)) > _PERIODS:
            return times, True
    if "annotation_id" in votes.details:
        ids = pd.to_numeric(votes.details["annotation_id"], errors="coerce").to_numpy(float)
        if np.isfinite(ids).all():
            return ids, True
    return votes.item * 1.0, False


def attention(votes: Votes, accord: Accord, order: Floats) -> dict[str, Attention]:
    """By person who shares enough items with two or more colleagues of their group.

    Each vote's accord is set against that between the item's other votes, and a t-test is taken on
    the differences. Their variance is at least the whole team's, as a few votes can hide theirs.
    """
    size = np.bincount(accord.cell)[accord.cell]
    usual = _among_the_others(accord, size, order)
    differences, is_shared = accord.value - usual, size > 1
    if not is_shared.any():
        return {}
    least_variance = float(np.mean(differences[is_shared] ** 2))
    authors = np.bincount(accord.cell, votes.annotator)[accord.cell] - votes.annotator
    tested = {
        person: rows[np.argsort(order[rows], kind="stable")]
        for person, own in enumerate(votes_by_annotator(votes))
        if len(rows := own[is_shared[own]]) >= MIN_JUDGED_VOTES
        # Of two who only ever meet each other, nothing tells who is off.
        and ((size[rows] > 2).any() or np.ptp(authors[rows]))
    }
    bar = -scipy.special.ndtri(FALSE_CLAIMS / max(len(tested), 1))
    bar_of_turns = -scipy.special.ndtri(FALSE_CLAIMS / max(len(tested), 1) / len(_TURNS))
    found = {}
    for person, rows in tested.items():
        own, theirs = accord.value[rows], usual[rows]
        if not theirs.mean() > 2 * theirs.std() / np.sqrt(len(rows)):
            continue
        allowed = own / accord.reach[person]
        share = float(allowed.mean() / theirs.mean())
        error = np.sqrt(max(np.var(allowed - theirs), least_variance) / len(rows))
        found[votes.annotators[person]] = Attention(
            votes=len(rows),
            agreement=share,
            agrees_less=share < 1 - LEAST_SHORTFALL
            and bool((theirs - allowed).mean() > bar * error),
            drift=_decline(own, theirs, least_variance, bar_of_turns),
        )
    return found


def _among_the_others(accord: Accord, size: Ints, order: Floats) -> Floats:
    """For each vote, the mean accord of the pairs on its item that it is no part of."""
    totals = np.bincount(accord.cell, accord.value)[accord.cell]
    usual = divide(totals - 2 * accord.value, size - 2)
    if (is_pair := size == 2).any():
        is_shared = size > 1
        ends = np.quantile(order[is_shared], np.arange(1, _PERIODS) / _PERIODS)
        period = np.searchsorted(ends, order)
        means = divide(
            np.bincount(period, accord.value * is_shared), np.bincount(period, is_shared)
        )
        usual[is_pair] = means[period[is_pair]]
    return usual


def _decline(own: Floats, theirs: Floats, least_variance: float, bar: float) -> Decline | None:
    """The clearest, if any is beyond chance."""
    differences, scale = own - theirs, theirs.mean()
    variance, found = max(float(np.var(differences)), least_variance), []
    for turn in _TURNS:
        earlier, later = np.split(differences, [int(turn * len(own))])
        fall = earlier.mean() - later.mean()
        z = fall / (np.sqrt(variance * (1 / len(earlier) + 1 / len(later))) + 1e-12)
        if z > bar and fall > LEAST_DECLINE * scale and later.mean() < -LEAST_SHORTFALL * scale:
            shares = (max(1 + float(part.mean() / scale), 0.0) for part in (earlier, later))
            found.append((z, Decline(turn, *shares)))
    return max(found, key=lambda one: one[0])[1] if found else None
