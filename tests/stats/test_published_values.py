"""The design's worked examples, and values from the literature."""

import pytest
from pytest import approx

from lewidi_plugin import analyse, dawid_skene, read_votes
from tests.support.tables import votes_of

REGARD = ["neg", "neu", "pos", "oth"]


@pytest.mark.parametrize(
    ("given", "model", "scheme", "soft", "tied"),
    [
        ("pos pos neg", "pos", "votes", {"pos": 2 / 3, "neg": 1 / 3}, False),
        ("pos pos neg", "pos", "balanced", {"pos": 3 / 4, "neg": 1 / 4}, False),
        ("pos pos neg", "pos", "votes_pretrained", {"pos": 3 / 4, "neg": 1 / 4}, False),
        ("oth pos pos", "neu", "votes", {"pos": 2 / 3, "oth": 1 / 3}, False),
        ("oth pos pos", "neu", "balanced", {"pos": 3 / 4, "oth": 1 / 4}, False),
        ("oth pos pos", "neu", "votes_pretrained", {"pos": 0.5, "neu": 0.25, "oth": 0.25}, False),
        ("pos neg neu", "pos", "votes", {"pos": 1 / 3, "neg": 1 / 3, "neu": 1 / 3}, True),
        ("pos neg neu", "pos", "balanced", {"neg": 0.5, "pos": 0.25, "neu": 0.25}, False),
        ("pos neg pos", "pos", "votes", {"pos": 2 / 3, "neg": 1 / 3}, False),
        ("pos neg pos", "pos", "balanced", {"pos": 0.5, "neg": 0.5}, True),
    ],
)
def test_the_papers_examples(given, model, scheme, soft, tied):
    votes = votes_of(given.split(), labels=REGARD)
    item = analyse(votes, groups={"community": ["Ann2"]}, pretrained={"1": model}).item(0)
    assert item["soft"][scheme] == approx(soft)
    assert (scheme in item["tied"]) == tied
    assert soft[item["hard"][scheme]] == max(soft.values())


def test_cohens_kappa_of_two_raters():
    agreement = analyse(votes_of(*zip("10100", "11110", strict=True))).agreement
    assert agreement["cohen_kappa"].value == approx(2 / 7)


def test_agreement_from_counts():
    agreement = analyse(votes_of("bbb", "abb", "abb", "aab", "aaa")).agreement
    values = {name: estimate.value for name, estimate in agreement.items()}
    assert values["all_agree"] == approx(2 / 5)
    assert values["pairwise"] == approx(3 / 5)
    assert values["fleiss_kappa"] == approx(11 / 56)
    assert values["bennett_s"] == approx(1 / 5)
    assert values["krippendorff_alpha"] == approx(1 / 4)


@pytest.mark.parametrize(
    ("file", "scale", "measure", "published"),
    [
        ("krippendorff_4x12_missing", "nominal", "krippendorff_alpha", ".743"),
        ("krippendorff_4x12_missing", "ordinal", "krippendorff_alpha", ".815"),
        ("krippendorff_4x12_missing", "interval", "krippendorff_alpha", ".849"),
        ("krippendorff_4x12_missing", "ratio", "krippendorff_alpha", ".797"),
        ("krippendorff_4x12_missing", "nominal", "gwet_ac1", ".77515"),
        ("krippendorff_4x12_missing", "nominal", "fleiss_kappa", ".76248"),
        ("krippendorff_binary", "nominal", "krippendorff_alpha", ".095"),
        ("fleiss_1971", "nominal", "fleiss_kappa", ".4302445"),
        ("gwet_paradox_2x2", "nominal", "pairwise", ".85"),
        ("gwet_paradox_2x2", "nominal", "gwet_ac1", ".808"),
        ("gwet_paradox_2x2", "nominal", "fleiss_kappa", ".314"),
        ("gwet_abstractors_3x3", "nominal", "gwet_ac1", ".849"),
    ],
)
def test_reference_coefficients(lewidi, shared, file, scale, measure, published):
    run = lewidi("aggregate", shared / "reference" / f"{file}.csv", "--scale", scale, "--json")
    value = run.json["controls"]["label"]["agreement"][measure]["value"]
    assert round(value, len(published) - 1) == float(published)


def test_cross_kappa_of_googles_example(lewidi, shared):
    groups = ["--group", "x=X1,X2,X3", "--group", "y=Y1,Y2"]
    run = lewidi("aggregate", shared / "reference" / "xrr_google.csv", *groups, "--json")
    (pair,) = run.json["controls"]["label"]["group_pairs"]
    assert pair["groups"] == ["x", "y"]
    assert pair["cross_kappa"]["value"] == approx(0.1818182, abs=1e-7)


def test_dawid_and_skenes_patients(shared):
    votes = read_votes(shared / "reference" / "dawid_skene_1979.csv", repeats="all")
    fitted = dawid_skene(votes, smoothing=0)
    assert fitted.priors == approx([0.400, 0.422, 0.112, 0.067], abs=5e-4)
    assert fitted.posteriors[votes.items.index("35")] == approx([0, 0.948, 0.052, 0], abs=5e-4)


def test_dawid_skene_silences_the_target_group_of_hs_brexit(shared):
    votes = read_votes([shared / "lewidi" / f"HS-Brexit_{s}.json" for s in ("train", "dev")])
    analysis = analyse(votes, groups={"target": ["Ann1", "Ann2", "Ann3"]})
    (pair,) = analysis.group_pairs
    assert pair.differing == 169
    assert round(pair.support["dawid_skene"]["target"], 2) == 0.05
    assert round(pair.support["balanced_dawid_skene"]["target"], 2) == 0.49
    (siding,) = [w.message for w in analysis.warnings if w.kind == "sides_with_group"]
    assert siding.startswith("dawid_skene sides with 'rest'")
