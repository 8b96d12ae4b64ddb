import re
from pathlib import Path
from random import Random

import pytest
from scripted import Sampler

import moot
from moot import CallFailed, Completion, InputError, Status

WINDOW = 260
FACTS = [f"code{n}x" for n in range(40)]


def write_book(words):
    rng = Random(0)
    vocabulary = ["".join(rng.choices("abcdefgh", k=5)) for _ in range(2000)]
    sentences = [
        " ".join(rng.sample(vocabulary, 10)).capitalize() + "." for _ in range(words // 10)
    ]
    for fact in FACTS:
        sentences.insert(
            rng.randrange(len(sentences)), f"The secret of the <b>vault</b> is {fact}."
        )
    Path("book.txt").write_text(" ".join(sentences))


def keeps_secrets(prompt):
    """Copies four sentences, with those that hold a secret first."""
    if len(prompt.split()) > WINDOW:
        return Completion(status=Status.TOO_LONG)
    sentences = re.findall(r"\S[^.]*\.", re.search(r"<passage>\n(.*)\n</passage>", prompt)[1])
    return " ".join(
        sorted(sentences, key=lambda s: "secret" not in s)[: min(4, len(sentences) // 3 + 1)]
    )


def summarise(model, **settings):
    return moot.summarise("book.txt", model=model, out="run", progress=False, **settings)


def test_a_book_is_summarised_within_the_window_resumably_and_traceably():
    write_book(100_000)
    failing = Sampler(lambda p: keeps_secrets(p) if len(failing.requests) < 500 else fail())

    def fail():
        raise CallFailed("Down.")

    with pytest.raises(CallFailed):
        summarise(failing, facts=FACTS)
    results = summarise(model := Sampler(keeps_secrets), facts=FACTS)
    assert not set(model.prompts) & set(failing.prompts[:499])

    kept = [len(height.facts) for height in results.heights]
    assert kept == sorted(kept, reverse=True)
    assert (kept[0], kept[-1]) == (40, len(results.heights[-1].nodes[0].statements))
    book = Path("book.txt").read_text()
    for height in results.heights:
        assert (height.nodes[0].start, height.nodes[-1].end) == (0, len(book))
        assert all(book[s.start : s.end] == s.text for n in height.nodes for s in n.statements)
    assert "<b>vault" not in results.report.read_text()
    assert len(moot.load_logs("run/nodes.jsonl")) == sum(len(h.nodes) for h in results.heights)


def test_an_invention_is_flagged_all_the_way_up():
    write_book(600)
    results = summarise(Sampler("Martians landed in Peru."), previous=1)
    assert results.summary == "Martians landed in Peru."
    assert all(height.untraced == height.statements for height in results.heights)


@pytest.mark.parametrize(
    ("reply", "settings", "message"),
    [
        (lambda prompt: prompt, {}, "so that it shrinks"),
        ("", {}, "gave no summary"),
        ("Fine.", {"facts": "unicorn"}, "'unicorn' is not in"),
    ],
)
def test_what_cannot_end_well_is_refused(reply, settings, message):
    write_book(600)
    with pytest.raises(InputError, match=message):
        summarise(Sampler(reply), **settings)


def test_a_node_with_no_reply_is_counted_and_ends_nothing():
    write_book(2000)
    opening = Path("book.txt").read_text()[:30]
    results = summarise(Sampler(lambda prompt: "" if opening in prompt else keeps_secrets(prompt)))
    assert results.summary
    assert "It gave nothing for 1 node" in repr(results)


def test_a_text_over_the_limit_is_refused_unread():
    with Path("book.txt").open("w") as book:
        book.truncate(2**25 + 1)
    with pytest.raises(InputError, match="over the limit of 32 MiB"):
        summarise(Sampler("Fine."))


def test_other_facts_reuse_a_run_and_another_text_is_refused():
    write_book(600)
    summarise(Sampler(keeps_secrets))
    again = Sampler(keeps_secrets)
    assert summarise(again, facts="code1x").facts == ["code1x"]
    assert not again.requests
    write_book(700)
    with pytest.raises(InputError, match="different experiment: text changed"):
        summarise(again)
