"""`consensus`: for a question with a right answer, how probable each label is to be that.

It is Dawid and Skene's model, kept from being too sure. A person's confusions are drawn towards the
team's, and never judged on the item in question. People's errors on one item go together, so each
further vote counts for less.
"""

import numpy as np
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import MISSING, Floats, shares
from lewidi_plugin.stats.aggregation.scheme import FEW_LABELS, Scheme, SchemeInput

#: A person starts with this many votes of the team's, for each right answer.
TEAM_VOTES = 2.0
#: While fitting, the model's belief counts as an item's votes do, beside its shares with this
#: weight. With few votes, the fit would otherwise talk itself into a wrong answer.
SHARES_VOTES = 2.0
#: How alike two people's errors on one item are.
CORRELATION = 0.15
#: The part of the result that is the vote shares, with one more vote spread over the labels.
SHARES_PART = 0.2
ROUNDS = 20


def right_answers(given: SchemeInput) -> Floats:
    votes, labels = given.votes, len(given.votes.labels)
    if not len(votes):
        return shares(votes.counts)
    # Votes without a name are those of one more person, who comes first.
    person, people = votes.annotator + 1, len(votes.annotators) + 1
    each = np.arange(len(votes))
    by_item = sparse.csr_array(
        (np.ones(len(each)), (votes.item, each)), (len(votes.items), len(each))
    )
    response = person.astype(np.int64) * labels + votes.label
    by_response = sparse.csr_array(
        (np.ones(len(each)), (response, each)), (people * labels, len(each))
    )
    is_check = votes.check != MISSING
    known = np.eye(labels)[votes.check[is_check]]
    belief = as_counted = shares(votes.counts)
    own_say = (votes.sizes / (votes.sizes + SHARES_VOTES))[:, None]
    for _ in range(ROUNDS):
        belief[is_check] = known
        own = belief[votes.item]
        # People × the label that they gave × the right one.
        counts = (by_response @ own).reshape(people, labels, labels)
        team = _confusions_of_the_team(counts.sum(axis=0))
        alike = counts[person, votes.label] - own + TEAM_VOTES * team[votes.label]
        evidence = by_item @ np.log(alike / (counts.sum(axis=1)[person] - own + TEAM_VOTES))
        prior = np.log(belief.sum(axis=0) + 1)
        belief = (
            own_say * scipy.special.softmax(prior + evidence, axis=1) + (1 - own_say) * as_counted
        )
    worth = 1 + CORRELATION * np.maximum(votes.sizes - 1, 0)
    belief = scipy.special.softmax((prior + evidence) / worth[:, None], axis=1)
    belief = (1 - SHARES_PART) * belief + SHARES_PART * shares(votes.counts + 1 / labels)
    belief[is_check] = known
    return np.asarray(belief)


def _confusions_of_the_team(counts: Floats) -> Floats:
    """Half way to a team that errs as often, and towards every label alike."""
    is_right = np.eye(len(counts))
    seen = shares((counts + 0.5 + is_right).T).T
    accuracy = np.trace(seen) / len(counts)
    even = np.where(is_right, accuracy, (1 - accuracy) / max(len(counts) - 1, 1))
    return np.asarray((seen + even) / 2)


SCHEME = Scheme(
    meaning="For questions with a right answer: how probable each label is to be that.",
    soft_labels=right_answers,
    requires=FEW_LABELS,
    on_request=True,
    shrinks=True,
)
