"""What a lead should do next, the most pressing first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.agreement import RELIABLE_ALPHA, is_near_guessing
from lewidi_plugin.findings.anchoring import Sway
from lewidi_plugin.findings.plans import about_plans
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.wording import is_clear, quoted

# How many a sentence names.
_MAX_NAMED_GROUPS = 4
_MAX_NAMED_PEOPLE = 3

_UNSETTLED = {"state": "unsettled"}


@dataclass(frozen=True)
class Step:
    sentence: str
    #: The words of a link, and the page that it leads to.
    action: str
    page: str
    query: Mapping[str, str] = field(default_factory=dict)


_SHARE_ITEMS = Step(
    f"Have several people label the same items, at least {MIN_SHARED_ITEMS} of them.",
    "See who has begun",
    "annotators",
)
_PILOT_AGAIN = Step(
    "Go through some contested items together, reword the guidelines, and try them again.",
    "See the contested items",
    "items",
)


def next_steps(control: ControlStudy, project: int | None) -> list[Step]:
    """There is always one."""
    analysis = control.analysis
    if analysis.votes.shared_items < MIN_SHARED_ITEMS:
        return [_SHARE_ITEMS]
    if analysis.alpha.value is not None and is_near_guessing(analysis, control.alpha):
        return [_PILOT_AGAIN]
    under_way = [Step(sentence, "See the plan", "plan") for sentence in about_plans(control)]
    return [
        *(under_way or _missing_votes(analysis, project)),
        *_flags(analysis),
        *_settling(control),
        *_ties(analysis, control.settings.ties),
        *_sway(control),
        _last_step(analysis),
    ]


def _missing_votes(analysis: Analysis, project: int | None) -> Iterator[Step]:
    lacking = {name: int((own.sizes == 0).sum()) for name, own in analysis.votes.by_group.items()}
    for name in sorted(lacking, key=lambda name: -lacking[name])[:_MAX_NAMED_GROUPS]:
        if missing := lacking[name]:
            sentence = (
                f"Get the vote of {quoted(name)} on the {counted(missing, 'item')} without it. "
                f"For finished tasks, use “lewidi reopen {project or 'ID'} --missing-group NAME”."
            )
            yield Step(f"{sentence} If that is too many, make a plan.", "Plan the votes", "plan")


def _flags(analysis: Analysis) -> Iterator[Step]:
    if flagged := [name for name, person in analysis.annotators.items() if person.flags]:
        sentence = f"Look at the work of {_first_names(flagged)}: see the flags."
        yield Step(sentence, "See their work", "annotator", {"name": flagged[0]})


def _settling(control: ControlStudy) -> Iterator[Step]:
    analysis, votes = control.analysis, control.analysis.votes
    if votes.rulings:
        if stale := int(votes.rulings.is_stale.sum()):
            sentence = f"Look again at {counted(stale, 'stale ruling')}: the votes have changed."
            yield Step(sentence, "See the stale rulings", "items", {"state": "stale"})
        if waiting := int((votes.is_unsettled & ~votes.rulings.is_given).sum()):
            sentence = f"Rule on {counted(waiting, 'contested item')}, or keep their soft labels."
            yield Step(sentence, "See the unsettled items", "items", _UNSETTLED)
    elif not votes.is_unanimous.all() and (analysis.alpha.value or 0) < RELIABLE_ALPHA:
        sentence = (
            f"Discuss the contested items. If {control.telling.what_may_be_unclear()}, reword the "
            "guidelines; if people see it differently, keep the difference."
        )
        yield Step(sentence, "See the contested items", "items", _UNSETTLED)


def _ties(analysis: Analysis, rule: str) -> Iterator[Step]:
    if len(analysis.groups) > 1 and analysis.tied(analysis.main_scheme).any() and rule == "random":
        sentence = (
            "If you use hard labels, decide who wins a tie between groups. It is drawn at random "
            'unless you set ties = "group:NAME".'
        )
        yield Step(sentence, "See the ties", "groups")


def _sway(control: ControlStudy) -> Iterator[Step]:
    anchoring = control.finding(Sway).result
    if anchoring and is_clear(anchoring.overall.effect):
        sentence = (
            "Pre-labels make people agree more, so also report the agreement on tasks without "
            "one. The setting blind_fraction makes more such tasks."
        )
        yield Step(sentence, "See the sway", "model")


def _last_step(analysis: Analysis) -> Step:
    if len(analysis.groups) > 1:
        sentence = (
            "Publish every raw vote with “lewidi export”: “--with-groups” if the annotators "
            "consent, or else “--with-balanced” or “--without-groups”."
        )
        return Step(sentence, "Read the report first", "report")
    sentence = (
        "If someone speaks for the community concerned, name them with “--group” or “groups”."
    )
    return Step(sentence, "See how", "groups")


def _first_names(names: Sequence[str]) -> str:
    named = ", ".join(map(quoted, names[:_MAX_NAMED_PEOPLE]))
    more = len(names) - _MAX_NAMED_PEOPLE
    return f"{named} and {more} more" if more > 0 else named
