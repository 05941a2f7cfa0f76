"""How well a group's label is predicted where it has not voted."""

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.stats.aggregation.schemes.balanced_imputed import obstacle
from lewidi_plugin.telling.blocks import Block, Heading, Link, Paragraph, with_code
from lewidi_plugin.telling.wording import quoted

_MAX_NAMED_GROUPS = 3


class PredictedLabels(Finding[Analysis]):
    question = "How good are the predicted labels?"
    page = "plan"

    def compute(self) -> Analysis:
        return self.analysis

    def answer(self, analysis: Analysis) -> list[str]:
        return about_imputation(analysis)

    def on_its_page(self) -> list[Block]:
        votes = self.control.counted
        if all(own.sizes.all() for own in votes.by_group.values()) or not votes.are_labels:
            return []
        heading = Heading("Where a group has not voted")
        if told := about_imputation(self.analysis):
            items = Link("See those items", "items", {"state": "predicted"})
            scheme = with_code(f"Those labels are the scheme `{IMPUTED_SCHEME}`.", "note")
            return [heading, Paragraph((" ".join(told), " ", items)), scheme]
        how = f'To have it, add `schemes = ["{IMPUTED_SCHEME}"]` to `lewidi.toml`.'
        if why_not := obstacle(votes):
            how = f"It is missing, as it {why_not}"
        return [
            heading,
            with_code(f"The scheme `{IMPUTED_SCHEME}` predicts the group's label there. {how}"),
        ]


def about_imputation(analysis: Analysis) -> list[str]:
    if IMPUTED_SCHEME not in analysis.shown_schemes:
        return []
    return [
        f"The label of {quoted(name)} is predicted on {counted(own.items, 'item')}. "
        f"That is not its voice. On {own.held_out_items:,} held-out items, the error is "
        f"{own.error:.3f}, against {own.colleagues_error:.3f} for its colleagues' votes."
        for name, own in list((analysis.imputation or {}).items())[:_MAX_NAMED_GROUPS]
    ]


FINDING = PredictedLabels
