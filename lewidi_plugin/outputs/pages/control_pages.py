"""One control's pages, without the frame around them."""

import io
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Self
from urllib.parse import urlencode

import pandas as pd
from markupsafe import Markup

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.fields import fields_with_few_values
from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.findings import findings_of
from lewidi_plugin.findings.annotators import EachAnnotator
from lewidi_plugin.findings.breakdown import ByField
from lewidi_plugin.findings.contested import item_card, item_title
from lewidi_plugin.kinds.telling import plain_text
from lewidi_plugin.outputs.files.label_formats import write_csv
from lewidi_plugin.outputs.files.label_table import LabelTable
from lewidi_plugin.outputs.pages.item_index import STATES, ItemFilter, ItemIndex
from lewidi_plugin.outputs.pages.item_page import ItemResults, hidden_votes, shown_fields
from lewidi_plugin.outputs.pages.plan_offers import plan_offers
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query
from lewidi_plugin.outputs.report import Origin, Section
from lewidi_plugin.outputs.templating import Html, load_template
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import Block, Bullets, Heading, ItemCard, Paragraph, Styled, note
from lewidi_plugin.telling.wording import number

ITEMS_A_PAGE = 25
ANNOTATORS_A_PAGE = 100
#: How many of the items where a person stands alone their page shows.
MAX_SHOWN_ALONE = 5
#: The pages in the menu → their names there.
MENU = {
    "": "Overview",
    "items": "Items",
    "annotators": "Annotators",
    "groups": "Groups",
    "plan": "Plan",
    "breakdown": "Breakdown",
    "model": "Model",
}
#: How many pages with plots are kept.
KEPT_PAGES = 64


@dataclass(frozen=True)
class Paging:
    #: From 1.
    number: int
    size: int
    total: int

    @classmethod
    def asked(cls, query: Query, size: int, total: int) -> Self:
        """A list can have shrunk since its address was shared, so a page past the end is the
        last."""
        number = query.get("page") or "1"
        if not re.fullmatch(r"[0-9]{1,9}", number):
            raise InputError("The page must be a number, such as 2.")
        last = max(1, math.ceil(total / size))
        return cls(min(max(int(number), 1), last), size, total)

    @property
    def last(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)


@dataclass(frozen=True)
class Content:
    title: str
    #: The page under which it stands in the menu.
    under: str
    html: Markup


class ControlPages:
    def __init__(self, control: ControlStudy, origin: Origin, has_other_controls: bool) -> None:
        self._control = control
        self._analysis = control.analysis
        self._votes = control.analysis.votes
        self._origin = origin
        #: With those that have no vote.
        self._all_items = max(len(control.answers.data), len(self._votes.items))
        self._in_every_link = {"control": control.name} if has_other_controls else {}
        self._index = ItemIndex(control.telling)
        self._results = ItemResults(control)
        self._html = Html(
            control.settings.blur_text,
            lambda item: self.link("item", id=item),
            lambda link: self.link(link.page, **link.query),
        )
        self._kept = lru_cache(KEPT_PAGES)(lambda render, *arguments: render(*arguments))
        self._pages: dict[str, Callable[[Query], Content]] = {
            "": lambda _: self._kept(self._overview),
            "items": self._items,
            "item": self._item,
            "annotators": lambda query: self._kept(self._annotators, self._annotator_paging(query)),
            "annotator": lambda query: self._kept(self._annotator, query.get("name", "")),
            "groups": lambda _: self._kept(self._of_findings, "groups"),
            "plan": lambda _: self._kept(self._plan),
            "breakdown": lambda query: self._kept(self._breakdown, query.get("by")),
            "model": lambda _: self._kept(self._of_findings, "model"),
        }

    def content(self, page: str, query: Query) -> Content:
        if page not in self._pages:
            raise NoSuchPageError("Check the address, or go on from the overview.")
        if page and page in MENU and not len(self._votes):
            none = "There is no vote yet. Once people have labelled some items, reload this page."
            return Content(MENU[page], page, self._html([Paragraph(none)]))
        return self._pages[page](query)

    def selection_as_csv(self, query: Query) -> bytes:
        """The label table of the items that the filter selects, with all their data fields."""
        table = LabelTable(
            [self._control],
            [self._analysis.main_scheme],
            keep=list(self._votes.data.columns),
            only=self._index.select(self._index.filter_in(query)),
        )
        file = io.BytesIO()
        write_csv(file, table)
        return file.getvalue()

    def link(self, page: str = "", /, **query: object) -> str:
        """Relative, so that the pages work under any prefix."""
        parameters = urlencode(self._in_every_link | query, errors="replace")
        return f"./{page}?{parameters}" if parameters else f"./{page}"

    def counterpart(self, under: str, item: str | None) -> str:
        """The address of what is most like another control's page."""
        return self.link("item", id=item) if item in self._index else self.link(under)

    def _overview(self) -> Content:
        control = self._control
        measured = "Estimated agreement" if control.alpha_is_estimated else "Agreement"
        html = self._render(
            "overview",
            section=Section(control, self._origin.project),
            all_items=self._all_items,
            finished=int(self._analysis.finished(control.settings.min_votes).sum()),
            alpha=number(control.alpha),
            alpha_meaning=measured + control.telling.alpha_unit,
            counts={name: int(state.items(self._votes).sum()) for name, state in STATES.items()},
            details=self._findings_on(""),
        )
        return Content(MENU[""], "", html)

    def _items(self, query: Query) -> Content:
        wanted = self._index.filter_in(query)
        selected = self._index.select(wanted)
        paging = Paging.asked(query, ITEMS_A_PAGE, len(selected))
        html = self._render(
            "items",
            wanted=wanted,
            paging=paging,
            items=self._cards(selected[paging.rows]),
            states=STATES,
            group_filters=self._index.group_filters,
            without_votes=self._all_items - len(self._votes.items),
            usual_values=self._usual_values,
        )
        return Content(MENU["items"], "items", html)

    def _item(self, query: Query) -> Content:
        votes, telling = self._votes, self._control.telling
        item = self._index.find(query.get("id", ""))
        following = self._index.next_unsettled(item)
        is_hidden = not votes.closed[item] and "votes" not in query
        html = self._render(
            "item",
            id=votes.items[item],
            text=plain_text(votes.text[item]) if is_hidden else telling.text(item),
            about_text=None if is_hidden else telling.about_text(),
            fields=shown_fields(votes, item),
            how_to_answer=telling.how_to_answer,
            next_unsettled=None if following is None else votes.items[following],
            results=hidden_votes(votes, item) if is_hidden else self._results.blocks(item),
        )
        return Content(item_title(votes, item), "items", html)

    def _annotator_paging(self, query: Query) -> Paging:
        return Paging.asked(query, ANNOTATORS_A_PAGE, len(self._votes.annotators))

    def _annotators(self, paging: Paging) -> Content:
        people, votes = self._control.finding(EachAnnotator), self._votes
        blocks: list[Block] = [Paragraph("The source does not say who gave which vote.")]
        after: list[Block] = []
        if votes.annotators:
            about = self._control.telling.about_people, " Choose a name to see where they differ."
            blocks = [note(*about), people.table(people.in_order[paging.rows], self._last_votes)]
            after = [people.plot()]
        if votes.rulings:
            given = Counter(votes.rulings.adjudicator.tolist())
            rulings = [
                (Styled(row.name, "name"), f": {counted(given[place], 'ruling')}")
                for place, row in enumerate(votes.team.rows)
                if row.role is Role.ADJUDICATOR
            ]
            no_votes = note("Their answers are rulings, which count in none of the figures above.")
            after += [Heading("Adjudicators"), no_votes, Bullets(rulings)]
        html = self._render("listing", blocks=blocks, paging=paging, after=after)
        return Content(MENU["annotators"], "annotators", html)

    def _annotator(self, name: str) -> Content:
        if name not in self._analysis.annotators:
            raise NoSuchPageError(
                f"{listing([name])} has no vote here. See Annotators for who has."
            )
        alone = self._index.select(ItemFilter(annotator=name, alone="1"))
        people = self._control.finding(EachAnnotator)
        blocks = people.one(name, self._last_votes.get(name), len(alone))
        return Content(
            name, "annotators", self._html([*blocks, *self._cards(alone[:MAX_SHOWN_ALONE])])
        )

    def _plan(self) -> Content:
        offers = plan_offers(self._control, self._origin.project, bool(self._in_every_link))
        return Content(MENU["plan"], "plan", self._html([*offers, *self._findings_on("plan")]))

    def _breakdown(self, field: str | None) -> Content:
        finding = self._control.finding(ByField) if field is None else ByField(self._control, field)
        if field and finding.refusal:
            raise finding.refusal
        by = finding.result
        answer = Paragraph(" ".join(finding.answer(by)) if by else "", "verdict")
        html = self._render(
            "breakdown",
            fields=list(self._usual_values),
            chosen=finding.field or "",
            blocks=[answer, *finding.on_its_page()],
        )
        return Content(MENU["breakdown"], "breakdown", html)

    def _of_findings(self, page: str) -> Content:
        return Content(MENU[page], page, self._html(self._findings_on(page)))

    def _findings_on(self, page: str) -> list[Block]:
        findings = (one for one in findings_of(self._control).values() if one.page == page)
        return [block for finding in findings for block in finding.on_its_page()]

    def _cards(self, items: Ints) -> list[ItemCard]:
        return [item_card(self._control.telling, item) for item in items.tolist()]

    @cached_property
    def _usual_values(self) -> dict[str, list[str]]:
        return fields_with_few_values(self._votes)

    @cached_property
    def _last_votes(self) -> dict[str, datetime]:
        """By person, where the source has times."""
        votes = self._votes
        latest = pd.Series(votes.time).groupby(votes.annotator).max().dropna()
        codes = latest.index.tolist()
        return {
            votes.annotators[code]: time
            for code, time in zip(codes, latest, strict=True)
            if code != MISSING
        }

    def _render(self, template: str, **values: object) -> Markup:
        page = load_template(f"pages/{template}.html").render(
            values,
            analysis=self._analysis,
            votes=self._votes,
            origin=self._origin,
            in_every_link=self._in_every_link,
            link=self.link,
            html=self._html,
        )
        return Markup(page)
