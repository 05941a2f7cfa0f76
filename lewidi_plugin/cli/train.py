"""`lewidi train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    EncoderName,
    FinetuneFrom,
    FinetuneSteps,
    Json,
    PredictorName,
    PretrainedName,
)
from lewidi_plugin.cli.output import show
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.models.predictors import is_trained

if TYPE_CHECKING:
    from lewidi_plugin.findings.findings import ControlFindings
    from lewidi_plugin.models.prediction import Model
    from lewidi_plugin.models.trained_model import TrainedModel


@takes_source
def train(
    source: Source,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    predictor: PredictorName = None,
    encoder: EncoderName = None,
    pretrained: PretrainedName = None,
    finetune_from: FinetuneFrom = None,
    finetune_steps: FinetuneSteps = None,
    scheme: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The labels that the predictor `single` learns. Default: balanced."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a model on the votes, and save it in a file."""
    from lewidi_plugin.outputs.files.atomic import replacing

    source.check_output(output)
    settings = source.settings(
        predictor=predictor,
        pretrained=pretrained,
        encoder=encoder,
        train_scheme=scheme,
        finetune_from=finetune_from,
        finetune_steps=finetune_steps,
    )
    control = source.control_to_learn(source.read(settings))
    model: Model
    share = None
    if is_trained(settings.predictor):
        model = trained = _trained(control)
        share = trained.header.pretrained_share
        members = control.training.header.members
        text = f"Wrote {model.version} with {counted(len(members), 'member')} to {output}."
        if share is not None:
            text += f" The pretrained model has {share:.0%} of the say in it."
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
        "pretrained_share": share,
    }
    show(text, document, as_json)


def _trained(control: "ControlFindings") -> "TrainedModel":
    if shortfall := control.training.shortfall():
        raise InputError(f"Cannot train `{control.settings.predictor}`: {shortfall}.")
    return control.training.fit(control.resources.cache)


def _pretrained(control: "ControlFindings") -> "Model":
    from lewidi_plugin.models.external.pretrained import chosen_pretrained

    labels = control.counted.label_set
    model = chosen_pretrained(
        control.settings, control.counted.name, labels.columns, labels.is_multiple
    )
    if model is None:
        raise InputError("These are not the regard labels, so name a model with --pretrained.")
    model.load()
    return model
