"""How far the plans have been carried out."""

from typing import ClassVar

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.stats.planning.progress import Progress
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.wording import quoted


class PlansUnderWay(Finding[list[Progress]]):
    key = "plans"
    tables: ClassVar = {"plans": None}
    asked_for_by = "Give the plans that were carried out with --plan."
    page = None

    def compute(self) -> list[Progress] | None:
        progress = self.control.plan_progress
        return progress if progress or self.control.picked else None

    def answer(self, plans: list[Progress]) -> list[str]:
        return about_plans(self.control) + about_picking(self.control)


def about_picking(control: ControlStudy) -> list[str]:
    if not control.picked:
        return []
    return [
        f"A plan picked {len(control.picked):,} of the items by their texts, so the "
        "labels' rates and "
        "the agreement here need not hold for other texts."
    ]


def about_plans(control: ControlStudy) -> list[str]:
    """Those that are not done."""
    sentences = []
    for own in control.plan_progress:
        if own.done < own.planned:
            whose = f"for {quoted(own.group)} " if own.group else ""
            sentence = f"The plan {whose}has {own.done:,} of its {counted(own.planned, 'vote')}."
            if own.taken:
                sentence += f" Someone else took {len(own.taken):,} of its items."
                if control.project:
                    sentence += " The same “lewidi reopen” opens just those again."
            else:
                sentence += " Collect the rest before you make a new one."
            sentences.append(sentence)
    return sentences


FINDING = PlansUnderWay
