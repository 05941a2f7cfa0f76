"""One control's pages, without the frame around them."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import ClassVar
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from markupsafe import Markup

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.fields import fields_with_few_values
from lewidi_plugin.errors import listing
from lewidi_plugin.outputs.files.label_formats import Table, write_csv
from lewidi_plugin.outputs.pages.item_details import shown_fields
from lewidi_plugin.outputs.pages.item_index import STATES, ItemFilter, ItemIndex
from lewidi_plugin.outputs.pages.paging import Paging
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query
from lewidi_plugin.outputs.report.items import ShownItem
from lewidi_plugin.outputs.report.page import Origin
from lewidi_plugin.outputs.report.section import MAX_SHOWN_ROWS, Section
from lewidi_plugin.outputs.report.span_section import SpanSection
from lewidi_plugin.outputs.templating import load_template
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES
from lewidi_plugin.stats.spans.results import AnyAnalysis, SpanAnalysis

ITEMS_A_PAGE = 25
ANNOTATORS_A_PAGE = 100
#: How many of the items where a person stands alone their page shows.
MAX_SHOWN_ALONE = 5
#: How many pages with plots are kept.
KEPT_PAGES = 64


@dataclass(frozen=True)
class Content:
    title: str
    #: The page under which it stands in the menu.
    under: str
    html: Markup


@dataclass(frozen=True)
class Surroundings:
    """What a control's pages need to know of their source."""

    origin: Origin
    settings: Settings
    #: With those that have no vote.
    items: int
    #: If so, each link names its control.
    has_other_controls: bool


class ControlPages(ABC):
    """What is the same for every kind of control."""

    #: Before the names of the templates of an item and of an annotator.
    template_prefix: ClassVar[str] = ""

    def __init__(
        self, analysis: AnyAnalysis, section: Section | SpanSection, around: Surroundings
    ) -> None:
        self._analysis = analysis
        self._votes = analysis.votes
        self._section = section
        self._around = around
        self._all_items = max(around.items, len(self._votes.items))
        self._in_every_link = {"control": self._votes.name} if around.has_other_controls else {}
        self._index = ItemIndex(analysis)
        self._kept = lru_cache(KEPT_PAGES)(lambda render, *arguments: render(*arguments))
        self._pages: dict[str, Callable[[Query], Content]] = {
            "": lambda _: self._kept(self._overview),
            "items": self._items,
            "item": self._item,
            "annotators": lambda query: self._kept(self._annotators, self._annotator_paging(query)),
            "annotator": lambda query: self._kept(self._annotator, query.get("name", "")),
            "groups": lambda _: self._kept(self._groups),
            "plan": lambda _: self._kept(self._plan),
            "breakdown": lambda query: self._kept(self._breakdown, query.get("by")),
            "model": lambda _: self._kept(self._model),
        }

    def content(self, page: str, query: Query) -> Content:
        if page not in self._pages:
            raise NoSuchPageError("Check the address, or go on from the overview.")
        return self._pages[page](query)

    def selection_as_csv(self, query: Query) -> bytes:
        """The label table of the items that the filter selects, with all their data fields."""
        table = self._table(
            self._index.select(ItemFilter.asked(query)), list(self._votes.data.columns)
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

    @abstractmethod
    def _table(self, only: Ints, keep: list[str]) -> Table: ...

    @abstractmethod
    def _about_item(self, item: int) -> dict[str, object]:
        """Further values for its template."""

    @abstractmethod
    def _about_annotator(self, name: str) -> dict[str, object]:
        """Further values for their template."""

    @abstractmethod
    def _breakdown(self, field: str | None) -> Content: ...

    @abstractmethod
    def _plan(self) -> Content: ...

    @abstractmethod
    def _model(self) -> Content: ...

    def _overview(self) -> Content:
        votes = self._votes
        return self._render(
            "overview",
            "Overview",
            under="",
            all_items=self._all_items,
            finished=int(self._analysis.finished(self._around.settings.min_votes).sum()),
            counts={name: int(state.items(votes).sum()) for name, state in STATES.items()},
        )

    def _items(self, query: Query) -> Content:
        wanted = ItemFilter.asked(query)
        selected = self._index.select(wanted)
        paging = Paging.asked(query, ITEMS_A_PAGE, len(selected))
        return self._render(
            "items",
            "Items",
            wanted=wanted,
            paging=paging,
            items=[ShownItem.of(self._analysis, item) for item in selected[paging.rows].tolist()],
            states=STATES,
            without_votes=self._all_items - len(self._votes.items),
            usual_values=self._usual_values,
        )

    def _item(self, query: Query) -> Content:
        item = self._index.find(query.get("id", ""))
        following = self._index.next_unsettled(item)
        shown = ShownItem.of(self._analysis, item)
        return self._render(
            f"{self.template_prefix}item",
            shown.title,
            under="items",
            item=shown,
            fields=shown_fields(self._votes, item),
            ruling=self._analysis.ruling(item),
            decided_by=str(self._analysis.decided_by[item]),
            next_unsettled=None if following is None else self._votes.items[following],
            shows_open="votes" in query,
            **self._about_item(item),
        )

    def _annotator_paging(self, query: Query) -> Paging:
        return Paging.asked(query, ANNOTATORS_A_PAGE, len(self._votes.annotators))

    def _annotators(self, paging: Paging) -> Content:
        votes = self._votes
        rulings = {}
        for place, row in enumerate(votes.team.rows):
            if votes.rulings and row.role is Role.ADJUDICATOR:
                rulings[row.name] = np.count_nonzero(votes.rulings.adjudicator == place)
        return self._render(
            "annotators",
            "Annotators",
            paging=paging,
            last_votes=self._last_votes,
            rulings=rulings,
        )

    def _annotator(self, name: str) -> Content:
        profiles = self._analysis.annotators
        if name not in profiles:
            raise NoSuchPageError(
                f"{listing([name])} has no vote here. See Annotators for who has."
            )
        alone = self._index.select(ItemFilter(annotator=name, alone="1"))
        return self._render(
            f"{self.template_prefix}annotator",
            name,
            under="annotators",
            person_name=name,
            person=profiles[name],
            last_vote=self._last_votes.get(name),
            alone=len(alone),
            items=[ShownItem.of(self._analysis, item) for item in alone[:MAX_SHOWN_ALONE].tolist()],
            **self._about_annotator(name),
        )

    def _groups(self) -> Content:
        return self._render("groups", "Groups")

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

    def _render(self, page: str, title: str, under: str | None = None, **values: object) -> Content:
        html = load_template(f"pages/{page}.html").render(
            values,
            control=self._section,
            analysis=self._analysis,
            has_spans=isinstance(self._analysis, SpanAnalysis),
            in_every_link=self._in_every_link,
            votes=self._votes,
            origin=self._around.origin,
            blur=self._around.settings.blur_text,
            link=self.link,
            judged_from=MIN_JUDGED_VOTES,
            max_rows=MAX_SHOWN_ROWS,
        )
        return Content(title, page if under is None else under, Markup(html))
