"""`lewidi train` and `lewidi predict`: the models, on files."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lewidi_plugin.cli.options import Encoder, Json, PredictorName, PretrainedName
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.session import vector_cache
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.models.predictors import is_trained

if TYPE_CHECKING:
    from lewidi_plugin.data.answers import Answers
    from lewidi_plugin.data.votes import Votes
    from lewidi_plugin.models.prediction import Model, Prediction
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.settings import Settings


@takes_source
def train(
    source: Source,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    predictor: PredictorName = None,
    encoder: Encoder = None,
    pretrained: PretrainedName = None,
    scheme: Annotated[
        str | None, Option(metavar="NAME", help="What `single` learns; balanced if not given.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a model on one control's votes."""
    from lewidi_plugin.models.trained_model import TrainedModel
    from lewidi_plugin.outputs.files.atomic import refuse_overwriting, replacing

    refuse_overwriting(output, source.files or [])
    settings = source.settings(
        predictor=predictor, pretrained=pretrained, encoder=encoder, train_scheme=scheme
    )
    answers = source.read(settings)
    votes = answers.votes(source.only_control(answers, settings), settings)
    for caution in votes.cautions:
        say(f"Warning: {caution.message}")
    with vector_cache() as cache:
        model = _fit(votes, settings, cache)
    with replacing(output) as file:
        file.write(model.to_bytes())
    members = model.header.members if isinstance(model, TrainedModel) else ()
    team = f" with {counted(len(members), 'member')}" if members else ""
    show(
        f"Wrote {model.version}{team} to {output}.",
        {"model": model.version, "labels": votes.label_set.columns, "members": members},
        as_json,
    )


def _fit(votes: "Votes", settings: "Settings", cache: "VectorCache") -> "Model":
    from lewidi_plugin.findings.pretrained_votes import with_pretrained_model
    from lewidi_plugin.models.external.pretrained import Pretrained
    from lewidi_plugin.models.training import Training

    if not is_trained(settings.predictor):
        labels = votes.label_set
        pretrained = Pretrained.chosen(settings, labels.columns, labels.is_multiple)
        if pretrained is None:
            raise InputError("These are not the regard labels, so name a model with --pretrained.")
        pretrained.load()
        return pretrained
    if shortfall := Training(votes, settings).shortfall():
        raise InputError(f"Cannot train `{settings.predictor}`: {shortfall}.")
    return Training(with_pretrained_model(votes, settings, cache), settings).fit(cache)


@takes_source
def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file from `lewidi train`.")],
    source: Source,
    per_annotator: Annotated[
        bool, Option("--per-annotator", help="Also each annotator's and each group's prediction.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Predict labels for the texts of a source."""
    from lewidi_plugin.models.external.pretrained import read_predictor
    from lewidi_plugin.models.trained_model import TrainedModel
    from lewidi_plugin.outputs.json_documents import prediction_document

    try:
        model = read_predictor(model_file.read_bytes())
    except OSError as error:
        raise InputError(
            f"{model_file}: {error.strerror}. Name a file from `lewidi train`."
        ) from None
    trained_for = []
    if isinstance(model, TrainedModel):
        source.text = source.text or list(model.header.text_fields)
        trained_for = [model.header.control]
    settings = source.settings()
    answers = source.read(settings, texts_only=True)
    texts = _texts(answers, [*settings.control, *trained_for], settings.text_fields)
    readable = {item: text for item, text in texts.items() if text}
    with vector_cache() as cache:
        prediction = model.predict(list(readable.values()), cache, per_member=per_annotator)
    if blank := [item for item in texts if item not in readable]:
        say(f"Warning: no prediction for the items without text: {listing(blank)}.")
    if as_json:
        show("", prediction_document(model.version, texts, prediction, per_annotator), as_json)
    else:
        print(_table(list(readable), prediction))


def _table(items: list[str], prediction: "Prediction") -> str:
    from lewidi_plugin.data.labels import label_name
    from lewidi_plugin.outputs.terminal.layout import text_table

    voices = [*prediction.groups.items(), *prediction.members.items()]
    multiple = prediction.hard.ndim > 1
    own = [prediction.likeliest(prediction.labels, soft, multiple) for _, soft in voices]

    def label(one: "Prediction", row: int) -> str:
        found = one.label(row)
        return found if isinstance(found, str) else label_name(found)

    rows = [
        (item, label(prediction, n), f"{prediction.score(n):.2f}", *(label(o, n) for o in own))
        for n, item in enumerate(items)
    ]
    return "\n".join(text_table(("Item", "Label", "Score", *(name for name, _ in voices)), rows))


def _texts(answers: "Answers", controls: list[str], fields: list[str]) -> dict[str, str]:
    candidates = (answers.text(name, fields) for name in (*controls, *answers.texts, ""))
    for candidate in chain(candidates, [answers.data.get("text")]):
        if candidate is not None and (texts := candidate.fillna("").astype(str).str.strip()).any():
            return dict(zip(texts.index, texts, strict=True))
    if len(answers.data):
        raise InputError(f"{answers.source} has no field `text`. Name the right one with --text.")
    return {}
