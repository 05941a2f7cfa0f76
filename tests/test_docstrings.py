"""The examples in the docstrings of the public API run, and give what they show."""

import doctest
import inspect

import pytest

import lewidi_plugin

PUBLIC = {name: getattr(lewidi_plugin, name) for name in lewidi_plugin.__all__}
PUBLIC["Votes.from_frame"] = lewidi_plugin.Votes.from_frame
FUNCTIONS = [name for name, one in PUBLIC.items() if inspect.isroutine(one)]


@pytest.mark.parametrize("name", [*FUNCTIONS, "Analysis"])
def test_the_example_runs(name):
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_explained(name):
    explained = inspect.getdoc(PUBLIC[name]).partition("Parameters\n")[2].partition("Returns\n")[0]
    for parameter in inspect.signature(PUBLIC[name]).parameters:
        assert f"\n{parameter} : " in explained
