"""How often the carelessness flags hit a random clicker, a dissenter and their colleagues.

python -m benchmarks.flags [TEAMS]
"""

import sys
from collections import Counter

from benchmarks.simulation import team
from lewidi_plugin import Votes, analyse, load


def flag_rates(odd_one, teams):
    """The share of odd ones that are flagged, and the share of their colleagues."""
    odd, colleagues = [], []
    for seed in range(teams):
        for name, person in analyse(Votes.from_frame(team(odd_one, seed))).annotators.items():
            (odd if name == "odd" else colleagues).append(bool(person.flags))
    return sum(odd) / len(odd), sum(colleagues) / len(colleagues)


def claim_rates(odd_one, teams):
    """By kind of claim, the share of the teams in which it names the odd one."""
    found = Counter()
    for seed in range(teams):
        claims = load(team(odd_one, seed, items=400))["label"].to_dict(items=False)["claims"]
        found.update(claim["kind"] for claim in claims if "odd" in claim["about"])
    return {kind: found[kind] / teams for kind in ("agrees_less", "drift")}


if __name__ == "__main__":
    teams = int(sys.argv[1]) if sys.argv[1:] else 100
    for odd_one in ("clicker", "shifter", "swapper"):
        odd, colleagues = flag_rates(odd_one, teams)
        print(f"{odd_one}: {odd:.1%} flagged, and {colleagues:.1%} of colleagues, in {teams} teams")
    for odd_one in ("a third at random", "half at random", "tires half way", "shifter", "swapper"):
        print(odd_one, claim_rates(odd_one, teams))
