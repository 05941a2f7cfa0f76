import warnings

import numpy as np


def wide(frame):
    return frame.pivot(index="item", columns="annotator", values="label")


def _crowd_kit(frame, name, **options):
    with warnings.catch_warnings(action="ignore"):
        from crowdkit import aggregation

        theirs = frame.rename(columns={"item": "task", "annotator": "worker"})
        soft = getattr(aggregation, name)(**options).fit_predict_proba(theirs)
    return soft.sort_index().sort_index(axis=1).to_numpy()


def crowd_kit_dawid_skene(frame, rounds):
    return _crowd_kit(frame, "DawidSkene", n_iter=rounds, tol=-np.inf)


def crowd_kit_mace(frame):
    return _crowd_kit(frame, "MACE", n_restarts=1)
