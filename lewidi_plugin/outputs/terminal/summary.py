"""The summary that `lewidi aggregate` prints. It fits one screen; --json has the rest."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from lewidi_plugin.data.names import natural_order
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.outputs.terminal.layout import columns, short, wrapped
from lewidi_plugin.outputs.verdict import about_anchoring, about_gaps
from lewidi_plugin.outputs.wording import MEASURES, interval, number, percent
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.bias.breakdown import Breakdown
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.results import Analysis

MAX_ROWS = 6
MAX_CONTROLS = 12
MAX_GROUPS = 4
MAX_REMARKS = 3

_ISOLATES = dict.fromkeys((0x2068, 0x2069))


def terminal_summary(findings: Sequence[Findings], left_out: Mapping[str, str]) -> str:
    analyses = [own.analysis for own in findings]
    lines = list(_in_detail(analyses[0]) if len(analyses) == 1 else _overview(analyses))
    for own in findings:
        lines += _breakdown(own.analysis, own.by) if own.by else []
        for sentence in (*about_gaps(own.by), *about_anchoring(own.anchoring)):
            lines += wrapped(sentence.translate(_ISOLATES))
    if left_out:
        lines += wrapped(f"Left out: {', '.join(f'{n} ({k})' for n, k in left_out.items())}.", 2)
    return "\n".join([*lines, *_remarks(analyses)])


def _overview(analyses: Sequence[Analysis]) -> Iterator[str]:
    rows = [
        (
            short(a.votes.name, 32),
            f"{len(a.votes.items):,}",
            f"{len(a.votes):,}",
            interval(a.agreement["krippendorff_alpha"]),
            number(a.agreement["pairwise"]),
        )
        for a in analyses[:MAX_CONTROLS]
    ]
    yield from columns([("Control", "Items", "Votes", "α [95%]", "Pairs agree"), *rows])
    more = f"{len(analyses) - len(rows)} more controls. " if len(analyses) > len(rows) else ""
    yield f"{more}See one in detail with --control NAME."
    yield from _names([name for analysis in analyses for name in analysis.annotators])


def _in_detail(analysis: Analysis) -> Iterator[str]:
    votes = analysis.votes
    kind = "multiple choice" if analysis.options else votes.scale
    sizes = {"item": len(votes.items), "annotator": len(votes.annotators), "vote": len(votes)}
    head = ", ".join(counted(size, noun) for noun, size in sizes.items())
    ignored = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in votes.ignored.items())
    yield from wrapped(f"{votes.name} ({kind}): {head}{f'; ignored {ignored}' if ignored else ''}")
    if not len(votes):
        return
    yield from _labels(analysis)
    yield from _agreement(analysis.agreement)
    yield from _annotators(analysis.annotators)
    if analysis.groups:
        yield from _groups(analysis)
    if ties := [f"{name} {s.tied.sum():,}" for name, s in analysis.schemes.items() if s.tied.any()]:
        yield from wrapped(f"Ties: {', '.join(ties)}")


def _labels(analysis: Analysis) -> list[str]:
    found = {name: o.by_label["yes"] for name, o in analysis.options.items()} or analysis.by_label
    rates = sorted(((label.rate, name) for name, label in found.items()), key=lambda r: -r[0])
    text = ", ".join(f"{short(name)} {rate:.0%}" for rate, name in rates[:MAX_ROWS])
    if len(found) > 2 and analysis.confusions:
        text += f"; most confused: {' and '.join(map(short, analysis.confusions[0].labels))}"
    return wrapped(f"Labels: {text}", 2)


def _agreement(agreement: Mapping[str, Estimate]) -> list[str]:
    if agreement["pairwise"].value is None:
        return []
    cells = [
        (title, interval(agreement[key]))
        for key, (title, _) in MEASURES.items()
        if key in agreement
    ]
    half = (len(cells) + 1) // 2
    rows = [(*a, *b) for a, b in zip_longest(cells[:half], cells[half:], fillvalue=("", ""))]
    reasons = dict.fromkeys(
        e.why for k, e in agreement.items() if k in MEASURES and e.value is None
    )
    undefined = wrapped(f"Undefined (-): {'; '.join(map(str, reasons))}.") if reasons else []
    return [*columns(rows), *undefined]


def _annotators(annotators: Mapping[str, Profile]) -> list[str]:
    if len(annotators) > MAX_ROWS:
        return _names(list(annotators))
    rows = [
        (
            name,
            short(person.group or "", 12),
            f"{person.votes:,}",
            "{} {:.0%}".format(
                *max(((short(k, 10), r) for k, r in person.label_rates.items()), key=lambda r: r[1])
            ),
            number(person.kappa_with_others),
            number(person.kappa_with_group) if person.group else "",
            f"{person.time.median_seconds:.1f}" if person.time else "",
            f"{person.checks.correct}/{person.checks.items}" if person.checks else "",
        )
        for name, person in annotators.items()
    ]
    header = ("Annotator", "Group", "Votes", "Mostly", "κ others", "κ group", "Secs", "Checks")
    return columns([header, *rows])


def _names(names: Sequence[str]) -> list[str]:
    return wrapped(f"Annotators: {', '.join(natural_order(names)) or 'none'}", 5)


def _groups(analysis: Analysis) -> Iterator[str]:
    schemes = ("votes", "balanced", "dawid_skene")
    rows = [
        (
            short(name, 16),
            f"{group.coverage:.0%}",
            number(group.agreement["krippendorff_alpha"]),
            *(f"{group.overruled[scheme]:,}" for scheme in schemes),
        )
        for name, group in list(analysis.groups.items())[:MAX_GROUPS]
    ]
    yield from columns(
        [("Group", "Covers", "α within", f"Overruled by {schemes[0]}", *schemes[1:]), *rows]
    )
    for pair in analysis.group_pairs[:3]:
        yield from wrapped(
            f"{' vs '.join(short(name, 12) for name in pair.groups)}: cross κ "
            f"{interval(pair.cross_kappa)}; majorities differ on {pair.differing:,}"
        )


def _breakdown(analysis: Analysis, by: Breakdown) -> list[str]:
    labels = analysis.labels[:MAX_ROWS]
    rows = [
        (
            short(value),
            f"{own.items:,}",
            *(percent(own.schemes["balanced"][label]) for label in labels),
            interval(own.agreement["krippendorff_alpha"]),
        )
        for value, own in by.values.items()
    ]
    title = f"{short(analysis.votes.name, 12)} by {short(by.field, 16)}"
    return columns([(title, "Items", *(short(label, 10) for label in labels), "α"), *rows])


def _remarks(analyses: Sequence[Analysis]) -> Iterator[str]:
    """Warnings and flags. One that holds for several controls stands once."""
    warnings: dict[str, list[str]] = {}
    flags: dict[str, list[str]] = {}
    for analysis in analyses:
        for warning in analysis.warnings:
            warnings.setdefault(warning.message, []).append(analysis.votes.name)
        for name, person in analysis.annotators.items():
            for flag in person.flags:
                flags.setdefault(f"Check {name}: {flag.evidence}.", []).append(analysis.votes.name)
    for remarks, noun in ((warnings, "more warning"), (flags, "more flag")):
        for message, controls in list(remarks.items())[:MAX_REMARKS]:
            scope = "" if len(controls) == len(analyses) else f"({short(', '.join(controls))}) "
            yield from wrapped(f"! {scope}{message}", 3)
        if len(remarks) > MAX_REMARKS:
            yield f"! {counted(len(remarks) - MAX_REMARKS, noun)} in --json."
