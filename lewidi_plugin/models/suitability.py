"""Whether a stored model may still be used, after its control may have changed."""

import numpy as np

from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.models.linear.linear_fit import LinearFit
from lewidi_plugin.models.linear.regression import Link
from lewidi_plugin.models.trained_model import TrainedModel


def suits(model: TrainedModel, labels: LabelSet) -> bool:
    """Whether it was trained for these labels, in this order, as this kind of choice and scale."""
    header, fit = model.header, model.fits[0]
    if (header.labels, header.multiple) != (labels.columns, labels.is_multiple):
        return False
    # The scale shapes a fit only through its basis. A fit without one is the same on any scale.
    if not isinstance(fit, LinearFit):
        return True
    basis = Link.of(labels).basis
    return fit.basis.shape == basis.shape and np.allclose(fit.basis, basis, atol=1e-5)
