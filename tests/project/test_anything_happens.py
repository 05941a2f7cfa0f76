"""A simulated team labels while all that can happen to a project does, in a seeded order.

`LEWIDI_TEST_SEEDS=10` tries more orders.
"""

import os
import random
import re
import secrets
import tomllib
from collections import Counter
from contextlib import closing

import pytest
from pytest import approx

from lewidi_plugin.studio.task_meta import MATERIAL_CHANGE
from tests.support.services import LEWIDI, started
from tests.support.studio import choice, span

OVERLAP = 2


class Campaign:
    """It also keeps its own record of what each person gave, to check the votes against."""

    def __init__(self, studio, lewidi, settings, patched_processes, seed):
        self.chance = random.Random(seed)
        self.studio, self.lewidi, self.write_settings = studio, lewidi, settings
        self.patched_processes = patched_processes
        self.member, self.lead = (
            studio.sign_up(f"{role}-{secrets.token_hex(3)}@example.com") for role in ("kin", "lead")
        )
        self.voters, self.leads = [*studio.people, self.member], [self.lead]
        #: The labels' names now. Votes are recorded by their places here.
        self.labels, self.controls = ["Fine", "Rude", "Unsure"], ""
        self.given, self.ruled = {}, {}
        self.settings = {
            "groups": {"community": [self.member.email]},
            "adjudicators": [self.lead.email],
            "write_balanced": self.chance.random() < 0.7,
            "columns": True,
        }
        self.project = studio.project(config=self.config, overlap=OVERLAP)

    @property
    def config(self):
        choices = "".join(f'<Choice value="{label}"/>' for label in self.labels)
        regard = f'<Choices name="regard" toName="text">{choices}</Choices>'
        return f'<View><Text name="text" value="$text"/>{regard}{self.controls}</View>'

    def answer(self):
        place = self.chance.choice([0, 0, 1, 1, 2])
        results = [choice(self.labels[place])]
        if "topics" in self.controls and self.chance.random() < 0.5:
            results.append(choice("Work", control="topics"))
        if "words" in self.controls and self.chance.random() < 0.5:
            results.append(span(0, 4, "Slur"))
        return place, results

    def label(self):
        for person in self.chance.sample(self.voters, 3):
            try:
                task = person.next_task(self.project)["id"]
            except AssertionError:
                continue
            place, results = self.answer()
            person("POST", f"tasks/{task}/annotations/", {"result": results})
            self.given[task, person.id] = place

    def import_tasks(self):
        answers = {person.id: self.answer() for person in self.chance.sample(self.voters, OVERLAP)}
        annotations = [{"completed_by": who, "result": own} for who, (_, own) in answers.items()]
        texts = [{"data": {"text": f"Some text {self.chance.random()}"}} for _ in range(3)]
        labelled, *_ = self.project.add([texts[0] | {"annotations": annotations}, *texts[1:]])
        self.given |= {(labelled, who): place for who, (place, _) in answers.items()}

    def rename_a_label(self):
        place = self.chance.choice(list(self.given.values()))
        self.labels[place] += "r"
        self.project.patch(label_config=self.config)

    def add_a_multiple_choice(self):
        self.controls += '<Choices name="topics" toName="text" choice="multiple">'
        self.controls += '<Choice value="Work"/><Choice value="Home"/></Choices>'
        self.project.patch(label_config=self.config)

    def add_spans(self):
        self.controls += '<Labels name="words" toName="text"><Label value="Slur"/></Labels>'
        self.project.patch(label_config=self.config)

    def rule(self):
        task, _ = self.chance.choice(list(self.given))
        for lead in self.leads:
            self.ruled[task] = self.chance.randrange(3)
            lead.vote(task, self.labels[self.ruled[task]])

    def delete_the_members_account(self):
        self.voters.remove(self.member)
        self.studio.owner("DELETE", f"users/{self.member.id}/")

    def delete_the_leads_account(self):
        self.rule()
        self.check()
        self.studio.owner("DELETE", f"users/{self.leads.pop().id}/")

    def edit_someone_elses_answer(self):
        annotation = self.chance.choice(
            [one for task in self.project.tasks() for one in task["annotations"]]
        )
        others = [one for one in self.voters + self.leads if one.id != annotation["completed_by"]]
        edit = {"result": self.answer()[1]}
        self.chance.choice(others)("PATCH", f"annotations/{annotation['id']}/", edit)

    def reopen(self):
        run = self.lewidi("reopen", self.project.id, "--top=2", "--yes")
        assert run.status == 0 or "withheld" in run.err, run.err

    def kill_a_sync(self):
        self.import_tasks()
        dying = self.patched_processes("studio.api.client", "Studio.update_task", "die()")
        with started([*LEWIDI, "sync", str(self.project.id)], **dying) as sync:
            assert sync.process.wait(120) == -9

    def check(self):
        """Returns the controls that are withheld. The lead then does as the message says."""
        self.write_settings(**self.settings)
        aggregate = ("aggregate", "--project", self.project.id, "--json")
        before, unsynced = self.project.tasks(), self.lewidi(*aggregate)
        withheld = self.lewidi("sync", self.project.id, "--json").json["withheld"]
        tasks = self.project.tasks()
        assert [one["annotations"] for one in tasks] == [one["annotations"] for one in before]

        assert withheld.keys() <= {"regard"}
        for why in withheld.values():
            assert why in unsynced.err
            assert "regard: withheld" in self.project.get()["description"]
            for task, earlier in zip(tasks, before, strict=True):
                assert written(task).get("regard") in (None, written(earlier).get("regard"))
        if unsynced.status == 0:
            self.compare(tasks, unsynced.json)
        return withheld

    def compare(self, tasks, fresh):
        assert fresh["controls"] or fresh["spans"]
        for name, control in (fresh["controls"] | fresh["spans"]).items():
            items = {int(item["id"]): item for item in control["items"]}
            for task in tasks:
                stored, item = written(task).get(name), items.get(task["id"])
                if task["is_labeled"] and item and item["votes"] >= OVERLAP:
                    assert stored, (name, task["id"])
                if stored:
                    assert_same(stored, item, self.settings["write_balanced"])
            if name == "regard":
                assert {task: votes_in(item) for task, item in items.items()} == self.votes()
                rulings = {
                    task: one["ruling"]["label"] for task, one in items.items() if "ruling" in one
                }
                assert rulings == {task: self.labels[place] for task, place in self.ruled.items()}

    def votes(self):
        by_task = {task: Counter() for task, _ in self.given}
        for (task, _), place in self.given.items():
            by_task[task][self.labels[place]] += 1
        return by_task

    def follow(self, advice):
        line = re.search(r"renamed_labels = \{.*?\}", advice)[0]
        self.settings["controls"] = {"regard": tomllib.loads(line)}

    def close(self):
        for account in {self.member, self.lead} & {*self.voters, *self.leads}:
            self.studio.owner("DELETE", f"users/{account.id}/")


def written(task):
    ours = (task["meta"] or {}).get("lewidi", {})
    return ours.get("controls", {}) | ours.get("spans", {})


def votes_in(item):
    return {label: round(share * item["votes"]) for label, share in item["soft"]["votes"].items()}


def assert_same(stored, item, writes_balanced):
    assert stored["votes"] == item["votes"]
    assert ("balanced" in stored["hard"]) == writes_balanced
    assert ("final" in stored["hard"]) == (writes_balanced or "ruling" in item)
    for scheme, soft in stored["soft"].items():
        if isinstance(soft, list):
            places = [
                [(one["start"], one["end"], one["label"]) for one in own["hard"][scheme]]
                for own in (stored, item)
            ]
            assert places[0] == places[1]
            continue
        assert stored["hard"][scheme] == item["hard"][scheme]
        for label in soft.keys() | item["soft"][scheme].keys():
            fresh = item["soft"][scheme].get(label, 0)
            assert soft.get(label, 0) == approx(fresh, abs=MATERIAL_CHANGE + 1e-4)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEWIDI_TEST_SEEDS", 1))))
def test_the_tasks_show_a_fresh_aggregate_or_say_why_not(
    studio, lewidi, settings, patched_processes, seed
):
    with closing(Campaign(studio, lewidi, settings, patched_processes, seed)) as campaign:
        events = [
            campaign.import_tasks,
            campaign.rename_a_label,
            campaign.rename_a_label,
            campaign.add_a_multiple_choice,
            campaign.add_spans,
            campaign.rule,
            campaign.delete_the_members_account,
            campaign.delete_the_leads_account,
            campaign.edit_someone_elses_answer,
            campaign.edit_someone_elses_answer,
            campaign.reopen,
            campaign.kill_a_sync,
        ]
        campaign.chance.shuffle(events)
        for event in [campaign.import_tasks, *events]:
            print(event.__name__)
            event()
            campaign.label()
            withheld = campaign.check()
            assert bool(withheld) == (event == campaign.rename_a_label)
            if withheld:
                campaign.follow(withheld["regard"])
                assert campaign.check() == {}
