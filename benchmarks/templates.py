"""What lewidi makes of each of Label Studio's stock templates, with simulated answers.

python -m benchmarks.templates
"""

import json
import random
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from defusedxml import ElementTree

from lewidi_plugin import InputError, load
from lewidi_plugin.demo.servers import installed_studio

WORDS = ["north", "wind", "and", "sun", "were", "disputing", "which", "was", "stronger"]
#: What a task brings for a control whose labels are its own.
OWN_LABELS = [{"value": "first"}, {"value": "second"}]


@dataclass(frozen=True)
class Outcome:
    #: By control that is analysed, its kind and its α.
    analysed: dict
    #: By control, what it is.
    left_out: dict
    refusal: str = ""


def stock_templates():
    """By group and title, the label config."""
    pattern = "venv/**/label_studio/annotation_templates/*/*/config.yml"
    every = (yaml.safe_load(path.read_text()) for path in installed_studio().glob(pattern))
    free = (one for one in every if one["type"] == "community")
    return dict(sorted(((one["group"], one["title"]), one["config"]) for one in free))


def task_data(tags, text):
    by_tag = {
        "Paragraphs": lambda tag: [
            {tag.get("nameKey", "author"): "A", tag.get("textKey", "text"): text}
        ],
        "List": lambda _: [{"id": one, "body": text} for one in "abc"],
    }
    return {
        field: OWN_LABELS if "toName" in tag.attrib else by_tag.get(tag.tag, lambda _: text)(tag)
        for tag in tags.values()
        for field in re.findall(r"\$(\w+)", tag.get("value", "") + tag.get("valueList", ""))
    }


def value_of(tag, target, which, text):
    """One of two answers to a control, as the editor writes it."""
    labels = [one.get("alias") or one.get("value") for one in tag if one.tag in ("Label", "Choice")]
    labels = labels or [one["value"] for one in OWN_LABELS]
    label, first = labels[which % len(labels)], text.split()[0]
    buckets = [one.get("name") for one in tag if one.tag == "Bucket"]
    place = {
        "Image": {"x": 10 + 40 * which, "y": 10, "width": 30, "height": 30},
        "Text": {"start": 0, "end": len(first), "text": first},
        "HyperText": {"start": "/", "end": "/", "globalOffsets": {"start": 0, "end": len(first)}},
        "Paragraphs": {"start": "0", "end": "0", "startOffset": 0, "endOffset": len(first)},
        "Video": {"ranges": [{"start": 1 + 20 * which, "end": 10 + 20 * which}]},
    }.get(target.tag, {"start": 1 + 5 * which, "end": 4 + 5 * which})
    whole = {
        "Choices": {"choices": [label]},
        "Taxonomy": {"taxonomy": [[label]]},
        "Rating": {"rating": 1 + which},
        "TextArea": {"text": [" ".join(WORDS[4 * which :][:4])]},
        "Pairwise": {"selected": ("left", "right")[which]},
        "Ranker": {
            "ranker": {
                next(iter(buckets), tag.get("name")): [*"abc"][which:][: 1 if buckets else 3]
            }
        },
    }
    if tag.tag in whole:
        return whole[tag.tag] | (place if tag.get("perRegion") else {})
    return place | ({tag.tag.lower(): [label]} if tag.tag.endswith("Labels") else {})


def simulated(config, items=12):
    """Three people, of whom each gives the other answer one time in ten."""
    tags = {tag.get("name"): tag for tag in ElementTree.fromstring(config.strip()).iter()}
    controls = {name: tag for name, tag in tags.items() if "toName" in tag.attrib}
    chance = random.Random(0)
    for item in range(items):
        text, annotations = " ".join(chance.sample(WORDS, 5)), []
        for person in (1, 2, 3):
            which = (item + (chance.random() < 0.1)) % 2
            results = [
                {"from_name": name, "to_name": tag.get("toName"), "type": tag.tag.lower()}
                | {"value": value_of(tag, tags.get(tag.get("toName"), tag), which, text)}
                for name, tag in controls.items()
            ]
            annotations.append({"completed_by": person, "result": results})
        yield {"id": item + 1, "data": task_data(tags, text), "annotations": annotations}


def outcome(config):
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        Path(folder, "config.xml").write_text(config)
        Path(folder, "tasks.json").write_text(json.dumps(list(simulated(config))))
        try:
            found = load(
                Path(folder, "tasks.json"), label_config=Path(folder, "config.xml")
            ).to_dict()
        except InputError as error:
            return Outcome({}, {}, str(error))
    analysed = {
        name: (kind.replace("controls", "choices"), own["agreement"]["krippendorff_alpha"]["value"])
        for kind in ("controls", "spans", "rankings", "texts", "boxes", "ranges")
        for name, own in found[kind].items()
    }
    return Outcome(analysed, found["left_out"])


def table(outcomes):
    lines = ["| Group | Template | Analysed as | Left out |", "|---|---|---|---|"]
    for (group, title), own in outcomes.items():
        kinds = ", ".join(dict.fromkeys(kind for kind, _ in own.analysed.values())) or "**Refused**"
        left_out = own.left_out.values() or re.findall(r"\(([^()]+)\)", own.refusal)
        lines.append(f"| {group} | {title} | {kinds} | {', '.join(dict.fromkeys(left_out))} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table({name: outcome(config) for name, config in stock_templates().items()}))
