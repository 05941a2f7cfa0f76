"""A ready model acting as an annotator, with its labels turned into a control's."""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import scipy
from pydantic import BaseModel, ConfigDict, Field

from lewidi_plugin.data.arrays import MISSING, Floats, shares
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.errors import ModelError, OtherKindError, listing
from lewidi_plugin.models.chat.chat_model import ChatModel
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    load_torch,
    marks_tokens,
    model_folder,
)
from lewidi_plugin.models.linear.regression import probabilities
from lewidi_plugin.models.masking import mask_terms
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.prediction import Model, Prediction
from lewidi_plugin.models.predictors import NO_TRAINING, is_trained
from lewidi_plugin.models.spans.pretrained import PRETRAINED_TAGGER, PretrainedTagger
from lewidi_plugin.models.spans.tagger import TAGGER, Tagger
from lewidi_plugin.models.text.vectors import MAX_CHARACTERS, VectorCache, cached_vectors, digest
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import Settings

MAX_CLASSIFIED_TOKENS = 512

_TOKENS_AT_ONCE = 768

REGARD_MODEL = "sasha/regardv3"
REGARD_LABELS = frozenset({"negative", "neutral", "positive", "other"})

#: A model that has learnt from a control's votes.
Trained = TrainedModel | Tagger


class Classifier:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._folder = folder
        self._torch = load_torch(
            self._folder, "AutoModelForSequenceClassification", MAX_CLASSIFIED_TOKENS
        )
        self._lock = threading.Lock()
        config = self._torch.model.config
        if config.problem_type == "regression":
            raise ValueError("it predicts a number, and no label")
        self.labels = tuple(str(config.id2label[code]) for code in range(config.num_labels))
        #: Whether each label has a probability of its own, as transformers' pipeline has it.
        self.is_multi_label = (
            config.problem_type == "multi_label_classification" or config.num_labels == 1
        )
        self._can_pad = None not in (self._torch.tokenizer.pad_token_id, config.pad_token_id)

    @cached_property
    def version(self) -> str:
        """Changes when the files do, so that cached outputs are not taken for the new model's."""
        files = [
            path for pattern in TORCH_FILES + TORCH_WEIGHTS for path in self._folder.glob(pattern)
        ]
        stamps = sorted((path.name, path.stat().st_size, path.stat().st_mtime) for path in files)
        version = f"{self.name}@{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"
        return f"{version} sigmoid" if self.is_multi_label else version

    @cached_property
    def entailment(self) -> int | None:
        """The code of the label "entailment", if this is an NLI model."""
        labels = [label.lower() for label in self.labels]
        return labels.index("entailment") if "entailment" in labels else None

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return probabilities(self._logits(texts), multiple=self.is_multi_label)

    def zero_shot(self, texts: Sequence[str], hypotheses: Sequence[str], multiple: bool) -> Floats:
        """Texts × hypotheses, by how far each text entails each (Yin, Hay and Roth, 2019)."""
        premises = [text for text in texts for _ in hypotheses]
        logits = self._logits(premises, list(hypotheses) * len(texts))
        entailed = logits[:, self.entailment].reshape(len(texts), -1)
        if not multiple:
            return np.asarray(scipy.special.softmax(entailed, axis=1))
        # Contradiction stands at the other end of the labels.
        contradiction = -1 if self.entailment == 0 else 0
        contradicted = logits[:, contradiction].reshape(len(texts), -1)
        return np.asarray(scipy.special.expit(entailed - contradicted))

    def _logits(self, texts: Sequence[str], second_texts: Sequence[str] | None = None) -> Floats:
        import torch

        tokenizer = self._torch.tokenizer
        logits = np.zeros((len(texts), len(self.labels)))
        with self._lock:
            tokens = tokenizer(
                texts, second_texts, truncation=True, max_length=self._torch.max_tokens
            )
        for rows in self._batches([len(ids) for ids in tokens["input_ids"]]):
            batch = {name: [values[row] for row in rows] for name, values in tokens.items()}
            with self._lock, torch.inference_mode():
                inputs = tokenizer.pad(batch, padding=self._can_pad, return_tensors="pt")
                logits[rows] = self._torch.model(**inputs).logits.float().numpy()
        return logits

    def _batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Texts of like length go through together, which keeps the cores busy without padding."""
        longest_first = sorted(range(len(lengths)), key=lambda row: -lengths[row])
        start = 0
        while start < len(longest_first):
            fitting = _TOKENS_AT_ONCE // lengths[longest_first[start]] if self._can_pad else 1
            end = start + max(fitting, 1)
            yield longest_first[start:end]
            start = end


def _load(name: str) -> Classifier | TrainedModel | None:
    """None for a model that marks spans."""
    if (path := Path(name).expanduser()).is_file():
        model = read_trained(path.read_bytes())
        return model if isinstance(model, TrainedModel) else None
    folder = model_folder(name, TORCH_FILES, TORCH_WEIGHTS)
    return None if marks_tokens(folder) else Classifier(name, folder)


_loaded = ModelLoader(
    "pretrained model",
    _load,
    advice='In lewidi.toml, set `pretrained` to another classifier, to its folder, or to "none".',
)


def load_pretrained(name: str) -> Classifier | TrainedModel:
    if (model := _loaded(name)) is None:
        raise OtherKindError(f"{name} marks spans. For labels, name a classifier of whole texts.")
    return model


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


def with_its_own_labels(
    name: str, settings: Settings, asked_about: Sequence[str], multiple: bool
) -> Pretrained:
    """Whether or not a control has them all. Only a zero-shot model needs `asked_about`."""
    model, labels = load_pretrained(name), list(asked_about)
    if isinstance(model, Classifier) and model.entailment is None:
        renamed = {comparable(theirs): ours for theirs, ours in settings.label_map.items()}
        labels = [renamed.get(comparable(label), label) for label in model.labels]
        multiple = model.is_multi_label
    return Pretrained(
        name=name,
        labels=tuple(dict.fromkeys(labels)),
        multiple=multiple,
        label_map=settings.label_map,
        hypothesis=settings.hypothesis,
    )


def read_trained(stored: bytes) -> Trained:
    with unpacked(stored) as (header, arrays):
        return (Tagger if header["predictor"] == TAGGER else TrainedModel).from_parts(
            header, arrays
        )


def read_model(stored: bytes) -> Trained | Pretrained | PretrainedTagger:
    """Whatever `lewidi train` wrote."""
    with unpacked(stored) as (header, arrays):
        if is_trained(header["predictor"]):
            return TrainedModel.from_parts(header, arrays)
        if header["predictor"] == TAGGER:
            return Tagger.from_parts(header, arrays)
        if header["predictor"] == PRETRAINED_TAGGER:
            return PretrainedTagger.model_validate(header)
        return Pretrained.model_validate(header)
