"""`Score`: the people's rate of a label in each cell."""

from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.api.frames import flat
from lewidi_plugin.api.keywords import AnyPath, in_keywords, speaks_python
from lewidi_plugin.errors import InputError
from lewidi_plugin.findings.score import in_brief
from lewidi_plugin.outputs import JSON_FORMAT
from lewidi_plugin.outputs.files.results import check_report_file
from lewidi_plugin.outputs.files.score_files import score_document, write_score_report
from lewidi_plugin.outputs.terminal.layout import as_lines
from lewidi_plugin.study.scoring import results
from lewidi_plugin.study.source import Source


class Score:
    """What `Analysis.score` returns. Printed, it is the text of `lewidi score`.

    Examples
    --------
    >>> from lewidi_plugin import example_votes, load
    >>> score = load(example_votes())["label"].score("harsh", by="dialect", scorer="none")
    >>> print(str(score).splitlines()[0])
    label: how often people give the label “harsh”
    """

    def __init__(self, found: results.Score, source: Source) -> None:
        self._found = found
        self._source = source

    def __repr__(self) -> str:
        return in_keywords("\n".join(as_lines(in_brief(self._found))))

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `lewidi score`.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].score("harsh", scorer="none").to_dict()["label"]
        'harsh'
        """
        return {"format": JSON_FORMAT, **score_document(self._found)}

    def to_frame(self, table: str = "cells") -> pd.DataFrame:
        """A row for each of the "cells", the "gaps" or the "spreads".

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> score = load(example_votes())["label"].score("harsh", by="dialect", scorer="none")
        >>> score.to_frame()["dialect"].tolist()
        ['coast', 'hills']
        """
        if table not in ("cells", "gaps", "spreads"):
            raise InputError(f"There is no table {table!r}. Use 'cells', 'gaps' or 'spreads'.")
        rows = []
        for row in self.to_dict()[table]:
            sides = dict(zip(("first", "second"), row.pop("between", ()), strict=False))
            row = {
                name: {"value": None} if name in ("rate", "gap") and not own else own
                for name, own in row.items()
            }
            rows.append(row.pop("values", {}) | flat(sides | row))
        return pd.DataFrame(rows)

    @speaks_python
    def report(self, path: AnyPath, *, force: bool = False) -> None:
        """Write a page with a plot, which works offline.

        Parameters
        ----------
        path : path
            It ends in .html.
        force : bool, default=False
            Whether to replace a file that is no report.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].score("harsh", scorer="none").report("score.html")
        """
        check_report_file(Path(path), self._source, force)
        write_score_report(self._found, self._found.control, Path(path))
