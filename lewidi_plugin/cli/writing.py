"""What the commands that write files have in common."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lewidi_plugin.cli.session import environment
from lewidi_plugin.cli.source import SourceContents
from lewidi_plugin.cli.source_options import SourceOptions

if TYPE_CHECKING:
    from lewidi_plugin.settings import Settings
    from lewidi_plugin.study.anonymity import Renamed


def check_output(
    path: Path, source: SourceOptions, settings: "Settings", plans: Sequence[Path] | None = None
) -> None:
    """Refuse a file that cannot be written or that the command reads, even under --force."""
    from lewidi_plugin.outputs.files.overwriting import check_place
    from lewidi_plugin.settings import settings_file

    models = [Path(name).expanduser() for name in (settings.pretrained, settings.encoder) if name]
    others = [settings_file(environment()), *(model for model in models if model.is_file())]
    check_place(path, [*source.input_files, *(plans or ()), *filter(None, others)])


def under_pseudonyms(contents: SourceContents) -> tuple[SourceContents, "Renamed"]:
    """For a file that is made to be shared. The cautions stay, as only the terminal gets them."""
    from lewidi_plugin.study.anonymity import pseudonymise

    renamed = pseudonymise(contents.answers, contents.settings)
    answers = replace(renamed.answers, cautions=contents.answers.cautions)
    return replace(contents, answers=answers, settings=renamed.settings), renamed
