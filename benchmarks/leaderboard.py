"""How often a leaderboard's intervals hold the true strengths, and its claim is false.

python -m benchmarks.leaderboard [CAMPAIGNS]
"""

import sys

import numpy as np
from scipy.special import expit

from lewidi_plugin.stats.strengths import Duels, Strengths, reversed_pair


def campaign(random, true, prompts, by_prompt, items=600):
    """Two groups' three votes an item. How good a system is varies by prompt and by text."""
    one = random.integers(len(true), size=items)
    other = (one + random.integers(1, len(true), items)) % len(true)
    prompt = random.integers(prompts, size=items)
    quality = true + random.normal(0, by_prompt, (prompts, len(true)))
    lead = quality[prompt, one] - quality[prompt, other] + random.normal(0, 0.7, items)
    lots = random.random((2, 3, items))
    # A vote near the line is a tie.
    scores = ((lots < expit(lead - 0.4)) * 0.5 + (lots < expit(lead + 0.4)) * 0.5).mean(axis=1)
    return [
        Strengths(Duels(one, other, own, np.full(items, 3.0), prompt), len(true)) for own in scores
    ]


def rates(campaigns, systems, prompts, by_prompt):
    random, true = np.random.default_rng(0), np.linspace(-1, 1, systems)
    endless = campaign(random, true, 200_000, by_prompt, items=1_000_000)[0].values
    holds, false = [], []
    for _ in range(campaigns):
        first, second = campaign(random, true, prompts, by_prompt)
        found = map(first.estimate, range(systems))
        holds += [one.low <= own <= one.high for one, own in zip(found, endless, strict=True)]
        false.append(reversed_pair(first, second, 1) is not None)
    return np.mean(holds), np.mean(false)


if __name__ == "__main__":
    for case in [(4, 5, 0.6), (8, 13, 0.6), (8, 13, 0.0), (20, 100, 0.6)]:
        holds, false = rates(int(sys.argv[1]) if sys.argv[1:] else 400, *case)
        print(f"systems, prompts, their effect {case}: holds {holds:.1%}, false claims {false:.1%}")
