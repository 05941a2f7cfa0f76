"""The four corpora of SemEval-2023 Task 11, as the task scores them."""

import json
from pathlib import Path

import pandas as pd

from lewidi_plugin import Votes

NAMES = ("HS-Brexit", "ArMIS", "ConvAbuse", "MD-Agreement")


def corpus(folder, name, split):
    """The votes, and the corpus's own hard label for each of their items."""
    entries = json.loads(Path(folder, f"{name}_{split}.json").read_bytes())
    rows = []
    for item, entry in entries.items():
        text, labels = entry["text"], entry["annotations"].split(",")
        if name == "ConvAbuse":
            text, labels = json.loads(text)["user"], [int(int(label) < 0) for label in labels]
        people = entry["annotators"].split(",")
        rows += [(item, *vote, text or "_") for vote in zip(people, labels, strict=True)]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])
    votes = Votes.from_frame(frame, labels=["0", "1"], repeats="all")
    return votes, [int(entries[item]["hard_label"]) for item in votes.items]
