"""Labels that must not be given out, as the votes have lost what decides them.

Without their groups, weights or tie rule, `balanced` and `final` would be other labels under the
same names. Such votes carry a caution, which says so wherever they go.
"""

from collections.abc import Iterable

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME, SCHEME_NAMES, scheme_named

GROUPS_LEFT_OUT = "groups_left_out"
GROUPS_POOLED = "groups_pooled"
_WITHHOLDING = (GROUPS_LEFT_OUT, GROUPS_POOLED)


def withholding_caution(is_pooled: bool, remedy: str) -> Caution:
    cause = "small groups are pooled" if is_pooled else "groups, weights or a tie rule are left out"
    message = f"There are no balanced or final labels here, as {cause}. {remedy}"
    return Caution(GROUPS_POOLED if is_pooled else GROUPS_LEFT_OUT, message)


def withholding_cautions(cautions: Iterable[Caution]) -> tuple[Caution, ...]:
    return tuple(one for one in cautions if one.kind in _WITHHOLDING)


def other_cautions(cautions: Iterable[Caution]) -> list[Caution]:
    return [one for one in cautions if one.kind not in _WITHHOLDING]


def withheld_schemes(votes: Votes) -> frozenset[str]:
    """Whoever names groups of their own gets the labels of those."""
    kinds = {caution.kind for caution in votes.cautions}
    if GROUPS_POOLED in kinds or (GROUPS_LEFT_OUT in kinds and not votes.team.groups):
        return frozenset([*_of_groups(), FINAL_SCHEME])
    return frozenset()


def given_out(schemes: Iterable[str], votes: Votes) -> list[str]:
    withheld = withheld_schemes(votes)
    return [name for name in schemes if name not in withheld]


def hiding_groups(schemes: Iterable[str], votes: Votes) -> list[str]:
    """Those that show no group or weight. With either, `final` is `balanced` on most items."""
    hidden = [*_of_groups(), FINAL_SCHEME]
    if not has_unequal_voices(votes):
        # These only repeat the schemes that count all votes alike.
        hidden = [name for name in _of_groups() if not scheme_named(name).shrinks]
    return [name for name in given_out(schemes, votes) if name not in hidden]


def has_unequal_voices(votes: Votes) -> bool:
    return len(votes.team.groups) > 1 or bool((votes.team.weights != 1).any())


def _of_groups() -> list[str]:
    return [name for name in SCHEME_NAMES if scheme_named(name).reveals_groups]
