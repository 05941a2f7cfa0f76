"""`lewidi rule`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import Json
from lewidi_plugin.cli.output import show
from lewidi_plugin.cli.source import takes_source
from lewidi_plugin.errors import InputError

if TYPE_CHECKING:
    from lewidi_plugin.study.source import Source


@takes_source()
def rule(
    source: "Source",
    item: Annotated[str, Option(metavar="ID", help="The item, or the task.", show_default=False)],
    label: Annotated[
        list[str] | None,
        Option(
            "--label",
            metavar="LABEL",
            help="The label. Repeatable for a multiple choice, where `none` is no tick. For other "
            "kinds of answer, it is an annotator's name, `merged` or `none`.",
        ),
    ] = None,
    withdraw: Annotated[bool, Option("--withdraw", help="Take the ruling back.")] = False,
    note: Annotated[
        str | None, Option(metavar="TEXT", help="Why. Annotators never see it.")
    ] = None,
    author: Annotated[str | None, Option(metavar="NAME", help="Default: your login.")] = None,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.study import ruling

    if bool(label) == withdraw:
        raise InputError("Give either --label LABEL or --withdraw.")
    study = source.load(may_rule=True)
    control = study[study.answers.the_one_chosen(study.settings.control, "--control")]
    if (book := source.book(study)) is None:
        raise InputError(ruling.NO_BOOK)
    entry = ruling.rule(control, book, item.strip(), label or None, author, note or "")
    done = "The ruling is withdrawn"
    if entry.answer is not None:
        done = f"Ruled {control.telling.answer_in_words(entry.answer)!r}"
    then = "The next sync shows it in Label Studio."
    if not study.snapshot:
        then = f"Give every command `--rulings {source.settings.rulings}`."
    document = {"control": entry.control, "item": entry.item, "label": entry.answer}
    document |= {"by": entry.author, "at": entry.at, "note": entry.note}
    show(f"{done} on item {entry.item} of {control.name!r}. {then}", document, as_json)
    return study.answers.reading
