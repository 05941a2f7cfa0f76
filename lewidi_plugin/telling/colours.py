"""One steady colour for each label. It always stands beside the label's name."""

import numpy as np

from lewidi_plugin.data.labels import LabelSet

#: Okabe and Ito's, which most colour-blind readers can tell apart.
_CATEGORIES = (
    "#d55e00",
    "#56b4e9",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#0072b2",
    "#c9b800",
    "#888888",
)
#: From the low end of a scale to the high end, as red, green and blue.
_RAMP = np.array([[33, 113, 181], [134, 190, 224], [190, 186, 176], [240, 168, 96], [204, 76, 2]])


def category_colour(place: int) -> str:
    return _CATEGORIES[place % len(_CATEGORIES)]


def colours_of(labels: LabelSet) -> dict[str, str]:
    if not labels.is_ordered:
        return {name: category_colour(at) for at, name in enumerate(labels.columns)}
    numbers = labels.numbers
    places = (numbers - numbers.min()) / (np.ptp(numbers) or 1) * (len(_RAMP) - 1)
    mixed = np.column_stack([np.interp(places, range(len(_RAMP)), own) for own in _RAMP.T])
    return {
        name: "#{:02x}{:02x}{:02x}".format(*own)
        for name, own in zip(labels.names, mixed.astype(int), strict=True)
    }
