import pytest

from lewidi_plugin.studio.description import with_summary
from lewidi_plugin.studio.task_meta import Place, needs_writing, with_results


def results(p=0.5, **changes):
    stored = {"votes_digest": "1", "soft": {"votes": {"a": p, "b": 1 - p}}, "hard": {"votes": "a"}}
    return {Place("controls", "regard"): stored | changes}


@pytest.mark.parametrize(
    ("wanted", "material"),
    [
        (results(), False),
        (results(0.509), False),
        (results(0.511), True),
        (results(votes_digest="2"), True),
        (results(hard={"votes": "b"}), True),
        (results(soft={"mace": {"a": 0.5, "b": 0.5}}), True),
        ({}, True),
    ],
)
def test_a_material_change(wanted, material):
    assert needs_writing(with_results({}, results()), wanted) == material


@pytest.mark.parametrize("meta", [["mine"], "mine", {"lewidi": 1}, {"lewidi": {"format": 2}}])
def test_what_is_not_ours_is_not_overwritten(meta):
    assert not needs_writing(meta, results())


@pytest.mark.parametrize(
    "own", ["", "Ours.", "Two\nlines \\1", "[lewidi] a lost end mark, and our words"]
)
def test_the_users_description_is_kept(own):
    once = with_summary(own, "first [/lewidi]\nline")
    assert (
        with_summary(once + " After.", r"\2").lstrip()
        == f"{own}\n[lewidi] \\2 [/lewidi] After.".lstrip()
    )
