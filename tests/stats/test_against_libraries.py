"""Seeded random tables, checked against independent implementations."""

from itertools import combinations, permutations, product

import krippendorff
import numpy as np
import pandas as pd
import pytest
from nltk.metrics import AnnotationTask, jaccard_distance, masi_distance
from pytest import approx
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix, f1_score
from statsmodels.stats.inter_rater import aggregate_raters, cohens_kappa, fleiss_kappa

from benchmarks.simulation import crowd
from lewidi_plugin import Votes, analyse, dawid_skene
from tests.support.oracles import crowd_kit_dawid_skene, crowd_kit_mace, wide
from tests.support.tables import random_frame

seeded = pytest.mark.parametrize("seed", range(12))


@seeded
def test_fleiss_and_bennett_match_statsmodels(seed):
    frame = random_frame(seed, complete=True)
    agreement = analyse(Votes.from_frame(frame)).agreement
    counts, _ = aggregate_raters(wide(frame))
    assert agreement["fleiss_kappa"].value == approx(fleiss_kappa(counts))
    assert agreement["bennett_s"].value == approx(fleiss_kappa(counts, method="randolph"))


@seeded
def test_alphas_match_krippendorff(seed):
    frame = random_frame(seed)
    analysis, table = analyse(Votes.from_frame(frame, scale="ordinal")), wide(frame).T
    for scale in ("nominal", "ordinal", "interval", "ratio"):
        expected = krippendorff.alpha(table, level_of_measurement=scale)
        assert analysis.agreement[f"krippendorff_alpha_{scale}"].value == approx(expected)
    for label, found in analysis.by_label.items():
        against_rest = table.eq(int(label)).astype(float).where(table.notna())
        expected = krippendorff.alpha(against_rest, level_of_measurement="nominal")
        assert found.krippendorff_alpha.value == approx(expected)


@seeded
def test_pair_coefficients_and_their_means_match_scikit_learn_and_scipy(seed):
    frame = random_frame(seed)
    analysis, table = analyse(Votes.from_frame(frame, scale="interval")), wide(frame)
    steps = list(range(1, frame["label"].max() + 1))
    oracles = {
        "cohen_kappa": cohen_kappa_score,
        "weighted_kappa_linear": lambda x, y: cohen_kappa_score(
            x, y, labels=steps, weights="linear"
        ),
        "weighted_kappa_quadratic": lambda x, y: cohen_kappa_score(
            x, y, labels=steps, weights="quadratic"
        ),
        "pearson": lambda x, y: stats.pearsonr(x, y).statistic,
        "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
        "kendall": lambda x, y: stats.kendalltau(x, y).statistic,
    }
    shared = [
        table[list(pair)].dropna().astype(int).T.to_numpy() for pair in combinations(table, 2)
    ]
    sizes = [pair.shape[1] for pair in shared]
    assert [pair.items for pair in analysis.annotator_pairs] == sizes
    for name, oracle in oracles.items():
        expected = [oracle(*pair) for pair in shared]
        assert [p.agreement[name].value for p in analysis.annotator_pairs] == approx(expected)
        assert analysis.agreement[name].value == approx(np.average(expected, weights=sizes))


def test_correlations_of_continuous_numbers_match_scipy():
    x, y = np.random.default_rng(0).multivariate_normal([1e6, 1e6], [[1, 0.6], [0.6, 1]], 300).T
    frame = pd.DataFrame({"item": [*range(300)] * 2, "annotator": np.repeat([1, 2], 300)})
    agreement = analyse(Votes.from_frame(frame.assign(label=[*x, *y]), scale="interval")).agreement
    assert agreement["pearson"].value == approx(stats.pearsonr(x, y).statistic)
    assert agreement["spearman"].value == approx(stats.spearmanr(x, y).statistic)
    assert agreement["kendall"].value == approx(stats.kendalltau(x, y).statistic)
    assert agreement["krippendorff_alpha_ratio"].value == approx(
        agreement["krippendorff_alpha"].value, abs=1e-4
    )


@seeded
def test_two_annotators_profiles_match_scikit_learn(seed):
    frame = random_frame(seed, complete=True).query("annotator < 2")
    analysis, (first, second) = analyse(Votes.from_frame(frame)), wide(frame).T.to_numpy()
    person = analysis.annotators["0"]
    assert person.kappa_with_others.value == approx(cohen_kappa_score(first, second))
    matrix = [[person.confusion[a].get(b, 0) for b in analysis.labels] for a in analysis.labels]
    assert matrix == confusion_matrix(second, first).tolist()
    specific = [label.specific.value for label in analysis.by_label.values()]
    assert specific == approx(f1_score(first, second, average=None))
    both_ways = np.triu(np.add(matrix, np.transpose(matrix)), 1)
    assert analysis.confusions[0].pairs == both_ways.max()


@seeded
def test_dawid_skene_matches_crowd_kit(seed):
    frame = random_frame(seed)
    ours = dawid_skene(Votes.from_frame(frame), max_iter=8, tol=0, smoothing=0)
    assert ours.rounds == 8
    assert ours.posteriors == approx(crowd_kit_dawid_skene(frame, 8), abs=1e-8)


def test_smoothed_dawid_skene_is_a_fixed_point_of_the_textbook_update():
    votes = Votes.from_frame(crowd(60, 5, 4, 3))
    belief = dawid_skene(votes, tol=1e-12).posteriors
    counts = np.full((len(votes.annotators), *[len(votes.labels)] * 2), 0.01)
    for item, person, label in zip(votes.item, votes.annotator, votes.label, strict=True):
        counts[person, :, label] += belief[item]
    again = np.tile(belief.sum(axis=0) + 0.01, (len(belief), 1))
    for item, person, label in zip(votes.item, votes.annotator, votes.label, strict=True):
        again[item] *= counts[person, :, label] / counts[person].sum(axis=1)
    assert belief == approx(again / again.sum(axis=1, keepdims=True), abs=1e-9)


@pytest.mark.slow
def test_mace_matches_crowd_kit_from_another_start():
    frame = crowd(400, 6, 6, 3).sort_values(["item", "annotator"])
    # crowd-kit's MACE is only right if annotators and labels first appear in sorted order.
    frame["label"] = pd.factorize(frame["label"])[0]
    ours = analyse(Votes.from_frame(frame), schemes=["mace"]).schemes["mace"].soft
    assert ours == approx(crowd_kit_mace(frame), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_alpha_on_sets_matches_nltk(seed):
    random = np.random.default_rng(seed)
    rows = [
        (person, item, frozenset(random.choice(list("abcd"), random.integers(1, 4))))
        for item, person in product(range(25), range(3))
    ]
    frame = pd.DataFrame(rows, columns=["annotator", "item", "label"])
    agreement = analyse(Votes.from_frame(frame)).agreement
    jaccard, masi = (AnnotationTask(rows, d).alpha() for d in (jaccard_distance, masi_distance))
    assert agreement["krippendorff_alpha_jaccard"].value == approx(jaccard)
    assert agreement["krippendorff_alpha"].value == approx(masi)


@seeded
def test_cross_kappa_of_two_people_is_cohens_kappa(seed):
    frame = random_frame(seed).query("annotator < 2")
    (pair,) = analyse(Votes.from_frame(frame), groups={"one": ["0"]}).group_pairs
    assert pair.cross_kappa.value == approx(cohen_kappa_score(*wide(frame).dropna().T.to_numpy()))


@seeded
def test_gwets_ac1_follows_its_formula_with_missing_votes(seed):
    frame = random_frame(seed)
    items = [list(votes) for _, votes in frame.groupby("item")["label"] if len(votes) > 1]
    agree = np.mean([np.mean([a == b for a, b in permutations(votes, 2)]) for votes in items])
    rates = [np.mean([v.count(label) / len(v) for v in items]) for label in set(frame["label"])]
    chance = sum(rate * (1 - rate) for rate in rates) / (len(rates) - 1)
    found = analyse(Votes.from_frame(frame)).agreement["gwet_ac1"].value
    assert found == approx((agree - chance) / (1 - chance))


@pytest.mark.parametrize("items", [400, 6000])
def test_intervals_match_statsmodels_large_sample_one(items):
    frame = crowd(items, 2, 2, 3)
    expected = cohens_kappa(confusion_matrix(*wide(frame).T.to_numpy()))
    analysis, width = analyse(Votes.from_frame(frame)), expected.kappa_upp - expected.kappa_low
    for found in (analysis.agreement["cohen_kappa"], analysis.annotators["0"].kappa_with_others):
        bounds = (expected.kappa_low, expected.kappa_upp)
        assert (found.low, found.high) == approx(bounds, abs=width / 10)
