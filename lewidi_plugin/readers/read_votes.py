"""`read_votes`, which is how Python programs read files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import cast

from lewidi_plugin.data.counting import Repeats, warn_of_repeats
from lewidi_plugin.data.labels import Scale, declared_labels
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import combine, read_files, text_encoding, with_exported_settings
from lewidi_plugin.readers.tables.columns import ColumnChoices
from lewidi_plugin.settings import Settings

AnyPath = str | os.PathLike[str]


def read_votes(
    source: AnyPath | Iterable[AnyPath],
    *,
    control: str | None = None,
    label_config: AnyPath | None = None,
    labels: Sequence[str | float] | None = None,
    scale: Scale | None = None,
    key: str | None = None,
    annotator_per_file: bool = False,
    repeats: Repeats | None = None,
    checks: str | None = None,
    exclude: Sequence[str | int] = (),
    columns: Mapping[str, str] | None = None,
    annotators: Sequence[str] = (),
    sheet: str | None = None,
    items: Sequence[str] = (),
    ticks: Sequence[str] = (),
    counts: Sequence[str] = (),
    multiple: bool = False,
    where: Sequence[str] = (),
    encoding: str | None = None,
    adjudicators: Sequence[str | int] = (),
    renamed_labels: Mapping[str, str] | None = None,
    dropped_labels: Sequence[str] = (),
    asked_since: datetime | str | None = None,
    count_edits: bool | None = None,
) -> Votes:
    """Read one control's votes from Label Studio exports, tables or an exported folder.

    Parameters
    ----------
    source : path or iterable of paths
        Several files are merged into one source.
    control : str, optional
        The name of the control to read. It is needed if there are several.
    label_config : path, optional
        The XML of an export's labelling interface. It gives the labels and resolves aliases.
    labels : sequence of str or float, optional
        The labels in their order. Other answers are left out.
    scale : {"nominal", "ordinal", "interval", "ratio"}, optional
        By default the control's, and nominal for a table.
    key : str, optional
        The data field on which the items of several files are matched, in place of their ids.
    annotator_per_file : bool, default=False
        Whether each file is one person's work. They are named after it.
    repeats : {"last", "all"}, optional
        Which of one person's several answers to an item count. By default, the latest.
    checks : str, optional
        The data field with the right answers of check items, or "ground_truth".
    exclude : sequence of str or int, default=()
        People whose votes are left out.
    columns : dict of str to str, optional
        A role → the column of a table that plays it, as in `{"annotator": "Coder"}`.
    annotators : sequence of str, default=()
        In a table with a column for each person, those columns.
    sheet : str, optional
        The sheet of a workbook.
    items : sequence of str, default=()
        In a table with a row for each person and a column for each item, those columns.
    ticks : sequence of str, default=()
        In a table with a column for each label that holds a person's ticks, those columns.
    counts : sequence of str, default=()
        In a table with a column for each label that counts its votes, those columns.
    multiple : bool, default=False
        Whether it is a multiple choice, where no label config says. "a;b" is then two ticks.
    where : sequence of str, default=()
        Conditions on a table's rows, such as "status!=rejected".
    encoding : str, optional
        That of text files, such as "cp1252". By default, UTF-8.
    adjudicators : sequence of str or int, default=()
        Those whose answers are rulings, and no votes. `analyse` then adds the scheme "final".
    renamed_labels : dict of str to str, optional
        A label as old votes have it → what the label config calls it now.
    dropped_labels : sequence of str, default=()
        Labels that the label config no longer has, and whose votes are left out.
    asked_since : datetime or str, optional
        Annotations up to this time are older than the control. With "start", none is.
    count_edits : bool, optional
        Whether annotations that someone else has updated count as their authors'.

    Returns
    -------
    Votes
        What the reader had to decide for itself is in its `cautions`.

    Raises
    ------
    InputError
        If a file cannot be read, or is ambiguous. The message names the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> from lewidi_plugin import read_votes
    >>> _ = Path("votes.csv").write_text("item,Coder,label\\n1,ana,yes\\n1,ben,no\\n")
    >>> votes = read_votes("votes.csv", labels=["yes", "no", "unsure"])
    >>> votes
    <Votes 'label': 2 votes, 1 items, 2 annotators>
    >>> votes.labels
    ('yes', 'no', 'unsure')
    """
    is_one_path = isinstance(source, str | os.PathLike)
    paths = [Path(path) for path in cast(Iterable[AnyPath], [source] if is_one_path else source)]
    settings = with_exported_settings(Settings(), paths).overridden(
        labels=declared_labels(labels),
        control=[control] if control else None,
        scale=scale,
        multiple=multiple or None,
        repeats=repeats,
        checks=checks,
        exclude=exclude,
        adjudicators=adjudicators or None,
        renamed_labels=renamed_labels,
        dropped_labels=dropped_labels or None,
        asked_since=asked_since,
        count_edits=count_edits,
    )
    options = ReadOptions(
        settings=settings,
        label_config=None if label_config is None else Path(label_config),
        key=key,
        annotator_per_file=annotator_per_file,
        columns=ColumnChoices(columns or {}, annotators, items, ticks, counts),
        sheet=sheet,
        where=where,
        encoding=text_encoding(encoding),
    )
    answers = combine(read_files(paths, options), options)
    votes = count(answers, answers.the_one_with_labels(settings.control, "control="), settings)
    warn_of_repeats(votes)
    return votes
