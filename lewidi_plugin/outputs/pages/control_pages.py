"""One control's pages, without the frame around them."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from markupsafe import Markup

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.fields import fields_with_few_values
from lewidi_plugin.errors import listing
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.files.label_formats import write_csv
from lewidi_plugin.outputs.files.label_table import LabelTable
from lewidi_plugin.outputs.pages.item_details import ItemDetails
from lewidi_plugin.outputs.pages.item_index import STATES, ItemFilter, ItemIndex
from lewidi_plugin.outputs.pages.paging import Paging
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query
from lewidi_plugin.outputs.report.items import ShownItem
from lewidi_plugin.outputs.report.page import Origin
from lewidi_plugin.outputs.report.section import MAX_SHOWN_ROWS, Section
from lewidi_plugin.outputs.templating import load_template
from lewidi_plugin.outputs.verdict.bias import about_gaps
from lewidi_plugin.stats.annotators.differences import departures, shared_rates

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


class ControlPages:
    def __init__(self, findings: ControlFindings, origin: Origin, items: int, named: bool) -> None:
        """`items` counts those without a vote too. If `named`, links must name the control."""
        self._findings = findings
        self._analysis = findings.analysis
        self._votes = findings.analysis.votes
        self._origin = origin
        self._all_items = items
        self._in_every_link = {"control": self._votes.name} if named else {}
        self._index = ItemIndex(self._analysis)
        self._details = ItemDetails(findings)
        self._section = Section(findings, origin.project)
        self._kept = lru_cache(KEPT_PAGES)(lambda render, *arguments: render(*arguments))
        self._pages: dict[str, Callable[[Query], Content]] = {
            "": lambda _: self._kept(self._overview),
            "items": self._items,
            "item": self._item,
            "annotators": lambda query: self._kept(self._annotators, self._annotator_paging(query)),
            "annotator": lambda query: self._kept(self._annotator, query.get("name", "")),
            "groups": lambda _: self._kept(self._groups),
            "breakdown": lambda query: self._kept(self._breakdown, query.get("by")),
            "model": lambda _: self._kept(self._model),
        }

    def content(self, page: str, query: Query) -> Content:
        if page not in self._pages:
            raise NoSuchPageError("Check the address, or go on from the overview.")
        return self._pages[page](query)

    def selection_as_csv(self, query: Query) -> bytes:
        """The label table of the items that the filter selects, with all their data fields."""
        table = LabelTable(
            [self._analysis],
            [self._analysis.main_scheme],
            self._findings.settings.min_votes,
            keep=list(self._votes.data.columns),
            only=self._index.select(ItemFilter.asked(query)),
        )
        file = io.BytesIO()
        write_csv(file, table)
        return file.getvalue()

    def link(self, page: str = "", /, **query: object) -> str:
        """Relative, so that the pages work under any prefix."""
        parameters = urlencode(self._in_every_link | query, errors="replace")
        return f"./{page}?{parameters}" if parameters else f"./{page}"

    def _overview(self) -> Content:
        votes = self._votes
        return self._render(
            "overview",
            "Overview",
            under="",
            all_items=self._all_items,
            finished=int(self._analysis.finished(self._findings.settings.min_votes).sum()),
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
            in_every_link=self._in_every_link,
        )

    def _item(self, query: Query) -> Content:
        item = self._index.find(query.get("id", ""))
        following = self._index.next_unsettled(item)
        return self._render(
            "item",
            ShownItem.of(self._analysis, item).title,
            under="items",
            next_unsettled=None if following is None else self._votes.items[following],
            shows_open="votes" in query,
            **self._details.of(item),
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
        votes, profiles = self._votes, self._analysis.annotators
        if name not in profiles:
            raise NoSuchPageError(
                f"{listing([name])} has no vote here. See Annotators for who has."
            )
        code, group = votes.annotators.index(name), profiles[name].group
        alone = self._index.select(ItemFilter(annotator=name, alone="1"))
        return self._render(
            "annotator",
            name,
            under="annotators",
            person_name=name,
            person=profiles[name],
            last_vote=self._last_votes.get(name),
            with_all=shared_rates(votes, code, votes),
            with_group=shared_rates(votes, code, votes.by_group[group]) if group else None,
            departures=departures(profiles, name)[:MAX_SHOWN_ROWS],
            alone=len(alone),
            items=[ShownItem.of(self._analysis, item) for item in alone[:MAX_SHOWN_ALONE].tolist()],
        )

    def _groups(self) -> Content:
        return self._render("groups", "Groups")

    def _breakdown(self, field: str | None) -> Content:
        by = self._findings.split_by(self._findings.settings.by if field is None else field)
        return self._render(
            "breakdown",
            "Breakdown",
            by=by,
            sentences=about_gaps(by),
            fields=list(self._usual_values),
            in_every_link=self._in_every_link,
        )

    def _model(self) -> Content:
        return self._render("model", "Model")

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
            findings=self._findings,
            votes=self._votes,
            origin=self._origin,
            blur=self._findings.settings.blur_text,
            link=self.link,
            max_rows=MAX_SHOWN_ROWS,
        )
        return Content(title, page if under is None else under, Markup(html))
