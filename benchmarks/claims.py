"""How often each kind of claim is made where it is false, and where its effect is plain.

python -m benchmarks.claims [TEAMS [FIRST_SEED]]

Each team is simulated from its seed: its size, groups, kind of answer, coverage, blanks and
prompts. People see an item's hidden score through noise of their own, and all follow one rule.
"""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import krippendorff
import numpy as np
import pandas as pd
from scipy.stats import norm

from lewidi_plugin.findings import claims_of
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.study.history import History
from lewidi_plugin.study.source import Session, Source

#: By sort of answer, the shares of the scores below each label's upper end.
CUTS = {
    "binary": [0.6],
    "rare": [0.94],
    "three": [0.3, 0.7],
    "sides": [0.5],
    "ratings": [0.15, 0.4, 0.65, 0.85],
    "slider": np.linspace(0.01, 0.99, 99),
    "multiple": [0.7],
}
SIZES = (2, 3, 4, 5, 8, 15, 30, 200)
#: The options that some kinds need.
ASKED_FOR_BY = {
    "gap": ("by", "kind"),
    "gap_depends_on_who_labels": ("by", "kind"),
    "agreement_changed": ("rounds", "round"),
    "orders_differ": ("systems", ["left", "right"]),
    "stands_in": ("model_annotators", ["column:machine"]),
}
#: By verdict, whether it is true of a team whose α this is.
VERDICTS = {
    "reliable": lambda alpha: alpha >= 0.8,
    "tentative": lambda alpha: alpha >= 0.667,
    "soft_labels_only": lambda alpha: 0 < alpha < 0.8,
    "near_chance": lambda alpha: alpha < 0.4,
}
#: With a rare label, few votes can show that someone does not read.
_WITH_COMMON_LABELS = tuple(sort for sort in CUTS if sort != "rare")
#: By kind of claim, what a team needs for it, and what makes the effect plain.
PLAIN = {
    "gap": {},
    "gap_depends_on_who_labels": {},
    "outvoted": {"least_people": 3},
    "careless": {"least_people": 3, "has_groups": False},
    "agrees_less": {"least_people": 3, "has_groups": False, "sorts": _WITH_COMMON_LABELS},
    "drift": {"least_people": 3, "has_groups": False, "sorts": _WITH_COMMON_LABELS},
    "rates_differently": {"sorts": ("ratings", "slider"), "least_people": 3},
    "favours_side": {"sorts": ("sides",)},
    "orders_differ": {"sorts": ("sides",), "community": 1},
    "agreement_changed": {},
    "differs_by_attribute": {"least_people": 15},
    "sway": {"sorts": ("binary", "three", "ratings")},
    "stands_in": {"sorts": ("binary", "three", "ratings"), "least_people": 3, "most_people": 8},
    "reliable": {"noise": 0.04},
    "tentative": {"noise": 0.28, "sorts": ("binary", "sides"), "items": 1_500},
    "soft_labels_only": {"noise": 0.9},
    "near_chance": {"noise": 4.0},
}


@dataclass(frozen=True)
class Team:
    seed: int
    people: int
    items: int
    sort: str
    noise: float
    #: How many are in the group "community". They come first.
    community: int
    #: "all", "three" or "uneven".
    coverage: str
    values: int
    has_blanks: bool
    #: None, "nested" within the values, or "crossed" with them.
    prompts: str | None

    @classmethod
    def drawn(
        cls, seed, sorts=tuple(CUTS), least_people=2, most_people=200, has_groups=True, **fixed
    ):
        random = np.random.default_rng([seed, 0])

        def one_of(*options):
            return options[random.integers(len(options))]

        people = one_of(*(size for size in SIZES if least_people <= size <= most_people))
        team = cls(
            seed=seed,
            people=people,
            items=one_of(100, 200, 400, 800),
            sort=one_of(*sorts),
            noise=one_of(0.25, 0.4, 0.6, 0.9, 1.5),
            community=one_of(0, 0, 1, people // 2) * has_groups,
            coverage="three" if people > 30 else one_of("all", "three", "uneven"),
            values=one_of(2, 2, 3, 6),
            has_blanks=one_of(False, True),
            prompts=one_of(None, None, "nested", "crossed"),
        )
        return replace(team, **fixed)

    def labels(self, scores):
        """From scores of unit variance, with a last axis for the options of a multiple choice."""
        codes = np.searchsorted(norm.ppf(CUTS[self.sort]), scores)
        if self.sort == "multiple":
            return [[name for name, tick in zip("abc", own, strict=True) if tick] for own in codes]
        names = {"sides": ["left", "right"], "three": ["a", "b", "c"]}.get(self.sort)
        return np.array(names)[codes[:, 0]] if names else codes[:, 0]

    def true_alpha(self):
        random = np.random.default_rng(0)
        scores = random.normal(size=(1, 40_000)) + self.noise * random.normal(size=(2, 40_000))
        codes = np.searchsorted(norm.ppf(CUTS[self.sort]), scores / np.hypot(1, self.noise))
        if self.sort in ("ratings", "slider"):
            return np.corrcoef(codes)[0, 1]
        return krippendorff.alpha(codes, level_of_measurement="nominal")


def who_votes(team, random):
    """The item and the person of each vote. The first person is among the most active."""
    activity = np.ones(team.people)
    if team.coverage == "uneven" or team.people > 30:
        activity = random.pareto(1.5, team.people) + 0.2
    activity[0] = max(activity[0], activity.sum() / 4) if team.people > 5 else activity.max()
    each = np.full(team.items, team.people if team.coverage == "all" else 3)
    if team.coverage == "uneven":
        each = random.integers(1, 7, team.items)
    turn = np.argsort(random.exponential(size=(team.items, team.people)) / activity, axis=1)
    item, place = np.nonzero(np.arange(team.people) < each[:, None])
    return item, turn[item, place]


def simulate(team, effect):
    """The votes, and the model's pre-label on each item."""
    random = np.random.default_rng([team.seed, 1])
    item, person = who_votes(team, random)
    value = random.integers(team.values, size=team.items)
    prompt = random.integers(10, size=team.items)
    if team.prompts == "nested":
        prompt = value * 10 + prompt % (5 if effect is None else 10)
    hidden = random.normal(size=(team.items, 3))
    if team.prompts:
        hidden = 0.87 * hidden + 0.5 * random.normal(size=(60, 3))[prompt]
    is_odd, is_first = person < max(team.community, 1), value[item] == 0
    has_attribute, later = np.arange(team.people) % 2 == 0, np.arange(team.items) % 2 == 0
    noise = np.where(later[item] & (effect == "agreement_changed"), team.noise / 4, team.noise)
    left, right = np.random.default_rng([team.seed, 2]).integers(5, size=(2, team.items))
    shift = {
        "orders_differ": 0.3 * (left - right)[item] * np.where(is_odd, 1, -1),
        "gap": 1.3 * is_first,
        "gap_depends_on_who_labels": 1.3 * (is_first & is_odd),
        "outvoted": 1.3 * (person == 0),
        "rates_differently": -0.8 * (person == 0),
        "favours_side": -1.3 * (person == 0),
        "differs_by_attribute": 0.8 * has_attribute[person],
    }.get(effect, np.zeros(len(item)))
    scores = hidden[item] + noise[:, None] * random.normal(size=(len(item), 3)) + shift[:, None]
    scores /= np.hypot(1, team.noise)
    at_random = {
        "careless": 1.0,
        "agrees_less": 1 / 2 if team.seed % 2 else 1 / 3,
        "drift": item >= team.items / 2,
    }.get(effect)
    if at_random is not None:
        is_random = (person == 0) & (random.random(len(item)) < at_random)
        scores[is_random] = random.normal(size=(np.count_nonzero(is_random), 3))
    is_blind = random.random(team.items) < 0.3
    guess = random.normal(size=hidden.shape)
    if effect == "sway":
        follows = ~is_blind[item] & (random.random(len(item)) < 0.35)
        scores[follows] = guess[item[follows]]
    machine = hidden if effect == "stands_in" else guess
    field = np.array(list("ABCDEF"))[value]
    field[team.has_blanks & (random.random(team.items) < 0.03)] = ""
    about_items = {"kind": field, "round": later * 1, "machine": team.labels(machine)}
    about_items |= {"left": left, "right": right}
    about_items |= {"template": prompt} if team.prompts else {}
    votes = pd.DataFrame({"item": item, "annotator": [f"p{one}" for one in person]})
    votes = votes.assign(label=team.labels(scores), annotation_id=np.arange(len(item)) + 1)
    prelabels = [
        PrelabelRecord(
            task=task,
            control="label",
            label=label if isinstance(label, list) else str(label),
            model="m",
            blind=bool(blind),
            blind_chance=0.3,
            after_annotation=0,
        )
        for task, (label, blind) in enumerate(zip(team.labels(guess), is_blind, strict=True))
    ]
    return votes.join(pd.DataFrame(about_items), on="item"), prelabels


def claims_on(team, effect=None):
    votes, prelabels = simulate(team, effect)
    people = sorted(set(votes["annotator"]), key=lambda name: int(name[1:]))
    options = {key: own for kind, (key, own) in ASKED_FOR_BY.items() if effect in (None, kind)}
    options |= {"scale": "interval"} if team.sort in ("ratings", "slider") else {}
    options |= {"multiple": True} if team.sort == "multiple" else {}
    if community := [name for name in people if int(name[1:]) < team.community]:
        options["groups"] = {"community": community}
    with TemporaryDirectory() as folder, Session() as session:
        options["people"] = Path(folder, "people.csv")
        rows = (f"{name},{'xy'[int(name[1:]) % 2]}\n" for name in people)
        options["people"].write_text(f"annotator,trait\n{''.join(rows)}")
        study = Source([], [], options, [], session, [votes]).load()
        resources = replace(
            study.resources,
            history=History(prelabels=prelabels if effect in (None, "sway") else ()),
        )
        blind = {str(one.task) for one in prelabels if one.blind}
        origin = np.where(study.answers.rows["item"].isin(blind), "manual", "prediction")
        answers = replace(study.answers, rows=study.answers.rows.assign(origin=origin))
        return claims_of(replace(study, answers=answers, resources=resources)["label"])


def false_claims(seeds):
    """By kind, in how many of these teams it is made and false. Nothing is there to find."""
    found = Counter()
    for team in map(Team.drawn, seeds):
        kinds = {claim.kind for claim in claims_on(team)}
        alpha = team.true_alpha()
        # Whole sets of ticks have another α than each option.
        is_known = team.sort != "multiple"
        found.update(
            one for one in kinds if one not in VERDICTS or (is_known and not VERDICTS[one](alpha))
        )
    return found


def hits(kind, seeds):
    """In how many of these teams it is made, of the right person if it names any."""
    count = 0
    for seed in seeds:
        needs = {"items": 800, "noise": 0.6 if kind != "agreement_changed" else 1.0} | PLAIN[kind]
        if kind in VERDICTS:
            needs = {"sorts": tuple(set(CUTS) - {"multiple"})} | needs
            needs["sorts"] = sorted(needs["sorts"])
        if kind == "outvoted":
            needs["has_groups"] = seed % 2
        team = Team.drawn(seed, **needs)
        team = replace(team, community=min(team.community, 1)) if kind == "outvoted" else team
        made = [claim for claim in claims_on(team, kind) if claim.kind == kind]
        count += any(
            not one.about or {"p0", "community", "rest", "machine"} & {*one.about} for one in made
        )
    return count


def main(teams=400, first_seed=0):
    false = false_claims(range(first_seed, first_seed + teams))
    for kind in PLAIN:
        plain = range(first_seed, first_seed + teams // 10)
        print(
            f"{kind:26} false in {false[kind] / teams:5.1%} of {teams}, "
            f"made in {hits(kind, plain) / len(plain):4.0%} of {len(plain)}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
