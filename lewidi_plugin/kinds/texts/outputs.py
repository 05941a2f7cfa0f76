"""Texts for people and for programs."""

from typing import ClassVar

import pyarrow as pa
from markupsafe import Markup, escape

from lewidi_plugin.kinds.composite.distance_outputs import DistanceTabulation, DistanceTelling
from lewidi_plugin.kinds.telling import given_by, plain_text
from lewidi_plugin.kinds.words import token_offsets
from lewidi_plugin.telling.blocks import MAX_BRIEF_ROWS, Drawn, Inline, Paragraph, Styled, with_code
from lewidi_plugin.telling.wording import ALPHA, Term, percent, short

TEXTS = "texts"
_LISTED_CHARACTERS = 200
_NEAR = 0.6


class TextTelling(DistanceTelling):
    noun = "answer"
    all_measures: ClassVar = {
        "krippendorff_alpha": ALPHA,
        "word_f1": Term(
            "Word F1", "The share of their words that two people's texts have in common."
        ),
    }
    plain_measure = "word_f1"
    about_people = (
        "Word F1 is the share of words that a text of theirs has in common with a "
        "colleague's. Other "
        "words can mean the same, so a low one alone is no fault."
    )
    about_overruling = (
        "It overrules a group when the group alone would choose a clearly different text."
    )
    about_contention = "Their texts differ most."
    standing_alone = "no colleague wrote a text like theirs"
    how_to_answer = "write the text"

    def plain_agreement(self) -> str:
        common = percent(self.analysis.agreement[self.plain_measure])
        return f"Two annotators' texts have {common} of their words in common."

    def what_may_be_unclear(self) -> str:
        return "it is unclear what to write, or how"

    def about_text(self) -> str:
        return "Each answer is marked where it differs from the chosen one."

    def vote(self, vote: int) -> Inline:
        analysis, votes = self.analysis, self.analysis.votes
        chosen = analysis.schemes[analysis.share_scheme][votes.item[vote]]
        return differing(votes.answers[vote], chosen.answer or next(iter(chosen.soft)))

    def votes_on(self, item: int) -> Inline:
        voters = list(self._voters(item, self.vote_name).items())
        shown: list[Inline] = [
            (plain_text(text, _LISTED_CHARACTERS), Styled(given_by(people), "note"))
            for text, people in voters[:MAX_BRIEF_ROWS]
        ]
        more = len(voters) - len(shown)
        return (*shown, Styled(f" And {more:,} more.", "note") if more else "")

    def ruling_name(self, item: int) -> str:
        return short(super().ruling_name(item), _LISTED_CHARACTERS)

    def ruling(self, item: int) -> Inline:
        return plain_text(super().ruling_name(item))

    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        merged = self.analysis.schemes[scheme][item]
        if merged.answer is None:
            return "None", ""
        return plain_text(merged.answer), f"It is {max(merged.soft.values()):.0%} like the votes."

    def about_columns(self) -> list[Paragraph]:
        return [
            with_code(
                "`texts` has each annotator's text. For each scheme, `soft_NAME` has how "
                "near each is to "
                "the votes, `hard_NAME` the nearest, and `tied_NAME` whether the rule "
                "for ties chose it. "
                "α is over the words and characters that two texts do not share."
            )
        ]


def differing(text: str, other: str) -> Drawn:
    """With a mark on the words that the other lacks. The other's own are struck through, unless
    they are so many that they would hide the text."""
    from rapidfuzz.distance import Indel

    mine, theirs = token_offsets(text).tolist(), token_offsets(other).tolist()
    words = [
        [own[start:end].casefold() for start, end in at]
        for own, at in ((text, mine), (other, theirs))
    ]
    pieces, place, is_near = [], 0, Indel.normalized_similarity(*words) >= _NEAR
    for step in Indel.opcodes(*words):
        if step.tag == "insert":
            lacking = other[theirs[step.dest_start][0] : theirs[step.dest_end - 1][1]]
            pieces.append(Markup(" <del>{}</del> " if is_near else "").format(lacking))
            continue
        start, end = mine[step.src_start][0], mine[step.src_end - 1][1]
        form = Markup("{}" if step.tag == "equal" else '<mark class="shade-3">{}</mark>')
        pieces += [escape(text[place:start]), form.format(text[start:end])]
        place = end
    return Drawn(Markup().join(pieces), text)


class TextTabulation(DistanceTabulation):
    folder = votes_column = TEXTS
    task_category = "text-generation"
    task_column_names = ("text",)
    soft_type = pa.struct([("text", pa.string()), ("closeness", pa.float64())])
