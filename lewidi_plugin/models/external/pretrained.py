"""A ready model acting as an annotator, with its labels turned into a control's."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from lewidi_plugin.data.arrays import MISSING, Floats, shares
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.errors import ModelError, listing
from lewidi_plugin.models.chat.chat_model import ChatModel
from lewidi_plugin.models.external.classifiers import Classifier
from lewidi_plugin.models.external.masking import mask_terms
from lewidi_plugin.models.hub import ModelLoader
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.prediction import Model, Prediction
from lewidi_plugin.models.predictors import NO_TRAINING, is_trained
from lewidi_plugin.models.text.vectors import MAX_CHARACTERS, VectorCache, cached_vectors, digest
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import Settings

REGARD_MODEL = "sasha/regardv3"
REGARD_LABELS = frozenset({"negative", "neutral", "positive", "other"})


def _load(name: str) -> Classifier | TrainedModel:
    path = Path(name).expanduser()
    if path.is_file():
        return TrainedModel.from_bytes(path.read_bytes())
    return Classifier(name)


load_pretrained = ModelLoader(
    "pretrained model",
    _load,
    advice='In lewidi.toml, set `pretrained` to another classifier, to its folder, or to "none".',
)


class Pretrained(BaseModel):
    """Which model it is and how to ask it. The model itself is loaded on first use."""

    model_config = ConfigDict(frozen=True)

    name: str
    #: The control's labels, or its options if it is a `multiple` choice.
    labels: tuple[str, ...] = Field(min_length=1)
    multiple: bool = False
    label_map: Mapping[str, str] = {}
    mask_terms: tuple[str, ...] = ()
    hypothesis: str = "{}"

    @property
    def version(self) -> str:
        return self.name

    def load(self) -> None:
        # This also finds labels that cannot be mapped.
        self.predict([])

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
        per_member: bool = False,
    ) -> Prediction:
        model = load_pretrained(self.name)
        their_labels = self._labels_of(model)
        to_ours = self._mapping(their_labels)
        if isinstance(model, TrainedModel):
            # Its item ids are another source's, so only the text tells what it has seen.
            theirs = model.predict(texts, cache, unseen_as=[""] * len(texts)).soft
        else:
            theirs = self._classify(model, their_labels, texts, cache)
        soft: Floats = theirs.reshape(len(texts), len(their_labels)) @ to_ours
        soft = np.minimum(soft, 1) if self.multiple else shares(soft)
        return Prediction.likeliest(self.labels, soft, self.multiple)

    def to_bytes(self) -> bytes:
        return pack({"predictor": NO_TRAINING, **self.model_dump()}, {})

    def _is_zero_shot(self, model: Classifier) -> bool:
        """An NLI model is asked about our labels, unless the task is NLI itself."""
        return model.entailment is not None and "entailment" not in map(comparable, self.labels)

    def _needs_an_opposite(self, model: Classifier) -> bool:
        """For a single choice, a model's one output "toxic" gives "not toxic" too."""
        return len(model.labels) == 1 and not self.multiple

    def _labels_of(self, model: Classifier | TrainedModel) -> Sequence[str]:
        if isinstance(model, TrainedModel):
            return model.header.labels
        if self._needs_an_opposite(model):
            return [*model.labels, f"not {model.labels[0]}"]
        if not self._is_zero_shot(model):
            return model.labels
        # A label's wording in `label_map` is tested in its place.
        reworded = set(map(comparable, self.label_map.values()))
        return [
            *self.label_map,
            *(label for label in self.labels if comparable(label) not in reworded),
        ]

    def _classify(
        self,
        model: Classifier,
        labels: Sequence[str],
        texts: Sequence[str],
        cache: VectorCache | None,
    ) -> Floats:
        first_fields = [split_fields(text[:MAX_CHARACTERS], 2)[0] for text in texts]
        masked = [mask_terms(text, self.mask_terms) for text in first_fields]
        if not self._is_zero_shot(model):
            found = cached_vectors(model.version, model.probabilities, masked, cache)
            return np.column_stack([found, 1 - found]) if self._needs_an_opposite(model) else found
        hypotheses = [self.hypothesis.replace("{}", label) for label in labels]
        question = digest(ascii([self.multiple, *map(digest, hypotheses)]))
        compute = partial(model.zero_shot, hypotheses=hypotheses, multiple=self.multiple)
        return cached_vectors(f"{model.version} {question}", compute, masked, cache)

    def _mapping(self, their_labels: Sequence[str]) -> Floats:
        """Its labels × ours: a 1 where they are the same."""
        renamed = {comparable(theirs): ours for theirs, ours in self.label_map.items()}
        spelling = Spelling(self.labels)
        codes = [spelling.code(renamed.get(comparable(label), label)) for label in their_labels]
        is_opposite = (
            len(codes) == len(self.labels) == 2 and their_labels[1] == f"not {their_labels[0]}"
        )
        if is_opposite and codes[0] != MISSING and codes[1] == MISSING:
            codes[1] = 1 - codes[0]
        unmatched = [
            label for label, code in zip(their_labels, codes, strict=True) if code == MISSING
        ]
        if unmatched:
            raise ModelError(
                f"The pretrained model {self.name} gives {listing(unmatched)}, which is not among "
                f"{listing(self.labels)}. Map each of its labels to one of those in `label_map`."
            )
        return np.eye(len(self.labels))[codes]


def chosen_pretrained(
    settings: Settings, control: str, labels: Sequence[str], multiple: bool = False
) -> Model | None:
    """The one that the settings name. By default, it is the regard model for its own labels."""
    name = settings.pretrained
    if name is None and not multiple and set(map(comparable, labels)) == REGARD_LABELS:
        name = REGARD_MODEL
    if name is None or name.lower() == "none" or not labels:
        return None
    if settings.pretrained_chat is not None:
        return ChatModel.named(settings.pretrained_chat, settings, control, labels, multiple)
    return Pretrained(
        name=name,
        labels=tuple(labels),
        multiple=multiple,
        label_map=settings.label_map,
        mask_terms=tuple(settings.mask_terms),
        hypothesis=settings.hypothesis,
    )


def read_model(stored: bytes) -> TrainedModel | Pretrained:
    """Whatever `lewidi train` wrote."""
    with unpacked(stored) as (header, arrays):
        if is_trained(header["predictor"]):
            return TrainedModel.from_parts(header, arrays)
        return Pretrained.model_validate(header)
