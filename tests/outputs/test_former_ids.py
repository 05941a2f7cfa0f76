"""Ties are drawn by an item's id, and go the same way once a name is taken out of it."""

from pathlib import Path

import pandas as pd


def test_a_new_id_changes_no_label(lewidi):
    rows = [f"Anna_{n},{name},{name[0]},Text {n}" for n in range(20) for name in ("Anna", "Ben")]
    Path("votes.csv").write_text("\n".join(["item,annotator,label,text", *rows]))
    lewidi("aggregate", "votes.csv", "-o", "labels.csv")
    lewidi("export", "votes.csv", "--splits=1,0,0", "-o", "set")
    table = pd.read_parquet("set/data/train.parquet")
    assert table.item.str.startswith("annotator-").all()
    assert table.hard_votes.tolist() == pd.read_csv("labels.csv").label.tolist()
    again = lewidi("aggregate", "set", "--json").json["controls"]["label"]["items"]
    assert {item["hard"]["balanced"] for item in again} == {None}
