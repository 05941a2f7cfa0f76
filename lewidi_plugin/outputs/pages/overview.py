"""What the first screen shows: how far are we, can we trust it, and what now?"""

from typing import Any

from lewidi_plugin.findings import findings_of
from lewidi_plugin.findings.agreement import RELIABLE_ALPHA, Trust
from lewidi_plugin.outputs.report import Section
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    Bar,
    Card,
    Cards,
    Facts,
    Line,
    Link,
    Paragraph,
    Part,
    Swatch,
)
from lewidi_plugin.telling.wording import number

#: By finding without a page of its own, where its details are.
_DETAILS = {"annotators": "annotators", "attention": "annotators", "rulings": "review"}


def overview_values(control: ControlStudy, all_items: int) -> dict[str, Any]:
    """For the template. `all_items` counts those without a vote too."""
    section, trust, alpha = Section(control), control.finding(Trust), control.alpha
    page_of = {
        one.question: _DETAILS.get(name, one.page) for name, one in findings_of(control).items()
    }
    cards = [
        Card(
            question,
            [
                *map(Paragraph, sentences),
                Paragraph(Link("See more", page) if (page := page_of[question]) else ""),
            ],
        )
        for question, sentences in section.opening.items()
        if question != trust.question
    ]
    bounds = "" if alpha.low is None else f" ({number(alpha.low)} to {number(alpha.high)})"
    return {
        "section": section,
        "all_items": all_items,
        "finished": int(control.analysis.finished(control.settings.min_votes).sum()),
        "progress": _progress(control, all_items),
        "verdict": trust.verdict,
        "alpha": ""
        if alpha.value is None
        else Line(alpha, f"α {number(alpha)}{bounds}", RELIABLE_ALPHA),
        "about_alpha": section.opening.get(trust.question, [])[1:],
        "findings": [Cards([*_labels(control), *cards])],
    }


def _progress(control: ControlStudy, all_items: int) -> Bar:
    votes = control.counted
    is_ruled = votes.is_ruled & ~votes.is_unsettled & votes.closed
    is_agreed = control.analysis.finished(control.settings.min_votes) & ~votes.is_unsettled
    counts = [int(own.sum()) for own in (is_agreed & ~is_ruled, is_ruled, votes.is_unsettled)]
    states = [
        (Swatch("Agreed", "#0072b2"), counts[0], "settled"),
        (Swatch("Ruled", "#56b4e9"), counts[1], "ruled"),
        (Swatch("To settle", "#e69f00"), counts[2], "unsettled"),
        (Swatch("Awaiting votes", "#b8bec4"), all_items - sum(counts), ""),
    ]
    return Bar(
        [
            Part(
                swatch,
                count / all_items,
                (" ", Link(f"{count:,}", "items", {"state": state}) if state else f"{count:,}"),
            )
            for swatch, count, state in states
            if count
        ]
    )


def _labels(control: ControlStudy) -> list[Card]:
    votes, telling = control.analysis.votes, control.telling
    if not (of_all := telling.label_rates()):
        return []
    group = votes.team.group_codes[votes.annotator]
    rows = [
        (name, telling.label_rates(group == code)) for code, name in enumerate(votes.team.groups)
    ]
    return [Card("Which labels do people give?", [Facts(rows) if rows[1:] else Paragraph(of_all)])]
