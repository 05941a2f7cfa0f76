"""The manual agrees with the code, and builds as a site."""

import inspect
import json
import re
import subprocess
import sys
from pkgutil import iter_modules

import pandas as pd
import pytest

import lewidi_plugin
from lewidi_plugin import cli
from lewidi_plugin.cli.help import COMMANDS
from lewidi_plugin.environment import Environment
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.settings import ChatSettings, Settings, load_settings
from lewidi_plugin.stats.aggregation.schemes import SCHEME_NAMES
from lewidi_plugin.telling import wording
from scripts import write_reference
from tests.support.manual import PAGES, ROOT, blocks_of


def text_of(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def test_the_commands_page_is_current():
    assert text_of("reference/commands") == write_reference.page(), "run scripts/write_reference.py"


def test_every_command_belongs_to_a_step_of_the_help():
    modules = {module.name for module in iter_modules(cli.__path__)}
    assert modules - COMMANDS.keys() == {"guide", "help", "options", "output", "session", "source"}


def test_every_flag_in_the_manual_exists():
    known = set(re.findall(r"--[a-z-]+", write_reference.page()))
    of_other_programs = {"--help", "--index-url", "--add-host"}
    for page in PAGES:
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", page.read_text("utf-8")))
        assert named - known - of_other_programs == set(), page


@pytest.mark.parametrize(
    ("model", "page"), [(Settings, "settings"), (ChatSettings, "model-annotators")]
)
def test_every_setting_is_listed_with_its_default(model, page):
    rows = [
        line.split("|")[1:3] for line in text_of(f"reference/{page}").splitlines() if "|" in line
    ]
    for name, field in model.model_fields.items():
        [default] = [default for names, default in rows if f"`{name}`" in names]
        if isinstance(field.default, float):
            assert f"{field.default:g}" in default, name
        elif isinstance(field.default, str | int) and field.default != "":
            assert json.dumps(field.default) in default, name


def test_every_variable_is_listed():
    page = text_of("reference/settings")
    assert [name for name in Environment.model_fields if f"`{name.upper()}`" not in page] == []


def test_the_examples_of_settings_and_json_load(tmp_path):
    path = tmp_path / "lewidi.toml"
    for block in (block for page in PAGES for block in blocks_of(page)):
        if block.language == "toml":
            path.write_text(block.code, "utf-8")
            assert load_settings(Environment(lewidi_config=path), 3) != Settings()
        elif block.language == "json":
            assert json.loads(block.code)


def test_the_python_page_has_every_public_name_and_parameter():
    page = text_of("reference/python")
    public = {name: getattr(lewidi_plugin, name) for name in lewidi_plugin.__all__}
    public["Votes.from_frame"] = lewidi_plugin.Votes.from_frame
    for name, one in public.items():
        if inspect.isroutine(one):
            [listed] = re.findall(rf"`{name}\((.*?)\)`", page)
            named, own = {*re.findall(r"\w+", listed)}, inspect.signature(one).parameters.keys()
            assert named - {"options"} <= own if "options" in named else named == own
        else:
            assert f"`{name}`" in page


def test_the_glossary_says_what_the_pages_and_the_report_say():
    glossary = text_of("explanation/glossary")
    measures = (term for kind in all_kinds() for term in kind.telling.all_measures.values())
    for term in (*measures, *wording.SCORES.values()):
        assert f"| {term.title} | {term.meaning} |" in glossary
    for scheme in SCHEME_NAMES:
        assert f"| `{scheme}` | {wording.scheme_meaning(scheme)} |" in glossary


def test_the_readmes_example():
    labels = ["negative", "positive", "positive", "positive", "negative"]
    frame = pd.DataFrame({"item": 1, "annotator": [*"abcde"], "label": labels})
    analysis = lewidi_plugin.analyse(lewidi_plugin.Votes.from_frame(frame), groups={"c": ["e"]})
    for scheme in ("votes", "balanced"):
        cells = "".join(f"| {100 * share:g}% " for share in analysis.schemes[scheme].soft[0])
        assert cells in (ROOT / "README.md").read_text("utf-8")


def test_the_links_outside_the_site_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md"):
        for path, anchor in re.findall(r"]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            assert (ROOT / path).exists()
            if anchor:
                headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text("utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_site_builds_with_no_broken_link(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path / "site"]
    built = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
