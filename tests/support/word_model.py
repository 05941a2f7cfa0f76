"""A lewidi model that labels as the small BERT does. A process loads it without torch, which
takes seconds to import."""

import pandas as pd

from lewidi_plugin import Votes
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from tests.support.tiny_bert import WORDS


def build(path):
    texts = [(f"{word} {n}", label) for word, label in WORDS.items() for n in range(10)]
    rows = [
        (item, person, label, text) for item, (text, label) in enumerate(texts) for person in "ab"
    ]
    votes = Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label", "text"]))
    training = Training(votes, Settings(encoder="tfidf", min_training_votes=20))
    path.write_bytes(training.fit().to_bytes())
    return path
