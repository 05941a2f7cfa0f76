"""What a lead should do next, in the order of what would help most, and as this source allows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.agreement import Need, Trust
from lewidi_plugin.findings.anchoring import Sway
from lewidi_plugin.findings.annotators import EachAnnotator
from lewidi_plugin.findings.attention import WhoAgreesLess
from lewidi_plugin.findings.plans import about_plans
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.claims import Claim, is_beyond_chance
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.wording import first_names, number, quoted

_MAX_NAMED_GROUPS = 4
_TELLING_GAIN = 0.03


@dataclass(frozen=True)
class Step:
    #: What stands in backticks is to be typed.
    sentence: str
    #: The words of a link, and the page that it leads to.
    action: str
    page: str
    query: Mapping[str, str] = field(default_factory=dict)


_NAME_THE_SCALE = Step(
    "Say what the numbers are: `--scale ordinal` for ratings, or `--scale nominal` for categories.",
    "See the items",
    "items",
)
_PILOT_AGAIN = Step(
    "Go through some contested items together, reword the guidelines, and try them again.",
    "See the contested items",
    "items",
)


def next_steps(control: ControlStudy) -> list[Step]:
    """There is always one."""
    needs, shared = control.finding(Trust).verdict.needs, control.counted.shared_items
    if needs is Need.SCALE:
        return [_NAME_THE_SCALE]
    if shared < MIN_SHARED_ITEMS:
        return [_share_items(control, f"the same items, at least {MIN_SHARED_ITEMS} of them")]
    careless, less_pressing = _careless(control)
    if needs is Need.GUIDELINES:
        return [*careless, *less_pressing, _PILOT_AGAIN]
    under_way = [Step(sentence, "See the plan", "plan") for sentence in about_plans(control)]
    few_are_shared = needs is Need.VOTES and shared * 2 < len(control.counted.items)
    return [
        *careless,
        *([_share_items(control, f"more than {shared:,} of the items")] if few_are_shared else []),
        *(under_way or _missing_votes(control)),
        *_settling(control),
        *less_pressing,
        *_sway(control),
        _last_step(control),
    ]


def _share_items(control: ControlStudy, which: str) -> Step:
    how = f" `lewidi connect {control.project} --overlap 3` sees to it." if control.project else ""
    return Step(f"Have several people label {which}.{how}", "See who has begun", "annotators")


def _careless(control: ControlStudy) -> tuple[list[Step], list[Step]]:
    """What comes first, as it weighs on the agreement, and what can wait."""
    people, alpha = control.finding(EachAnnotator), control.analysis.alpha
    attention = control.finding(WhoAgreesLess)
    claims = [people.careless, *attention.answer(attention.result or {})]
    if (claim := next((one for one in claims if isinstance(one, Claim)), None)) is None:
        return [], []
    look = f"Look at the work of {first_names(claim.about)}"
    step = Step(f"{look}.", "See their work", "annotator", {"name": claim.about[0]})
    if claim.kind != "careless":
        return [], [step]
    without = people.alpha_of_the_others
    if (without.value or 0) - (alpha.value or 0) < _TELLING_GAIN:
        return [], [step]
    gain = f"Without those votes, α goes from {number(alpha)} to {number(without)}."
    return [replace(step, sentence=f"{look} first. {gain}")], []


def _missing_votes(control: ControlStudy) -> Iterator[Step]:
    votes = control.counted
    lacking = {
        name: int((own.sizes[votes.closed] == 0).sum()) for name, own in votes.by_group.items()
    }
    how = "`lewidi plan` says where it is worth most."
    if control.project:
        how = (
            f"`lewidi reopen {control.project} --missing-group NAME` puts them back in the stream."
        )
    for name in sorted(lacking, key=lambda name: -lacking[name])[:_MAX_NAMED_GROUPS]:
        if missing := lacking[name]:
            sentence = (
                f"Get the vote of {quoted(name)} on the {counted(missing, 'item')} without it."
            )
            yield Step(f"{sentence} {how}", "Plan the votes", "plan")


def _settling(control: ControlStudy) -> Iterator[Step]:
    analysis, is_open = control.analysis, control.counted.is_unsettled
    if not is_open.any():
        return
    sentence = (
        f"Settle the {counted(int(is_open.sum()), 'contested item')}, or keep their soft labels."
    )
    ties = int((analysis.ties_between_groups & is_open & ~control.counted.is_ruled).sum())
    if ties and control.settings.ties == "random":
        sentence += f" On {ties:,} of them the groups tie, and chance now decides."
    yield Step(sentence, "Settle them", "review")
    if not analysis.votes.is_unanimous.all():
        sentence = (
            f"If {control.telling.what_may_be_unclear()}, reword the guidelines. If people see it "
            "differently, keep the difference."
        )
        yield Step(sentence, "See the contested items", "items", {"state": "unsettled"})


def _sway(control: ControlStudy) -> Iterator[Step]:
    anchoring = control.finding(Sway).result
    if anchoring and is_beyond_chance(anchoring.overall.effect):
        sentence = "As pre-labels sway people, also report the agreement on tasks without one."
        yield Step(sentence, "See the sway", "model")


def _last_step(control: ControlStudy) -> Step:
    if len(control.analysis.groups) > 1:
        sentence = (
            "Publish every raw vote with `lewidi export`, which asks what to show of the groups."
        )
        return Step(sentence, "Read the report first", "report")
    sentence = "If someone speaks for the community concerned, give them a group of their own."
    return Step(sentence, "See how", "groups")
