"""Whether pre-labels sway people."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, ClassVar

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.stats.bias.anchoring import Anchoring, measure_anchoring
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.claims import Claim, is_beyond_chance
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Block,
    Dots,
    Heading,
    Paragraph,
    Table,
    beside,
    note,
    with_code,
)
from lewidi_plugin.telling.wording import difference, interval, percent, points

_TITLE = "Do pre-labels sway people?"
_MAX_LISTED_PEOPLE = 50


class Sway(Finding[Anchoring]):
    key = "anchoring"
    tables: ClassVar = {"anchoring": None}
    asked_for_by = "It needs a project whose annotators were shown pre-labels."
    question = _TITLE
    page = "model"

    def compute(self) -> Anchoring | None:
        records, votes = self.control.resources.history.prelabels, self.control.votes
        if not records:
            return None
        if votes.are_labels:
            return measure_anchoring(votes, records)
        return measure_anchoring(votes, records, self._matches, self._agreement)

    def _matches(self, votes: Votes, prelabels: Mapping[str, Any]) -> Mask:
        kind, texts = self.control.kind, zip(votes.items, votes.text, strict=True)
        answers = {
            item: kind.read(prelabels[item], text) for item, text in texts if item in prelabels
        }
        return kind.model_votes(votes, answers).is_shared(votes)

    def _agreement(self, votes: Votes) -> dict[str, Estimate]:
        own = self.control.kind.round_agreement("", votes.of_items(votes.sizes > 0))
        return {"krippendorff_alpha": own.krippendorff_alpha}

    def answer(self, anchoring: Anchoring) -> list[str]:
        if anchoring.overall.effect.low is None:
            return []
        overall = anchoring.overall
        figures = (
            f"{overall.shown.match:.0%} of votes match the model when it is shown, and "
            f"{overall.blind.match:.0%} when it is not. The effect is {points(overall.effect)} "
            "points."
        )
        if is_beyond_chance(overall.effect):
            return [Claim(f"Pre-labels sway people: {figures}", "sway")]
        return [f"No sway by pre-labels shows: {figures}"]

    def in_detail(self, anchoring: Anchoring) -> list[Block]:
        groups = {f"Group {name}": own for name, own in anchoring.groups.items()}
        people = islice(anchoring.annotators.items(), _MAX_LISTED_PEOPLE)
        effects = [("Everyone", anchoring.overall), *groups.items(), *people]
        plotted = effects[: 1 + len(groups) + MAX_SHOWN_ROWS]
        plot = Dots(
            "How much more often votes match a pre-label that is shown",
            [who for who, _ in plotted],
            {"": [own.effect for _, own in plotted]},
            "More matches when shown",
            percent=True,
        )
        rows = [
            (
                who,
                *(f"{percent(arm.match)} of {arm.votes:,}" for arm in (own.shown, own.blind)),
                difference(own.effect),
            )
            for who, own in effects
        ]
        blind, shown = (
            interval(agreement["krippendorff_alpha"])
            for agreement in (anchoring.blind_agreement, anchoring.shown_agreement)
        )
        return [
            Heading(_TITLE),
            note(
                "How often a vote equals the pre-label where it was shown, and on blind tasks, "
                "which were drawn at random to get none. The effect is the difference, in "
                "percentage points."
            ),
            beside(plot, Table(("Who", "Shown", "Blind", "Effect"), rows)),
            Paragraph(
                f"Krippendorff's α is {blind} on blind tasks alone, and {shown} where the "
                "pre-label was shown."
            ),
        ]

    def invitation(self) -> list[Block]:
        how = (
            "This is not measured here. With `blind_fraction = 0.1`, a tenth of a connected "
            "project's tasks get no pre-label, and its report compares the votes on the two kinds."
        )
        return [Heading(_TITLE), with_code(how, "note")] if self.control.counted.are_labels else []


FINDING = Sway
