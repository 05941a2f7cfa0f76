"""Simulated votes, for the benchmarks and the tests."""

import numpy as np
import pandas as pd


def crowd(items, annotators, per_item, labels, seed=0):
    """People of mixed skill, who give the true label or else a random one."""
    random = np.random.default_rng(seed)
    truth = random.choice(labels, items, p=random.dirichlet(np.full(labels, 8.0)))
    skill = random.uniform(0.35, 0.85, annotators)
    # Steps that add up to less than the number of people never reach the same person twice.
    steps = random.integers(1, max(annotators // per_item, 1) + 1, (items, per_item))
    person = (random.integers(annotators, size=(items, 1)) + steps.cumsum(axis=1)) % annotators
    knows = random.random(person.shape) < skill[person]
    label = np.where(knows, truth[:, None], random.integers(labels, size=person.shape))
    item = np.repeat(np.arange(items), per_item)
    return pd.DataFrame({"item": item, "annotator": person.ravel(), "label": label.ravel()})


def team(odd_one, seed, items=300):
    """Three to six people who label every item. "odd" is one of them, and behaves as told.

    Each item has a hidden score, which everyone sees with their own noise and cuts into two to
    four labels. A "clicker" ignores it, a "shifter" moves the cuts by 0.5 to 1 standard
    deviations, and a "swapper" exchanges two labels. Others answer a part at random.
    """
    random = np.random.default_rng(seed)
    people, labels = random.integers(3, 7), random.integers(2, 5)
    score = random.normal(size=items)
    rates = random.dirichlet(np.full(labels, 5.0))
    cuts = np.quantile(score, rates.cumsum()[:-1])
    seen = score + random.normal(size=(people, items)) * random.uniform(0.4, 0.9, (people, 1))
    if odd_one == "shifter":
        seen[0] += random.choice([-1, 1]) * random.uniform(0.5, 1.0)
    given = np.digitize(seen, cuts)
    if odd_one == "swapper":
        swap, pair = np.arange(labels), random.choice(labels, 2, replace=False)
        swap[pair] = pair[::-1]
        given[0] = swap[given[0]]
    if odd_one == "clicker":
        # Half click evenly, and half imitate the team's label rates.
        given[0] = random.choice(labels, items, p=rates if seed % 2 else None)
    is_random = {
        "a third at random": random.random(items) < 1 / 3,
        "half at random": random.random(items) < 1 / 2,
        "tires half way": np.arange(items) >= items / 2,
    }.get(odd_one, False)
    given[0] = np.where(
        is_random, random.choice(labels, items, p=rates if seed % 2 else None), given[0]
    )
    names = ["odd", *(f"colleague{n}" for n in range(1, people))]
    return pd.DataFrame(
        {
            "item": np.tile(np.arange(items), people),
            "annotator": np.repeat(names, items),
            "label": given.ravel(),
        }
    )


def config(control, labels):
    choices = "".join(f'<Choice value="{label}"/>' for label in labels)
    return (
        '<View><Text name="text" value="$text"/>'
        f'<Choices name="{control}" toName="text">{choices}</Choices></View>'
    )


def answer(control, label):
    value = {"choices": [label]}
    return [{"from_name": control, "to_name": "text", "type": "choices", "value": value}]


def sentences(count, seed=0):
    """Twenty made-up words each, of which a few are common and most are rare."""
    random = np.random.default_rng(seed)
    syllables = [a + b for a in "hkmnprtw" for b in "aeiou"]
    words = np.array(["".join(parts) for parts in random.choice(syllables, (20_000, 2))])
    return [" ".join(row) for row in words[random.zipf(1.2, (count, 20)) % len(words)]]


def studio_tasks(count, users, control, labels):
    """Tasks to import, one by one, each with a vote by every one of five users."""
    votes = crowd(count, 5, 5, len(labels)).sort_values(["item", "annotator"])
    return (
        {
            "data": {"text": text},
            "annotations": [
                {"completed_by": user, "result": answer(control, labels[label])}
                for user, label in zip(users, row, strict=True)
            ],
        }
        for text, row in zip(sentences(count), votes.label.to_numpy().reshape(-1, 5), strict=True)
    )


def span_result(text, start, end, label, control="words"):
    value = {"start": start, "end": end, "text": text[start:end], "labels": [label]}
    return {"from_name": control, "to_name": "text", "type": "labels", "value": value}


def marked_texts(count, lengths, slack, people=12, per_item=5, labels="AB", seed=0):
    """Tasks whose texts have 80 words, and their true spans as (item, start, end, label).

    A span has from `lengths[0]` to `lengths[1]` words. People of mixed skill miss some, mislabel
    some, add some, and move each edge by up to `slack` words.
    """
    random = np.random.default_rng(seed)
    skill = random.uniform(0.5, 0.95, people)
    tasks, truth = [], set()
    for item in range(1, count + 1):
        text = " ".join(f"w{word:03}" for word in random.integers(1_000, size=80))
        firsts = 5 + 40 * np.arange(2) + random.integers(8, size=2)
        true_spans = [
            (
                first,
                first + random.integers(lengths[0], lengths[1] + 1),
                random.choice(list(labels)),
            )
            for first in firsts
        ]
        truth |= {
            (str(item), 5 * first, 5 * after - 1, label) for first, after, label in true_spans
        }
        annotations = []
        for person in random.choice(people, per_item, replace=False):
            spans = [_as_seen(span, skill[person], slack, labels, random) for span in true_spans]
            if random.random() > skill[person]:
                first = random.integers(76)
                spans.append((first, first + lengths[0], random.choice(list(labels))))
            places = [
                (max(0, 5 * a), min(5 * b - 1, len(text)), label)
                for a, b, label in filter(None, spans)
            ]
            result = [
                span_result(text, int(a), int(b), str(label)) for a, b, label in places if a < b
            ]
            annotations.append({"completed_by": int(person) + 1, "result": result})
        tasks.append({"id": item, "data": {"text": text}, "annotations": annotations})
    return tasks, truth


def _as_seen(span, skill, slack, labels, random):
    first, after, label = span
    if random.random() > skill:
        return None
    if random.random() > (1 + skill) / 2:
        label = random.choice(list(labels))
    is_loose = random.random(2) > (skill if slack == 1 else 0.2)
    moved = random.integers(-slack, slack + 1, size=2) * is_loose
    return first + moved[0], after + moved[1], label
