"""Labels and controls change between syncs, and the lead pastes what the messages advise."""

import re
import tomllib

import msgspec
import pytest

from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.ledger import Ledger
from lewidi_plugin.studio.tasks import LiveTask
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study
from tests.support.snapshots import USERS, snapshot_of
from tests.support.studio import choice, span


class Project:
    """Each task has one annotation. A label "Hate=0" has the alias 0."""

    def __init__(self, kind, *labels):
        self.kind, self.tasks, self.ledger, self.own = kind, {}, Ledger(), {}
        self.offer(*labels)

    def offer(self, *labels, name="q"):
        tag, child = ("Labels", "Label") if self.kind == "spans" else ("Choices", "Choice")
        parts = (label.partition("=") for label in labels)
        children = "".join(f'<{child} value="{a}" alias="{b or a}"/>' for a, _, b in parts)
        control = f'<{tag} name="{name}" toName="text" choice="{self.kind}">{children}</{tag}>'
        self.name, self.config = name, f'<View><Text name="text" value="$text"/>{control}</View>'

    def vote(self, *stored):
        for label in stored:
            id_, name = len(self.tasks) + 1, self.name
            at = f"2026-01-01T00:{id_:02}:00.000000Z"
            result = (
                span(0, 4, label, name) if self.kind == "spans" else choice(label, control=name)
            )
            annotation = {"id": id_, "completed_by": 1, "result": [result], "updated_at": at}
            task = {"id": id_, "data": {"text": "Some text"}, "annotations": [annotation]}
            task |= {"updated_at": at, "is_labeled": True, "overlap": 1}
            task |= {"total_annotations": 1, "cancelled_annotations": 0}
            self.tasks[id_] = msgspec.convert(task, LiveTask)

    def sync(self):
        """Each item's label, or why they are withheld."""
        project = snapshot_of(overlap=1).project.model_copy(update={"label_config": self.config})
        settings = Settings(controls={self.name: self.own})
        snapshot = Snapshot.of(project, USERS, self.tasks, settings, self.ledger)
        self.ledger = msgspec.json.decode(msgspec.json.encode(snapshot.ledger), type=Ledger)
        findings = Study(snapshot.answers, settings)
        if findings.withheld:
            return findings.withheld[self.name]
        labels = [item["hard"]["votes"] for item in findings.analyses[0].items()]
        if self.kind == "spans":
            return [spans[0]["label"] for spans in labels]
        return [label if self.kind == "single" else label[0] for label in labels]

    def follow(self, key, which=0):
        lines = re.findall(rf'{key} = (?:\{{.*?\}}|".*?")', self.sync())
        self.own |= tomllib.loads(lines[which])
        return self.sync()


KINDS = pytest.mark.parametrize("kind", ["single", "multiple", "spans"])


@KINDS
@pytest.mark.parametrize(("which", "earlier"), [(0, ["Hate", "Fine"]), (1, ["Fine", "Hate"])])
def test_swapped_aliases(kind, which, earlier):
    project = Project(kind, "Hate=0", "Fine=1")
    project.vote("0", "1")
    project.sync()
    project.offer("Fine=0", "Hate=1")
    assert project.follow("renamed_labels", which) == earlier
    project.vote("0")
    assert project.sync() == [*earlier, "Fine"]


@KINDS
def test_a_new_name_under_the_same_alias_needs_no_word(kind):
    project = Project(kind, "Hate=0", "Fine=1")
    project.vote("0", "1")
    project.sync()
    project.offer("Hateful=0", "Fine=1")
    assert project.sync() == ["Hateful", "Fine"]


@KINDS
def test_a_name_that_is_used_anew(kind):
    project = Project(kind, "Bad", "Mild")
    project.vote("Bad", "Mild")
    project.sync()
    project.offer("Awful", "Bad")
    project.vote("Awful", "Bad")
    assert '"Mild" = "ITS NAME NOW"' in project.sync()
    project.own = {"renamed_labels": {"Bad": "Awful", "Mild": "Bad"}}
    project.vote("Bad")
    assert project.sync() == ["Awful", "Bad", "Awful", "Bad", "Bad"]


@KINDS
def test_two_labels_are_renamed_at_once(kind):
    project = Project(kind, "a", "b")
    project.vote("a", "b")
    project.sync()
    project.offer("Yes", "No")
    project.vote("No")
    assert project.follow("renamed_labels") == ["Yes", "No", "No"]


def test_labels_that_are_joined_on_purpose_stay_so():
    project = Project("single", "Fine", "Unsure", "Old")
    project.own = {"renamed_labels": {"Unsure": "Fine"}}
    project.vote("Unsure")
    project.sync()
    project.offer("Fine", "Unsure")
    project.sync()
    project.vote("Unsure")
    assert project.sync() == ["Fine", "Fine"]


@pytest.mark.parametrize("kind", ["multiple", "spans"])
def test_each_new_option_needs_a_word_and_the_answers_that_had_it_count(kind):
    project = Project(kind, "race", "age")
    project.vote("race")
    project.sync()
    project.offer("race", "sex")
    project.vote("sex", "race")
    assert project.follow("asked_since") == ["sex", "race"]
    project.offer("race", "sex", "faith")
    assert "'faith' came after 2 of its answers" in project.sync()
    assert project.follow("asked_since", 1) == ["race", "sex", "race"]


@KINDS
def test_a_renamed_control(kind):
    project = Project(kind, "a", "b")
    project.vote("a")
    project.sync()
    project.offer("a", "b", name="tone")
    assert "in the place of 'q'" in project.sync()
    project.offer("a", "b")
    assert project.sync() == ["a"]

    project.offer("a", "b", name="tone")
    project.vote("b")
    project.own = {"asked_since": "2026-01-01T00:01:00Z"}
    assert project.sync() == ["b"]
