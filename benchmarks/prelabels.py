"""How well the ensemble, trained on HS-Brexit's train split, predicts the dev split's votes.

python -m benchmarks.prelabels FOLDER

FOLDER holds HS-Brexit_train.json and HS-Brexit_dev.json from SemEval-2023 Task 11.
"""

import sys
from pathlib import Path

import numpy as np

from lewidi_plugin import read_votes
from lewidi_plugin.arrays import shares
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings

if __name__ == "__main__":
    train, dev = (read_votes(Path(sys.argv[1], f"HS-Brexit_{s}.json")) for s in ("train", "dev"))
    settings = Settings(groups={"target": ["Ann1", "Ann2", "Ann3"]})
    predictions = {
        "ensemble, two groups": Training(train, settings, None).fit().predict(dev.text).soft,
        "the train split's label rates": shares(train.counts).mean(axis=0),
    }
    for name, soft in predictions.items():
        print(
            f"{name}: cross-entropy {-(shares(dev.counts) * np.log(soft)).sum(axis=1).mean():.3f}"
        )
