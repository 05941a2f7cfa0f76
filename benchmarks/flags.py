"""How often the carelessness flags hit a random clicker, a dissenter and their colleagues.

python -m benchmarks.flags [TEAMS]
"""

import sys

from benchmarks.simulation import team
from lewidi_plugin import Votes, analyse


def flag_rates(odd_one, teams):
    """The share of odd ones that are flagged, and the share of their colleagues."""
    odd, colleagues = [], []
    for seed in range(teams):
        for name, person in analyse(Votes.from_frame(team(odd_one, seed))).annotators.items():
            (odd if name == "odd" else colleagues).append(bool(person.flags))
    return sum(odd) / len(odd), sum(colleagues) / len(colleagues)


if __name__ == "__main__":
    teams = int(sys.argv[1]) if sys.argv[1:] else 100
    for odd_one in ("clicker", "shifter", "swapper"):
        odd, colleagues = flag_rates(odd_one, teams)
        print(f"{odd_one}: {odd:.1%} flagged, and {colleagues:.1%} of colleagues, in {teams} teams")
