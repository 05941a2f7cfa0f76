"""What a release is asked to do when it is recorded. All votes are simulated."""

import json
import random
from pathlib import Path

import pandas as pd

from tests.support.studio import REGARD, choice, result

PEOPLE = ("ana", "ben", "cai")
WORDS = {"negative": "cruel", "neutral": "plain", "positive": "kind"}
ITEMS = 18

CONFIG = REGARD.replace(
    "</View>",
    '<Rating name="stars" toName="text" maxRating="3"/>\n'
    '<Choices name="topics" toName="text" choice="multiple">\n'
    '<Choice value="Work" alias="w"/><Choice value="Home"/></Choices></View>',
)

#: It sets every key. Those for all projects also apply to the live one.
SETTINGS = """\
format = 1
encoder = "tfidf"
pretrained = "none"
min_training_votes = 20
quiet_seconds = 0
poll_seconds = 3600
groups = { community = ["ann3@example.com"] }
ties = "group:community"
by = "topic"
columns = true
overruled_tab = true
blind_fraction = 0.3

[projects.9999]
control = ["regard"]
labels = ["no", "yes"]
scale = "ordinal"
checks = "gold"
anchor = true
threshold = 2
positive = "yes"
text_fields = ["prompt", "reply"]
weights = { ana = 2.0 }
exclude = ["ben"]
repeats = "all"
schemes = ["mace"]
min_votes = 3
predictor = "single"
train_scheme = "votes"
label_map = { toxic = "yes" }
hypothesis = "It is {}."
mask_terms = ["Velmari"]
prelabel_where = { language = "en" }
min_confidence = 0.5
write_balanced = false
public_url = "https://lewidi.example.com"

[projects.9999.controls.regard]
threshold = 1
"""

#: Each makes something that users keep. They run without the settings file.
STORING = [
    "train votes.csv -o pooled.model --encoder=tfidf --group=community=cai",
    "train votes.csv -o single.model --encoder=tfidf --predictor=single --scheme=dawid_skene",
    "train votes.csv -o ensemble.model --encoder=tfidf --predictor=ensemble",
    "train votes.csv -o pretrained.model --predictor=pretrained --pretrained=pooled.model",
    "train binary.csv -o encoder.model",
    "export votes.csv -o dataset --group=community=cai --with-groups --keep=topic"
    " --pretrained=pooled.model --splits=2,1,1",
]
#: Each reads the samples. Its JSON is recorded, and so is any file that it writes with -o.
READING = [
    "aggregate votes.csv --group=community=cai --weight=ana=2 --by=topic --checks=gold --anchor"
    " --ties=group:community --keep=topic -o labels.csv",
    "aggregate binary.csv --threshold=1 --scheme=mace --scheme=threshold -o labels.jsonl",
    "aggregate ratings.csv --scale=ordinal --labels=1,2,3,4,5 -o labels.tsv",
    "aggregate export.json --label-config=config.xml --group=community=4 -o export-labels.csv",
    "aggregate export.csv --control=regard --anonymise -o labels.json",
    "aggregate dataset -o dataset-labels.csv",
    "predict pooled.model new.csv --per-annotator",
    "predict single.model new.csv",
    "predict ensemble.model new.csv --per-annotator",
    "predict pretrained.model new.csv",
    "predict encoder.model new.csv",
    "evaluate evaluation.csv --encoder=tfidf",
]
#: In this order, on a project that is connected and synced. Only their keys are compared.
LIVE = [
    "connect {project} --url={backend} --yes",
    "sync {project}",
    "sync {project} --dry-run",
    "prelabel {project}",
    "aggregate --project={project}",
    "doctor {project}",
    "reopen {project} --top=1 --yes",
    "disconnect {project} --yes",
]


def requests(project):
    """Calls to each route. `project` is the id and the time of creation, as Label Studio sends."""
    tasks = [{"id": 1000 + n, "data": {"text": text}} for n, text in enumerate(_new_texts())]
    return [
        {"method": "GET", "url": "/health"},
        {"method": "GET", "url": "/"},
        {"method": "POST", "url": "/setup", "json": {"project": project, "schema": CONFIG}},
        {
            "method": "POST",
            "url": "/predict",
            "json": {"project": project, "label_config": CONFIG, "tasks": tasks},
        },
        {"method": "POST", "url": "/webhook", "json": {"project": project}},
        {"method": "GET", "url": f"/report/{project.partition('.')[0]}?by=topic"},
    ]


def write_inputs():
    votes = _votes(ITEMS)
    votes.to_csv("votes.csv", index=False)
    _votes(30).to_csv("evaluation.csv", index=False)
    binary = votes[votes.item <= 10].assign(label=votes.label.eq("negative").astype(int))
    binary.to_csv("binary.csv", index=False)
    ratings = votes.assign(label=votes.label.map({"negative": 1, "neutral": 3, "positive": 4}))
    ratings.pivot(index="item", columns="annotator", values="label").to_csv("ratings.csv")
    pd.DataFrame({"text": _new_texts()}).to_csv("new.csv", index_label="item")
    Path("config.xml").write_text(CONFIG)


def studio_tasks(people):
    """The last task has no vote, and the one before it lacks one."""
    votes = _votes(ITEMS)
    account = {name: person.id for name, person in zip(PEOPLE, people, strict=True)}
    tasks = []
    for _, own in votes.groupby("item"):
        annotations = [
            {"completed_by": account[vote.annotator], "result": _results(vote.label)}
            for vote in own.itertuples()
        ]
        data = {"text": own.text.iloc[0], "topic": own.topic.iloc[0]}
        tasks.append({"data": data, "annotations": annotations})
    tasks[-2]["annotations"].pop()
    tasks[-1]["annotations"].clear()
    return tasks


def write_json(name, document):
    Path(name).write_text(json.dumps(document, ensure_ascii=False) + "\n", encoding="utf-8")


def _votes(items):
    chance, labels, rows = random.Random(0), list(WORDS), []
    for item in range(1, items + 1):
        truth = labels[item % len(labels)]
        about_item = {
            "item": item,
            "text": f"He was {WORDS[truth]} on day {item}.",
            "topic": "work" if item % 2 else "home",
            "gold": truth if item <= 3 else "",
        }
        for person in PEOPLE:
            label = truth if chance.random() < 0.7 else chance.choice(labels)
            vote = {"annotator": person, "label": label, "lead_time": chance.randint(2, 9)}
            rows.append(about_item | vote)
    return pd.DataFrame(rows)


def _new_texts():
    return [f"She was {word} all week." for word in WORDS.values()]


def _results(label):
    place = list(WORDS).index(label)
    ticks = ["w", "Home"][:place]
    topics = [choice(*ticks, control="topics")] if ticks else []
    return [choice(label[:3]), result("stars", "rating", place + 1), *topics]
