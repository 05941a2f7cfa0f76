"""`lewidi train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Force,
    Json,
    WithNames,
)
from lewidi_plugin.cli.output import show, warn
from lewidi_plugin.cli.session import environment
from lewidi_plugin.cli.source import check_output, takes_source, under_pseudonyms
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.models.predictors import is_trained

if TYPE_CHECKING:
    from lewidi_plugin.models.prediction import Model
    from lewidi_plugin.models.trained_model import TrainedModel
    from lewidi_plugin.settings import Settings
    from lewidi_plugin.study.anonymity import Renamed
    from lewidi_plugin.study.control import ControlStudy
    from lewidi_plugin.study.source import Source


@takes_source(
    "predictor", "encoder", "pretrained", "finetune_from", "finetune_steps", "train_scheme"
)
def train(
    source: "Source",
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    with_names: WithNames = False,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.files.overwriting import is_model, refuse_foreign

    check_output(output, source)
    if not force:
        refuse_foreign(output, "a model", is_model)
    study = source.load()
    reading, renamed = study.answers.reading, None
    if not with_names:
        study, renamed = under_pseudonyms(replace(study, settings=_without_home(study.settings)))
    control = study.control_to_learn(source.session.store.vectors)
    warn(caution.message for caution in control.counted.cautions)
    name_of: dict[str, str] = {}
    model: Model
    share = None
    if is_trained(study.settings.predictor):
        model = trained = _trained(control)
        share = trained.header.pretrained_share
        members = control.training.header.members
        text = f"Wrote {model.version} with {counted(len(members), 'member')} to {output}."
        if share is not None:
            text += f" The pretrained model has {share:.0%} of the say in it."
        if renamed:
            name_of = _keep_key(trained, renamed)
            members = (*name_of.values(), *(one for one in members if one not in name_of))
            text += " It has pseudonyms. On this computer, `predict` shows the names."
    else:
        model = _pretrained(control)
        members = ()
        text = f"Wrote {model.version} to {output}."
    with replacing(output) as file:
        file.write(model.to_bytes())
    labels = control.counted.label_set.columns
    document = {
        "model": model.version,
        "labels": labels,
        "members": members,
        "pseudonyms": {name: pseudonym for pseudonym, name in name_of.items()},
        "pretrained_share": share,
    }
    show(text, document, as_json)
    return reading


def _without_home(settings: "Settings") -> "Settings":
    """The file names the models that it needs, and a home folder is called after its owner."""
    shortened = {}
    for key in ("encoder", "pretrained", "finetune_from"):
        path = Path(getattr(settings, key) or "")
        if path.is_relative_to(Path.home()):
            shortened[key] = f"~/{path.relative_to(Path.home()).as_posix()}"
    return settings.overridden(**shortened)


def _keep_key(model: "TrainedModel", renamed: "Renamed") -> dict[str, str]:
    """Saves who is who, and gives each member's name by their pseudonym."""
    from lewidi_plugin.data.names import natural_order
    from lewidi_plugin.models.name_keys import save_key

    members = set(model.header.members)
    names = natural_order(name for name, new in renamed.people.items() if new in members)
    people = {renamed.people[name]: name for name in names}
    groups = {new: name for name, new in renamed.groups.items()}
    save_key(environment().lewidi_data_dir, model.version, people, groups)
    return people


def _trained(control: "ControlStudy") -> "TrainedModel":
    if shortfall := control.training.shortfall():
        raise InputError(f"Cannot train `{control.settings.predictor}`: {shortfall}.")
    return control.training.fit(control.resources.cache)


def _pretrained(control: "ControlStudy") -> "Model":
    from lewidi_plugin.models.pretrained import chosen_pretrained

    labels = control.counted.label_set
    model = chosen_pretrained(
        control.settings, control.counted.name, labels.columns, labels.is_multiple
    )
    if model is None:
        raise InputError("These are not the regard labels, so name a model with --pretrained.")
    model.load()
    return model
