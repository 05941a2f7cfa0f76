"""`lewidi train` and `lewidi predict`: the models, on files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lewidi_plugin.cli.output import Json, say, show
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.report.layout import columns
from lewidi_plugin.settings import Settings

if TYPE_CHECKING:
    from lewidi_plugin.answers import Answers
    from lewidi_plugin.models.model import Model
    from lewidi_plugin.votes import Votes


@takes_source
def train(
    source: Source,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    predictor: Annotated[
        str | None, Option(metavar="NAME", help="ensemble (the default) or pretrained.")
    ] = None,
    pretrained: Annotated[
        str | None, Option(metavar="MODEL", help="A hub classifier, a folder, or none.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a model on one control's votes."""
    from lewidi_plugin.files.atomic import replacing
    from lewidi_plugin.files.writing import refuse_overwriting

    refuse_overwriting(output, source.files or [])
    settings = source.settings(predictor=predictor, pretrained=pretrained)
    answers = source.read(settings)
    if len(names := source.controls(answers, settings)) > 1:
        raise InputError(
            f"A model is for one control. Choose one of {listing(names)} with --control."
        )
    votes = answers.votes(names[0], settings)
    for caution in votes.cautions:
        say(f"Warning: {caution.message}")
    model = _fit(votes, settings)
    with replacing(output) as file:
        file.write(model.to_bytes())
    header = model.header
    members = f" with {counted(len(header.members), 'member')}" if header.members else ""
    show(
        f"Wrote {header.version}{members} to {output}.",
        {"model": header.version, "labels": header.labels, "members": header.members},
        as_json,
    )


def _fit(votes: "Votes", settings: Settings) -> "Model":
    from lewidi_plugin.jobs.analysing import pretrained_labels
    from lewidi_plugin.models.model import Model
    from lewidi_plugin.models.pretrained import Pretrained
    from lewidi_plugin.models.training import Training

    if settings.predictor == "pretrained":
        if (pretrained := Pretrained.chosen(settings, votes.labels)) is None:
            raise InputError("These are not the regard labels, so name a model with --pretrained.")
        pretrained.load()
        return Model.of_pretrained(votes.name, pretrained)
    if shortfall := Training(votes, settings, None).shortfall:
        raise InputError(f"Cannot train an ensemble: {shortfall}.")
    return Training(votes, settings, pretrained_labels(votes, settings)).fit()


@takes_source
def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file from `lewidi train`.")],
    source: Source,
    per_annotator: Annotated[
        bool, Option("--per-annotator", help="Also each member's prediction.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Predict labels for the texts of a source."""
    from lewidi_plugin.models.model import Model
    from lewidi_plugin.report.document import prediction_document

    try:
        model = Model.from_bytes(model_file.read_bytes())
    except OSError as error:
        raise InputError(
            f"{model_file}: {error.strerror}. Name a file from `lewidi train`."
        ) from None
    settings = source.settings()
    texts = _texts(
        source.read(settings, texts_only=True), [*settings.control, model.header.control]
    )
    prediction = model.predict([text for text in texts.values() if text])
    if blank := [item for item, text in texts.items() if not text]:
        say(f"Warning: no prediction for the items without text: {listing(blank)}.")
    document = prediction_document(model, texts, prediction, per_annotator)
    if as_json:
        return show("", document, as_json)
    members = list(prediction.members) if per_annotator else []
    rows = [
        (
            item["id"],
            item["hard"],
            f"{item['soft'][item['hard']]:.2f}",
            *(max(own := item["annotators"][name], key=own.get) for name in members),
        )
        for item in document["items"]
        if item["soft"]
    ]
    return print("\n".join(columns([("Item", "Label", "Probability", *members), *rows])))


def _texts(answers: "Answers", controls: list[str]) -> dict[str, str]:
    candidates = [
        answers.texts[name] for name in (*controls, *answers.texts) if name in answers.texts
    ]
    candidates += [answers.data["text"]] if "text" in answers.data else []
    for candidate in candidates:
        texts = candidate.fillna("").astype(str).str.strip()
        if texts.ne("").any():
            return dict(zip(texts.index, texts, strict=True))
    if len(answers.data):
        raise InputError(f"{answers.source} has no field `text`. Add one, or give --label-config.")
    return {}
