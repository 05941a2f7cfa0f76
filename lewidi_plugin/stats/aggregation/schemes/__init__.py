"""The schemes: ways to turn an item's votes into a soft label."""

from importlib import import_module

from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.aggregation.scheme import Scheme

#: Each is a module of this package that defines `SCHEME`. Results list them in this order.
SCHEME_NAMES = (
    "votes",
    "balanced",
    "dawid_skene",
    "balanced_dawid_skene",
    "votes_pretrained",
    "dawid_skene_pretrained",
    "mace",
    "threshold",
    "final",
    "balanced_imputed",
    "expected",
    "expected_with_text",
    "consensus",
)

#: Outputs measure the others against these two: the majority vote, and equal voices.
MAJORITY_SCHEME = "votes"
BALANCED_SCHEME = "balanced"
FINAL_SCHEME = "final"
IMPUTED_SCHEME = "balanced_imputed"
TEXT_SCHEME = "expected_with_text"
#: The first of these that there is gives the items their labels, unless the user names another.
MAIN_SCHEMES = (FINAL_SCHEME, BALANCED_SCHEME, MAJORITY_SCHEME)


def scheme_named(name: str) -> Scheme:
    if name not in SCHEME_NAMES:
        raise InputError(f"{name!r} is no scheme. Use one of {listing(SCHEME_NAMES)}.")
    scheme: Scheme = import_module(f"{__name__}.{name}").SCHEME
    return scheme
