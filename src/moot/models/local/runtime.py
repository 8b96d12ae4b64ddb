"""A loaded model, which turns requests into tokens and logits into replies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

import torch

from moot.models.base import Completion, SampleRequest, ScoreRequest, Scores
from moot.models.local.engines import choose_engine
from moot.models.local.loading import context_limit, encoder_for, load
from moot.models.local.sampling import Draw, generate
from moot.models.settings import ModelSettings
from moot.records import Status, Usage

DEFAULT_MAX_TOKENS, REASONING_MAX_TOKENS = 512, 8192


@dataclass
class _Weights:
    tokenizer: Any
    network: Any


# Seats that differ only in a setting, such as thinking, share one copy for as long as either lasts.
_LOADED: WeakValueDictionary[tuple[str, ...], _Weights] = WeakValueDictionary()


class Runtime:
    def __init__(self, source: str, revision: str, precision: str, settings: ModelSettings) -> None:
        key = source, revision, precision, settings.device
        self._weights = _LOADED.get(key) or _LOADED.setdefault(key, _Weights(*load(*key)))
        tokenizer, self.network = self._weights.tokenizer, self._weights.network
        self.encoder = encoder_for(
            tokenizer, self.network.config, self.network.generation_config, settings
        )
        format = self.encoder.format
        self.reasons = bool(format and format.reasons)
        may_reason = format and format.may_reason
        self._max_tokens = REASONING_MAX_TOKENS if may_reason else DEFAULT_MAX_TOKENS
        self.context = context_limit(self.network.config, settings.context)
        self.engine, self.precision = choose_engine(self.network, self.encoder, precision)

    @torch.inference_mode()
    def score(self, requests: Sequence[ScoreRequest]) -> Iterator[dict[int, Scores]]:
        prompts = self.encoder.encode([request.prompt for request in requests], answering=True)
        fitting = [index for index, prompt in enumerate(prompts) if len(prompt) <= self.context]
        yield dict.fromkeys(set(range(len(prompts))) - set(fitting), Scores(status=Status.TOO_LONG))
        for batch, logits in self.engine([prompts[index] for index in fitting]):
            replies = {}
            for position, row in zip(batch, logits.float().softmax(dim=-1).cpu(), strict=True):
                index = fitting[position]
                spellings = map(self.encoder.label_tokens, requests[index].labels)
                probabilities = tuple(float(row[tokens].sum()) for tokens in spellings)
                replies[index] = Scores(probabilities, usage=Usage(len(prompts[index]), 1))
            yield replies

    @torch.inference_mode()
    def sample(self, requests: Sequence[SampleRequest]) -> Iterator[dict[int, Completion]]:
        prompts = self.encoder.encode([request.prompt for request in requests], answering=False)
        draws = {}
        for index, (request, prompt) in enumerate(zip(requests, prompts, strict=True)):
            if request.conversation and self.encoder.chat:
                prompt = self.encoder.conversation(request.conversation)
            room = self.context - len(prompt)
            if room > 0:
                room = self.context if self.network.config.is_encoder_decoder else room
                length = min(room, request.max_tokens or self._max_tokens)
                temperature = 1.0 if request.temperature is None else request.temperature
                draws[index] = Draw(prompt, length, temperature, request.seed)
            else:
                yield {index: Completion(status=Status.TOO_LONG)}
        for batch in generate(self.network, draws, self.encoder.ends):
            yield {
                index: replace(
                    self.encoder.decode(tokens, finished),
                    usage=Usage(len(draws[index].prompt), len(tokens)),
                )
                for index, (tokens, finished) in batch.items()
            }
