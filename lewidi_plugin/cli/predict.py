"""`lewidi predict`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lewidi_plugin.cli.options import Force, Json
from lewidi_plugin.cli.output import print_json, say, warn
from lewidi_plugin.cli.source import takes_source
from lewidi_plugin.errors import InputError, counted, listing

if TYPE_CHECKING:
    from lewidi_plugin.data.answers import Answers
    from lewidi_plugin.models.prediction import Prediction
    from lewidi_plugin.study.source import Source

_MARKUP = re.compile(r"</[a-z]\w{0,9}>")


@takes_source()
def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file from `lewidi train`.")],
    source: "Source",
    per_annotator: Annotated[
        bool, Option("--per-annotator", help="Also each annotator's and each group's prediction.")
    ] = False,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the input with the predictions: .csv, .tsv, .jsonl or .parquet.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.models.spans.pretrained import PretrainedTagger
    from lewidi_plugin.models.spans.tagger import Tagger
    from lewidi_plugin.models.spans.tags import SpanPrediction
    from lewidi_plugin.models.text.vectors import MemoryCache
    from lewidi_plugin.outputs.files.predictions import check_predictions_file, write_predictions
    from lewidi_plugin.outputs.json_documents import prediction_document
    from lewidi_plugin.outputs.terminal.models import prediction_table
    from lewidi_plugin.study.shared_models import SharedModel

    shared = SharedModel.read(model_file)
    model, trained_for = shared.model, []
    if trained := shared.trained:
        if "text_fields" not in source.options:
            source = source.with_options(text_fields=list(trained.header.text_fields) or None)
        trained_for = [trained.header.control]
    if output:
        check_predictions_file(output, source, force)
    settings, answers = source.settings, source.texts()
    if isinstance(model, Tagger | PretrainedTagger):
        if per_annotator:
            raise InputError("A model for spans knows no annotators. Drop --per-annotator.")
        texts = _texts_to_mark(answers, settings.control, settings.text_fields)
        with_text = {item: text for item, text in texts.items() if text}
        prediction: Prediction | SpanPrediction = model.predict(list(with_text.values()))
    else:
        texts = _texts(answers, [*settings.control, *trained_for], settings.text_fields)
        with_text = {item: text for item, text in texts.items() if text}
        cache = MemoryCache(source.session.store.vectors)
        prediction = model.predict(list(with_text.values()), cache, per_member=per_annotator)
        prediction = shared.key.named(prediction)
    if blank := [item for item in texts if item not in with_text]:
        warn([f"no prediction for the items without text: {listing(blank)}."])
    if output:
        rows = write_predictions(output, answers, list(with_text), prediction)
        say(f"Wrote {counted(rows, 'row')} to {output}.")
    if as_json:
        print_json(prediction_document(model.version, texts, prediction, per_annotator))
    elif not output:
        print(prediction_table(list(with_text), prediction))
    return answers.reading


def _texts(answers: "Answers", controls: list[str], fields: list[str]) -> dict[str, str]:
    """By item: the named fields, or the first control's that has any, or the field `text`."""
    if fields:
        candidates = [answers.text("", fields)]
    else:
        candidates = [answers.text(str(name), []) for name in (*controls, *answers.texts)]
    for candidate in (*candidates, answers.data.get("text")):
        if candidate is not None:
            texts = candidate.fillna("").astype(str).str.strip()
            if texts.any():
                return dict(zip(texts.index, texts, strict=True))
    if len(answers.data):
        raise InputError(f"{answers.source} has no field `text`. Name the right one with --text.")
    return {}


def _texts_to_mark(answers: "Answers", controls: list[str], fields: list[str]) -> dict[str, str]:
    """As `_texts`, but with the white space at their ends, which offsets count."""
    from lewidi_plugin.data.fields import required_field
    from lewidi_plugin.data.texts import encodable, field_text
    from lewidi_plugin.kinds.spans.control import SPANS

    if fields[1:]:
        raise InputError("Spans are marked in one text. Give --text once.")
    marked = [
        name
        for name in controls or answers.questions
        if answers.questions.get(name) and answers.questions[name].kind == SPANS
    ]
    if marked and not fields and marked[0] in answers.texts:
        cells = answers.texts[marked[0]]
    elif fields or "text" in answers.data:
        cells = answers.data[required_field(answers.data, next(iter(fields), "text"))]
        if any(_MARKUP.search(field_text(cell)) for cell in cells):
            warn(
                [
                    "some texts are HTML, and offsets count its tags. For a HyperText, "
                    "give --label-config."
                ]
            )
    else:
        return _texts(answers, [], [])
    texts = (encodable(field_text(cell)) for cell in cells)
    return {
        item: text if text.strip() else "" for item, text in zip(cells.index, texts, strict=True)
    }
