"""The items on which people differ most."""

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.telling import Telling, plain_text
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.telling.blocks import (
    Block,
    Drawn,
    Folded,
    Heading,
    Inline,
    ItemCard,
    Styled,
    note,
    strong,
)
from lewidi_plugin.telling.wording import quoted, short

MAX_CONTESTED = 20
_SHOWN_AT_ONCE = 5
#: A longer id is probably the text itself, and makes no title.
_MAX_TITLE_ID = 40
LISTED_CHARACTERS = 600


class MostContested(RoutineFinding):
    # The page of items lists them all.
    page = None

    def in_detail(self, analysis: Analysis) -> list[Block]:
        """Never a task that someone may still label, as they would see their colleagues' votes."""
        is_contested = analysis.votes.closed & ~analysis.votes.is_unanimous
        first = analysis.most_contested_first()[:MAX_CONTESTED]
        cards = [item_card(self.telling, item) for item in first[is_contested[first]].tolist()]
        if not cards:
            return []
        more = cards[_SHOWN_AT_ONCE:]
        return [
            Heading("The most contested items"),
            note(
                f"{self.telling.about_contention} Tasks that someone may still label are left out."
            ),
            *cards[:_SHOWN_AT_ONCE],
            *([Folded(f"{len(more)} more", more)] if more else []),
        ]


def item_title(votes: Votes, item: int) -> str:
    name = votes.items[item]
    is_the_text = name == votes.text[item] or len(name) > _MAX_TITLE_ID
    return f"Item no. {item + 1:,}" if is_the_text else f"Item {name}"


def item_card(telling: Telling[Analysis], item: int, text: Drawn | None = None) -> ItemCard:
    """An open item shows none of its votes. `text` stands in place of the usual one."""
    votes = telling.analysis.votes
    name, title, has_text = votes.items[item], item_title(votes, item), bool(votes.text[item])
    if not votes.closed[item]:
        text = plain_text(votes.text[item], LISTED_CHARACTERS) if has_text else None
        still_open = f"Still open, with {counted(int(votes.sizes[item]), 'vote')}."
        return ItemCard(name, title, text, Styled(still_open, "note"))
    text = (text or telling.text(item, LISTED_CHARACTERS)) if has_text else None
    return ItemCard(name, title, text, telling.votes_on(item), badges(telling, item))


def badges(telling: Telling[Analysis], item: int) -> Inline:
    """What a lead should know of an item at a glance."""
    analysis, votes = telling.analysis, telling.analysis.votes
    found = []
    if votes.rulings and votes.is_ruled[item]:
        state = "Stale ruling: " if votes.rulings.stale(item) else "Ruled: "
        found.append(Styled((state, strong(telling.ruling_name(item))), "ruling"))
    elif analysis.ties_between_groups[item]:
        found.append(Styled("The groups tie", "badge"))
    elif analysis.overrules_a_group[item]:
        found.append(Styled("A group is overruled", "badge"))
    if analysis.certainty is not None and not votes.is_ruled[item]:
        found.append(
            Styled(
                f"{_leading(telling, item)}: {min(analysis.certainty[item], 0.99):.0%} sure", "chip"
            )
        )
    if IMPUTED_SCHEME in analysis.shown_schemes:
        absent = [name for name, own in votes.by_group.items() if not own.sizes[item]]
        found += [Styled(f"Predicted for {quoted(name)}", "chip") for name in absent]
    return tuple(found)


def _leading(telling: Telling[Analysis], item: int) -> str:
    analysis = telling.analysis
    label = analysis.item(item)["hard"][analysis.main_scheme] if analysis.votes.are_labels else None
    return (
        f"The merged {telling.noun}" if label is None else short(telling.answer_in_words(label), 30)
    )


FINDING = MostContested
