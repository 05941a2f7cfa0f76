"""The findings. Each is one module, which says how it is computed and how it is told."""

from collections import defaultdict
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from lewidi_plugin.errors import listing
from lewidi_plugin.findings.finding import Finding, NotApplicableError
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.study import Study

#: Each is a module of this package that defines `FINDING`. Outputs tell them in this order.
FINDING_NAMES = (
    "estimated",
    "agreement",
    "rounds",
    "annotators",
    "attention",
    "aptitude",
    "groups",
    "certainty",
    "advice",
    "rulings",
    "leaderboard",
    "score",
    "breakdown",
    "people",
    "contested",
    "suspects",
    "model_annotators",
    "imputation",
    "model",
    "anchoring",
    "plans",
)


def findings_of(control: ControlStudy) -> dict[str, Finding[Any]]:
    """By name. None of them is computed before its result is asked for."""
    return {
        name: control.finding(import_module(f"{__name__}.{name}").FINDING) for name in FINDING_NAMES
    }


def opening(control: ControlStudy) -> dict[str, list[str]]:
    """Each question that the findings answer, with the sentences that do."""
    answers: dict[str, list[str]] = defaultdict(list)
    for finding in findings_of(control).values():
        if finding.question and finding.result is not None:
            answers[finding.question] += finding.answer(finding.result)
    return {question: sentences for question, sentences in answers.items() if sentences}


def claims_of(control: ControlStudy) -> list[Claim]:
    """All that its findings and its warnings make."""
    found = (one for one in findings_of(control).values() if one.result is not None)
    sentences = [sentence for finding in found for sentence in finding.answer(finding.result)]
    sentences += [warning.message for warning in control.analysis.warnings]
    return [sentence for sentence in sentences if isinstance(sentence, Claim)]


def not_applied(control: ControlStudy) -> dict[str, str]:
    """For each setting that asks for something which this control cannot have, why not."""
    reasons = control.kind.unusable(control.settings.for_control(control.name))
    for finding in findings_of(control).values():
        if finding.setting and finding.is_asked_for and finding.refusal:
            reasons[finding.setting] = finding.why_not
    return reasons


def unapplied_settings(study: Study) -> list[str]:
    """`not_applied` for all controls. A reason that holds only for some names them."""
    concerned = defaultdict(list)
    for control in study.controls.values():
        for why in not_applied(control).values():
            concerned[why].append(control.name)
    return [
        why if len(names) == len(study.controls) else f"({', '.join(names)}) {why}"
        for why, names in concerned.items()
    ] + _misspelt_controls(study)


def _misspelt_controls(study: Study) -> list[str]:
    """Any other unknown name can be that of another source's control."""
    known = study.answers.questions
    return [
        f"The settings under `controls` for {listing([name])} are not applied, as the control is "
        f"called {listing([similar])}."
        for name in study.settings.controls
        if name not in known
        for similar in get_close_matches(name, known, n=1, cutoff=0.7)
        if similar not in study.settings.controls
    ]


def refuse_misfits(study: Study) -> None:
    """For a command, before it has written anything. Pages and jobs say why, and go on."""
    for finding in (
        one for control in study.controls.values() for one in findings_of(control).values()
    ):
        refusal = finding.refusal if finding.is_asked_for else None
        if refusal and not isinstance(refusal, NotApplicableError):
            raise refusal
