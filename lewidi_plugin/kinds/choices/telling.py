"""A choice's figures and labels, for people."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress, islice, zip_longest

import numpy as np

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING, Floats, Mask, named_values
from lewidi_plugin.data.labels import WrittenLabel, label_name
from lewidi_plugin.data.names import Spelling, as_number
from lewidi_plugin.data.typed_answers import split_ticks
from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.choices import person_page
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.kinds.telling import Offer, Telling, given_by
from lewidi_plugin.stats.aggregation.summaries import typical_distance
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.annotators.standing_out import leanings
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_ROWS,
    MAX_SHOWN_ROWS,
    Bar,
    Block,
    Crowd,
    Dots,
    Heading,
    Inline,
    Line,
    Matrix,
    Paragraph,
    Part,
    Styled,
    Swatch,
    Table,
    beside,
    note,
    strong,
    with_code,
)
from lewidi_plugin.telling.colours import colours_of
from lewidi_plugin.telling.wording import ALPHA, Term, interval, number, percent, quoted, told_apart

MEASURES = {
    "krippendorff_alpha": ALPHA,
    "fleiss_kappa": Term("Fleiss's κ", "Much like α, but a near miss counts as any other."),
    "cohen_kappa": Term(
        "Cohen's κ", "Each pair's agreement beyond chance, averaged over the pairs."
    ),
    "gwet_ac1": Term(
        "Gwet's AC1", "Agreement beyond chance that stays high when one label dominates."
    ),
    "bennett_s": Term("Bennett's S", "Agreement beyond picking labels with a die."),
    "pairwise": Term("Pairs agree", "How often two votes on an item are the same."),
    "all_agree": Term("All agree", "How often all votes on an item are the same."),
    "weighted_kappa_quadratic": Term("Quadratic κ", "Cohen's κ with credit for near misses."),
    "spearman": Term("Spearman's ρ", "Whether people put the items in the same order."),
}

#: Of a soft label, only this many of the likeliest labels are shown.
MAX_SHOWN_LABELS = 6
#: So many labels get a button each, whether or not the item got them.
MAX_OFFERS = 30
_MAX_NAMED_RATES = 4


class ChoiceTelling(Telling[ChoiceAnalysis]):
    noun = "label"
    all_measures = MEASURES
    plain_measure = "pairwise"
    share_meaning = "share of the labels"
    about_people = (
        "Agreement is beyond chance (κ), with its 95% interval: 1 is perfect, and 0 is guessing. "
        "A low one alone is no fault. Someone is flagged only for signs of "
        "carelessness, such as votes that ignore the item."
    )
    about_overruling = (
        "It overrules a group when it picks a label other than the group's own, also in a tie. "
        "A multiple choice counts once, on however many options that happens."
    )
    standing_alone = "no colleague gave their label or, on a scale, one near it"
    how_to_answer = "choose the label"

    @property
    def sort(self) -> str:
        return "multiple choice" if self.analysis.options else self.analysis.votes.scale

    @cached_property
    def labels(self) -> list[str]:
        by_label = self.analysis.by_column
        commonest = sorted(by_label, key=lambda label: -by_label[label].rate)[:MAX_SHOWN_ROWS]
        return [label for label in by_label if label in commonest]

    @property
    def about_contention(self) -> str:
        is_ordered = self.analysis.votes.label_set.is_ordered
        return f"Their votes {'lie furthest apart' if is_ordered else 'are spread most evenly'}."

    def plain_agreement(self) -> str:
        votes = self.analysis.votes
        if votes.label_set.is_ordered and len(votes.labels) > MAX_SHOWN_ROWS:
            return f"Two ratings of an item are typically {typical_distance(votes):.3g} apart."
        return f"Two annotators agree {percent(self.analysis.agreement['pairwise'])} of the time."

    def beside_alpha(self) -> str:
        return f", pairs agree {percent(self.analysis.agreement['pairwise'])}"

    def agreement_in_brief(self) -> list[Block]:
        """The coefficients stand in two halves side by side."""
        agreement = self.analysis.agreement
        blocks: list[Block] = [Paragraph(f"Labels: {self._label_rates()}", max_lines=2)]
        if agreement["pairwise"].value is not None:
            cells = [(term.title, interval(agreement[key])) for key, term in self.measures.items()]
            half = (len(cells) + 1) // 2
            halves = zip_longest(cells[:half], cells[half:], fillvalue=("", ""))
            first, *others = [(*left, *right) for left, right in halves]
            blocks.append(Table(first, others))
            undefined = [agreement[key] for key in self.measures if agreement[key].value is None]
            if reasons := dict.fromkeys(str(one.why) for one in undefined):
                blocks.append(Paragraph(f"Undefined (-): {'; '.join(reasons)}."))
        if self.analysis.sides:
            shares = (f"{name} {own.left:.0%}" for name, own in self.analysis.sides.items())
            blocks.append(Paragraph(f"Chose the left: {', '.join(shares)}", max_lines=2))
        return blocks

    def agreement_in_detail(self) -> list[Block]:
        return [*self._who_agrees_with_whom(), *self._confusions()]

    def what_may_be_unclear(self) -> str:
        if not self.analysis.options:
            one, other = map(quoted, self.analysis.confusions[0].labels)
            return f"the line between {one} and {other} is unclear"
        alphas = {name: option.alpha.value for name, option in self.analysis.options.items()}
        least = min(alphas, key=lambda name: 1 if alphas[name] is None else alphas[name] or 0)
        return f"it is unclear when to tick {quoted(least)}"

    def person_cells(self, name: str, in_brief: bool) -> dict[str, Inline]:
        person = self.analysis.annotators[name]
        if not in_brief:
            own = self.analysis.votes.annotator == self.analysis.votes.annotators.index(name)
            kappa = person.kappa_with_others
            return {
                "Their labels": self.label_rates(own),
                self.agreement_heading: Line(kappa, number(kappa)),
            }
        favourite = max(person.label_rates, key=lambda label: person.label_rates[label])
        usual = {"Mostly": f"{self._short_labels[favourite]} {person.label_rates[favourite]:.0%}"}
        if (labels := self.analysis.votes.label_set).is_ordered:
            rates = np.array([person.label_rates.get(label, 0) for label in labels.names])
            usual = {"Mean": f"{rates @ labels.numbers:.3g}"}
        return {
            **usual,
            "κ others": number(person.kappa_with_others),
            "κ group": number(person.kappa_with_group) if person.group else "",
        }

    def person_agreement(self, name: str) -> Estimate:
        return self.analysis.annotators[name].kappa_with_others

    def leanings(self) -> list[str]:
        votes = self.analysis.votes
        found = leanings(votes) if votes.label_set.is_ordered and votes.shared_items else {}
        if len(votes.annotators) == 2 and found:
            found |= {name: -sum(found.values()) for name in votes.annotators if name not in found}
        each = [
            f"{quoted(name)} rates {abs(by):.2g} {'higher' if by > 0 else 'lower'}"
            for name, by in islice(found.items(), MAX_BRIEF_ROWS)
        ]
        more = f", and {len(found) - len(each)} more differ" if len(found) > len(each) else ""
        sentence = f"Against colleagues on the same items, {', '.join(each)}{more}."
        return [Claim(sentence, "rates_differently", found)] if found else []

    def label_rates(self, votes: Mask | None = None) -> Inline:
        labels, given = self.analysis.votes.label_set, self.analysis.votes.label
        given = given if votes is None else given[votes]
        counts = np.bincount(given, minlength=len(labels.names))
        if not len(given):
            return ""
        rates = named_values(labels.columns, counts @ labels.outcomes / len(given))
        named = sorted(rates, key=lambda label: -rates[label])[:_MAX_NAMED_RATES]
        if labels.is_ordered and len(labels.names) > _MAX_NAMED_RATES:
            mean = Styled(f"Mean {counts @ labels.numbers / len(given):.3g}", "note")
            # The bar of all votes is the key to everyone's colours.
            is_key = votes is None and len(rates) <= MAX_SHOWN_ROWS
            return self._bars(rates, {one: f" {rates[one]:.0%}" for one in rates if is_key}), mean
        return self._bars(rates, {label: f" {rates[label]:.0%}" for label in named})

    def person_notes(self, name: str) -> list[str]:
        return self.analysis.annotators[name].notes

    def people_plot(self, description: str) -> Block:
        people = self.analysis.annotators.values()
        if len(people) > MAX_SHOWN_ROWS:
            return Crowd(
                description,
                votes=[person.votes for person in people],
                kappas=[person.kappa_with_others.value for person in people],
                flagged=[bool(person.flags) for person in people],
            )
        series = {"with all others": [person.kappa_with_others for person in people]}
        if self.analysis.groups:
            series["with their group"] = [person.kappa_with_group for person in people]
        return Dots(description, list(self.analysis.annotators), series, "κ with colleagues")

    def person_figures(self, name: str) -> list[tuple[str, Inline]]:
        return person_page.figures(self.analysis, name)

    def person_in_detail(self, name: str) -> list[Block]:
        return person_page.comparison(self.analysis, name, self.labels)

    def group_cells(self, name: str) -> dict[str, Inline]:
        return {label: percent(self._group_rate(name, label)) for label in self.labels}

    def between_groups(self, pair: int) -> tuple[str, str]:
        own = self.analysis.group_pairs[pair]
        differ = "differ on some option" if self.analysis.options else "give different labels"
        return (
            f"cross κ {interval(own.cross_kappa)}; majorities differ on {own.differing:,}",
            f"{differ} on {own.differing:,} of {counted(own.items, 'shared item')}. Their cross κ, "
            f"the agreement between them beyond chance, is {interval(own.cross_kappa)}.",
        )

    def vote_name(self, vote: int) -> str:
        return self.analysis.votes.labels[int(self.analysis.votes.label[vote])]

    def vote(self, vote: int) -> Inline:
        votes = self.analysis.votes
        return self._swatches(votes.label_set.written[int(votes.label[vote])])

    def votes_on(self, item: int) -> Inline:
        votes, voters = self.analysis.votes, defaultdict[str, list[str]](list)
        for code, people in self._voters(item, lambda vote: int(votes.label[vote])).items():
            written = votes.label_set.written[code]
            for label in [written] if isinstance(written, str) else written:
                voters[label] += people
        shares = {
            one: len(voters[one]) / votes.sizes[item]
            for one in self.analysis.labels
            if one in voters
        }
        return (
            self._bars(shares, {one: given_by(voters[one]) for one in shares})
            or "Nothing is ticked."
        )

    @property
    def takes_ticks(self) -> bool:
        return self.analysis.votes.label_set.is_multiple

    def offers(self, item: int) -> list[Offer]:
        """Of very many labels, those that the item got."""
        votes, labels = self.analysis.votes, list(self.analysis.labels)
        if len(labels) > MAX_OFFERS:
            is_given = votes.counts[item] @ votes.label_set.outcomes > 0
            labels = list(compress(labels, is_given))
        return [Offer(label, self._swatches(label), label) for label in labels]

    def answer_named(self, named: Sequence[str], item: int) -> WrittenLabel:
        labels, spelling = self.analysis.votes.label_set, Spelling(self.analysis.labels)
        if labels.is_multiple and len(named) == 1 and spelling.code(named[0]) == MISSING:
            named = [] if named[0].lower() in ("none", "") else sorted(split_ticks(named[0]))
        codes = (
            [spelling.code(name) for name in named] if labels.is_multiple else labels.codes(named)
        )
        if labels.is_multiple and MISSING not in codes:
            return sorted({labels.columns[code] for code in codes})
        if not labels.is_multiple and len(codes) == 1 and codes[0] != MISSING:
            return labels.names[codes[0]]
        is_any_number = labels.is_ordered and not labels.declared and len(named) == 1
        rating = as_number(named[0]) if is_any_number else None
        if rating is not None and labels.numbers.min() <= rating <= labels.numbers.max():
            return named[0].strip()
        further = "" if labels.declared else " For one that nobody gave, list all with --labels."
        raise InputError(
            f"Give --label one of {listing(labels.columns)}, and not {listing(named)}.{further}"
        )

    def answer_in_words(self, written: WrittenLabel) -> str:
        return label_name(written)

    def ruling_name(self, item: int) -> str:
        ruling = self.analysis.ruling(item)
        assert ruling is not None
        return label_name(ruling["label"])

    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        own = self.analysis.schemes[scheme]
        hard = self.analysis.hard_label(own.hard[item])
        return self.shown_label(hard, own.soft[item])

    def shown_label(self, hard: WrittenLabel | None, soft: Floats) -> tuple[Inline, Inline]:
        """A scheme's or a model's."""
        shares = named_values(self.analysis.labels, np.round(soft, 2))
        likeliest = sorted(shares, key=lambda label: -shares[label])[:MAX_SHOWN_LABELS]
        bars = self._bars(shares, {label: f" {shares[label]:.0%}" for label in likeliest})
        return strong("None" if hard is None else label_name(hard)), bars

    def about_columns(self) -> list[Paragraph]:
        about_scale = f"The scale is {self.analysis.votes.scale}."
        if self.analysis.options:
            about_scale = "Several can be ticked, and a soft label is the chance of each tick."
        return [
            Paragraph(
                f"The labels, in the order of the soft labels: {', '.join(self.analysis.labels)}. "
                f"{about_scale}"
            ),
            with_code(
                "`labels` has an item's raw votes. For each scheme there is `soft_NAME`, "
                "`hard_NAME` and `tied_NAME`. `entropy` is that of the vote shares, from 0 to 1. "
                "Dawid-Skene (1979) starts from the vote shares, adds 0.01 to each count and runs "
                "until no posterior moves by 1e-6."
            ),
        ]

    @cached_property
    def _colours(self) -> dict[str, str]:
        return colours_of(self.analysis.votes.label_set)

    def _swatches(self, written: WrittenLabel) -> Inline:
        labels = [written] if isinstance(written, str) else written
        return tuple(Swatch(label, self._colours[label]) for label in labels) or label_name(written)

    def _bars(self, shares: Mapping[str, float], legends: Mapping[str, Inline]) -> Inline:
        """One, or one for each option that has a legend."""
        parts = [
            Part(Swatch(label, self._colours[label]), share, legends.get(label))
            for label, share in shares.items()
        ]
        if self.takes_ticks:
            return tuple(Bar([part]) for part in parts if part.legend is not None)
        return Bar(parts)

    @cached_property
    def _short_labels(self) -> dict[str, str]:
        people = self.analysis.annotators.values()
        return told_apart((label for own in people for label in own.label_rates), 10)

    def _label_rates(self) -> str:
        analysis = self.analysis
        rates = {name: label.rate for name, label in analysis.by_column.items()}
        commonest = sorted(rates, key=lambda name: -rates[name])[:MAX_BRIEF_ROWS]
        shown = told_apart(rates, 24)
        text = ", ".join(f"{shown[name]} {rates[name]:.0%}" for name in commonest)
        if len(rates) > 2 and analysis.confusions and not analysis.options:
            one, other = analysis.confusions[0].labels
            text += f"; most confused: {shown[one]} and {shown[other]}"
        return text

    def _group_rate(self, group: str, label: str) -> float:
        """How often the group gives a label, or ticks an option."""
        if options := self.analysis.options:
            return options[label].groups[group].label_rates.get("yes", 0.0)
        return self.analysis.groups[group].label_rates.get(label, 0.0)

    def _who_agrees_with_whom(self) -> list[Block]:
        names, kappas = kappa_matrix(self.analysis.annotator_pairs, self.analysis)
        # In a crowd, few pairs share enough items.
        if not len(names) or np.isfinite(kappas).sum() * 2 < len(names) * (len(names) - 1):
            return []
        meaning = (
            "Cohen's κ for each pair, on the items that both labelled. On a scale, a "
            "near miss gets "
            "credit. A block of strong colour is a shared point of view."
        )
        if len(self.analysis.annotators) > MAX_SHOWN_ROWS:
            meaning += (
                f" These are the {MAX_SHOWN_ROWS} people who share most items; a blank pair shares "
                "too few."
            )
        plot = Matrix("Cohen's kappa for each pair of annotators", names, kappas)
        return [Heading("Who agrees with whom"), note(meaning), plot]

    def _confusions(self) -> list[Block]:
        by_label, confusions = self.analysis.by_column, self.analysis.confusions
        meaning = (
            "“Confirmed” is how often a second person gives a label when one does. α is the "
            "agreement on that label against all others."
        )
        if len(by_label) > MAX_SHOWN_ROWS:
            meaning += f" These are the {MAX_SHOWN_ROWS} most frequent."
        rows = [
            (label, percent(own.rate), percent(own.specific), interval(own.krippendorff_alpha))
            for label, own in by_label.items()
            if label in self.labels
        ]
        shown: list[Block] = [Table(("Label", "Votes", "Confirmed", "α"), rows)]
        if len(confusions) > 1 and not self.analysis.options:
            names = told_apart((label for one in confusions for label in one.labels), 26)
            plot = Dots(
                "The pairs of labels that most often meet on one item",
                [" / ".join(names[label] for label in one.labels) for one in confusions],
                {"": [Estimate(one.share) for one in confusions]},
                "Share of all disagreements",
                percent=True,
            )
            shown.insert(0, plot)
        return [Heading("Labels, and which get confused"), note(meaning), beside(*shown)]


def kappa_matrix(pairs: Sequence[PairAgreement], analysis: Analysis) -> tuple[list[str], Floats]:
    """Cohen's κ between those who share most items, group by group, and then any model."""
    shared_items: Counter[str] = Counter()
    for pair in pairs:
        shared_items.update(dict.fromkeys(pair.annotators, pair.items))
    chosen = {name for name, _ in shared_items.most_common(MAX_SHOWN_ROWS)}
    rows = [row for row in analysis.votes.team.rows if row.name in chosen]
    rows.sort(key=lambda row: (row.role is not Role.PERSON, row.group or ""))
    names = [row.name for row in rows]
    measure = "weighted_kappa_quadratic" if analysis.votes.label_set.is_ordered else "cohen_kappa"
    kappas = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        if chosen.issuperset(pair.annotators):
            one, other = map(names.index, pair.annotators)
            kappas[one, other] = kappas[other, one] = pair.agreement[measure].value
    return names, kappas
