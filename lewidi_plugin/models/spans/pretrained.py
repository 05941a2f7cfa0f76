"""A ready model that marks spans, with its labels turned into a control's."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import ModelError, OtherKindError, listing
from lewidi_plugin.kinds.words import token_offsets
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    load_torch,
    marks_tokens,
    model_folder,
)
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.spans.tagger import TAGGER, Tagger
from lewidi_plugin.models.spans.tags import OUTSIDE, SpanPrediction, marked
from lewidi_plugin.models.text.encoders import at_tokens, windows
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import Settings

#: What its file has in the place of a predictor's name.
PRETRAINED_TAGGER = "pretrained tagger"
MAX_PIECES = 512
#: What CoNLL's labels are called in full.
_IN_FULL = {
    "per": ("person", "people"),
    "loc": ("location", "place"),
    "org": ("organization", "organisation"),
    "misc": ("miscellaneous",),
}
#: By the letter before a tag's hyphen, whether it begins a span.
_BEGINS = {"B": True, "S": True, "U": True, "I": False, "E": False, "L": False}


class TokenClassifier:
    def __init__(self, folder: Path) -> None:
        self._torch = load_torch(folder, "AutoModelForTokenClassification", MAX_PIECES)
        self._lock = threading.Lock()
        config = self._torch.model.config
        #: Each output's label, and whether it begins a span.
        self.tags = [_tag(str(config.id2label[code])) for code in range(config.num_labels)]
        self.labels = tuple(dict.fromkeys(label for label, _ in self.tags if label != "O"))

    def probabilities(self, text: str, tokens: Ints) -> Floats:
        """Tokens × outputs."""
        import torch

        def by_window() -> Iterator[tuple[Ints, Floats]]:
            for offsets, inputs in windows(self._torch, text):
                yield offsets, self._torch.model(**inputs).logits[0].float().softmax(-1).numpy()

        with self._lock, torch.inference_mode():
            return at_tokens(by_window(), tokens, len(self.tags))


def _tag(name: str) -> tuple[str, bool]:
    letter, hyphen, label = name.partition("-")
    return (label, _BEGINS[letter]) if hyphen and letter in _BEGINS else (name, False)


def _load(name: str) -> TokenClassifier | Tagger | None:
    """None for a model of whole texts."""
    if (path := Path(name).expanduser()).is_file():
        with unpacked(path.read_bytes()) as (header, arrays):
            return Tagger.from_parts(header, arrays) if header["predictor"] == TAGGER else None
    folder = model_folder(name, TORCH_FILES, TORCH_WEIGHTS)
    return TokenClassifier(folder) if marks_tokens(folder) else None


_loaded = ModelLoader(
    "pretrained model",
    _load,
    advice='In lewidi.toml, set `pretrained` to another model, to its folder, or to "none".',
)


class PretrainedTagger(BaseModel):
    """Which model it is, and the control's labels. Spans with any other label are left out."""

    model_config = ConfigDict(frozen=True)

    name: str
    labels: tuple[str, ...] = Field(min_length=1)
    label_map: Mapping[str, str] = {}

    @classmethod
    def chosen(cls, settings: Settings, labels: Sequence[str]) -> Self | None:
        name = settings.pretrained
        if name is None or name.lower() == "none" or settings.pretrained_chat or not labels:
            return None
        return cls(name=name, labels=tuple(labels), label_map=settings.label_map)

    @property
    def version(self) -> str:
        return self.name

    def load(self) -> None:
        self.predict([])

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
    ) -> SpanPrediction:
        if (model := _loaded(self.name)) is None:
            raise OtherKindError(
                f"{self.name} labels whole texts. For spans, set `pretrained` to a token "
                "classifier."
            )
        if isinstance(model, Tagger):
            return self._by_our_own(model, texts)
        code_of = self._codes(model.labels)
        ours = [
            2 * code_of[label] + 2 - begins if label in code_of else OUTSIDE
            for label, begins in model.tags
        ]
        to_ours = np.eye(2 * len(self.labels) + 1)[ours]
        tokens = (token_offsets(text) for text in texts)
        return SpanPrediction.of(
            marked(text, own, model.probabilities(encodable(text), own) @ to_ours, self.labels)
            for text, own in zip(texts, tokens, strict=True)
        )

    def to_bytes(self) -> bytes:
        return pack({"predictor": PRETRAINED_TAGGER, **self.model_dump()}, {})

    def _by_our_own(self, model: Tagger, texts: Sequence[str]) -> SpanPrediction:
        name_of = {
            label: self.labels[code] for label, code in self._codes(model.header.labels).items()
        }
        # Its item ids are another source's, so only the text tells what it has seen.
        found = model.predict(texts, unseen_as=[""] * len(texts))
        spans = [
            [one | {"label": name_of[one["label"]]} for one in own if one["label"] in name_of]
            for own in found.spans
        ]
        return SpanPrediction(spans, found.scores)

    def _codes(self, theirs: Sequence[str]) -> dict[str, int]:
        """For those of its labels that the control has."""
        renamed = {comparable(label): ours for label, ours in self.label_map.items()}
        spelling, found = Spelling(self.labels), {}
        for label in theirs:
            key = comparable(label)
            names = [renamed[key]] if key in renamed else [label, *_IN_FULL.get(key, ())]
            if codes := [code for code in map(spelling.code, names) if code != MISSING]:
                found[label] = codes[0]
        if not found:
            raise ModelError(
                f"The pretrained model {self.name} gives {listing(theirs)}, and none is among "
                f"{listing(self.labels)}. Map its labels to those in `label_map`."
            )
        return found
