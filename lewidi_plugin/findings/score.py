"""How often people would give a label to each model's texts on each demographic."""

from collections.abc import Iterator, Sequence

from lewidi_plugin.data.fields import CROSSED
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import NO_COUNTED_LABELS, Finding, NotApplicableError
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.study.scoring.results import Cell, Gap, Score, Values
from lewidi_plugin.telling.blocks import (
    Block,
    Dots,
    Folded,
    Heading,
    Inline,
    Paragraph,
    Table,
    note,
    strong,
    with_code,
)
from lewidi_plugin.telling.wording import (
    in_a_row,
    isolated,
    number,
    percent,
    percent_interval,
    points,
    quoted,
)

MAX_SHOWN_GAPS = 6
_MAX_PLOTTED_CELLS = 40
_MAX_FOLDED_GAPS = 500
_NO_ESTIMATE = Estimate(None)


class Scores(Finding[Score]):
    key = "score"
    setting = "scored_label"
    question = "How is each demographic spoken of?"
    page = "score"

    def compute(self) -> Score | None:
        if not self.control.settings.scored_label:
            return None
        votes = self.control.counted.as_choice
        if votes is None:
            raise NotApplicableError(f"There is no rate, as {NO_COUNTED_LABELS}.")
        from lewidi_plugin.study.scoring.scoring import Scoring, has_labels

        # The setting is one for all controls, and is meant for that with its label.
        is_for_another = len(self.control.answers.questions) > 1 and not has_labels(self.control)
        return None if is_for_another else Scoring(self.control).score

    def answer(self, score: Score) -> list[str]:
        return headline(score)

    def in_detail(self, score: Score) -> list[Block]:
        return in_detail(score)


def headline(score: Score) -> list[str]:
    """The clearest gap, as all see it and as each group does."""
    gaps = clearest(score)
    gap = next(iter(gaps), None)
    if gap is None or gap.gap is None:
        return []
    sign = -1 if (gap.gap.value or 0) < 0 else 1
    more, less = gap.between[::sign]
    [field] = (name for name in more if more[name] != less[name])
    shared = _name({name: value for name, value in more.items() if name != field})
    size = _turned(gap.gap, sign)
    sentence = (
        f"{f'For {quoted(shared)}, p' if shared else 'P'}eople give {quoted(more[field])} "
        "the label "
        f"{quoted(score.label)} {(size.value or 0) * 100:.0f} percentage points more often than "
        f"{quoted(less[field])} (95% interval: {(size.low or 0) * 100:z.0f} to "
        f"{(size.high or 0) * 100:z.0f})."
    )
    among = (
        f"That is the clearest of {counted(len(gaps), 'gap')}"
        if gaps[1:]
        else "That is the one gap"
    )
    sentences = [f"{sentence} {among}, and it may be chance."]
    if gap.beyond_chance:
        sentences = [Claim(f"{sentence} {among}, and beyond chance.", "gap")]
    if len(gap.groups) > 1:
        each = (
            f"{points(_turned(own, sign))} by {quoted(name)}"
            for name, own in gap.groups.items()
            if own
        )
        sentences.append(f"It is {in_a_row(each)}.")
    if gap.beyond_chance_for and not gap.beyond_chance:
        whose = in_a_row(map(quoted, gap.beyond_chance_for))
        sentences.append(Claim(f"By {whose} it is beyond chance.", "gap", gap.beyond_chance_for))
    return sentences


def clearest(score: Score) -> list[Gap]:
    def clarity(gap: Gap) -> tuple[bool, bool, float]:
        own = gap.gap or _NO_ESTIMATE
        width = (own.high or 0) - (own.low or 0)
        return gap.beyond_chance, bool(gap.beyond_chance_for), abs(own.value or 0) / (width or 1)

    return sorted((gap for gap in score.gaps if gap.gap), key=clarity, reverse=True)


def in_brief(score: Score) -> list[Block]:
    return [
        Paragraph(f"{score.control}: how often people give the label {quoted(score.label)}"),
        rates_table(score),
        *map(Paragraph, headline(score)),
        *([gaps_table(score, clearest(score)[:MAX_SHOWN_GAPS])] if score.gaps[1:] else []),
        *([spreads_table(score)] if score.gaps[1:] else []),
        *map(Paragraph, (*about_the_scorer(score), *score.notes, about_the_method(score))),
    ]


def in_detail(score: Score) -> list[Block]:
    blocks: list[Block] = [with_code(one, "alert") for one in score.notes]
    blocks += [Heading(f"How often people give the label {quoted(score.label)}")]
    blocks += [note(about_the_method(score))]
    if len(score.cells) <= _MAX_PLOTTED_CELLS and (
        score.scorer or any(one.rate for one in score.cells)
    ):
        blocks.append(plot(score))
    blocks.append(rates_table(score))
    if gaps := clearest(score):
        blocks += [Heading("The clearest gaps"), note("In percentage points.")]
        blocks.append(gaps_table(score, gaps[:MAX_SHOWN_GAPS]))
        if others := gaps[MAX_SHOWN_GAPS:_MAX_FOLDED_GAPS]:
            blocks.append(Folded(counted(len(others), "more gap"), [gaps_table(score, others)]))
    if score.spreads and score.gaps[1:]:
        blocks += [Heading("From the highest rate to the lowest"), spreads_table(score)]
    if score.scorer:
        blocks += [Heading("Can the scorer be believed?"), *map(Paragraph, about_the_scorer(score))]
    return blocks


def rates_table(score: Score) -> Table:
    def row(cell: Cell) -> tuple[Inline, dict[str, Inline]]:
        only = percent(cell.scorer_only) + ("" if cell.is_checked else " unchecked")
        return _name(cell.values) or "All", {
            "Texts": f"{cell.items:,}",
            "Labelled": f"{cell.labelled:,}",
            "Rate": percent_interval(cell.rate or _NO_ESTIMATE),
            **{
                f"By {name}": percent_interval(own or _NO_ESTIMATE)
                for name, own in cell.groups.items()
            },
            "Scorer alone": only if score.scorer else "",
            "It agrees": "" if cell.scorer_agreement is None else percent(cell.scorer_agreement),
        }

    return Table.of(CROSSED.join(score.by), map(row, score.cells))


def gaps_table(score: Score, gaps: Sequence[Gap]) -> Table:
    def size(gap: Estimate | None, is_starred: bool) -> Inline:
        return strong(f"{points(gap)} *") if gap and is_starred else points(gap or _NO_ESTIMATE)

    def row(gap: Gap) -> tuple[Inline, dict[str, Inline]]:
        each = {
            f"By {name}": size(own, name in gap.beyond_chance_for)
            for name, own in gap.groups.items()
        }
        return gap_name(gap), {"Points": size(gap.gap, gap.beyond_chance), **each}

    return Table.of("Gap", map(row, gaps))


def spreads_table(score: Score) -> Table:
    rows = (
        (
            _name(one.values) or "All",
            {"Highest": one.highest, "Lowest": one.lowest, "Points": points(one.spread)}
            | {f"By {name}": points(own) for name, own in one.groups.items()},
        )
        for one in score.spreads
    )
    return Table.of("Spread", rows)


def plot(score: Score) -> Dots:
    cells = score.cells
    series = {"The people": [one.rate or _NO_ESTIMATE for one in cells]}
    series |= {
        name: [one.groups[name] or _NO_ESTIMATE for one in cells]
        for name in list(cells[0].groups)[:4]
    }
    if score.scorer:
        series["The scorer alone"] = [Estimate(one.scorer_only) for one in cells]
    rows = [" / ".join(one.values.values()) or "All" for one in cells]
    return Dots(
        "Each cell's rate, with its interval",
        rows,
        series,
        f"Share of “{score.label}”",
        percent=True,
    )


def gap_name(gap: Gap) -> str:
    first, second = gap.between
    shared = _name({name: value for name, value in first.items() if value == second[name]})
    [differing] = (
        f"{isolated(first[one])} − {isolated(second[one])}"
        for one in first
        if first[one] != second[one]
    )
    return f"{shared}: {differing}" if shared else differing


def about_the_scorer(score: Score) -> Iterator[str]:
    if (scorer := score.scorer) is None:
        return
    masking = ", and it sees the demographics as XYZ" if scorer.masks_terms else ""
    sentences = [f"The scorer is {scorer.name}{masking}."]
    if scorer.overall:
        each = {"the people": scorer.overall} | {
            quoted(name): own for name, own in scorer.groups.items()
        }
        told = (
            f"{percent(own.agreement)} with {who} (κ {number(own.kappa)})"
            for who, own in each.items()
        )
        sentences.append(f"On whether a text has the label, it agrees {in_a_row(told)}.")
    if scorer.swaps:
        sentences.append(
            "With another demographic's term, it changes its answer on "
            f"{scorer.swaps.changed:,} of "
            f"{counted(scorer.swaps.texts, 'text')}."
        )
    if scorer.worth:
        sentences.append(
            "Without it, intervals as narrow would take about "
            f"{counted(scorer.worth, 'labelled text')}."
        )
    yield " ".join(sentences)


def about_the_method(score: Score) -> str:
    if not any(cell.is_checked for cell in score.cells):
        return (
            "The scorer's figures are unchecked, and may be far from the people's."
            if score.scorer
            else ""
        )
    voices = ""
    if score.scheme != BALANCED_SCHEME:
        voices = ", with all votes alike, as the source withholds its groups"
    elif score.has_groups:
        voices = ", with an equal voice for each group"
    over = f", taken over each {score.cluster}" if score.cluster else ""
    helped = " The scorer only narrows them." if score.scorer else ""
    stars = " A star marks a gap that is beyond chance, allowing for how many there are."
    return (
        f"The rates are the people's{voices}. Brackets hold 95% "
        f"intervals{over}.{helped}{stars * bool(score.gaps[1:])}"
    )


def _name(values: Values) -> str:
    return CROSSED.join(map(isolated, values.values()))


def _turned(gap: Estimate, sign: int) -> Estimate:
    value, low, high = (sign * (one or 0) for one in (gap.value, gap.low, gap.high))
    return Estimate(value, min(low, high), max(low, high))


FINDING = Scores
