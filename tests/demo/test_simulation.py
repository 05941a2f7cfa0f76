from lewidi_plugin.demo.simulation import ANNOTATORS, BLIND_FRACTION, simulated_tasks
from lewidi_plugin.project.prelabel.prelabels import is_blind


def test_every_task_that_the_stream_may_begin_with_gets_a_prelabel():
    tasks = simulated_tasks({person: n for n, person in enumerate(ANNOTATORS)})
    votes = {task: len(fields["annotations"]) for task, fields in enumerate(tasks, start=1)}
    nearly_finished = [task for task, count in votes.items() if count == len(ANNOTATORS) - 1]
    untouched = [task for task, count in votes.items() if count == 0]

    assert len(nearly_finished) == 30
    assert not any(is_blind(task, BLIND_FRACTION) for task in nearly_finished)
    assert len(untouched) == 70
    assert any(is_blind(task, BLIND_FRACTION) for task in untouched)
