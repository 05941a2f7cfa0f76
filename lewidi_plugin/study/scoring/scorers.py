"""The model that reads every text, so that people need to read only a few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.data.names import Spelling
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, ModelError, listing
from lewidi_plugin.models.chat.chat_model import ChatModel
from lewidi_plugin.models.linear.linear_fit import LinearFit
from lewidi_plugin.models.masking import mask_terms
from lewidi_plugin.models.prediction import Model, Prediction
from lewidi_plugin.models.pretrained import read_model, with_its_own_labels
from lewidi_plugin.models.spans.pretrained import PretrainedTagger
from lewidi_plugin.models.spans.tagger import Tagger
from lewidi_plugin.models.text.vectors import MemoryCache, VectorCache
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training
from lewidi_plugin.readers.benchmark import SCORER, is_benchmark, read_benchmark
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.study.control import ControlStudy

NO_SCORER = "none"
OWN_SCORER = "lewidi's own"

_TEXTS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Scorer:
    name: str
    model: Model
    labels: Sequence[str]
    #: It sees each of these as XYZ.
    terms: Sequence[str]
    cache: VectorCache | None

    def read(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Each text's probability of the label, and 1 where that is the scorer's label."""
        parts = [
            self._about_the_label(self._predicted(texts[start : start + _TEXTS_AT_ONCE]))
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
        ]
        probability, says_so = np.concatenate(parts, axis=1)
        return probability, says_so

    def _predicted(self, texts: Sequence[str]) -> Prediction:
        masked = [mask_terms(text, self.terms) for text in texts]
        if not isinstance(model := self.model, TrainedModel):
            return model.predict(masked, self.cache)
        # It may have learnt from a text in either form, and would then err too little on it.
        no_ids = [""] * len(texts)
        fits = np.maximum(model.fits_without(texts, no_ids), model.fits_without(masked, no_ids))
        return model.predict_by(masked, fits, self.cache)

    def _about_the_label(self, found: Prediction) -> Floats:
        codes = list(map(Spelling(found.labels).code, self.labels))
        if MISSING in codes:
            raise InputError(
                f"The scorer {self.name} gives {listing(found.labels)}, and not "
                f"{listing(self.labels)}. Map its labels to yours in `label_map`."
            )
        says_so = (
            found.hard[:, codes].max(axis=1) > 0
            if found.is_multiple
            else np.isin(found.hard, codes)
        )
        return np.array([np.minimum(found.soft[:, codes].sum(axis=1), 1), says_so], dtype=float)


def scorer_for(
    control: ControlStudy, votes: Votes, labels: Sequence[str], terms: Sequence[str]
) -> Scorer | str:
    """Or why there is none, unless none is asked for."""
    settings, cache = control.settings, control.resources.cache
    if (spec := settings.scorer) is None:
        masked = replace(votes, text=[mask_terms(text, terms) for text in votes.text], rulings=None)
        own = settings.overridden(
            predictor="single", train_scheme="balanced", ties="none", schemes=[]
        )
        training = Training(masked, own)
        if shortfall := training.shortfall():
            return f"None could be trained: {shortfall}."
        cache = cache or MemoryCache()
        return Scorer(OWN_SCORER, _as_one_voice(training.fit(cache)), labels, terms, cache)
    if spec.lower() == NO_SCORER:
        return ""
    if is_benchmark(folder := Path(spec)):
        if (spec := read_benchmark(folder).scorer) != SCORER:
            return f"The benchmark's is {spec}, and not in its folder. Name it with --scorer."
        spec = str(folder / SCORER)
    if spec.lower().startswith(f"{ModelKind.CHAT}:") and not control.resources.may_ask:
        return "A page asks no chat model, but `lewidi score` does."
    try:
        return Scorer(spec, _named_model(spec, settings, votes, labels), labels, terms, cache)
    except ModelError as error:
        cause = str(error).partition(" In lewidi.toml")[0]
        raise InputError(f"{cause} Name another --scorer.") from None


def _named_model(spec: str, settings: Settings, votes: Votes, labels: Sequence[str]) -> Model:
    kind, _, name = spec.partition(":")
    offered = list(dict.fromkeys([*votes.label_set.columns, *labels]))
    # With the one label that is known before any vote, the question is whether it applies.
    multiple = votes.label_set.is_multiple or len(offered) == 1
    if kind.lower() == ModelKind.CHAT:
        return ChatModel.named(name, settings, votes.name, offered, multiple)
    if (path := Path(spec).expanduser()).is_file():
        model = read_model(path.read_bytes())
        if isinstance(model, Tagger | PretrainedTagger):
            raise ModelError(f"{spec} marks spans, and gives no label's probability.")
        return model
    return with_its_own_labels(spec, settings, offered, multiple)


def _as_one_voice(model: TrainedModel) -> TrainedModel:
    """`single` is the same for all its members. Without them, it says nothing of the team."""
    fits = [
        replace(one, biases=one.biases[:1], deviation_of=one.deviation_of[:1])
        for one in model.fits
        if isinstance(one, LinearFit)
    ]
    header = model.header.model_copy(update={"members": ("all",), "shares": (1.0,), "groups": {}})
    return replace(model, header=header, fits=fits)
