"""`--by`, on simulated votes in which only one annotator sees the bias against one value."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from lewidi_plugin import Votes
from lewidi_plugin.findings.breakdown import ByField
from tests.support.snapshots import answer_of
from tests.support.texts import simulated_frame


def simulated(seed, planted=0.4, items=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"item": np.repeat(range(items), 3), "annotator": [*"abc"] * items})
    frame["demographic"] = np.where(frame.item % 2, "Oskari", "Velmari")
    seen = (frame.annotator == "c") & (frame.demographic == "Velmari")
    frame["label"] = np.where(random.random(len(frame)) < 0.2 + planted * seen, "neg", "fine")
    frame.to_csv("votes.csv", index=False)
    return frame


def by(lewidi, *options):
    run = lewidi("aggregate", "votes.csv", "--by=Demographic", "--group=own=c", *options, "--json")
    return run.json["controls"]["label"]["by"]


def test_shares_gaps_and_agreement(lewidi):
    frame, found = simulated(0), by(lewidi)
    rates = frame.label.eq("neg").groupby([frame.demographic, frame.item]).mean()
    (gap,) = found["gaps"]
    assert found["values"]["Oskari"]["schemes"]["votes"]["neg"]["value"] == approx(
        rates["Oskari"].mean()
    )
    ours, welch = gap["schemes"]["votes"]["neg"], stats.ttest_ind(rates["Oskari"], rates["Velmari"])
    assert (ours["low"], ours["high"]) == approx(welch.confidence_interval(), abs=0.01)
    assert gap["groups"]["own"]["neg"]["low"] < -0.4 < gap["groups"]["own"]["neg"]["high"] < 0
    assert gap["groups"]["rest"]["neg"]["low"] < 0 < gap["groups"]["rest"]["neg"]["high"]
    assert gap["group_shifts"]["own"]["neg"]["high"] < 0

    frame[frame.demographic == "Velmari"].to_csv("one.csv", index=False)
    alone = lewidi("aggregate", "one.csv", "--json").json["controls"]["label"]["agreement"]
    alpha = found["values"]["Velmari"]["agreement"]["krippendorff_alpha"]["value"]
    assert alpha == approx(alone["krippendorff_alpha"]["value"])


@pytest.mark.parametrize(("planted", "verdict"), [(0.4, "It depends on"), (0, "may be chance")])
def test_the_verdict(lewidi, planted, verdict):
    simulated(1, planted)
    options = ["--by=demographic", "--group=own=c", "--labels=fine,neg,unused"]
    run = lewidi("aggregate", "votes.csv", *options)
    assert "“unused”" not in run.out
    assert verdict in " ".join(run.out.split())


def test_spellings_blanks_and_wrong_fields(lewidi):
    frame = simulated(0, items=40).assign(serial=lambda table: table.item)
    frame.loc[frame.item == 0, "demographic"] = " VELMARI"
    frame.loc[frame.item == 1, "demographic"] = ""
    frame.to_csv("votes.csv", index=False)
    sizes = {value: own["items"] for value, own in by(lewidi)["values"].items()}
    assert sizes == {"Oskari": 19, "Velmari": 20, "(none)": 1}
    assert "40 different values" in lewidi("aggregate", "votes.csv", "--by=serial").refusal()
    assert "'demographic', 'serial'" in lewidi("aggregate", "votes.csv", "--by=x").refusal()


@pytest.mark.slow
def test_the_largest_of_many_gaps_in_noise_is_seldom_called_real():
    def is_called_real(seed):
        frame = simulated_frame(240, labels=4, noise=1, seed=seed)
        votes, values = Votes.from_frame(frame), np.arange(240) % 6
        text = " ".join(answer_of(votes, ByField, {"one": ["p0"]}, field=values))
        return "beyond chance" in text or "It depends" in text

    assert sum(map(is_called_real, range(20))) <= 2
