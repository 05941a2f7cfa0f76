"""Anyone can type into a file of rulings, so its labels are held to those of the votes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.names import Spelling, as_number
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.data.typed_answers import split_ticks
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.typed_labels import labels_seen
from lewidi_plugin.settings import Settings


def checked_rulings(
    entries: Sequence[KeptRuling], answers: Answers, settings: Settings
) -> list[KeptRuling]:
    """All of them, and those that hold with their labels spelt as the votes have them."""
    checked = list(entries)
    holding = {(one.control, one.item): number for number, one in enumerate(entries)}
    for name, question in answers.label_questions.items():
        own = settings.for_control(name)
        labels = sorted(own.labels or question.labels or labels_seen(answers, name))
        labels += [*own.renamed_labels, *own.renamed_labels.values(), *own.dropped_labels]
        known = _Labels([*labels, *question.aliases], bool(question.multiple or own.multiple))
        for (control, _), number in holding.items():
            if control == name and entries[number].answer is not None:
                checked[number] = known.spelt(entries[number])
    return checked


class _Labels:
    def __init__(self, names: Iterable[str], is_multiple: bool) -> None:
        self._names = list(dict.fromkeys(names))
        self._is_multiple = is_multiple
        self._spelling = Spelling(self._names)

    def spelt(self, ruling: KeptRuling) -> KeptRuling:
        answer = ruling.answer
        if self._is_multiple and isinstance(answer, str):
            is_one = self._spelling.code(answer) != MISSING
            answer = [answer] if is_one else sorted(split_ticks(answer) - {"none"})
        if isinstance(answer, list) != self._is_multiple:
            raise self._refusal(ruling)
        labels = list(self._each(answer if self._is_multiple else [answer], ruling))
        return replace(ruling, answer=labels if self._is_multiple else labels[0])

    def _each(self, written: Iterable[object], ruling: KeptRuling) -> Iterator[str]:
        for name in map(str, written):
            if (code := self._spelling.code(name)) != MISSING:
                yield self._names[code]
            elif self._is_within_the_ratings(as_number(name)):
                yield name
            else:
                raise self._refusal(ruling)

    def _is_within_the_ratings(self, number: float | None) -> bool:
        ratings = [one for one in map(as_number, self._names) if one is not None]
        return bool(number is not None and ratings and min(ratings) <= number <= max(ratings))

    def _refusal(self, ruling: KeptRuling) -> InputError:
        return InputError(
            f"the ruling on item {listing([ruling.item])} is {listing([ruling.answer])}, and the "
            f"labels are {listing(self._names)}. Correct it, or list all with --labels."
        )
