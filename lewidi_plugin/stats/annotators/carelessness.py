"""Signs of carelessness. Each comes with its evidence, and none removes anybody.

Disagreeing is not a sign: a person whose labels follow the items in their own way is safe from
every flag that looks at colleagues' labels.
"""

from dataclasses import dataclass, field

import numpy as np
import scipy

from lewidi_plugin.stats.claims import FALSE_CLAIMS

#: Nobody is judged on fewer votes.
MIN_JUDGED_VOTES = 50
#: A test with a smaller p-value counts as beyond chance.
SIGNIFICANCE = 0.01

#: `too_fast`: under this share of the colleagues' time.
FAST_SHARE = 0.25
#: `one_label`: a label has this share of the votes, while the peers give it at most so often that
#: at least this many other labels were to be expected.
ONE_LABEL_SHARE = 0.98
MAX_PEERS_SHARE = 0.9
MIN_EXPECTED_OTHERS = 10
#: `failed_checks`: on this many check items or more, surely less accurate than this.
MIN_CHECKS = 5
CAREFUL_ACCURACY = 0.9
#: `chance`: κ is under this share of a typical colleague's, on items where the colleagues' less
#: usual labels come at least this often.
WEAK_SHARE = 1 / 3
MIN_UNUSUAL_LABELS = 10


@dataclass(frozen=True)
class Flag:
    #: too_fast, one_label, failed_checks or chance.
    kind: str
    evidence: str


@dataclass(frozen=True)
class Pace:
    timed: int
    median_seconds: float
    #: The median, over shared items, of the person's time divided by the colleagues'.
    relative: float | None


@dataclass(frozen=True)
class Checks:
    items: int
    correct: int
    accuracy: float
    #: The accuracy of guessing with the person's own label rates.
    chance: float
    #: How many more are not counted, as the person's whole group differs on them.
    questioned: int = field(default=0, kw_only=True)

    @property
    def tally(self) -> str:
        more = f", {self.questioned} in question" if self.questioned else ""
        return f"{self.correct} of {self.items}{more}"


@dataclass(frozen=True)
class Favourite:
    """A person's most frequent label, and how often their peers give it on the same items."""

    label: str
    share: float
    peers_share: float
    shared_items: int


@dataclass(frozen=True)
class Kappa:
    """A person's agreement with their colleagues, or that of a typical one."""

    value: float
    #: Its variance is this ÷ `items`.
    spread: float
    items: int
    #: On how many of those the colleagues gave another label than their most frequent.
    unusual: float = 0.0


@dataclass(frozen=True)
class Conduct:
    """What a person is judged on."""

    votes: int
    favourite: Favourite
    with_others: Kappa
    #: Whether the labels depend on those of all colleagues, of the own group or of anyone.
    follows_items: bool
    pace: Pace | None
    checks: Checks | None
    alone_in_group: bool


def carelessness_flags(person: Conduct, typical: Kappa | None, judged: int) -> list[Flag]:
    """The signs that a person did not read the items.

    Parameters
    ----------
    person : Conduct
    typical : Kappa or None
        That of the median colleague.
    judged : int
        How many people have enough votes. Each test's level is shared among them.

    Returns
    -------
    list of Flag
    """
    if person.votes < MIN_JUDGED_VOTES:
        return []
    level = FALSE_CLAIMS / judged
    flags = [_too_fast(person.pace), _failed_checks(person.checks, min(level, SIGNIFICANCE))]
    if not person.follows_items:
        flags.append(_one_label(person.favourite))
        if typical and not person.alone_in_group and flags[-1] is None:
            flags.append(_chance(person.with_others, typical, level))
    return [flag for flag in flags if flag is not None]


def notes_on(person: Conduct) -> list[str]:
    """Why a person could not be judged in full."""
    if person.votes < MIN_JUDGED_VOTES:
        return [f"Not judged: fewer than {MIN_JUDGED_VOTES} votes."]
    if person.alone_in_group:
        return [
            "A group of one: nobody shares this point of view, "
            "so low agreement with the others is not held against it. Only check items "
            "can show carelessness."
        ]
    return []


def _too_fast(pace: Pace | None) -> Flag | None:
    if pace is None or pace.relative is None:
        return None
    if pace.timed < MIN_JUDGED_VOTES or pace.relative >= FAST_SHARE:
        return None
    return Flag(
        "too_fast",
        f"a median of {pace.median_seconds:.1f} s on {pace.timed:,} tasks, "
        f"{pace.relative:.0%} of the time that colleagues took on the same ones",
    )


def _one_label(favourite: Favourite) -> Flag | None:
    expected_others = (1 - favourite.peers_share) * favourite.shared_items
    peers_differ = (
        favourite.peers_share <= MAX_PEERS_SHARE and expected_others >= MIN_EXPECTED_OTHERS
    )
    if favourite.share < ONE_LABEL_SHARE or not peers_differ:
        return None
    return Flag(
        "one_label",
        f"{favourite.label!r} in {favourite.share:.0%} of votes, "
        f"where colleagues gave it in {favourite.peers_share:.0%}",
    )


def _failed_checks(checks: Checks | None, level: float) -> Flag | None:
    """Nearer to guessing than to perfect, and too far below 90% right to be bad luck."""
    if checks is None or checks.items < MIN_CHECKS or checks.accuracy >= (1 + checks.chance) / 2:
        return None
    if scipy.special.bdtr(checks.correct, checks.items, CAREFUL_ACCURACY) >= level:
        return None
    return Flag(
        "failed_checks",
        f"{checks.correct} of {checks.items} check items right, "
        f"where guessing gets {checks.chance:.0%}",
    )


def _chance(own: Kappa, typical: Kappa, level: float) -> Flag | None:
    """Next to no link to the colleagues' labels, on enough items that a typical person's would
    show."""
    is_telling = own.items >= MIN_JUDGED_VOTES and own.unusual >= MIN_UNUSUAL_LABELS
    if not is_telling or not own.value < WEAK_SHARE * typical.value:
        return None
    error = np.sqrt(max(own.spread, typical.spread) / own.items)
    if not scipy.special.ndtr((own.value - typical.value) / error) < level:
        return None
    return Flag(
        "chance",
        f"on {own.items:,} shared items the labels hardly follow the colleagues' "
        f"(κ {own.value:z.2f}, where a typical colleague has {typical.value:.2f})",
    )
