from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import f1_score, log_loss

from lewidi_plugin import Votes
from lewidi_plugin.models.evaluation import cross_validation, scores
from lewidi_plugin.models.evaluation.compared_models import ComparedModel
from lewidi_plugin.models.evaluation.folds import assign_folds
from lewidi_plugin.models.evaluation.ranks import rank_models
from tests.support.texts import simulated_frame

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_scikit_learn_and_scipy(seed):
    random = np.random.default_rng(seed)
    p, q = random.dirichlet(np.ones(4), (2, 30))
    truth, guess = random.integers(3, size=30), q.argmax(axis=1)
    assert scores.cross_entropy(np.eye(4)[truth], q) == approx(log_loss(truth, q, labels=range(4)))
    assert scores.jensen_shannon(p, q) == approx((jensenshannon(p, q, axis=1) ** 2).mean())
    entropies = (stats.entropy(soft, axis=1) / np.log(4) for soft in (p, q))
    assert scores.entropy_correlation(p, q) == approx(stats.pearsonr(*entropies).statistic)
    assert scores.f1(truth, guess, "macro") == approx(f1_score(truth, guess, average="macro"))
    assert scores.f1(truth, guess, "micro") == approx(f1_score(truth, guess, average="micro"))


def test_friedman_and_nemenyi():
    losses = np.random.default_rng(0).integers(6, size=(14, 4)) + np.arange(4.0)
    ranking, theirs = rank_models("abcd", losses), stats.friedmanchisquare(*losses.T).statistic
    assert ranking.chi_square == approx(theirs)
    assert ranking.f == approx(13 * theirs / (14 * 3 - theirs))
    assert ranking.p == approx(stats.f.sf(ranking.f, 3, 39))
    # Demšar (2006), section 3.2.2: four classifiers on 14 data sets.
    assert ranking.critical_difference == approx(1.25, abs=0.005)
    assert (
        rank_models("ab", np.ones((5, 2))).p,
        rank_models("ab", np.tile([1.0, 2], (5, 1))).p,
    ) == (1, 0)


@pytest.mark.parametrize(
    ("rivals_losses", "recommended"),
    [
        ([0.40, 0.41, 0.39, 0.40], "rival"),
        ([0.20, 0.78, 0.20, 0.78], "default"),
        ([0.60, 0.61, 0.59, 0.60], "default"),
    ],
    ids=["clearly better", "better within a standard error", "worse"],
)
def test_only_a_clearly_better_model_that_can_be_served_is_recommended(rivals_losses, recommended):
    models = [
        ComparedModel("default", None, {"predictor": "pooled"}),
        ComparedModel("rival", None, {"predictor": "ensemble"}),
        ComparedModel("the best, which cannot be served", None),
    ]
    losses = np.array([[0.5] * 4, rivals_losses, [0.1] * 4]).T
    assert cross_validation.recommend(models, losses).name == recommended


def test_copies_of_a_text_share_a_fold():
    frame = simulated_frame(50)
    copies = frame.assign(item=frame.item + 50, text=frame.text.str.upper())
    votes = Votes.from_frame(frame.merge(copies, how="outer"))
    folds = assign_folds(votes, 10)
    assert (folds[:50] == folds[50:]).all()
    assert np.bincount(folds).tolist() == [10] * 10


def test_the_quick_run_names_a_setting_and_shows_whom_a_model_serves(lewidi):
    frame = simulated_frame(80, noise=0.05)
    frame.loc[frame.annotator == "p2", "label"] = np.random.default_rng(0).integers(2, size=80)
    frame.assign(half=frame.item // 40).to_csv("votes.csv", index=False)
    options = ["votes.csv", "--encoder=tfidf", "--group=guessing=p2", "--by=half"]
    run = lewidi("evaluate", *options, "--plot=ranks.svg")
    assert run.out.splitlines()[-1].startswith('Use predictor = "')
    assert "class prior" in Path("ranks.svg").read_text()
    found = lewidi("evaluate", *options, "--json").json
    pooled, prior = (found["models"][name] for name in ("pooled", "class prior"))
    assert prior["schemes"]["votes"]["cross_entropy"]["mean"] == approx(np.log(2), abs=0.01)
    losses = {name: own["cross_entropy"]["mean"] for name, own in pooled["groups"].items()}
    assert losses["rest"] < 0.5 < 0.65 < losses["guessing"]
    assert list(pooled["by"]) == ["0", "1"]
    assert found["rankings"]["cross_entropy"]["p"] < 0.05


def test_what_cannot_be_evaluated(lewidi):
    simulated_frame(15).to_csv("votes.csv", index=False)
    assert "20 different texts" in lewidi("evaluate", "votes.csv").refusal()
    assert ".png, .svg or .pdf" in lewidi("evaluate", "votes.csv", "--plot=a.doc").refusal()
