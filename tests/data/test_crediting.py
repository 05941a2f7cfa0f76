"""What an annotation counts as, on simulated exports."""

from pathlib import Path

import pytest

from lewidi_plugin import InputError, read_votes
from tests.support.files import export
from tests.support.studio import choice, span

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="hate" toName="text"><Choice value="Fine"/><Choice value="Hateful"/></Choices>
<Choices name="topics" toName="text" choice="multiple"><Choice value="Work"/><Choice value="Home"/>
</Choices><Labels name="words" toName="text"><Label value="Slur"/></Labels></View>"""
FINE, HATEFUL = choice("Fine", control="hate"), choice("Hateful", control="hate")
WORK, SLUR = choice("Work", control="topics"), span(0, 4, "Slur")
LEAD = 6


def at(minute):
    return f"2026-01-01T{minute // 60:02}:{minute % 60:02}:00.000000Z"


def by(person, *results, minute=0, **fields):
    times = {"created_at": at(minute), "updated_at": at(minute)}
    return {"completed_by": person, "result": list(results)} | times | fields


def write(*tasks, config=CONFIG):
    Path("config.xml").write_text(config)
    records = [
        {
            "id": item,
            "data": {"text": f"rude comment {item}"},
            "annotations": [one | {"id": item * 10 + n} for n, one in enumerate(annotations)],
        }
        for item, annotations in enumerate(tasks, start=1)
    ]
    return export("export.json", *records), "--label-config=config.xml"


def team(*results, minute=0):
    return [by(person, *results, minute=minute) for person in (1, 2, 3)]


class TestRulings:
    def test_an_untouched_control_is_not_ruled(self, lewidi):
        source = write([*team(HATEFUL, WORK, SLUR), by(LEAD, FINE, minute=1)])
        found = lewidi("aggregate", *source, f"--adjudicator={LEAD}", "--json").json
        final = {name: own["items"][0]["hard"]["final"] for name, own in found["controls"].items()}
        assert final == {"hate": "Fine", "topics": ["Work"]}
        [item] = found["spans"]["words"]["items"]
        assert [one["text"] for one in item["hard"]["final"]] == ["rude"]
        assert item["decided_by"] == "unanimous"
        assert found["spans"]["words"]["ignored"] == {"untouched_by_adjudicator": 1}

    def test_a_later_ruling_on_the_choice_leaves_an_earlier_one_on_the_spans(self, lewidi):
        rulings = [by(LEAD, span(5, 12, "Slur"), minute=1), by(LEAD, FINE, minute=2)]
        source = write([*team(HATEFUL, SLUR), *rulings])
        found = lewidi("aggregate", *source, f"--adjudicator={LEAD}", "--json").json
        assert found["spans"]["words"]["items"][0]["hard"]["final"][0]["text"] == "comment"

    def test_to_submit_the_only_control_empty_is_to_rule_for_none(self, lewidi):
        config = CONFIG[: CONFIG.index("<Choices")] + CONFIG[CONFIG.index("<Labels") :]
        source = write([*team(SLUR), by(LEAD, minute=1)], config=config)
        found = lewidi("aggregate", *source, f"--adjudicator={LEAD}", "--json").json
        assert found["spans"]["words"]["items"][0]["hard"]["final"] == []

    def test_a_voter_who_becomes_an_adjudicator_keeps_their_votes_and_group(self, lewidi):
        source = write(team(FINE), [*team(FINE)[:2], by(3, HATEFUL, minute=9)])
        Path("lewidi.toml").write_text(
            f'adjudicators = ["3"]\nrulings_since = {{ 3 = "{at(5)}" }}\ngroups = {{ g = ["3"] }}'
        )
        hate = lewidi("aggregate", *source, "--json").json["controls"]["hate"]
        assert [item["votes"] for item in hate["items"]] == [3, 2]
        assert hate["items"][1]["ruling"] == {"label": "Hateful", "stale": False, "by": "3"}
        assert hate["groups"]["g"]["votes"] == 1

        assert lewidi("export", *source, "--with-groups", "-o", "data-set").status == 0
        Path("lewidi.toml").unlink()
        read_back = lewidi("aggregate", "data-set", "--json").json["controls"]["hate"]
        assert read_back["counts"] == hate["counts"]


class TestAuthors:
    @pytest.mark.parametrize(
        ("fields", "reason"),
        [
            ({"updated_by": 2, "updated_at": at(1)}, "edited_by_others"),
            ({"updated_by": 2, "created_at": None}, "edited_by_others"),
            ({"parent_prediction": 17}, "from_predictions"),
            ({"updated_by": 3, "updated_at": at(1)}, None),
            ({"updated_by": 1}, None),
            ({"parent_prediction": 17, "lead_time": 2.5}, None),
            ({"parent_prediction": 17, "updated_by": 3}, None),
            (
                {
                    "completed_by": {"id": 3, "email": "c@x.org"},
                    "updated_by": 3,
                    "updated_at": at(1),
                },
                None,
            ),
        ],
    )
    def test_only_a_persons_own_answer_counts(self, lewidi, fields, reason):
        source = write([*team(FINE, WORK, SLUR)[:2], by(3, HATEFUL, WORK, SLUR) | fields])
        run = lewidi("aggregate", *source, "--json")
        for control in (*run.json["controls"].values(), *run.json["spans"].values()):
            assert control["counts"]["votes"] == (2 if reason else 3)
            assert control["ignored"] == ({reason: 1} if reason else {})
        assert ("Not counted: 1 annotation" in run.err) == bool(reason)

    def test_edits_in_bulk_need_a_decision(self, lewidi):
        edited = by(3, HATEFUL, updated_by=LEAD, updated_at=at(3))
        command = "aggregate", *write(*[[*team(FINE)[:2], edited]] * 10), "--control=hate", "--json"
        assert "at the top, set count_edits = true" in lewidi(*command).refusal()
        for value, votes in [("true", 30), ("false", 20)]:
            Path("lewidi.toml").write_text(f"count_edits = {value}")
            assert lewidi(*command).json["controls"]["hate"]["counts"]["votes"] == votes

    def test_a_ruling_that_an_annotator_has_overwritten_is_none(self, lewidi):
        source = write([*team(FINE), by(LEAD, HATEFUL, updated_by=2, updated_at=at(3))])
        found = lewidi("aggregate", *source, f"--adjudicator={LEAD}", "--json").json
        assert found["controls"]["hate"]["counts"]["rulings"] == 0

    @pytest.mark.parametrize(
        ("shown", "kept"), [("left", 1.0), ("right", 0.0), (None, None)], ids=str
    )
    def test_a_pairwise_prelabel_is_kept_only_if_the_answer_is_the_same(self, lewidi, shown, kept):
        def pick(side):
            return {"from_name": "better", "type": "pairwise", "value": {"selected": side}}

        prediction = {"result": [pick(shown)]} if shown else {}
        answer = by(1, pick("left") | {"origin": "prediction"}, prediction=prediction)
        export_file, _ = write([answer])
        found = lewidi("aggregate", export_file, "--json").json["controls"]["better"]
        assert found["annotators"]["1"]["kept_prelabels"] == kept


class TestLateControls:
    def test_a_control_that_nobody_has_touched_has_no_votes(self, lewidi):
        found = lewidi("aggregate", *write(team(FINE), team(HATEFUL)), "--json").json
        for control in (found["controls"]["topics"], found["spans"]["words"]):
            assert control["counts"]["votes"] == 0
            assert control["ignored"] == {"before_the_control": 6}

    @pytest.fixture
    def source(self):
        early = [team(FINE, minute=minute) for minute in range(20)]
        late = [team(FINE, *[WORK, SLUR][: 2 * (n % 2)], minute=29 + n) for n in range(1, 9)]
        return write(*early, *late)

    def test_one_that_was_first_used_late_is_withheld_until_the_lead_says(self, lewidi, source):
        found = lewidi("aggregate", *source, "--json").json
        assert (list(found["controls"]), found["spans"]) == (["hate"], {})
        why = found["withheld"]["words"]
        assert "nobody used it on the first 20 items" in why
        assert f'under [controls.words], set asked_since = "{at(19)}"' in why

        Path("lewidi.toml").write_text(
            f'[controls.words]\nasked_since = "{at(19)}"\n[controls.topics]\nasked_since = "start"'
        )
        found = lewidi("aggregate", *source, "--json").json
        assert found["spans"]["words"]["counts"]["votes"] == 24
        assert found["controls"]["topics"]["counts"]["votes"] == 84

    def test_an_early_silence_that_chance_explains_is_a_vote_for_none(self, lewidi):
        tasks = [team(FINE, *[WORK, SLUR][: 2 * (n % 7 == 6)], minute=n) for n in range(42)]
        found = lewidi("aggregate", *write(*tasks), "--rounds", at(3), "--json").json
        assert found["spans"]["words"]["counts"]["votes"] == 126
        rounds = found["controls"]["topics"]["rounds"]["each"]
        assert sum(one["votes"] for one in rounds) == 126


class TestLostLabels:
    @pytest.fixture
    def source(self):
        tasks = team(HATEFUL, WORK, SLUR), [*team(HATEFUL)[:2], by(3, FINE)]
        return write(*tasks, config=CONFIG.replace('"Hateful"', '"Hate"'))

    @pytest.mark.parametrize(
        "command",
        [
            ("aggregate", "-o", "out.csv"),
            ("aggregate", "--control=hate", "--report", "out.html"),
            ("export", "-o", "out"),
            ("train", "--control=hate", "-o", "out.model"),
            ("plan", "--control=hate", "--budget=1", "-o", "out.json"),
        ],
        ids=" ".join,
    )
    def test_nothing_is_written_and_the_line_to_add_is_given(self, lewidi, source, command):
        refusal = lewidi(*command, *source).refusal()
        assert 'under [controls.hate], set renamed_labels = { "Hateful" = "Hate" }' in refusal
        assert list(Path().glob("out*")) == []

    def test_the_other_controls_go_on(self, lewidi, source):
        run = lewidi("aggregate", *source, "--json")
        assert (list(run.json["controls"]), list(run.json["spans"])) == (["topics"], ["words"])
        assert run.json["withheld"]["hate"] in run.err
        assert lewidi("aggregate", *source, "--control=topics", "-o", "out.csv").status == 0

    @pytest.mark.parametrize(
        ("line", "labels"),
        [
            ('renamed_labels = { "Hateful" = "Hate" }', ["Hate", "Hate"]),
            ('dropped_labels = ["Hateful"]', ["Fine"]),
            ('labels = ["Fine", "Hate"]', ["Fine"]),
        ],
    )
    def test_the_lead_says_what_became_of_it(self, lewidi, source, line, labels):
        Path("lewidi.toml").write_text(f"[controls.hate]\n{line}")
        items = lewidi("aggregate", *source, "--json").json["controls"]["hate"]["items"]
        assert [item["hard"]["balanced"] for item in items] == labels

    @pytest.mark.parametrize(("old", "control"), [("Work", "topics"), ("Slur", "words")])
    def test_options_and_span_labels_too(self, lewidi, old, control):
        source = write(team(FINE, WORK, SLUR), config=CONFIG.replace(old, "New"))
        assert old in lewidi("aggregate", *source, "--json").json["withheld"][control]
        Path("lewidi.toml").write_text(f"[controls.{control}]\ndropped_labels = ['{old}']")
        found = lewidi("aggregate", *source, "--json").json
        assert (found["controls"] | found["spans"])[control]["counts"]["votes"] == 3

    def test_a_label_that_only_a_ruling_has(self, lewidi):
        source = write([*team(FINE), by(LEAD, HATEFUL)], config=CONFIG.replace("Hateful", "Hate"))
        run = lewidi("aggregate", *source, f"--adjudicator={LEAD}", "--control=hate")
        assert "'Hateful'" in run.refusal()

    def test_a_list_of_labels_from_before_the_renaming(self, lewidi):
        renamed = choice("Hate", control="hate")
        source = write(team(HATEFUL), team(renamed), config=CONFIG.replace("Hateful", "Hate"))
        run = lewidi("aggregate", *source, "--control=hate", "--labels=Fine,Hateful")
        assert "`labels` lists 'Hateful'" in run.refusal()

    def test_a_second_renaming_keeps_the_first(self, lewidi):
        source = write(team(HATEFUL, WORK), team(FINE), config=CONFIG.replace("Hateful", "Bad"))
        Path("lewidi.toml").write_text("[controls.hate]\nrenamed_labels = { Hateful = 'Hate' }")
        why = lewidi("aggregate", *source, "--json").json["withheld"]["hate"]
        assert '{ "Hateful" = "Bad", "Hate" = "Bad" }' in why

    def test_from_python(self, source):
        options = {"control": "hate", "label_config": "config.xml"}
        with pytest.raises(InputError, match="renamed_labels"):
            read_votes(source[0], **options)
        assert len(read_votes(source[0], renamed_labels={"Hateful": "Hate"}, **options)) == 6


def test_the_sample_exports(lewidi, shared):
    def read(name, *options):
        return lewidi("aggregate", shared / "projects" / f"{name}.json", *options, "--json").json

    spans = read("choice_ruling_wipes_spans", "--adjudicator=6")["spans"]["w"]
    assert [len(item["hard"]["final"]) for item in spans["items"]] == [1, 1]
    edited = read("ruling_edited_by_annotator", "--adjudicator=6")["controls"]["hate"]
    assert (edited["ignored"], edited["counts"]["rulings"]) == ({"edited_by_others": 2}, 0)
    assert read("predictions_as_votes")["controls"]["hate"]["ignored"] == {"from_predictions": 2}
