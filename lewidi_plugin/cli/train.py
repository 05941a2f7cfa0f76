"""`lewidi train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Force,
    Json,
    WithNames,
)
from lewidi_plugin.cli.output import show, warn
from lewidi_plugin.cli.source import takes_source
from lewidi_plugin.errors import counted

if TYPE_CHECKING:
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
    from lewidi_plugin.models.spans.tagger import Tagger
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.files.overwriting import check_output, is_model, refuse_foreign
    from lewidi_plugin.study.shared_models import SharedModel

    check_output(output, source)
    if not force:
        refuse_foreign(output, "a model", is_model)
    study = source.load()
    shared, control = SharedModel.train(study, source.session.store.vectors, with_names)
    warn(caution.message for caution in control.counted.cautions)
    with replacing(output) as file:
        file.write(shared.to_bytes())

    header, name_of = shared.trained.header if shared.trained else None, shared.key.people
    members = (
        [*name_of.values(), *(one for one in header.members if one not in name_of)]
        if header
        else []
    )
    share = header.pretrained_share if header else None
    with_members = f" with {counted(len(members), 'member')}" if header else ""
    text = f"Wrote {shared.model.version}{with_members} to {output}."
    if share is not None:
        text += f" The pretrained model has {share:.0%} of the say in it."
    if isinstance(shared.model, Tagger):
        f1 = shared.model.header.held_out_f1
        text += f" On texts that it has not seen, its exact F1 with the votes is {f1:.2f}."
    if name_of:
        text += " It has pseudonyms. On this computer, `predict` shows the names."
    document = {
        "model": shared.model.version,
        "labels": control.counted.label_set.columns
        if control.counted.are_labels
        else control.analysis.labels,
        "members": members,
        "pseudonyms": {name: pseudonym for pseudonym, name in name_of.items()},
        "pretrained_share": share,
    }
    show(text, document, as_json)
    return study.answers.reading
