"""What each statistic is called, what it means in one line, and how its numbers are written."""

from math import isfinite

from lewidi_plugin.stats.bootstrap import Estimate

MEASURES = {
    "krippendorff_alpha": (
        "Krippendorff's α",
        "Agreement beyond chance: 1 is perfect, 0 is guessing. The one to quote.",
    ),
    "fleiss_kappa": ("Fleiss's κ", "Much like α, but a near miss counts as any other."),
    "cohen_kappa": ("Cohen's κ", "Each pair's agreement beyond chance, averaged over the pairs."),
    "gwet_ac1": ("Gwet's AC1", "Agreement beyond chance that stays high when one label dominates."),
    "bennett_s": ("Bennett's S", "Agreement beyond picking labels with a die."),
    "pairwise": ("Pairs agree", "How often two votes on an item are the same."),
    "all_agree": ("All agree", "How often all votes on an item are the same."),
    "weighted_kappa_quadratic": ("Quadratic κ", "Cohen's κ with credit for near misses."),
    "spearman": ("Spearman's ρ", "Whether people put the items in the same order."),
}
SCHEMES = {
    "majority": "Each item's most frequent label alone.",
    "votes": "Each vote counts the same. Its hard label is the majority vote.",
    "balanced": "Each group that voted on an item has the same total weight.",
    "dawid_skene": "Weighs people by how well they track the estimated true label.",
    "balanced_dawid_skene": "Dawid-Skene within each group, then equal weight for the groups.",
    "votes_pretrained": "Vote shares, with the pretrained model as one more annotator.",
    "dawid_skene_pretrained": "Dawid-Skene, with the pretrained model as one more annotator.",
    "mace": "Weighs people by how seldom they seem to guess.",
    "threshold": "An item is positive once enough people say so.",
}
SCORES = {
    "micro_f1": ("Micro-F1", "How often it gives the majority's label."),
    "macro_f1": ("Macro-F1", "The same, with rare labels counting as much as common ones."),
    "cross_entropy": ("Cross-entropy", "How surprised it is by the votes. Lower is better."),
    "jensen_shannon": ("Jensen-Shannon", "How far its probabilities are off. Lower is better."),
    "entropy_correlation": ("Entropy r", "Whether it is unsure where people disagree."),
}


def number(value: float | Estimate | None, decimals: int = 2) -> str:
    value = value.value if isinstance(value, Estimate) else value
    return "-" if value is None or not isfinite(value) else f"{value:z.{decimals}f}"


def percent(value: float | Estimate | None) -> str:
    value = value.value if isinstance(value, Estimate) else value
    return "-" if value is None else f"{value:z.0%}"


def interval(estimate: Estimate) -> str:
    bounds = "" if estimate.low is None else f" [{estimate.low:z.2f}, {estimate.high:z.2f}]"
    return number(estimate) + bounds


def points(estimate: Estimate) -> str:
    """A difference of two shares, in percentage points."""
    value, low, high = estimate.value, estimate.low, estimate.high
    bounds = "" if low is None or high is None else f" [{low * 100:z.0f}, {high * 100:z.0f}]"
    return "-" if value is None else f"{value * 100:+z.0f}{bounds}"


def is_clear(estimate: Estimate) -> bool:
    """Whether its interval leaves out zero."""
    return (estimate.low or 0) > 1e-9 or (estimate.high or 0) < -1e-9
