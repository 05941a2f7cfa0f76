"""`read_votes`, which is how Python programs read files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from lewidi_plugin.data.counting import warn_of_repeats
from lewidi_plugin.data.labels import declared_labels
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.options import with_keywords
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import combine, read_files, with_exported_settings
from lewidi_plugin.settings import Reading, Settings, declared

AnyPath = str | os.PathLike[str]


_OPTIONS = declared(
    *("labels", "scale", "multiple", "repeats", "checks", "exclude", "adjudicators"),
    *("renamed_labels", "dropped_labels", "asked_since", "count_edits"),
    *Reading.model_fields,
)


@with_keywords(_OPTIONS)
def read_votes(
    source: AnyPath | Iterable[AnyPath], *, control: str | None = None, **options: Any
) -> Votes:
    """Read one control's votes from Label Studio exports, tables or an exported folder.

    Parameters
    ----------
    source : path or iterable of paths
        Several files are merged into one source.
    control : str, optional
        The name of the control to read. It is needed if there are several.
    **options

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
    if unknown := options.keys() - {one.name for one in _OPTIONS}:
        raise TypeError(f"read_votes() got an unexpected keyword argument {min(unknown)!r}")
    is_one_path = isinstance(source, str | os.PathLike)
    paths = [Path(path) for path in cast(Iterable[AnyPath], [source] if is_one_path else source)]
    options.update(labels=declared_labels(options.get("labels")), control=control and [control])
    settings = with_exported_settings(Settings(), paths).with_options(options)
    answers = combine(read_files(paths, ReadOptions(settings)), ReadOptions(settings))
    votes = count(answers, answers.the_one_with_labels(settings.control, "control="), settings)
    warn_of_repeats(votes)
    return votes
