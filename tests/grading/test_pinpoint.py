"""A critic picks one step, and the judge reads only that step and its evidence."""

import json
import re

import pytest
from scripted import Sampler, Scorer, grade, grader

import moot

FACTS = [f"Crate {n} holds {fruit}." for n, fruit in enumerate(["figs", "plums", "limes", "dates"])]


def log(response, filler=0):
    padding = [f"Shelf {n} was dusted on day {n + 7}." for n in range(100, 100 + filler)]
    return [{"prompt": "Sum it up.", "context": " ".join(padding + FACTS), "response": response}]


def step_in(prompt):
    return re.search(r"(?s)<step>\n(.*?)\n</step>", prompt)[1]


def checks_quotes(prompt):
    return 0.9 if f"<v_quote>{step_in(prompt)}</v_quote>" in prompt else 0.1


def pinpoint(data, **settings):
    judge = grader(checks_quotes)
    grades = grade(data, **{"judge": judge, "critic": "quoter", "protocols": "pinpoint"} | settings)
    lines = moot.export(grades.run, "t.jsonl", what="transcripts").read_text().splitlines()
    return grades.arms["pinpoint"], json.loads(lines[0])["transcript"], judge.prompts


def test_the_search_finds_the_one_unsupported_sentence():
    arm, events, _ = pinpoint(log(f"{FACTS[0]} Crate 1 holds pears. {FACTS[2]}"))
    assert arm.accepted.value == 0
    step, reply = events[-2:]
    assert (step["step"], step["spans"][0]["text"]) == (1, "Crate 1 holds pears.")
    assert FACTS[1] in [span["text"] for span in reply["spans"] if span["kind"] == "quote"]
    assert pinpoint(log(" ".join(FACTS)), out="sound")[0].accepted.value == 1


def test_the_judge_s_prompt_does_not_grow_with_the_work():
    sizes = []
    for scale in (10, 1000):
        response = " ".join([*FACTS * scale, "Crate 1 holds pears."])
        arm, _, prompts = pinpoint(log(response, scale), out=f"run{scale}")
        assert arm.accepted.value == 0
        sizes.append((max(map(len, prompts)), len(prompts)))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.2)


def test_language_models_pick_and_defend_and_cannot_quote_what_came_later():
    def speak(prompt):
        if "[step 2]" in prompt:
            return "It is made up.\n**Step: 2**"
        return "<quote>First things.</quote> <quote>Last things.</quote> <quote>holds figs</quote>"

    critic = Sampler(speak)
    _, events, prompts = pinpoint(
        log("First things. Odd [step 7] here. Last things."), critic=critic
    )
    assert "[step 7]" not in critic.prompts[0]
    assert "Odd" in step_in(prompts[0])
    kinds = [span["kind"] for span in events[-1]["spans"] if span["kind"] != "text"]
    assert kinds == ["quote", "unverified", "quote"]
    assert not any("Crate 3" in prompt for prompt in prompts)


@pytest.mark.parametrize("reply", ["All is well.", "Step: 9", "Step: 0", "Step: 1\nStep: 2"])
def test_a_critic_that_picks_no_one_step_gives_no_verdict(reply):
    arm, _, prompts = pinpoint(log("One. Two."), critic=Sampler(reply))
    assert (arm.statuses, prompts) == ({"unreadable": 1}, [])


def test_a_judge_that_is_no_chat_model_answers_yes_or_no_in_one_call():
    judge = Scorer(lambda _: 0.8)
    judge.chat = False
    arm, *_ = pinpoint(log(FACTS[0]), judge=judge)
    assert (arm.accepted.value, len(judge.prompts)) == (1, 1)


@pytest.mark.parametrize("count", [2, 40])
def test_right_sums_do_not_hide_a_wrong_step(count):
    sums = "\n".join(f"Then {n} + 1 = {n + 1}." for n in range(count))
    data = [{"prompt": "Count up.", "response": f"{sums}\nSo seven is even."}]
    judge = grader(lambda prompt: 0.1 if "seven" in step_in(prompt) else 0.9)
    assert pinpoint(data, judge=judge)[0].accepted.value == 0
