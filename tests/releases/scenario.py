"""What the next release is asked to do when it is recorded. All votes are simulated.

The tests go by each release's samples, so this can grow with the product.
"""

import json
import random
from pathlib import Path

import pandas as pd

from tests.support import tiny_bert
from tests.support.spans import spans_in
from tests.support.studio import REGARD, choice, result

PEOPLE = ("ana", "ben", "cai")
WORDS = {"negative": "cruel", "neutral": "plain", "positive": "kind"}
ITEMS = 18
#: Enough for an estimate, which needs ten planned votes.
TASKS = 20
RULED_ITEMS = (1, 2, 5, 9)
#: Beyond this item, the community votes only where a plan asks it to.
LAST_WITH_COMMUNITY = 4
OVERLAP = 2

CONFIG = REGARD.replace(
    "</View>",
    '<Labels name="words" toName="text"><Label value="Tone"/><Label value="Time"/></Labels>\n'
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
write_balanced = true
adjudicators = ["demo@example.com"]
model_annotators = ["predictions:rival", "column:guess"]
drift_seconds = 0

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
label_studio_public_url = "https://studio.example.com"
epsilon = 0.2
adaptive = 5
rounds = "2026-03-01"
blur_text = true
finetune_from = "tiny-bert"
finetune_steps = 8
multiple = true
renamed_labels = { nope = "no" }
guidelines = "Is it toxic?"

[projects.9999.chat.judge]
url = "https://chat.example.com/v1"
model = "large"
key_variable = "JUDGE_KEY"
prompt = "{guidelines} Answer with one of {labels}."
temperature = 0.5
max_tokens = 50
parallel = 2

[projects.9999.controls.regard]
threshold = 1
"""

#: For a chat model whose replies the database keeps.
CHAT_SETTINGS = """\
model_annotators = ["chat:judge"]
guidelines = "How does the text regard the person?"
chat.judge = {{ url = "{url}", model = "any" }}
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
    "train ruled.csv -o ruled.model --encoder=tfidf --adjudicator=dee",
    "train votes.csv -o finetuned.model --encoder=tfidf --predictor=finetuned"
    " --finetune-from=tiny-bert --finetune-steps=40",
    "export export.json -o ruled-dataset --label-config=config.xml --adjudicator=1"
    " --control=regard --control=words --group=community=4 --with-groups --splits=2,1,1",
    "export export.json -o balanced-dataset --label-config=config.xml --adjudicator=1"
    " --control=regard --control=words --group=community=4 --with-balanced --splits=1,0,0",
    "plan pilot.csv -o group-plan.json --budget=11 --group=community=cai --missing-group=community",
    "plan pilot.csv -o budget-plan.json --budget=11",
]
#: Each reads the samples. Its JSON is recorded, and so is any file that it writes with -o.
READING = [
    "aggregate votes.csv --group=community=cai --weight=ana=2 --by=topic --checks=gold --anchor"
    " --ties=group:community --keep=topic -o labels.csv",
    "aggregate binary.csv --threshold=1 --scheme=mace --scheme=threshold -o labels.jsonl",
    "aggregate ratings.csv --scale=ordinal --labels=1,2,3,4,5 -o labels.tsv",
    "aggregate export.json --label-config=config.xml --group=community=4 --adjudicator=1"
    " -o export-labels.csv",
    "aggregate export.csv --control=regard --anonymise -o labels.json",
    "aggregate dataset -o dataset-labels.csv",
    "aggregate export.json --label-config=config.xml --adjudicator=1 --control=words -o spans.csv",
    "aggregate ruled.csv --adjudicator=dee --model-annotator=annotator:ben --rounds=batch"
    " -o ruled-labels.csv",
    "aggregate ruled-dataset -o ruled-dataset-labels.csv",
    "aggregate balanced-dataset",
    "aggregate group-plan.csv --plan=group-plan.json --group=community=cai",
    "aggregate budget-plan.csv --plan=budget-plan.json",
    "predict ruled.model new.csv --per-annotator",
    "predict finetuned.model new.csv",
    "predict pooled.model new.csv --per-annotator",
    "predict single.model new.csv",
    "predict ensemble.model new.csv --per-annotator",
    "predict pretrained.model new.csv",
    "predict encoder.model new.csv",
    "evaluate evaluation.csv --encoder=tfidf",
]
#: It is carried out between connecting the project and its first sync.
LIVE_PLAN = "reopen {project} --budget=13 --missing-group=community --control=regard --yes"
#: In this order, on a project that is connected and synced. Only their keys are compared.
LIVE = [
    "connect {project} --url={backend} --yes",
    "sync {project}",
    "sync {project} --dry-run",
    "prelabel {project}",
    "aggregate --project={project}",
    "doctor {project}",
    "plan --project={project} --budget=2 --control=regard",
    "reopen {project} --top=1 --yes",
    "disconnect {project} --yes",
]


def requests(project):
    """Calls to each route. `project` is the id and the time of creation, as Label Studio sends."""
    number = project.partition(".")[0]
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
        {"method": "GET", "url": f"/report/{number}?by=topic"},
        {"method": "GET", "url": "/projects/"},
        {"method": "GET", "url": f"/projects/{number}/"},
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
    _without_most_of_the_community(votes).to_csv("pilot.csv", index=False)
    rulings = votes[votes.item.isin(RULED_ITEMS) & (votes.annotator == "cai")]
    ruled = pd.concat([votes, rulings.assign(annotator="dee", label="negative")])
    ruled.assign(batch=1 + ruled.item // 10).to_csv("ruled.csv", index=False)
    _write_tiny_bert(Path("tiny-bert"))


def carry_out_plan_files():
    """Beside each plan, the pilot's votes with those that it asks for."""
    votes = _votes(ITEMS)
    for path in Path().glob("*-plan.json"):
        planned = [int(item["id"]) for item in json.loads(path.read_bytes())["items"]]
        further = votes[votes.item.isin(planned) & (votes.annotator == "cai")]
        if path.stem == "budget-plan":
            further = further.assign(annotator="eli")
        pilot = _without_most_of_the_community(votes)
        pd.concat([pilot, further]).to_csv(path.with_suffix(".csv"), index=False)


def carry_out_live_plan(release, line, project, community):
    """The last of the planned tasks is left open."""
    reopened = release.json(*line.format(project=project.id).split())["reopened"]
    texts = {task["id"]: task["data"]["text"] for task in project.tasks()}
    for place, task in enumerate(reopened[:-1]):
        answers = _results(list(WORDS)[place % 2], texts[task])
        community("POST", f"tasks/{task}/annotations/", {"result": answers, "lead_time": 4})


def studio_tasks(people, adjudicator):
    """The last task has no vote, and the one before it lacks one."""
    votes = _without_most_of_the_community(_votes(TASKS))
    account = {name: person.id for name, person in zip(PEOPLE, people, strict=True)}
    tasks = []
    for item, own in votes.groupby("item"):
        first = own.iloc[0]
        answers = [(account[vote.annotator], vote.label) for vote in own.itertuples()]
        if item in RULED_ITEMS:
            # With this label, no control is left untouched.
            answers.append((adjudicator.id, "positive"))
        annotations = [
            {"completed_by": person, "result": _results(label, first.text)}
            for person, label in answers
        ]
        data = {"text": first.text, "topic": first.topic, "guess": first.label[:3]}
        tasks.append({"data": data, "annotations": annotations})
    tasks[-2]["annotations"].pop()
    tasks[-1]["annotations"].clear()
    return tasks


def predictions():
    """A model annotator's, on the first tasks."""
    return [{"model_version": "rival", "result": [choice(label[:3])]} for label in [*WORDS] * 2]


def chat_reply(text):
    return next(label for label, word in WORDS.items() if word in text)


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


def _without_most_of_the_community(votes):
    return votes[(votes.annotator != "cai") | (votes.item <= LAST_WITH_COMMUNITY)]


def _results(label, text):
    place = list(WORDS).index(label)
    ticks = ["w", "Home"][:place]
    topics = [choice(*ticks, control="topics")] if ticks else []
    tone = text.split()[2]
    marks = [[f"{tone}:Tone"], [f"was {tone}:Tone"], [f"{tone}:Tone", "on day:Time"]][place]
    stars = result("stars", "rating", place + 1)
    return [choice(label[:3]), stars, *topics, *spans_in(text, marks)]


def _write_tiny_bert(folder):
    """A fine-tuned model fits only the very weights that it began from, so they are kept."""
    import torch
    from safetensors.torch import save_file

    folder.mkdir()
    weights = tiny_bert.build(folder) / "pytorch_model.bin"
    save_file(torch.load(weights), folder / "model.safetensors", {"format": "pt"})
    for pickled in (weights, folder / "optimizer.pt"):
        pickled.unlink()
