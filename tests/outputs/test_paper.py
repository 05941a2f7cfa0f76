"""`lewidi evaluate --paper` and `--models`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from lewidi_plugin.models import learners
from lewidi_plugin.models.evaluation import cross_validation
from lewidi_plugin.outputs.paper.tables import PaperTable, PValue
from tests.support.texts import simulated_frame

pytestmark = pytest.mark.slow

LABELS = ["negative", "neutral", "positive", "other"]


@pytest.fixture
def frame(monkeypatch):
    for name, value in {"TREES": 3, "STRENGTHS": (10.0,), "LEAF_SIZES": (1,)}.items():
        monkeypatch.setattr(learners, name, value)
    monkeypatch.setattr(cross_validation, "EVALUATION_FOLDS", 3)
    # Other processes would not have the values above.
    monkeypatch.setattr(cross_validation, "MAX_PROCESSES", 1)
    frame = simulated_frame(45, labels=3)
    frame["label"] = [LABELS[code] for code in frame.label]
    frame.to_csv("votes.csv", index=False)
    return frame


def test_the_whole_grid_and_its_tables(lewidi, frame, tiny_bert):
    options = ["--labels", ",".join(LABELS), "--pretrained", tiny_bert, "--json", "--with-names"]
    found = lewidi("evaluate", "votes.csv", "--paper=paper", *options).json
    models = found["models"]
    assert sum(name.startswith(("LR", "RF")) for name in models) == 2 * 2 * (4 + 2)
    assert {"votes_pretrained", "dawid_skene_pretrained"} < models["pooled"]["schemes"].keys()
    assert found["rankings"]["cross_entropy"]["ranks"].keys() == models.keys()
    assert len(found["questions"]["classifiers"]["macro_f1"]["ranks"]) == 4
    assert len(found["questions"]["ways_of_training"]["macro_f1"]["ranks"]) == 6

    written = {path.name for path in Path("paper").iterdir()}
    for table in ("agreement", "label_distribution", "f1", "soft_metrics", "folds"):
        assert {f"{table}.md", f"{table}.tex", f"{table}.csv"} <= written
    assert "critical_difference_classifiers.pdf" in written
    assert "135 votes by 3 annotators on 45 items" in Path("paper/methods.md").read_text()

    of_ensemble = models["LR, TF-IDF, ensemble"]["schemes"]["votes"]["micro_f1"]["mean"]
    assert of_ensemble > 0.8
    f1 = pd.read_csv("paper/f1.csv", index_col=[0, 1])["Micro-F1"]
    assert f1["Ensemble of annotators", "LR, TF-IDF"] == approx(of_ensemble, abs=1e-4)
    folds = pd.read_csv("paper/folds.csv").groupby("Model")["Micro-F1"].mean()
    assert folds["LR, TF-IDF, ensemble"] == approx(of_ensemble, abs=1e-4)

    kappas = pd.read_csv("paper/agreement.csv", index_col=[0, 1])["Cohen's κ"]
    wide = frame.pivot(index="item", columns="annotator", values="label")
    assert len(kappas) == 3 + 3
    assert kappas["p0", "p1"] == approx(cohen_kappa_score(wide.p0, wide.p1))


@pytest.mark.parametrize(
    ("chosen", "names"),
    [
        ("Pooled,single", ["pooled", "single"]),
        ("lr,ensemble,majority", ["LR, TF-IDF, majority", "LR, TF-IDF, ensemble"]),
        ("RF, TF-IDF, balanced", ["RF, TF-IDF, balanced"]),
    ],
)
def test_models_are_chosen_by_name_or_by_part(lewidi, frame, chosen, names):
    run = lewidi("evaluate", "votes.csv", "--encoder=tfidf", "--models", chosen, "--json")
    assert list(run.json["models"]) == [*names, "class prior"]


def test_predictors_and_parts_do_not_mix_in_one_value(lewidi, frame):
    run = lewidi("evaluate", "votes.csv", "--encoder=tfidf", "--models=pooled,ensemble,LR")
    assert "once for the predictors" in run.err


def test_the_advice_names_the_encoder_that_was_tested(lewidi, frame):
    run = lewidi("evaluate", "votes.csv", "--encoder=tfidf", "--models=pooled", "--json")
    assert run.json["recommended"] == {"predictor": "pooled", "encoder": "tfidf"}


def test_the_methods_give_the_estimate_where_items_were_selected(lewidi, frame):
    frame[(frame.annotator != "p0") | (frame.item < 30)].to_csv("votes.csv", index=False)
    found = lewidi("aggregate", "votes.csv", "--adaptive=3", "--json").json["controls"]["label"]
    alpha = found["estimated"]["agreement"]["krippendorff_alpha"]["value"]
    options = ["--adaptive=3", "--encoder=tfidf", "--models=pooled", "--paper=paper"]
    assert lewidi("evaluate", "votes.csv", *options).status == 0
    assert f"estimated α of {alpha:.2f}" in Path("paper/methods.md").read_text()


def test_a_tiny_p_is_not_shown_as_zero():
    PaperTable("ranks", "Ranks.", ["", "F1"], [["p", PValue(0.00002)]]).write(Path())
    assert r"\textless{} 0.001" in Path("ranks.tex").read_text()
    assert pd.read_csv("ranks.csv").F1[0] == 0.00002


def test_a_refused_run_leaves_no_folder(lewidi, frame):
    run = lewidi("evaluate", "votes.csv", "--encoder=tfidf", "--models=svm", "--paper=paper")
    assert "--models names 'svm'" in run.err
    assert not Path("paper").exists()


def test_users_text_stays_text(tmp_path):
    PaperTable("t", "A", ["Label"], [[r"=50% \input{x} | <b>"]]).write(tmp_path)
    assert r"=50\% \textbackslash{}input\{x\}" in Path("t.tex").read_text()
    assert "<b>" not in Path("t.md").read_text().replace(r"\<b", "")
    assert "'=50%" in Path("t.csv").read_text()


def test_the_quick_logistic_regression_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(learners, "STRENGTHS", (1.0,))
    random = np.random.default_rng(0)
    x, new = random.normal(size=(2, 40, 200))
    y = random.integers(3, size=40)
    theirs = LogisticRegression(tol=1e-8).fit(x, y).predict_proba(new)
    with_even_vote = (theirs * 40 + 1 / 3) / 41
    assert learners.logistic_regression(x, y, 3, new) == approx(with_even_vote, abs=0.01)


def test_the_paper_has_pseudonyms_and_the_same_scores(lewidi, frame):
    frame.assign(annotator="Zelda " + frame.annotator).to_csv("votes.csv", index=False)
    command = ["evaluate", "votes.csv", "--encoder=tfidf", "--models=pooled", "--json"]
    Path("lewidi.toml").write_text('ties = "annotator:Zelda p1"')
    scores = [
        lewidi(*command, option).json["models"]["pooled"]["schemes"]["votes"]["cross_entropy"]
        for option in ("--paper=paper", "--full")
    ]
    assert scores[0] == approx(scores[1], abs=1e-5)
    assert "annotator-1" in Path("paper/agreement.csv").read_text()
    assert [file for file in Path("paper").iterdir() if b"Zelda" in file.read_bytes()] == []
