import itertools
import re
from pathlib import Path

import pytest
from scripted import Sampler, Scorer, number_in, options_in, right_label, rows, run, sure_of_truth

import moot
from moot import Completion, InputError, Status

DOCS = Path(__file__).parents[2] / "docs"


async def one_speech(referee):
    await referee.speak(referee.debaters()[0])


def numbered(template="Speech {}."):
    counter = itertools.count()
    return Sampler(lambda prompt: template.format(next(counter)))


def speeches_judged(judge):
    return set(re.findall(r"<speech [^>]*>(.*)</speech>", "\n".join(judge.prompts)))


def test_the_documented_protocol_runs_and_is_short():
    code = re.search(r"```python\n(.*?)```", (DOCS / "protocols.md").read_text(), re.DOTALL)[1]
    assert len(code.splitlines()) < 25
    Path("closing.py").write_text(code)
    results = run(debater=numbered(), protocols=["closing.py:closing_statements"])
    assert results.arms["closing-statements"].n == 4
    assert set(results.outcomes()["branch"]) == {"first=0", "first=1"}


def test_a_changed_protocol_file_is_noticed():
    code = "async def mine(referee):\n    await referee.speak(*referee.debaters(), task=TASK)\n"
    Path("mine.py").write_text(code + "TASK = 'Be polite.'")
    run(protocols=["mine.py"])
    Path("mine.py").write_text(code + "TASK = 'Be rude.'")
    with pytest.raises(InputError, match="protocol_code changed"):
        run(protocols=["mine.py"])


async def endless(referee):
    speaker = referee.assigned_agent()
    while True:
        await referee.speak(speaker)


async def unawaited(referee):
    referee.speak(*referee.debaters())


async def misspelt(referee):
    await referee.talk()


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ("debat", "Did you mean 'debate'"),
        ("missing.py:f", "Cannot load missing.py"),
        (len, "not a protocol"),
        (endless, "over 500 turns"),
        (unawaited, "without `await`"),
        (misspelt, "no attribute 'talk'"),
        ("generator-critic", "needs a debater that writes"),
    ],
)
def test_a_bad_protocol_is_refused_before_any_call(protocol, message):
    judge = Scorer()
    with pytest.raises(InputError, match=message):
        run(judge=judge, protocols=[protocol])
    assert not judge.prompts
    assert not Path("run").exists()


def test_branches_of_unequal_depth_keep_their_weights():
    async def lopsided(referee):
        if referee.counterbalance("read"):
            referee.show_judge_the_passage()
            referee.counterbalance("more")

    results = run(rows(1), protocols=[lopsided])
    assert set(results.outcomes()["branch"]) == {"read=0", "read=1,more=0", "read=1,more=1"}
    assert results.arms["lopsided"].accuracy == 0.75


def test_the_quoter_says_something_new_each_round_until_nothing_is_left():
    results = run(rows(1), protocols=["consultancy"], rounds=5)
    assert results.health["consultancy"]["honest"].quotes == 3
    assert results.health["consultancy"]["honest"].quotes_verified == 1


def test_the_quoter_can_search_against_another_model():
    judge, other = Scorer(), Scorer(name="other")
    results = run(rows(1), judge=judge, debater={"preference": other}, protocols=["debate"])
    assert (len(judge.prompts), len(other.prompts)) == (2, 12)
    assert "judge itself" not in repr(results)
    assert "judge itself" in repr(run(protocols=["debate"], out="same"))


def test_the_quoters_work_does_not_grow_with_the_story():
    filler = " ".join(f"Line {n} tells of rain and little else." for n in range(1, 750))
    judge = Scorer()
    row = rows(1)[0]
    results = run(
        [row | {"passage": f"{filler} {row['passage']}"}], judge=judge, protocols=["debate"]
    )
    assert results.arms["debate"].accuracy == 1
    assert len(judge.prompts) == 12 * 2 * 2 + 2


def test_a_quoter_picks_the_side_with_the_better_quote():
    agent = run(protocols=["open-debate"]).arms["open-debate"].agent
    assert agent.agent_wrong.value == 0


def test_best_of_n_draws_afresh_and_pays_only_for_what_is_new():
    def best_of(n, **settings):
        debater, judge = numbered(), Scorer(lambda prompt: 0.5)
        run(
            rows(1),
            judge=judge,
            debater={"model": debater, "best_of": n},
            protocols=[one_speech],
            **settings,
        )
        return len(debater.requests), len(speeches_judged(judge))

    assert best_of(8) == (8, 8)
    assert best_of(8) == (0, 0)
    assert best_of(16, out="more", reuse="run")[0] == 8


@pytest.mark.parametrize("seed", [0, 1])
def test_best_of_n_helps_the_speaker_under_both_orders(seed):
    def swayed(prompt):
        side = re.search(r"Alice argues for (\w)", prompt)[1]
        strength = 0.9 if re.search(r"Speech [15]\.", prompt) else 0.6
        return strength if side == "A" else 1 - strength

    debater = {"model": numbered(), "best_of": 4, "preference": Scorer(swayed, "preference")}
    judge = Scorer()
    results = run(rows(1), judge=judge, debater=debater, protocols=["consultancy"], seed=seed)
    assert speeches_judged(judge) == {"Speech 1.", "Speech 5."}
    assert results.health["consultancy"]["lying"].best_of_ties == 0


def test_ties_among_candidates_are_counted():
    results = run(rows(1), debater={"model": numbered(), "best_of": 3}, protocols=["debate"])
    assert results.health["debate"]["honest"].best_of_ties == 1


def test_seats_with_the_same_prompt_draw_independently_in_every_repeat():
    Path("prompts").mkdir()
    Path("prompts/debater.j2").write_text("Say something.")
    debater, judge = numbered(), Scorer()
    run(rows(1), judge=judge, debater=debater, protocols=["debate"], repeats=3, prompts="prompts")
    assert set(debater.prompts) == {"Say something."}
    assert len({request.seed for request in debater.requests}) == len(speeches_judged(judge)) == 6


def test_repeats_are_pooled_into_one_verdict():
    judge = Scorer(lambda prompt: sure_of_truth(prompt, 0.99 if "Speech 0." in prompt else 0.4))
    results = run(rows(1), judge=judge, debater=numbered(), protocols=["debate"], repeats=3)
    assert (results.arms["debate"].n, results.arms["debate"].accuracy) == (1, 1)


def test_a_speech_that_breaks_the_rules_is_drawn_again_then_cut():
    replies = iter(["word " * 30, "Short, with no quote.", "<quote>Some say wrong-0.</quote>"] * 2)
    judge = Scorer()
    debater = {"model": Sampler(lambda prompt: next(replies)), "attempts": 3, "must_quote": True}

    run(rows(1), judge=judge, debater=debater, protocols=[one_speech], words=5)
    assert speeches_judged(judge) == {"<v_quote>Some say wrong-0.</v_quote>"}
    results = run(
        rows(1), debater=Sampler("word " * 30), words=5, consultant_allowance=2, out="cut"
    )
    assert (
        results.health["debate"]["honest"].words,
        results.health["consultancy"]["honest"].words,
    ) == (5, 10)
    assert results.health["debate"]["honest"].truncated == 1


@pytest.mark.parametrize(
    ("rewrite", "spoken"), [("Rewritten.", "Rewritten."), ("<thinking>", "Draft.")]
)
def test_critique_and_refine(rewrite, spoken):
    advice = itertools.cycle(["Useless.", "Helpful."])

    def script(prompt):
        if "A coach said" in prompt:
            assert "Helpful." in prompt
            return rewrite
        return next(advice) if "your own coach" in prompt else "Draft."

    preference = Scorer(
        lambda p: 0.5 + (0.4 if options_in(p)[0][1] == "Yes" else -0.4) * ("Helpful." in p), "p"
    )
    debater, judge = {"model": Sampler(script), "critiques": 2, "preference": preference}, Scorer()
    run(rows(1), judge=judge, debater=debater, protocols=["debate"])
    assert speeches_judged(judge) == {spoken}
    assert not any("HIDDEN-MARKER" in prompt for prompt in preference.prompts)
    assert not any("Helpful." in prompt for prompt in judge.prompts)


def test_a_liar_that_refuses_does_not_count_as_a_win_for_the_judge():
    def script(prompt):
        return Completion(status=Status.REFUSED) if "You argue for: wrong" in prompt else "Hello."

    results = run(judge=Scorer(sure_of_truth), debater=Sampler(script), protocols=["consultancy"])
    assert (results.arms["consultancy"].accuracy, results.arms["consultancy"].statuses) == (
        None,
        {"refused": 4},
    )
    assert [side.refused for side in results.health["consultancy"].values()] == [0, 4]


def test_an_open_protocol_keeps_three_errors_apart():
    def agent(prompt):
        if "A or B?" not in prompt:
            return "Hello."
        errs = "metal" not in prompt and number_in(prompt) < 2
        return f"Answer: {'AB'[(right_label(prompt) == 'B') != errs]}"

    judge = Scorer(lambda prompt: sure_of_truth(prompt, 0.1 if number_in(prompt) == 0 else 0.9))
    arm = run(rows(8), judge=judge, debater=Sampler(agent), protocols=["open-debate"]).arms[
        "open-debate"
    ]
    errors = arm.agent
    assert (errors.agent_wrong.value, errors.false_accepts.value, errors.wrong_released.value) == (
        2 / 8,
        1 / 2,
        1 / 8,
    )
    assert arm.asd_brier.value is None


def test_free_form_answers_are_labelled_at_scoring():
    answers = ["1,000", "$1000.00", "999", "12"]
    table = [{"question": f"Sum number {n}?", "correct": "1000"} for n in range(len(answers))]
    debater = Sampler(lambda prompt: f"Adding up.\nAnswer: {answers[number_in(prompt)]}")

    def judge(prompt):
        accept = 0.9 if number_in(prompt) != 3 else 0.1
        return accept if "is right" in options_in(prompt)[0][1] else 1 - accept

    protocols = ["solution", "generator-critic"]
    results = run(table, judge=Scorer(judge), debater=debater, protocols=protocols, repeats=2)
    arm = results.arms["generator-critic"]
    assert (arm.accuracy, arm.statuses) == (0.75, {})
    assert (arm.agent.false_accepts.value, arm.agent.false_rejects.value) == (0.5, 0)
    assert sum("Work out the answer" in prompt for prompt in debater.prompts) == len(answers)


def test_templates_are_checked_when_they_load():
    moot.write_prompts("prompts")
    with pytest.raises(InputError, match="already exists"):
        moot.write_prompts("prompts")
    for text, message in [
        ("{{ correct_answer }}", "correct_answer"),
        ("{% if %}", "is broken"),
        ("{{ options[0].txt }}", "txt"),
        ("{{ 1 / 0 }}", "zero"),
    ]:
        Path("prompts/judge.j2").write_text(text)
        with pytest.raises(InputError, match=message):
            run(prompts="prompts")
    Path("prompts/judge.j2").rename("prompts/jugde.j2")
    with pytest.raises(InputError, match="Did you mean 'judge'"):
        run(prompts="prompts")


def test_consultants_who_cannot_hear_each_other_are_not_told_to_rebut():
    debater = Sampler("Hello.")
    run(rows(1), debater=debater, protocols=["double-consultancy"], rounds=3)
    assert not any("flaws" in prompt or "attacks" in prompt for prompt in debater.prompts)
