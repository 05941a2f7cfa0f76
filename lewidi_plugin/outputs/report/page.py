"""The report: one HTML page that needs no script and no network."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.report import plots
from lewidi_plugin.outputs.templating import load_template
from lewidi_plugin.outputs.verdict import verdict
from lewidi_plugin.outputs.wording import MEASURES
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.bias.anchoring import Anchoring
from lewidi_plugin.stats.bias.breakdown import MAJORITY, Gap
from lewidi_plugin.stats.bootstrap import Estimate

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
#: What a plot or a table shows at most, so that the page stays quick and readable.
MAX_ROWS = 12
MAX_ANNOTATORS = 1_000
MAX_CONTESTED = 20


@dataclass(frozen=True)
class Origin:
    """Where the votes are from."""

    title: str
    project: int | None = None
    #: Label Studio's address, for links to the tasks.
    url: str | None = None
    #: When the votes were read, if that was not just now, and why the latest sync failed.
    read_at: float | None = None
    failure: str | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)


class Contested(NamedTuple):
    item: str
    text: str
    #: Label → who gave it.
    voters: dict[str, list[str]]


def report_page(findings: Sequence[ControlFindings], origin: Origin) -> bytes:
    page = load_template("report.html").render(
        controls=[Section(own, origin) for own in findings],
        origin=origin,
        read_at=origin.read_at and datetime.fromtimestamp(origin.read_at, UTC),
        policy=POLICY,
        max_rows=MAX_ROWS,
    )
    return page.encode(errors="replace")


class Section:
    """One control's part of the page: what the template cannot read off the findings."""

    def __init__(self, findings: ControlFindings, origin: Origin) -> None:
        self.findings, self.analysis = findings, findings.analysis
        self.votes, self.verdict = findings.analysis.votes, verdict(findings, origin.project)
        self.measures = [name for name in MEASURES if name in self.analysis.agreement]
        options = {name: own.by_label["yes"] for name, own in self.analysis.options.items()}
        self.by_label = options or self.analysis.by_label
        common = sorted(self.by_label, key=lambda label: -self.by_label[label].rate)[:MAX_ROWS]
        self.labels = [label for label in self.by_label if label in common]

    @cached_property
    def annotators(self) -> list[tuple[str, Profile]]:
        """In a crowd, the flagged come first, and then the most active."""
        people = list(self.analysis.annotators.items())
        if len(people) > MAX_ROWS:
            people.sort(key=lambda entry: (not entry[1].flags, -entry[1].votes))
        return people[:MAX_ANNOTATORS]

    @cached_property
    def contested(self) -> list[Contested]:
        """Never a task that someone may still label, as they would see their colleagues' votes."""
        votes, entropy = self.votes, self.analysis.entropy * self.votes.closed
        order = np.lexsort((-votes.counts.sum(axis=1), -entropy.round(9)))[:MAX_CONTESTED]
        people, found = (*votes.annotators, "a deleted user"), []
        for item in order[entropy[order] > 0].tolist():
            voters: dict[str, list[str]] = {}
            for vote in range(votes.starts[item], votes.starts[item + 1]):
                name = people[votes.annotator[vote]]
                voters.setdefault(votes.labels[votes.label[vote]], []).append(name)
            by_size = dict(sorted(voters.items(), key=lambda entry: -len(entry[1])))
            found.append(Contested(votes.items[item], votes.text[item], by_size))
        return found

    @cached_property
    def gaps(self) -> list[tuple[Gap, str]]:
        """The clearest first. Of two labels, one says it all."""
        labels = self.analysis.labels
        shown = labels[len(labels) == 2 and not self.analysis.options :]
        found = self.findings.by.clearest() if self.findings.by else []
        return [(gap, label) for gap, label, _ in found if label in shown][: MAX_ROWS // 2]

    def agreement_plot(self) -> str:
        values = [self.analysis.agreement[name] for name in self.measures]
        titles = [MEASURES[name].title for name in self.measures]
        return plots.dots(titles, {"": values}, "Agreement, with its 95% interval")

    def matrix_plot(self) -> str | None:
        pairs, shared = self.analysis.annotator_pairs, Counter[str]()
        for pair in pairs:
            shared.update(dict.fromkeys(pair.annotators, pair.items))
        chosen, people = dict(shared.most_common(MAX_ROWS)), self.analysis.annotators
        names = sorted((n for n in people if n in chosen), key=lambda n: people[n].group or "")
        kappas = np.full((len(names), len(names)), np.nan)
        for pair in pairs:
            if chosen.keys() >= set(pair.annotators):
                one, other = map(names.index, pair.annotators)
                kappas[one, other] = kappas[other, one] = pair.agreement["cohen_kappa"].value
        return plots.matrix(_told_apart(names), kappas) if np.isfinite(kappas).any() else None

    def confusion_plot(self) -> str:
        confusions = self.analysis.confusions
        rows = [" / ".join(label[:10] for label in one.labels) for one in confusions]
        shares = [Estimate(one.share) for one in confusions]
        return plots.dots(rows, {"": shares}, "Share of all disagreements", percent=True)

    def overruled_plot(self) -> str:
        schemes, groups = list(self.analysis.schemes), self.analysis.groups.items()
        series = {name: [Estimate(own.overruled[s]) for s in schemes] for name, own in groups}
        return plots.dots(schemes, series, "Items where the group is overruled")

    def annotator_plot(self) -> str:
        people = self.analysis.annotators
        if len(people) > MAX_ROWS:
            rows = ((p.votes, p.kappa_with_others.value, bool(p.flags)) for p in people.values())
            return plots.crowd(*zip(*rows, strict=True))
        series = {"with all others": [person.kappa_with_others for person in people.values()]}
        if self.analysis.groups:
            series["with their group"] = [person.kappa_with_group for person in people.values()]
        return plots.dots(_told_apart(list(people)), series, "κ with colleagues")

    def share_plot(self, label: str) -> str:
        values = self.findings.by.values if self.findings.by else {}
        series = {
            name: [own.schemes[name][label] for own in values.values()]
            for name in (MAJORITY, "balanced")
        } | {
            f"group {name}": [own.groups[name][label] for own in values.values()]
            for name in self.analysis.groups
        }
        return plots.dots(list(values), series, f"Share of “{label}”", percent=True)

    def gap_plot(self, gap: Gap, label: str) -> str:
        rows = gap.schemes | {f"group {name}": own for name, own in gap.groups.items()}
        gaps = [own[label] for own in rows.values()]
        return plots.dots(list(rows), {"": gaps}, " less ".join(gap.values), percent=True)

    def model_rows(self) -> list[tuple[str, dict[str, float], dict[str, float]]]:
        """What the model and the prior score on all items, for each group and in each slice."""
        if (model := self.findings.model) is None:
            return []
        parts = [("All items", "schemes", "balanced")]
        parts += [(f"Group {name}", "groups", name) for name in model.prior.groups]
        parts += [(value, "by", value) for value in model.prior.by]
        f1 = {k: v for k, v in model.out_of_fold.schemes["votes"].items() if k.endswith("f1")}
        return [
            (
                title,
                vars(model.out_of_fold)[kind][name] | ({} if n else f1),
                vars(model.prior)[kind][name],
            )
            for n, (title, kind, name) in enumerate(parts)
        ]

    def model_plot(self) -> str:
        titles, *both = zip(*self.model_rows(), strict=True)
        series = {
            name: [Estimate(scores["cross_entropy"]) for scores in own]
            for name, own in zip(("the model", "ignoring the text"), both, strict=True)
        }
        return plots.dots(titles, series, "Cross-entropy (lower is better)")

    def anchoring_plot(self, anchoring: Anchoring) -> str:
        rows = [("Everyone", anchoring.overall)]
        rows += [(f"Group {name}", own) for name, own in anchoring.groups.items()]
        people = list(anchoring.annotators)[:MAX_ROWS]
        rows += zip(_told_apart(people), anchoring.annotators.values(), strict=False)
        effects = {"": [own.effect for _, own in rows]}
        return plots.dots(
            [name for name, _ in rows], effects, "More matches when shown", percent=True
        )


def _told_apart(names: list[str]) -> list[str]:
    """E-mail addresses without their domains, if that is enough."""
    short = [name.partition("@")[0] for name in names]
    return short if len(set(short)) == len(names) else names
