"""Continues prompts with a transformers model, to the end of their sentence."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lewidi_plugin.errors import InputError
from lewidi_plugin.models.generation.generator import Request, Sampling
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    TorchModel,
    load_torch,
    model_folder,
)

DEFAULT_TOP_P = 0.9
DEFAULT_MAX_TOKENS = 40

_BATCH = 16
_MAX_CONTEXT = 1_000_000
#: A full stop ends no sentence after an initial, or after a title such as Dr or Mrs.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DJMS][rst])(?<!\bMrs)[.!?]+[\"'”\u2019)]*(?=\s)|[。\uff01\uff1f]|(?=\n)"
)


class LocalGenerator:
    def __init__(self, name: str, sampling: Sampling) -> None:
        self.name = self.identity = name
        self.sampling = replace(
            sampling,
            top_p=sampling.top_p or DEFAULT_TOP_P,
            max_tokens=sampling.max_tokens or DEFAULT_MAX_TOKENS,
        )

    def check(self, prompts: Sequence[str]) -> None:
        model = self._load()
        longest = max(map(len, model.tokenizer(list(prompts))["input_ids"]))
        if longest + (self.sampling.max_tokens or 0) > model.max_tokens:
            raise InputError(
                f"{self.name} has room for {model.max_tokens:,} tokens, and a prompt takes "
                f"{longest:,}. Shorten it, or lower --max-tokens."
            )

    def continuations(self, requests: Sequence[Request]) -> Iterator[tuple[Request, str | None]]:
        model = self._load()
        model.tokenizer.padding_side = "left"
        model.tokenizer.pad_token = model.tokenizer.pad_token or model.tokenizer.eos_token
        for start in range(0, len(requests), _BATCH):
            batch = requests[start : start + _BATCH]
            yield from zip(batch, self._continued(model, batch), strict=True)

    def _load(self) -> TorchModel:
        """Anew each time, so that only one model is in memory."""
        advice = "Give --model a language model on the hub or in a folder, or chat:NAME."
        return ModelLoader("language model", _language_model, advice)(self.name)

    def _continued(self, model: TorchModel, batch: Sequence[Request]) -> list[str]:
        import torch
        import transformers

        tokenizer, sampling = model.tokenizer, self.sampling
        inputs = tokenizer([one.prompt for one in batch], padding=True, return_tensors="pt")

        def decoded(tokens: Any) -> list[str]:
            """With the prompt, as some tokenisers drop the space before a first word."""
            whole = tokenizer.batch_decode(tokens, skip_special_tokens=True)
            return [text[len(prompt) :] for text, prompt in zip(whole, prompts, strict=True)]

        def have_ended(tokens: Any, _: Any, **__: Any) -> Any:
            return torch.tensor([bool(_SENTENCE_END.search(one)) for one in decoded(tokens)])

        prompts = tokenizer.batch_decode(inputs["input_ids"], skip_special_tokens=True)
        # The model's own settings, such as a penalty on repeats, would go unrecorded.
        model.model.generation_config = transformers.GenerationConfig(
            max_new_tokens=sampling.max_tokens,
            eos_token_id=model.model.generation_config.eos_token_id,
            pad_token_id=tokenizer.pad_token_id,
        )
        with torch.inference_mode():
            tokens = model.model.generate(
                inputs["input_ids"],
                attention_mask=inputs["attention_mask"],
                logits_processor=[_Sampler(sampling, batch)],
                stopping_criteria=[have_ended],
            )
        return [
            text[: end.end()] if (end := _SENTENCE_END.search(text)) else text
            for text in decoded(tokens)
        ]


class _Sampler:
    """Each text has random numbers of its own, so that no other text in its batch changes it."""

    def __init__(self, sampling: Sampling, batch: Sequence[Request]) -> None:
        import torch

        self._sampling = sampling
        digests = (hashlib.sha256(ascii((sampling.seed, *one)).encode()).digest() for one in batch)
        self._random = [torch.Generator().manual_seed(int.from_bytes(one[:7])) for one in digests]

    def __call__(self, tokens: Any, logits: Any) -> Any:
        """With Gumbel noise, the largest logit is a draw from their softmax. A draw from outside
        the likeliest `top_p` is ruled out with all below it, which is quicker than sorting."""
        import torch

        if not self._sampling.temperature:
            return logits
        logits = logits.float() / self._sampling.temperature
        uniform = torch.stack([torch.rand(logits.shape[1], generator=one) for one in self._random])
        noisy, chances = logits - (-uniform.log()).log(), logits.softmax(dim=1)
        while True:
            is_likelier = chances > chances.gather(1, noisy.argmax(dim=1, keepdim=True))
            is_outside = (chances * is_likelier).sum(dim=1, keepdim=True) >= self._sampling.top_p
            if not is_outside.any():
                return noisy
            noisy = noisy.masked_fill(is_outside & ~is_likelier, -torch.inf)


def _language_model(name: str) -> TorchModel:
    found = load_torch(
        model_folder(name, TORCH_FILES, TORCH_WEIGHTS), "AutoModelForCausalLM", _MAX_CONTEXT
    )
    if any("MaskedLM" in one for one in found.model.config.architectures or ()):
        raise ValueError("it fills in blanks, and continues no text")
    return found
