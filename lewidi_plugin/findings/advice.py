"""Which scheme suits these votes, and why."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Mask
from lewidi_plugin.findings.agreement import RELIABLE_ALPHA
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import SchemeOptions
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.telling.blocks import Block, Heading, Paragraph, with_code

_FOR_OPINIONS = "expected"
_FOR_FACTS = "consensus"
MIN_CHECKS = 20
#: With this many votes on a typical item, their shares need no help.
MANY_VOTES = 10
#: With groups, `consensus` must win on the check items by a sign test at this level.
_LEVEL = 0.05


@dataclass(frozen=True)
class Advice:
    scheme: str
    why: str


class WhichScheme(Finding[Advice]):
    key = "suited_scheme"
    is_routine = True

    def compute(self) -> Advice | None:
        analysis, votes = self.analysis, self.control.counted
        if not votes.are_labels or analysis.withheld_schemes:
            return None
        usual = analysis.main_scheme
        if not votes.shared_items:
            return Advice(usual, "no item has two votes to merge")
        # It must not be told the answers that it is tested on.
        blind = Aggregator(
            replace(votes, check=np.full(len(votes.items), MISSING)), SchemeOptions()
        )
        if not blind.can_have(_FOR_FACTS):
            return Advice(usual, "there are too many labels for a model of the votes")
        if advice := self._by_check_items(blind):
            return advice
        if len(votes.team.groups) > 1:
            return Advice(usual, "each group keeps its voice, and no gap shrinks")
        if votes.rulings and votes.rulings.count:
            return Advice(usual, "no other one has your rulings")
        if (analysis.alpha.low or 0) >= RELIABLE_ALPHA or votes.is_unanimous.all():
            return Advice(usual, "people agree so well that all schemes give much the same")
        if np.median(votes.sizes) >= MANY_VOTES:
            return Advice(usual, f"the votes are many (for facts, `{_FOR_FACTS}`)")
        return Advice(_FOR_OPINIONS, f"few votes, and people differ (for facts, `{_FOR_FACTS}`)")

    def in_brief(self, advice: Advice) -> list[Block]:
        return [Paragraph(f"Scheme: {advice.scheme} suits; {advice.why.replace('`', '')}.")]

    def in_detail(self, advice: Advice) -> list[Block]:
        further = ""
        if advice.scheme != self.analysis.main_scheme:
            further = (
                f" Write its labels with `--scheme {advice.scheme}`. Take rates and gaps from "
                f"`{self.analysis.main_scheme}` all the same."
            )
        sentence = f"`{advice.scheme}` suits these votes: {advice.why}.{further}"
        return [Heading("Which scheme to publish"), with_code(sentence)]

    def _by_check_items(self, blind: Aggregator) -> Advice | None:
        votes, results = self.control.counted, self.analysis.check_results
        is_check = (votes.check != MISSING) & (votes.sizes > 1)
        if is_check.sum() < MIN_CHECKS:
            return None
        has_groups, usual = len(votes.team.groups) > 1, self.analysis.main_scheme
        if has_groups and results.is_questioned.sum() * 10 > results.is_tested.sum() / len(
            votes.team.groups
        ):
            return Advice(usual, "a whole group differs on the check items, so views differ")

        def is_right(scheme: str) -> Mask:
            hard, right = blind.labels(scheme).hard[is_check], votes.check[is_check]
            if votes.label_set.is_multiple:
                return np.asarray((hard == votes.label_set.outcomes[right]).all(axis=1))
            return np.asarray(hard == right)

        ours, theirs = is_right(_FOR_FACTS), is_right(BALANCED_SCHEME)
        wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
        is_clear = wins > 0 and scipy.special.bdtr(losses, wins + losses, 0.5) < _LEVEL
        if is_clear or (wins >= losses and not has_groups):
            tally = f"it gets {ours.sum():,} of {len(ours):,} check items right"
            return Advice(_FOR_FACTS, f"{tally}, {BALANCED_SCHEME} {theirs.sum():,}")
        tally = f"the votes get {theirs.sum():,} of {len(ours):,} check items right"
        return Advice(usual, f"{tally}, {_FOR_FACTS} {ours.sum():,}")


FINDING = WhichScheme
