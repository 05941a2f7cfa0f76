"""`Model`: a trained predictor, for new texts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.api.keywords import AnyPath, speaks_python
from lewidi_plugin.data.names import cell_name
from lewidi_plugin.data.own_values import OwnValues
from lewidi_plugin.data.texts import field_text, join_fields
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.spans.pretrained import PretrainedTagger
from lewidi_plugin.models.spans.tagger import Tagger
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.overwriting import check_place, is_model, refuse_foreign
from lewidi_plugin.study.shared_models import SharedModel

#: A series or a frame keeps its index.
Texts = Iterable[str | None] | pd.DataFrame


class Model:
    """What `Analysis.train` and `load_model` return.

    Examples
    --------
    >>> from lewidi_plugin import example_votes, load
    >>> model = load(example_votes())["label"].train(encoder="tfidf")
    >>> model.predict(["The driver was kind.", "The driver was rude."]).tolist()
    ['fine', 'harsh']
    """

    def __init__(self, shared: SharedModel, own_values: OwnValues, inputs: Sequence[Path]) -> None:
        self._shared = shared
        self._own_values = own_values
        self._inputs = inputs

    def __repr__(self) -> str:
        return f"<Model {self._shared.model.version}>"

    @speaks_python
    def predict_proba(
        self, texts: Texts, *, annotator: Any = None, group: str | None = None
    ) -> pd.DataFrame:
        """Each label's probability, with an equal voice for each group.

        Parameters
        ----------
        texts : list of str, pandas.Series or pandas.DataFrame
            A frame needs the column `text`, or those that the model was trained on.
        annotator : optional
            Predict this person's labels.
        group : str, optional
            Predict this group's.

        Returns
        -------
        pandas.DataFrame
            Texts × labels. The row of an empty text is NaN.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> model = load(example_votes())["label"].train(encoder="tfidf")
        >>> model.predict_proba(["The cook was loud."], annotator="cai").columns.tolist()
        ['fine', 'harsh']
        """
        given = self._as_series(texts).str.strip()
        has_text = given.ne("").to_numpy()
        found = self._prediction(given[has_text].tolist(), annotator, group)
        labels = self._own_values.of("label", found.labels)
        frame = pd.DataFrame(found.soft, has_text.nonzero()[0], labels)
        return frame.reindex(range(len(given))).set_axis(given.index)

    @speaks_python
    def predict(
        self, texts: Texts, *, annotator: Any = None, group: str | None = None
    ) -> "pd.Series[Any]":
        """Each text's label, or its list of ticks or of spans.

        Parameters
        ----------
        texts : list of str, pandas.Series or pandas.DataFrame
        annotator : optional
        group : str, optional
            All as for `predict_proba`.

        Returns
        -------
        pandas.Series
            As `lewidi predict` gives them, so a rare label can win with less than the highest
            probability. An empty text has none.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> model = load(example_votes())["label"].train(encoder="tfidf")
        >>> model.predict(["The cook was loud."], annotator="cai").tolist()
        ['harsh']
        """
        model, given = self._shared.model, self._as_series(texts)
        if isinstance(model, Tagger | PretrainedTagger) and annotator is None and group is None:
            return pd.Series(model.predict(given.tolist()).spans, given.index, object, "spans")
        given = given.str.strip()
        has_text = given.ne("").to_numpy()
        found = self._prediction(given[has_text].tolist(), annotator, group)
        own = dict(zip(found.labels, self._own_values.of("label", found.labels), strict=True))

        def label(row: int) -> object:
            written = None if found.abstains(row) else found.label(row)
            return (
                [own[one] for one in written]
                if isinstance(written, list)
                else own.get(written or "")
            )

        labels = pd.Series(
            list(map(label, range(len(found.soft)))), has_text.nonzero()[0], name="label"
        )
        return labels.reindex(range(len(given))).set_axis(given.index)

    @speaks_python
    def save(self, path: AnyPath, *, force: bool = False) -> None:
        """Write it as `lewidi train` does.

        Parameters
        ----------
        path : path
        force : bool, default=False
            Whether to replace a file that is no model.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes())["label"].train(encoder="tfidf").save("tone.model")
        """
        check_place(Path(path), self._inputs)
        if not force:
            refuse_foreign(Path(path), "a model", is_model)
        with replacing(Path(path)) as file:
            file.write(self._shared.to_bytes())

    def _as_series(self, texts: Texts) -> "pd.Series[str]":
        if isinstance(texts, pd.DataFrame):
            trained = self._shared.trained
            fields = list(trained.header.text_fields if trained else ()) or ["text"]
            if absent := [name for name in fields if name not in texts]:
                raise InputError(
                    f"The frame has no column {listing(absent)}. Give the texts alone."
                )
            if fields[1:]:
                rows = texts[fields].itertuples(index=False)
                return pd.Series(
                    [join_fields(map(field_text, row)) for row in rows], texts.index, "str"
                )
            texts = texts[fields[0]].map(field_text)
        if not isinstance(texts, pd.Series):
            texts = pd.Series([texts] if isinstance(texts, str) else list(texts), dtype=object)
        return texts.astype("str").fillna("")

    def _prediction(self, texts: list[str], annotator: Any, group: str | None) -> Prediction:
        if annotator is not None and group is not None:
            raise InputError("Give an annotator or a group, not both.")
        voice = group if annotator is None else cell_name(annotator)
        model = self._shared.model
        if isinstance(model, Tagger | PretrainedTagger):
            raise InputError("This model marks spans, for the whole team. Call predict(texts).")
        found = model.predict(texts, per_member=voice is not None)
        if voice is None or not texts:
            return found
        named = self._shared.key.named(found)
        voices = named.members if group is None else named.groups
        if voice not in voices:
            raise InputError(f"The model does not know {voice!r}. It knows {listing(voices)}.")
        return Prediction.likeliest(found.labels, voices[voice], found.is_multiple)


@speaks_python
def load_model(path: AnyPath) -> Model:
    """Read a file from `Model.save` or `lewidi train`. Its labels are strings.

    Parameters
    ----------
    path : path

    Returns
    -------
    Model

    Examples
    --------
    >>> from lewidi_plugin import example_votes, load, load_model
    >>> load(example_votes())["label"].train(encoder="tfidf").save("tone.model")
    >>> load_model("tone.model").predict(["The cook was rude."]).tolist()
    ['harsh']
    """
    return Model(SharedModel.read(Path(path).expanduser()), OwnValues(), [])
