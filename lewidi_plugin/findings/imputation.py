"""How well a group's label is predicted where it has not voted."""

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.telling.wording import quoted

_MAX_NAMED_GROUPS = 3


class PredictedLabels(Finding[Analysis]):
    question = "How good are the predicted labels?"

    def compute(self) -> Analysis:
        return self.analysis

    def answer(self, analysis: Analysis) -> list[str]:
        return about_imputation(analysis)


def about_imputation(analysis: Analysis) -> list[str]:
    if IMPUTED_SCHEME not in analysis.shown_schemes:
        return []
    return [
        f"{IMPUTED_SCHEME} predicts the label of {quoted(name)} on {counted(own.items, 'item')}. "
        f"That is not its voice. On {own.held_out_items:,} held-out items, the error is "
        f"{own.error:.3f}, against {own.colleagues_error:.3f} for its colleagues' votes."
        for name, own in list((analysis.imputation or {}).items())[:_MAX_NAMED_GROUPS]
    ]


FINDING = PredictedLabels
