"""A model of the votes in which items are of a few kinds, fitted by Gibbs sampling.

    p(label | kind of item, voice) ∝ the kind's taste × the voice's leaning × its group's own view

A voice is a person in a small team, and a group in a crowd. The factors have gamma priors, and an
auxiliary gamma variable for each normalising sum makes them conjugate (Caron and Doucet, 2012).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints

WARM_UP = 300
DRAWS = 300
STEPS_A_DRAW = 4

#: The shapes of the priors. Below 1, one favours a few labels; above, it draws a factor to 1.
TASTE_SHAPE = 0.5
LEANING_SHAPE = 4.0
VIEW_SHAPE = 4.0


@dataclass(frozen=True)
class Draw:
    #: Patterns × kinds: how many of the items with each pattern of votes are of each kind.
    items: Ints
    #: Kinds × voices × labels.
    probabilities: Floats


def kinds_for(labels: int) -> int:
    return 3 * labels + 2


def sample_kinds(
    patterns: Floats, items: Ints, group: Ints, random: np.random.Generator
) -> Iterator[Draw]:
    """Draws from the posterior.

    Parameters
    ----------
    patterns : ndarray of shape (n_patterns, n_voices, n_labels)
        The different tables of counts that items have.
    items : ndarray of shape (n_patterns,)
        How many items have each.
    group : ndarray of shape (n_voices,)
    random : numpy.random.Generator

    Yields
    ------
    Draw
    """
    _, voices, labels = patterns.shape
    kinds = kinds_for(labels)
    flat = patterns.reshape(len(patterns), -1)
    members = np.equal.outer(np.unique(group), group).astype(float)
    # At the start, the kinds take turns to favour each label.
    taste = 0.2 + 2 * np.eye(labels)[np.arange(kinds) % labels][:, None]
    leaning: Floats = np.ones((voices, labels))
    view = np.ones((kinds, voices, labels))
    sizes = np.ones(kinds)

    def gamma(shape: float, counts: Floats, exposure: Floats) -> Floats:
        return np.asarray(random.gamma(shape + counts) / (shape + exposure)).clip(min=1e-12)

    for step in range(WARM_UP + DRAWS * STEPS_A_DRAW):
        odds = taste * leaning * view
        sums = odds.sum(axis=2, keepdims=True)
        logs = flat @ np.log(odds / sums).reshape(kinds, -1).T + np.log(sizes)
        of_kind = random.multinomial(items, scipy.special.softmax(logs, axis=1))
        if step >= WARM_UP and step % STEPS_A_DRAW == 0:
            yield Draw(of_kind, odds / sums)

        counts = (of_kind.T @ flat).reshape(odds.shape)
        sizes = random.gamma(1 + of_kind.sum(axis=0))
        scale = random.gamma(counts.sum(axis=2, keepdims=True)) / sums
        exposure = (scale * leaning * view).sum(axis=1, keepdims=True)
        taste = gamma(TASTE_SHAPE, counts.sum(axis=1, keepdims=True), exposure)
        if voices > 1:
            leaning = gamma(LEANING_SHAPE, counts.sum(axis=0), (scale * taste * view).sum(axis=0))
        if len(members) > 1:
            exposure = members @ (scale * taste * leaning)
            view = members.T @ gamma(VIEW_SHAPE, members @ counts, exposure)
