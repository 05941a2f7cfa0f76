"""Each public name has a docstring with an example that runs, and gives what it shows."""

import doctest
import inspect

import pytest

import lewidi_plugin

PUBLIC = {name: getattr(lewidi_plugin, name) for name in lewidi_plugin.__all__}
PUBLIC["Votes.from_frame"] = lewidi_plugin.Votes.from_frame
PUBLIC |= {
    f"{owner}.{name}": member
    for owner in ("Study", "Analysis", "Model", "Plan")
    for name, member in vars(PUBLIC[owner]).items()
    if inspect.isroutine(member) and not name.startswith("_")
}
FUNCTIONS = [name for name, one in PUBLIC.items() if inspect.isroutine(one)]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name):
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_explained(name):
    explained = inspect.getdoc(PUBLIC[name]).partition("Parameters\n")[2].partition("Returns\n")[0]
    for parameter in inspect.signature(PUBLIC[name]).parameters.keys() - {"self"}:
        assert f"\n{parameter} : " in explained
