"""What a lead should do next, the most pressing first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.verdict.opening import RELIABLE_ALPHA, is_near_guessing, shared_items
from lewidi_plugin.outputs.wording import is_clear, quoted
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.results import Analysis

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


def next_steps(findings: ControlFindings, project: int | None) -> list[Step]:
    """There is always one."""
    analysis = findings.analysis
    if shared_items(analysis) < MIN_SHARED_ITEMS:
        sentence = f"Have several people label the same items, at least {MIN_SHARED_ITEMS} of them."
        return [Step(sentence, "See who has begun", "annotators")]
    if analysis.alpha.value is not None and is_near_guessing(analysis):
        sentence = (
            "Go through some contested items together, mend the guidelines, and pilot them again."
        )
        return [Step(sentence, "See the contested items", "items")]
    return [*_labelling(analysis, project), *_settling(analysis), *_publishing(findings)]


def _labelling(analysis: Analysis, project: int | None) -> Iterator[Step]:
    least_covered = sorted(analysis.groups.items(), key=lambda named: named[1].coverage)
    for name, group in least_covered[:_MAX_NAMED_GROUPS]:
        if missing := round((1 - group.coverage) * len(analysis.votes.items)):
            sentence = (
                f"Get the vote of {quoted(name)} on the {counted(missing, 'item')} without it. "
                f"For finished tasks, use “lewidi reopen {project or 'ID'} --missing-group NAME”."
            )
            yield Step(sentence, "See each group's coverage", "groups")
    if flagged := [name for name, person in analysis.annotators.items() if person.flags]:
        sentence = f"Look at the work of {_first_names(flagged)}: see the flags."
        yield Step(sentence, "See their work", "annotator", {"name": flagged[0]})


def _settling(analysis: Analysis) -> Iterator[Step]:
    votes = analysis.votes
    if votes.rulings:
        if stale := int(votes.rulings.is_stale.sum()):
            sentence = f"Look again at {counted(stale, 'stale ruling')}: the votes have changed."
            yield Step(sentence, "See the stale rulings", "items", {"state": "stale"})
        if waiting := int((votes.is_unsettled & ~votes.rulings.is_given).sum()):
            sentence = f"Rule on {counted(waiting, 'contested item')}, or keep their soft labels."
            yield Step(sentence, "See the unsettled items", "items", _UNSETTLED)
    elif analysis.confusions and (analysis.alpha.value or 0) < RELIABLE_ALPHA:
        sentence = (
            f"Discuss the contested items. If {_what_may_be_unclear(analysis)}, mend the "
            "guidelines; if people see it differently, keep the difference."
        )
        yield Step(sentence, "See the contested items", "items", _UNSETTLED)


def _publishing(findings: ControlFindings) -> Iterator[Step]:
    analysis = findings.analysis
    has_groups = len(analysis.groups) > 1
    has_ties = analysis.schemes[analysis.main_scheme].tied.any()
    if has_groups and has_ties and findings.settings.ties == "random":
        sentence = (
            "If you use hard labels, decide who wins a tie between groups. It is drawn at random "
            'unless you set ties = "group:NAME".'
        )
        yield Step(sentence, "See the ties", "groups")
    if findings.anchoring and is_clear(findings.anchoring.overall.effect):
        sentence = "Quote the agreement on blind tasks, and consider raising blind_fraction."
        yield Step(sentence, "See the sway", "model")
    if has_groups:
        sentence = (
            "Publish every raw vote with “lewidi export”. If the annotators consent, add the "
            "balanced labels with “--with-groups”."
        )
        yield Step(sentence, "Read the report first", "report")
    else:
        sentence = (
            "If someone speaks for the community concerned, name them with “--group” or “groups”."
        )
        yield Step(sentence, "See how", "groups")


def _what_may_be_unclear(analysis: Analysis) -> str:
    if not analysis.options:
        one, other = map(quoted, analysis.confusions[0].labels)
        return f"the line between {one} and {other} is unclear"
    alphas = {name: option.alpha.value for name, option in analysis.options.items()}
    least_agreed = min(alphas, key=lambda name: 1 if alphas[name] is None else alphas[name] or 0)
    return f"it is unclear when to tick {quoted(least_agreed)}"


def _first_names(names: Sequence[str]) -> str:
    named = ", ".join(map(quoted, names[:_MAX_NAMED_PEOPLE]))
    more = len(names) - _MAX_NAMED_PEOPLE
    return f"{named} and {more} more" if more > 0 else named
