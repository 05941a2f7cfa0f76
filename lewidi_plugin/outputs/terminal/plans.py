"""What `plan` and `reopen` say of a plan."""

from collections import Counter

from lewidi_plugin.data.fields import CROSSED
from lewidi_plugin.errors import counted
from lewidi_plugin.stats.planning.plans import Plan, Reason
from lewidi_plugin.study.scoring.sampling import Margins
from lewidi_plugin.telling.wording import quoted, working_time

MAX_LISTED_ITEMS = 10

_REASONS = {
    Reason.HARD_TO_FORESEE: "where its label is hard to foresee",
    Reason.IN_DOUBT: "where the majority is in doubt",
    Reason.UNSETTLED: "unsettled",
    Reason.RANDOM: "at random, which keeps the estimates right",
}
_FOR_NEW = {
    Reason.MODEL_UNSURE: "that the model is unsure of and that differ from each other",
    Reason.VARIETY: "that differ from each other, as there is no model yet",
    Reason.RANDOM: "at random",
}


def plan_preview(plan: Plan, seconds_a_vote: float | None) -> str:
    if not plan.items:
        return "No item needs another vote, or nobody is left to give one."
    if plan.sample:
        within = f", spread over {CROSSED.join(plan.sample.by)}" if plan.sample.by else ""
        return (
            f"A random sample of {len(plan.items):,} of {counted(plan.candidates, 'text')}{within}."
        )
    counts = Counter(item.reason for item in plan.items)
    if plan.new:
        reasons = ", ".join(
            f"{counts[why]:,} {own}" for why, own in _FOR_NEW.items() if counts[why]
        )
        return f"Label {len(plan.items):,} of {counted(plan.candidates, 'new text')}: {reasons}."
    reasons = ", ".join(f"{counts[why]:,} {_REASONS[why]}" for why in _REASONS if counts[why])
    voter = f"by {quoted(plan.group)} " if plan.group else ""
    return (
        f"One more vote {voter}on {len(plan.items):,} of {counted(plan.candidates, 'item')}: "
        f"{reasons}.\n{time_needed(len(plan.items), seconds_a_vote)}"
    )


def time_needed(votes: int, seconds_a_vote: float | None) -> str:
    if seconds_a_vote is None:
        return "No vote so far was timed, so it is not known how long that takes."
    return f"That takes {working_time(votes * seconds_a_vote)}, at {seconds_a_vote:.0f} s a vote."


def listed_items(plan: Plan) -> str:
    first = ", ".join(item.id for item in plan.items[:MAX_LISTED_ITEMS])
    more = " …; -o and --json have them all" if len(plan.items) > MAX_LISTED_ITEMS else ""
    return f"Items: {first}{more}."


def about_margins(margins: Margins) -> str:
    def points(share: float) -> str:
        return f"±{min(share, 1) * 100:.0f}"

    gap = f", and a gap's {points(margins.gap)}" if margins.gap else ""
    over = ", or more if templates differ much" if margins.has_clusters else ""
    return (
        f"The smallest cell gets {counted(margins.texts, 'labelled text')}. With a useless scorer, "
        f"a rate's 95% interval is then at most {points(margins.rate)} points{gap}{over}. A good "
        f"scorer brings the rate's to about {points(margins.with_a_scorer)}."
    )
