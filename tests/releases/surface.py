"""What programs can depend on: commands, flags, Python names and installed files.

Run as a script, it prints the Python interface of whichever lewidi it imports.
"""

import inspect
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

#: Evaluated in a folder of samples. They use every member that docs/reference/python.md names.
EXPRESSIONS = [
    "[list(votes.items), list(votes.annotators), list(votes.labels), len(votes)]",
    "[[caution.kind for caution in read_votes('ratings.csv').cautions]]",
    "list(Votes.from_frame(pd.read_csv('votes.csv')).annotators)",
    "analysis.to_dict()['agreement']",
    "analysis.item(0)",
    "list(analysis.labels)",
    "analysis.agreement['pairwise'].value",
    "analysis.by_label['negative'].specific.low",
    "analysis.confusions[0].share",
    "analysis.annotator_pairs[0].items",
    "{name: person.kappa_with_others.value for name, person in analysis.annotators.items()}",
    "analysis.groups['community'].overruled",
    "analysis.group_pairs[0].cross_kappa.high",
    "[len(analysis.options), [warning.kind for warning in analysis.warnings]]",
    "{name: one.soft.tolist()[:3] for name, one in analysis.schemes.items()}",
    "{name: [one.hard.tolist(), one.tied.tolist()] for name, one in analysis.schemes.items()}",
    "[fit.posteriors.tolist()[:3], fit.priors.tolist(), fit.rounds, fit.converged]",
    "[issubclass(InputError, LewidiError), issubclass(InputError, ValueError)]",
    "issubclass(LewidiWarning, UserWarning)",
    "analyse(read_votes('ruled.csv', adjudicators=['dee'])).item(0)",
    "list(Votes.from_frame(pd.read_csv('ruled.csv'), adjudicators=['dee']).annotators)",
]
_SETUP = """
import pandas as pd
from lewidi_plugin import *
votes = read_votes("votes.csv")
analysis = analyse(
    votes,
    groups={"community": ["cai"]},
    weights={"ana": 2},
    ties="pretrained",
    pretrained=dict.fromkeys(votes.items[::2], "neutral"),
)
fit = dawid_skene(votes)
"""


def python_values(expressions):
    names = {}
    exec(_SETUP, names)
    return {expression: eval(expression, names) for expression in expressions}


def python_signatures():
    """Each public name, with the parameters of those that are functions."""
    import lewidi_plugin

    public = {name: getattr(lewidi_plugin, name) for name in lewidi_plugin.__all__}
    public["Votes.from_frame"] = lewidi_plugin.Votes.from_frame
    return {name: _parameters(one) for name, one in public.items()}


def _parameters(function):
    if not inspect.isroutine(function):
        return {}
    described = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        described[parameter.name] = {"default": repr(parameter.default)}
        if parameter.kind != parameter.KEYWORD_ONLY:
            described[parameter.name]["place"] = place
    return described


def flags_by_command(help_for):
    """`help_for(*arguments)` gives what `lewidi ... --help` prints."""
    overview = help_for()
    commands = re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)
    return {"": _flags(overview)} | {command: _flags(help_for(command)) for command in commands}


def _flags(help_text):
    declarations = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", help_text, re.MULTILINE)
    return sorted(flag for declared in declarations for flag in declared.split(", "))


def documented_settings(project):
    """The keys of lewidi.toml and the environment's variables."""
    manual = (project / "docs" / "reference" / "settings.md").read_text("utf-8")
    first_cells = re.findall(r"^\| (`.*?`) \|", manual, re.MULTILINE)
    return sorted(name for cell in first_cells for name in re.findall(r"`(\w+)`", cell))


def installation(project):
    """What the project's wheel gives its users, besides the code."""
    with tempfile.TemporaryDirectory() as folder:
        build = [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", folder]
        subprocess.run([*build, project], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            names = wheel.namelist()
            metadata = "".join(wheel.read(n).decode() for n in names if ".dist-info/" in n)
    return {
        "files": [name for name in names if re.search(r"/label_config/|py\.typed", name)],
        "extras": re.findall(r"^Provides-Extra: (\S+)", metadata, re.MULTILINE),
        "programs": re.findall(r"^(\S+) = lewidi_plugin", metadata, re.MULTILINE),
    }


if __name__ == "__main__":
    print(json.dumps({"signatures": python_signatures(), "values": python_values(EXPRESSIONS)}))
