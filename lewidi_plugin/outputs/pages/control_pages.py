"""One control's pages, without the frame around them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from http import HTTPStatus
from urllib.parse import urlencode

import numpy as np
from markupsafe import Markup

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.data.fields import fields_with_few_values
from lewidi_plugin.errors import InputError, LewidiError, listing
from lewidi_plugin.findings import findings_of
from lewidi_plugin.findings.annotators import EachAnnotator
from lewidi_plugin.findings.attention import WhoAgreesLess
from lewidi_plugin.findings.breakdown import ByField
from lewidi_plugin.findings.contested import LISTED_CHARACTERS, item_card, item_title
from lewidi_plugin.findings.score import Scores
from lewidi_plugin.findings.suspects import LikelySlips
from lewidi_plugin.kinds.telling import plain_text
from lewidi_plugin.outputs.pages import downloads
from lewidi_plugin.outputs.pages.item_index import ORDERS, STATES, ItemFilter, ItemIndex
from lewidi_plugin.outputs.pages.item_page import ItemResults, hidden_votes, shown_fields
from lewidi_plugin.outputs.pages.overview import overview_values
from lewidi_plugin.outputs.pages.paging import Paging
from lewidi_plugin.outputs.pages.people_page import PeopleList
from lewidi_plugin.outputs.pages.plan_offers import plan_offers
from lewidi_plugin.outputs.pages.replies import Form, NoSuchPageError, Query
from lewidi_plugin.outputs.pages.review_page import OF_SUSPECTS, Desk, ReviewPage
from lewidi_plugin.outputs.report import Origin
from lewidi_plugin.outputs.templating import Html, load_template
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    METHOD,
    Block,
    Drawn,
    ItemCard,
    Paragraph,
)

ITEMS_A_PAGE = 25
ANNOTATORS_A_PAGE = 100
#: How many of the items where a person stands alone their page shows.
MAX_SHOWN_ALONE = 5
#: The pages in the menu → their names there.
MENU = {
    "": "Overview",
    "leaderboard": "Leaderboard",
    "review": "Settle",
    "suspects": "Slips",
    "items": "Items",
    "annotators": "Annotators",
    "groups": "Groups",
    "plan": "Plan",
    "breakdown": "Breakdown",
    "score": "Score",
    "model": "Model",
}
#: How many pages with plots are kept.
KEPT_PAGES = 64


@dataclass(frozen=True)
class Content:
    title: str
    #: The page under which it stands in the menu.
    under: str
    html: Markup
    status: int = HTTPStatus.OK


class ControlPages:
    def __init__(
        self, control: ControlStudy, origin: Origin, desk: Desk, has_other_controls: bool
    ) -> None:
        self._control = control
        self._analysis = control.analysis
        self._votes = control.analysis.votes
        self._origin = origin
        #: With those that have no vote.
        self._all_items = max(len(control.answers.data), len(self._votes.items))
        self._in_every_link = {"control": control.name} if has_other_controls else {}
        self._index = ItemIndex(control.telling)
        self._results = ItemResults(control)
        self._people = PeopleList(control)
        self._review = ReviewPage(control, self._index, desk)
        self._html = Html(
            control.settings.blur_text,
            lambda item: self.link("item", id=item),
            lambda link: self.link(link.page, **link.query),
        )
        self._kept = lru_cache(KEPT_PAGES)(lambda render, *arguments: render(*arguments))
        self._pages: dict[str, Callable[[Query], Content]] = {
            "": lambda _: self._kept(self._overview),
            "review": self._queue,
            "suspects": self._suspects,
            "items": self._items,
            "item": self._item,
            "annotators": lambda query: self._kept(
                self._annotators, *(query.get(one, "") for one in ("name", "sort", "page"))
            ),
            "annotator": lambda query: self._kept(self._annotator, query.get("name", "")),
            "leaderboard": lambda _: self._kept(self._of_findings, "leaderboard"),
            "groups": lambda _: self._kept(self._of_findings, "groups"),
            "plan": lambda _: self._kept(self._plan),
            "breakdown": lambda query: self._kept(self._breakdown, query.get("by")),
            "score": lambda query: self._kept(self._score, query.get("label"), query.get("by")),
            "model": lambda _: self._kept(self._of_findings, "model"),
        }

    @property
    def menu(self) -> dict[str, str]:
        """Few projects compare systems."""
        is_ranked = bool(self._control.settings.for_control(self._control.name).systems)
        return {page: title for page, title in MENU.items() if is_ranked or page != "leaderboard"}

    def content(self, page: str, query: Query) -> Content:
        if page not in self._pages:
            raise NoSuchPageError("Check the address, or go on from the overview.")
        if page and page in MENU and not len(self._votes):
            none = "There is no vote yet. Once people have labelled some items, reload this page."
            return Content(MENU[page], page, self._html([Paragraph(none)]))
        return self._pages[page](query)

    def submit(self, form: Form) -> Content | str:
        """The address of the next page or, if nothing was stored, the item again with the
        reason."""
        try:
            return self.link("review", **self._review.submit(form))
        except LewidiError as error:
            again = self._review.after_refusal(form)
            return replace(self._queue(again, str(error)), status=error.status)

    def download(self, name: str, query: Query) -> bytes:
        if name == downloads.SUSPECTS:
            return downloads.suspects_as_csv(self._control)
        return downloads.items_as_csv(
            self._control, self._index.select(self._index.filter_in(query))
        )

    def link(self, page: str = "", /, **query: object) -> str:
        """Relative, so that the pages work under any prefix."""
        parameters = urlencode(self._in_every_link | query, errors="replace")
        return f"./{page}?{parameters}" if parameters else f"./{page}"

    def counterpart(self, under: str, item: str | None) -> str:
        """The address of what is most like another control's page."""
        return self.link("item", id=item) if item in self._index else self.link(under)

    def _overview(self) -> Content:
        values = overview_values(self._control, self._all_items)
        html = self._render("overview", **values, method=METHOD, details=self._findings_on(""))
        return Content(MENU[""], "", html)

    def _queue(self, query: Query, refusal: str = "") -> Content:
        html = self._render("review", **self._review.values(query), refusal=refusal)
        if query.get("queue") == OF_SUSPECTS:
            return Content("Settle likely slips", "suspects", html)
        return Content("Settle contested items", "review", html)

    def _suspects(self, query: Query) -> Content:
        finding = self._control.finding(LikelySlips)
        if finding.result is None:
            blocks = finding.on_its_page() or [Paragraph(finding.asked_for_by)]
            return Content("Likely slips", "suspects", self._html(blocks))
        paging = Paging.asked(query, ITEMS_A_PAGE, len(finding.result))
        cards = finding.cards(paging.rows)
        html = self._render("suspects", summary=finding.summary(), cards=cards, paging=paging)
        return Content("Likely slips", "suspects", html)

    def _items(self, query: Query) -> Content:
        wanted, refusal = self._index.filter_in(query), ""
        try:
            selected = self._index.select(wanted)
        except InputError as error:
            selected, refusal = np.zeros(0, dtype=int), str(error)
        paging = Paging.asked(query, ITEMS_A_PAGE, len(selected))
        html = self._render(
            "items",
            wanted=wanted,
            refusal=refusal,
            paging=paging,
            items=self._cards(selected[paging.rows], wanted),
            states={
                key: own
                for key, own in STATES.items()
                if key != "predicted" or self._analysis.groups
            },
            orders=ORDERS,
            group_filters=self._index.group_filters,
            without_votes=self._all_items - len(self._votes.items),
            usual_values=self._usual_values,
        )
        return Content(
            MENU["items"], "items", html, HTTPStatus.BAD_REQUEST if refusal else HTTPStatus.OK
        )

    def _item(self, query: Query) -> Content:
        votes, telling = self._votes, self._control.telling
        item = self._index.find(query.get("id", ""))
        queue = self._review.queue
        following = next(
            (one for one in map(queue.following, (item, None)) if one not in (None, item)), None
        )
        is_hidden = not votes.closed[item] and "votes" not in query
        html = self._render(
            "item",
            id=votes.items[item],
            text=plain_text(votes.text[item]) if is_hidden else telling.text(item),
            about_text=None if is_hidden else telling.about_text(),
            fields=shown_fields(votes, item),
            is_ruled=queue.progress.is_ruled[item],
            how_to_answer=telling.how_to_answer if self._control.settings.adjudicators else "",
            next_unsettled=None if following is None else votes.items[following],
            results=hidden_votes(votes, item) if is_hidden else self._results.blocks(item),
        )
        return Content(item_title(votes, item), "items", html)

    def _annotators(self, search: str, sort: str, page: str) -> Content:
        people = self._people
        names = people.chosen(search, sort)
        paging = Paging.asked({"page": page}, ANNOTATORS_A_PAGE, len(names))
        html = self._render(
            "annotators",
            opening=people.opening(),
            table=people.table(names[paging.rows], search, sort),
            closing=people.closing(),
            paging=paging,
            query={key: own for key, own in {"name": search, "sort": sort}.items() if own},
        )
        return Content(MENU["annotators"], "annotators", html)

    def _annotator(self, name: str) -> Content:
        if name not in self._analysis.annotators:
            raise NoSuchPageError(
                f"{listing([name])} has no vote here. See Annotators for who has."
            )
        alone = self._index.select(ItemFilter(annotator=name, alone="1"))
        people = self._control.finding(EachAnnotator)
        blocks = people.one(name, self._people.last_votes.get(name), len(alone))
        claims = self._control.finding(WhoAgreesLess).about(name)
        blocks[1:1] = [Paragraph(claim, "alert") for claim in claims]
        return Content(
            name, "annotators", self._html([*blocks, *self._cards(alone[:MAX_SHOWN_ALONE])])
        )

    def _plan(self) -> Content:
        offers = plan_offers(self._control, self._origin.project, bool(self._in_every_link))
        return Content(MENU["plan"], "plan", self._html([*offers, *self._findings_on("plan")]))

    def _breakdown(self, field: str | None) -> Content:
        finding = self._control.finding(ByField)
        if field not in (None, finding.field):
            finding = ByField(self._control, field)
        if field and finding.refusal:
            raise finding.refusal
        by = finding.result
        answer = Paragraph(" ".join(finding.answer(by)) if by else "", "verdict")
        html = self._render(
            "breakdown",
            fields=list(self._usual_values),
            chosen=finding.field,
            blocks=[answer, *finding.on_its_page()],
        )
        return Content(MENU["breakdown"], "breakdown", html)

    def _score(self, label: str | None, by: str | None) -> Content:
        control = self._control
        usual = " or ".join(control.settings.scored_label)
        if (label or usual) != usual or by:
            settings = control.settings.overridden(
                scored_label=(label != usual and label) or None, by=by or None
            )
            control = replace(control, settings=settings, given=self._analysis)
        finding, choice = control.finding(Scores), self._votes.as_choice
        answer = Paragraph(
            " ".join(finding.answer(finding.result)) if finding.result else "", "verdict"
        )
        html = self._render(
            "score",
            labels=list(choice.label_set.columns) if choice else [],
            label=(label or usual) if finding.result else "",
            fields=list(self._usual_values),
            by=by or "",
            blocks=[answer, *finding.on_its_page()],
        )
        return Content(MENU["score"], "score", html)

    def _of_findings(self, page: str) -> Content:
        return Content(MENU[page], page, self._html(self._findings_on(page)))

    def _findings_on(self, page: str) -> list[Block]:
        findings = (one for one in findings_of(self._control).values() if one.page == page)
        return [block for finding in findings for block in finding.on_its_page()]

    def _cards(self, items: Ints, wanted: ItemFilter | None = None) -> list[ItemCard]:
        def text(item: int) -> Drawn | None:
            for key, group in wanted.of_the_kind if wanted else ():
                return self._index.group_filters[key].text(group, item, LISTED_CHARACTERS)
            return None

        return [item_card(self._control.telling, item, text(item)) for item in items.tolist()]

    @cached_property
    def _usual_values(self) -> dict[str, list[str]]:
        return fields_with_few_values(self._votes)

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
