"""`read_votes`: one control's votes, for `analyse` and `dawid_skene`."""

from pathlib import Path
from typing import Any

from lewidi_plugin.api.keywords import Sources, inputs_of, settings_of, speaks_python, warn
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.options import with_keywords
from lewidi_plugin.readers.advice import read_sources
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import with_exported_settings
from lewidi_plugin.settings import Reading, Settings, declared

_OPTIONS = declared(
    *("labels", "scale", "multiple", "repeats", "checks", "exclude", "adjudicators"),
    *("renamed_labels", "dropped_labels", "asked_since", "count_edits"),
    *Reading.model_fields,
)


@speaks_python
@with_keywords(_OPTIONS)
def read_votes(source: Sources, *, control: str | None = None, **options: Any) -> Votes:
    """Read one control's votes from Label Studio exports, tables or an exported folder.

    Parameters
    ----------
    source : path, pandas.DataFrame, or a list of them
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
    inputs = inputs_of(source)
    given = settings_of(options, _OPTIONS, "read_votes") | {"control": control and [control]}
    paths = [one for one in inputs if isinstance(one, Path)]
    settings = with_exported_settings(Settings(), paths).with_options(given)
    answers = read_sources(inputs, ReadOptions(settings))
    votes = count(answers, answers.the_one_with_labels(settings.control, "--control"), settings)
    warn(one.message for one in votes.cautions if one.kind == "repeats")
    return votes
