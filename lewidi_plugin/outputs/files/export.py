"""From a study to a folder that can be published."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing
from lewidi_plugin.findings.anchoring import Sway
from lewidi_plugin.findings.certainty import about_dropped, sure_enough
from lewidi_plugin.findings.estimated import about_collection
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.counting import only_on
from lewidi_plugin.outputs.files.benchmark import benchmark_fields, write_benchmark
from lewidi_plugin.outputs.files.data_card import data_card
from lewidi_plugin.outputs.files.dataset import DataSet
from lewidi_plugin.outputs.files.pairs import Pairs
from lewidi_plugin.outputs.files.splits import SPLITS, Splitting
from lewidi_plugin.stats.aggregation.withholding import other_cautions
from lewidi_plugin.study.anonymity import LeftOut, anonymise, shapes_labels
from lewidi_plugin.study.history import History
from lewidi_plugin.study.scoring.scoring import scoring_of
from lewidi_plugin.study.study import Study
from lewidi_plugin.telling.wording import interval

_SHOWS_A_GROUPS_VOTES = (
    "The balanced labels still show how a small group voted or what it wrote, though not "
    "who is in it. Whoever knows the team may know that, so get their consent."
)
_CHOICES = [
    Remedy(
        "readers may see every label and each pseudonym's group and weight, which shows all the "
        "votes of a small group's members",
        ["--with-groups"],
    ),
    Remedy(
        "they may see every label but not who gave a vote, which still shows how a small group "
        "voted",
        ["--with-balanced"],
    ),
    Remedy(
        "they may see only the votes under pseudonyms and the majority's labels, with no balanced "
        "or final one",
        ["--without-groups"],
    ),
]


@dataclass(frozen=True)
class Exported:
    #: How many items each has.
    splits: dict[str, int]
    left_out: list[str]
    warnings: list[str]
    #: The line on how the source was read, without anyone's name.
    reading: str
    #: Whose votes --min-certainty has left out.
    dropped: list[str]


@dataclass(frozen=True)
class Export:
    """What is to be published."""

    with_groups: bool
    with_balanced: bool
    without_groups: bool
    keep: Sequence[str]
    min_votes: int
    test_min_votes: int
    splits: Sequence[float]
    seed: int
    stratify: str | None = None
    is_benchmark: bool = False
    min_certainty: float = 0.0

    def __post_init__(self) -> None:
        if self.with_groups + self.with_balanced + self.without_groups > 1:
            raise InputError(
                "Give only one of --with-groups, --with-balanced and --without-groups."
            )
        sizes = self.splits
        if len(sizes) != len(SPLITS) or not all(size >= 0 for size in sizes) or not sum(sizes):
            raise InputError("Give --splits three numbers, such as 80,10,10.")

    def write(
        self, as_collected: Study, folder: Path, title: str, files: Sequence[Path]
    ) -> Exported:
        """`files` are those of the source, whose names can be people's."""
        answers, settings = as_collected.answers, as_collected.settings
        keeps_balanced = self.with_groups or self.with_balanced
        if not keeps_balanced and not self.without_groups:
            _require_no_choice(as_collected)
        if self.with_balanced and not shapes_labels(settings):
            raise InputError("--with-balanced needs groups. Name them with --group.")
        if self.is_benchmark and (self.min_votes > 1 or self.min_certainty):
            raise InputError(
                "A benchmark keeps every vote of its sample. Drop --min-votes and --min-certainty."
            )
        wholes: list[Analysis] = []
        if self.min_votes > 1 or self.min_certainty:
            wholes = _analyses(as_collected, keeps_balanced)
            chosen = {own.votes.name: self._chosen_items(own) for own in wholes}
            answers = only_on(answers, chosen, settings)
        anonymous = anonymise(
            answers,
            settings,
            keeps_balanced,
            pools_groups=self.with_groups and bool(settings.group_by),
            numbers_groups=self.with_balanced,
        )
        for_scoring = benchmark_fields(as_collected) if self.is_benchmark else []
        study = anonymous.in_place_of(as_collected)
        samples = History(
            plans=[plan for plan in study.resources.history.plans if plan.is_for_new_items]
        )
        study = replace(study, resources=replace(study.resources, history=samples))
        pairs = Pairs(study)
        kept = list(dict.fromkeys([*anonymous.kept([*self.keep, *for_scoring]), *pairs.fields]))
        scoring = scoring_of(study) if self.is_benchmark else None
        cluster = scoring.pool.cluster_field if scoring else study.settings.cluster or pairs.cluster
        [stratify] = anonymous.kept([self.stratify or ""])
        dataset = DataSet(
            _analyses(study, keeps_balanced),
            study.settings,
            Splitting(
                self.splits,
                self.seed,
                self.test_min_votes,
                stratify,
                None if comparable(cluster or "") == "none" else cluster,
            ),
            keep=kept,
            names_voters=not self.with_balanced,
            has_new_ids=bool(anonymous.items),
            wholes={own.votes.name: own for own in wholes},
        )
        left_out = anonymous.left_out + _also_left_out(
            study, kept, self.min_votes, self.with_balanced, self.is_benchmark
        )
        collection = _collection(as_collected)
        if self.min_certainty:
            left_out.append(LeftOut(f"items with a certainty under {self.min_certainty:.0%}"))
            for own in wholes:
                collection[own.votes.name].append(
                    "Doubtful items are left out, which raises the agreement below and can change "
                    f"the labels' rates. On all {len(own.votes.items):,}, α is "
                    f"{interval(own.alpha)}."
                )
        manifest = dataset.write(folder)
        for_readers = [part.what for part in left_out]
        title = anonymous.names.in_name(title)
        card = data_card(title, dataset, manifest, for_readers, collection)
        card += pairs.write(folder, dataset.split_of)
        if scoring:
            card += write_benchmark(folder, study, scoring, kept, self.with_groups)
        (folder / "README.md").write_text(card, encoding="utf-8", errors="replace")

        cautions = [
            *answers.cautions,
            *(one for own in dataset.analyses for one in own.votes.cautions),
        ]
        # What is left out is listed apart.
        cautions = other_cautions(cautions)
        warnings = list(dict.fromkeys(anonymous.message(one.message, files) for one in cautions))
        warnings += [_SHOWS_A_GROUPS_VOTES] if self.with_balanced else anonymous.warnings
        warnings += pairs.warnings
        splits = dict(Counter(dataset.split_of.values()))
        dropped = [about_dropped(own, self.min_certainty) for own in wholes]
        reading = anonymous.message(answers.reading, files)
        return Exported(
            splits, list(map(str, left_out)), warnings, reading, list(filter(None, dropped))
        )

    def _chosen_items(self, analysis: Analysis) -> list[str]:
        is_chosen = analysis.votes.sizes >= self.min_votes
        return list(
            compress(analysis.votes.items, is_chosen & sure_enough(analysis, self.min_certainty))
        )


def _analyses(study: Study, keeps_balanced: bool) -> list[Analysis]:
    study.refuse_withheld(study.chosen)
    study.require_named_models()
    analyses = [control.analysis for control in study.controls.values() if len(control.counted)]
    if not analyses:
        raise InputError("There is no vote to export. See what the source holds with `aggregate`.")
    return analyses if keeps_balanced else [analysis.hiding_groups() for analysis in analyses]


def _require_no_choice(study: Study) -> None:
    """The items' labels cannot be published without showing something of what decides them."""
    settings = study.settings
    if settings.groups or (
        (settings.adjudicators or study.answers.rulings) and shapes_labels(settings)
    ):
        what = "groups" if settings.groups else "weights or the tie rule"
        raise AmbiguousError(f"The labels depend on the {what}, so say what to publish.", _CHOICES)


def _collection(study: Study) -> dict[str, list[str]]:
    """For each control, how plans and pre-labels shaped its votes.

    Annotation ids tell which votes came after a pre-label, so this needs the source as it is.
    """

    def sentences(sway: Sway) -> list[str]:
        return about_collection(sway.control) + (sway.answer(sway.result) if sway.result else [])

    study = replace(study, resources=replace(study.resources, pretrained_controls=()))
    return {name: sentences(control.finding(Sway)) for name, control in study.controls.items()}


def _also_left_out(
    study: Study, kept: list[str], min_votes: int, with_balanced: bool, is_benchmark: bool
) -> list[LeftOut]:
    too_few = (
        f"items with fewer than {min_votes} votes" if min_votes > 1 else "items without a vote"
    )
    left_out = ["times and annotation ids", *[too_few] * (not is_benchmark)]
    if study.settings.model_annotators:
        left_out.append("the labels of model annotators")
    if empty := [name for name, control in study.controls.items() if not len(control.counted)]:
        left_out.append(f"the controls without a vote: {listing(sorted(empty))}")
    parts = list(map(LeftOut, left_out))
    if set(study.answers.data.columns) - {*kept, "text"}:
        parts.append(LeftOut("further data fields", "--keep"))
    if with_balanced:
        parts.append(LeftOut("who gave each vote, and who is in which group"))
    return parts
