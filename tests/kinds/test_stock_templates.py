"""The templates of the installed Label Studio."""

import pytest

from benchmarks.templates import outcome, stock_templates, table
from tests.support.services import ROOT


@pytest.mark.slow
def test_each_is_analysed_or_refused_by_name_as_the_manual_says():
    outcomes = {name: outcome(config) for name, config in stock_templates().items()}
    analysed = [own for own in outcomes.values() if own.analysed]
    assert (len(outcomes), len(analysed)) == (63, 58)
    assert min(alpha for own in analysed for _, alpha in own.analysed.values()) > 0.3
    assert table(outcomes) in (ROOT / "docs/reference/templates.md").read_text()
