"""The items on which people differ most."""

from collections import defaultdict
from collections.abc import Sequence

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.telling import Telling, plain_text
from lewidi_plugin.telling.blocks import (
    Block,
    Folded,
    Heading,
    ItemCard,
    Styled,
    chip,
    note,
    strong,
)

MAX_CONTESTED = 20
_SHOWN_AT_ONCE = 5
#: A longer id is probably the text itself, and makes no title.
_MAX_TITLE_ID = 40
_LISTED_CHARACTERS = 600
_LISTED_VOTERS = 5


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


def item_card(telling: Telling[Analysis], item: int) -> ItemCard:
    """An open item shows none of its votes."""
    votes = telling.analysis.votes
    name, title, has_text = votes.items[item], item_title(votes, item), bool(votes.text[item])
    if not votes.closed[item]:
        text = plain_text(votes.text[item], _LISTED_CHARACTERS) if has_text else None
        still_open = f"Still open, with {counted(int(votes.sizes[item]), 'vote')}."
        return ItemCard(name, title, text, Styled(still_open, "note"))
    voters = defaultdict(list)
    for vote in range(votes.starts[item], votes.starts[item + 1]):
        if (answer := telling.vote_name(vote)) is not None:
            voters[answer].append(votes.voter(vote) or "a deleted user")
    chips = [
        _voters(answer, voters[answer])
        for answer in sorted(voters, key=lambda one: -len(voters[one]))
    ]
    if votes.rulings and votes.is_ruled[item]:
        state = "Stale ruling: " if votes.rulings.stale(item) else "Ruled: "
        chips.append(Styled((state, strong(telling.ruling_name(item))), "ruling"))
    text = telling.text(item, _LISTED_CHARACTERS) if has_text else None
    return ItemCard(name, title, text, tuple(chips))


def _voters(answer: str, people: Sequence[str]) -> Styled:
    names = [part for name in people[:_LISTED_VOTERS] for part in (", ", Styled(name, "name"))]
    more = "…" if len(people) > _LISTED_VOTERS else ""
    return chip(strong(answer), f" ×{len(people)}: ", *names[1:], more)


FINDING = MostContested
