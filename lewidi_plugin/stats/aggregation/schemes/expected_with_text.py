"""`expected_with_text`: as `expected`, where a text model says what to expect before any vote."""

from dataclasses import replace

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.stats.aggregation.opinions import expected_by_group
from lewidi_plugin.stats.aggregation.scheme import FEW_LABELS, Requirement, SchemeInput
from lewidi_plugin.stats.aggregation.schemes import expected
from lewidi_plugin.stats.aggregation.schemes.balanced import mean_over_groups


def expected_from_text(given: SchemeInput) -> Floats:
    return mean_over_groups(expected_by_group(given.votes, given.options.from_text))


SCHEME = replace(
    expected.SCHEME,
    meaning="As expected, with a text model's guess as the start.",
    soft_labels=expected_from_text,
    requires=Requirement(
        is_met=lambda given: given.options.from_text is not None and FEW_LABELS.is_met(given),
        advice=lambda name, _: (
            f"{name!r} needs a single choice with few labels, and a model of its texts. A project "
            "has one once it is trained. Until then, use `expected`."
        ),
    ),
)
