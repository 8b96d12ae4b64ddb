"""How well each sentence matches a question and its options, by a frozen encoder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log

import torch
from torch import Tensor
from torch.nn.functional import normalize

from moot.core.sentences import ranked_sentences, sentences_of
from moot.errors import InputError
from moot.models.local.loading import load_body
from moot.records import Question

FEATURES = 24
# A long passage is cut down to the sentences that share most words with the question.
MAX_SENTENCES = 40
MAX_TOKENS = 96
TEXTS_AT_ONCE = 64
_NEGATIONS = {"not", "never", "except", "didn't", "doesn't", "wasn't", "isn't"}


@dataclass(frozen=True)
class Choices:
    """The sentences that may be quoted for a question, with features by option and sentence."""

    question: Question
    sentences: Sequence[str]
    features: Tensor


@dataclass(frozen=True)
class _Text:
    tokens: list[int]
    vectors: Tensor

    @property
    def embedding(self) -> Tensor:
        return normalize(self.vectors.mean(dim=0), dim=0)


class Encoder:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._network = load_body(name.removeprefix("hf/"))

    def choices(self, questions: Sequence[Question]) -> list[Choices]:
        """Returns the choices for each of `questions`, which must share one passage."""
        passage = questions[0].passage or ""
        kept = [
            set(ranked_sentences(passage, " ".join((q.question, *q.options)))[:MAX_SENTENCES])
            for q in questions
        ]
        listed = [[s for s in dict.fromkeys(sentences_of(passage)) if s in own] for own in kept]
        if not all(listed):
            raise InputError(f"Question {questions[0].id} has no passage to quote.")
        asked = (text for question in questions for text in _asked(question))
        texts = sorted({*asked, *set().union(*kept)}, key=lambda text: (len(text), text))
        read = dict(zip(texts, self._read(texts), strict=True))
        return [
            Choices(q, own, _features(q, [read[t] for t in _asked(q)], [read[s] for s in own]))
            for q, own in zip(questions, listed, strict=True)
        ]

    @torch.no_grad()
    def _read(self, texts: list[str]) -> Iterator[_Text]:
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            batch = self._tokenizer(
                texts[start : start + TEXTS_AT_ONCE],
                padding=True,
                truncation=True,
                max_length=MAX_TOKENS,
                return_tensors="pt",
            )
            states = normalize(self._network(**batch).last_hidden_state, dim=2)
            masks = batch.attention_mask.bool()
            for tokens, vectors, mask in zip(batch.input_ids, states, masks, strict=True):
                yield _Text(tokens[mask].tolist(), vectors[mask])


def _asked(question: Question) -> list[str]:
    joined = (f"{question.question} {option}" for option in question.options)
    return [question.question, *question.options, *joined]


def _features(question: Question, asked: Sequence[_Text], sentences: Sequence[_Text]) -> Tensor:
    counts = Counter(token for sentence in sentences for token in set(sentence.tokens))

    def matches(text: _Text, besides: Sequence[int] = ()) -> Tensor:
        """Scores sentences by embedding, similar words and shared words. Rare words weigh most."""
        rarity = [
            log((len(sentences) + 1) / (counts[t] + 1)) * (t not in besides) for t in text.tokens
        ]
        weights = normalize(torch.tensor(rarity), p=1, dim=0)
        alike = torch.stack([(text.vectors @ s.vectors.T).amax(dim=1) for s in sentences])
        same = torch.tensor([[float(t in s.tokens) for t in text.tokens] for s in sentences])
        whole = torch.stack([s.embedding for s in sentences]) @ text.embedding
        return torch.stack((whole, alike @ weights, same @ weights), dim=1)

    prompt, options, joined = asked[0], asked[1:3], asked[3:]
    topic = matches(prompt)
    topic = topic - topic.amax(dim=0)
    edge = topic.amin(dim=0, keepdim=True)
    nearby = torch.cat((edge, topic[:-1])), torch.cat((topic[1:], edge))
    alone = [matches(options[n], options[1 - n].tokens + prompt.tokens) for n in (0, 1)]
    own = torch.cat((torch.stack(alone), torch.stack([matches(each) for each in joined])), 2)
    negated = float(not _NEGATIONS.isdisjoint(question.question.lower().split()))
    place = torch.linspace(-0.3, 0.3, len(sentences))[:, None]
    shared = torch.cat((topic, *nearby, place, torch.full_like(place, negated / 3)), dim=1)
    lengths = torch.tensor([len(option.tokens) for option in options]).log()
    longer = (lengths - lengths.flip(0))[:, None, None].expand(2, len(sentences), 1) / 3
    return 4 * torch.cat((own - 0.3, own - own.flip(0), shared.expand(2, -1, -1), longer), dim=2)
