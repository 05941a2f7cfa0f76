"""How far the rulings have come, and whom they go against."""

from lewidi_plugin.data.arrays import MISSING, Mask
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.telling.blocks import Block, Paragraph
from lewidi_plugin.telling.wording import quoted


class WhatRulingsSettle(RoutineFinding):
    question = "What do the rulings settle?"

    def answer(self, analysis: Analysis) -> list[str]:
        return about_rulings(analysis)

    def in_brief(self, analysis: Analysis) -> list[Block]:
        return [Paragraph(" ".join(about_rulings(analysis)))]


def about_rulings(analysis: Analysis, by_group: bool = True) -> list[str]:
    """Nothing unless there are adjudicators or rulings."""
    votes, rulings = analysis.votes, analysis.votes.rulings
    if rulings is None:
        return []
    waiting = counted(int(votes.is_unsettled.sum()), "contested item")
    stale = int(rulings.is_stale.sum())
    progress = f"Rulings decide {counted(rulings.count, 'item')}"
    if not rulings.count:
        progress = "There is no ruling yet"
    sentences = [f"{progress}. Still to settle: {waiting}."]
    if stale:
        sentences.append(f"Both count {counted(stale, 'stale ruling')}, whose votes have changed.")
    elif rulings.count and (rulings.staleness == MISSING).all():
        sentences.append("The source has no times, so it cannot show whether a ruling is stale.")
    return sentences + (_overruled_by_rulings(analysis) if by_group else [])


def _overruled_by_rulings(analysis: Analysis) -> list[str]:
    rulings = analysis.votes.rulings
    if len(analysis.groups) < 2 or not rulings or not rulings.count or analysis.withheld_schemes:
        return []
    lost = {name: int(ruled_against(analysis, name).sum()) for name in analysis.groups}
    if not any(lost.values()):
        return ["The rulings go against no group."]
    ranked = sorted(lost, key=lambda name: -lost[name])
    each = [f"{quoted(name)} on {counted(lost[name], 'item')}" for name in ranked if lost[name]]
    return [f"The rulings go against {', and '.join(each[:3])}."]


def ruled_against(analysis: Analysis, group: str) -> Mask:
    is_ruled = analysis.votes.is_ruled
    return analysis.overruled(group, FINAL_SCHEME) & is_ruled if is_ruled.any() else is_ruled


FINDING = WhatRulingsSettle
