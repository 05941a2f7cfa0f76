"""Preference pairs beside an exported data set, in the form that reward models are trained on."""

from collections.abc import Mapping
from pathlib import Path

from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.outputs.files.dataset import folder_name
from lewidi_plugin.outputs.files.plain_tables import write_table
from lewidi_plugin.study.leaderboard import Tournament
from lewidi_plugin.study.study import Study

_WITHOUT_TEXTS = (
    "The pairs hold the systems' names, as no fields with the texts were found. Name those with "
    "--pairs PROMPT,LEFT,RIGHT."
)
_FOR_THE_CARD = """
## Preference pairs

`pairs/` has {pairs} as JSON Lines, in the same splits. `chosen` and `rejected` are the two {what},
and `soft` is the share of the say that prefers `chosen`, with a tie as a half. Pairs that are tied
or not finished are left out.
"""


class Pairs:
    """Of the controls for which the settings ask for them."""

    def __init__(self, study: Study) -> None:
        asked = {
            name: Tournament.of(control)
            for name, control in study.controls.items()
            if len(control.counted)
            and ((own := control.settings.for_control(name)).systems or own.pairs)
        }
        self._tournaments = {name: own for name, own in asked.items() if not isinstance(own, str)}
        if asked and not self._tournaments:
            raise InputError(f"There are no pairs to export. {next(iter(asked.values()))}")

    @property
    def fields(self) -> list[str]:
        """Those that a leaderboard of the exported folder needs."""
        return [field for own in self._tournaments.values() for field in own.lineup.fields]

    @property
    def cluster(self) -> str | None:
        """The field whose values the splits must keep together, as a prompt recurs in many
        pairs."""
        return next(
            (own.clusters.field for own in self._tournaments.values() if own.clusters), None
        )

    @property
    def warnings(self) -> list[str]:
        return [] if all(own.has_texts for own in self._tournaments.values()) else [_WITHOUT_TEXTS]

    def write(self, folder: Path, split_of: Mapping[str, str]) -> str:
        """Returns the card's section on them."""
        written = 0
        for number, (name, tournament) in enumerate(self._tournaments.items(), start=1):
            place, pairs = folder / "pairs", tournament.pairs()
            place /= f"{number}-{folder_name(name)}" if len(self._tournaments) > 1 else ""
            place.mkdir(parents=True)
            for split, own in pairs.groupby(pairs["item"].map(split_of)):
                write_table(own, place / f"{split}.jsonl")
            written += len(pairs)
        what = "systems' names" if self.warnings else "texts"
        return (
            _FOR_THE_CARD.format(pairs=counted(written, "pair"), what=what)
            if self._tournaments
            else ""
        )
