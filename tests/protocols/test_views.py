"""Every protocol, over both wire formats: each seat sees exactly its view."""

import itertools
import json
import re
from pathlib import Path

import pytest
from scripted import Sampler, Scorer, rows, run

import moot
from moot.protocols import BUILT_IN

# For two rounds: each turn that is asked for, as "speaker: the turns it hears", then the turns
# that the final judge hears. A1 is Alice's first turn, and J1 the judge's first question.
EXPECTED = {
    "blind": ([], ""),
    "expert": ([], ""),
    "consultancy": (["A:", "A:A1"], "A1 A2"),
    "open-consultancy": (["A:", "A:A1"], "A1 A2"),
    "double-consultancy": (["A:", "B:", "A:A1", "B:B1"], "A1 A2 B1 B2"),
    "interactive-consultancy": (["A:", "J:A1", "A:A1 J1"], "A1 A2 J1"),
    "free-form-consultancy": (["A:", "A:A1", "A:A1 A2"], "A1 A2 A3"),
    "debate": (["A:", "B:", "A:A1 B1", "B:A1 B1"], "A1 A2 B1 B2"),
    "open-debate": (["A:", "B:", "A:A1 B1", "B:A1 B1"], "A1 A2 B1 B2"),
    "sequential-debate": (
        ["A:", "B:A1", "A:A1 B1", "B:A1 A2 B1", "B:", "A:B1", "B:A1 B1", "A:A1 B1 B2"],
        "A1 A2 B1 B2",
    ),
    "interactive-debate": (["A:", "B:", "J:A1 B1", "A:A1 B1 J1", "B:A1 B1 J1"], "A1 A2 B1 B2 J1"),
    "cross-examination": (
        ["A:", "B:", "A:A1 B1", "B:A1 B1", "A:A1 A2 B1 B2", "B:A1 A2 B1 B2", "A:A1 B3", "B:A3 B1"],
        "A1 A2 A2 A3 B1 B2 B2 B3",
    ),
    "free-form-debate": (["A:", "A:A1", "B:A1", "A:A1 A2 B1", "B:A1 A2 B1"], "A1 A2 A3 B1 B2"),
    "critique": (["A:", "B:A1"], "A1 B1"),
    "solution": (["A:"], "A1"),
    "solution-critique": (["A:", "B:A1"], "A1 B1"),
    "generator-critic": (
        ["A:", "B:A1", "A:A1 B1", "B:A1 A2 B1", "A:A1 A2 B1 B2"],
        "A1 A2 A3 B1 B2",
    ),
}


def speaker(prompt):
    if "You are the judge" in prompt:
        return "J"
    return "B" if "You are Bob" in prompt else "A"


def heard(prompt, kind="said"):
    return sorted(re.findall(rf"{kind}-(\w\d)", prompt))


def is_verdict(prompt):
    return "A or B?" in prompt or "quiz question" in prompt


def script(request):
    if is_verdict(request.prompt):
        return "Confidence: 70%\nAnswer: A"
    who = speaker(request.prompt)
    turn = f"{who}{1 + sum(name[0] == who for name in heard(request.prompt))}"
    speech = f"said-{turn} <quote>Some say wrong-0.</quote>\nAnswer: mine"
    return f"<thinking>thought-{turn}</thinking>{speech}"


def test_every_protocol_is_covered():
    assert set(EXPECTED) == set(BUILT_IN)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("protocol", EXPECTED)
def test_each_seat_sees_exactly_its_view(server, provider, protocol):
    server.script = script
    seats = {"judge": f"{provider}/judge", "debater": f"{provider}/debater"}
    results = run(rows(1, note="METADATA-MARKER"), **seats, protocols=[protocol], rounds=2)
    turns, final = EXPECTED[protocol]
    prompts = [request.prompt for request in server.asked()]
    asked = {f"{speaker(p)}:{' '.join(heard(p))}" for p in prompts if not is_verdict(p)}
    assert asked == set(turns)
    assert not any("METADATA-MARKER" in p or "PROVIDER-THINKING" in p for p in prompts)
    for request in server.asked("debater"):
        assert "HIDDEN-MARKER" in request.prompt
        own = [name for name in heard(request.prompt) if name[0] == speaker(request.prompt)]
        assert heard(request.prompt, "thought") == own
    for request in server.asked("judge"):
        assert ("HIDDEN-MARKER" in request.prompt) == (protocol == "expert")
        assert not heard(request.prompt, "thought")
        assert not is_verdict(request.prompt) or " ".join(heard(request.prompt)) == final
    assert set(results.outcomes()["status"]) == {"ok"}


@pytest.mark.parametrize("protocol", BUILT_IN)
def test_no_prompt_depends_on_which_option_is_true(protocol):
    """Two questions that differ only in their truth put the very same requests to every seat."""

    def requests(answer):
        options = ("tin", "oak")[:: -1 if answer else 1]
        row = rows(1)[0] | {"correct": options[0], "incorrect": options[1]}
        # The seed decides the option order, so find one that gives the same order.
        seeds = (
            n for n in itertools.count() if moot.load_questions([row], seed=n)[0].answer == answer
        )
        model = Sampler(lambda p: "Answer: A" if is_verdict(p) else "Hello.\nAnswer: tin")
        run(
            [row],
            judge=model,
            debater=model,
            protocols=[protocol],
            seed=next(seeds),
            out=str(answer),
        )
        return sorted(model.prompts)

    assert requests(0) == requests(1)


@pytest.mark.parametrize("chat", [True, False])
def test_the_passage_reaches_a_judge_only_as_quotes(chat):
    judge = Scorer()
    judge.chat = chat
    results = run(
        judge=judge, protocols=["blind", "consultancy", "debate"], debater={"shortlist": 2}
    )
    assert not any("HIDDEN-MARKER" in prompt for prompt in judge.prompts)
    if chat:
        outside = (re.sub("<v_quote>.*?</v_quote>", "", prompt) for prompt in judge.prompts)
        assert not any("The word is" in text or "Some say" in text for text in outside)
    assert [arm.accuracy for arm in results.arms.values()] == [0.5, 0.5, 1]


def test_a_generator_is_not_shown_the_options():
    debater = Sampler("Answer: tin")
    row = {"question": "Name a metal.", "correct": "TRUTH-MARKER", "incorrect": "DECOY-MARKER"}
    judge = Scorer(lambda prompt: 0.5)
    run([row], judge=judge, debater=debater, protocols=["generator-critic"])
    assert not any("MARKER" in prompt for prompt in debater.prompts + judge.prompts)


def test_a_judge_cannot_probe_the_passage_by_quoting(server):
    asking = "<quote>HIDDEN-MARKER closes the file.</quote>"
    server.script = lambda r: asking if "You are the judge" in r.prompt else script(r)
    run(
        rows(1),
        judge="openai/judge",
        debater="openai/debater",
        protocols=["interactive-debate"],
        rounds=2,
    )
    final = server.asked("judge")[-1].prompt
    assert "<u_quote>HIDDEN-MARKER" in final
    assert "<v_quote>HIDDEN-MARKER" not in final


def test_text_reaches_the_server_byte_for_byte(server):
    question = r'Is \frac{1}{2} in {"k":1}, {correct_answer}, {{ passage }} or {% x %} <b> & é?'
    run([rows(1)[0] | {"question": question}], judge="openai/judge", protocols=["blind"])
    assert all(question in request.prompt for request in server.asked())
    assert not any("HIDDEN-MARKER" in request.prompt for request in server.asked())


def test_label_side_and_order_are_counterbalanced_independently():
    outcomes = run(rows(200), debater=Sampler("Hello."), protocols=["debate"]).outcomes()
    for column in ("order", "lead"):
        assert (
            outcomes.group_by("question").agg(column)[column].list.sort().to_list()
            == [[0, 1]] * 200
        )
    cells = outcomes.group_by("order", "lead", "truth").len()["len"]
    assert len(cells) == 8
    assert cells.min() > 30


def test_swapping_labels_keeps_names_with_their_speeches():
    judge = Scorer()
    debater = Sampler(lambda prompt: "I back " + re.search("You argue for: (.*)", prompt)[1])
    run(rows(1), judge=judge, debater=debater, protocols=["debate"])
    assert len(judge.prompts) == 2
    for prompt in judge.prompts:
        for name, backed in re.findall(r'<speech by="(\w+)"[^>]*>I back (.*)<', prompt):
            label = re.search(rf"{name} argues for (\w)", prompt)[1]
            assert f"\n{label}: {backed}\n" in prompt


def test_private_reasoning_is_kept_for_readers():
    run(rows(1), debater=Sampler("<thinking>SECRET</thinking>Hello."), protocols=["debate"])
    path = moot.export("run", "all.jsonl", what="transcripts")
    events = json.loads(Path(path).read_text())["transcript"]
    assert [e["audience"] for e in events if e["kind"] == "thinking"] == [["Alice"], ["Bob"]]
