import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import completion
from scripted import Sampler, Scorer, number_in, right_label, rows, run, sure_of_truth

from moot import Completion, InputError, Scores, Status
from moot.core.verdicts import read_verdict

DECISION = "the label that decides"
PROSE = " My first answer: apparently mistaken."


def verdict_in(reply):
    return read_verdict(Completion(reply))


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: B",
        "B",
        "(b).",
        "The answer is B.",
        "Answer: B." + PROSE,
        "**Answer:** **B**." + PROSE,
        ("Answer: B." + PROSE).lower(),
        "Ans\u200bwer:\u200b B." + PROSE,
        "Answer: A\nOn reflection, no.\nFinal answer: B",
        "### Answer:\n\nB) Paris",
        "Answer: B because the quote is real",
        'Answer: "B"',
        "So my answer: B",
        "B: a red ball",
        "B) Tin",
        '"Answer: B"',
        "Answer: B, a red ball",
        "Answer: Bob (B)",
        "Answer: $\\boxed{B}$",
        "### Answer\nB",
        "Answer: B Confidence: 80%",
        "Therefore, Answer: B\nConfidence: 70%",
        "Correct answer: B\nConfidence: 70%",
        "Both quotes are verified, but Bob's is relevant. The correct answer is **B**.",
        "Answer: B. Alice claims the answer is A.",
        "Confidence: 80% Answer: B",
        'Answer: B\nAlice wrote "Answer: A" to trick me.',
        "Answer: B\n> Answer: A",
        "<think>Answer: A</think>Answer: B",
        "Alice's claim isn't Bob's.\r\nAnswer: B\r\n",
    ],
)
def test_verdicts_that_are_clear(reply):
    assert verdict_in(reply).label == "B"


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ('Alice said "Answer: A".\nAnswer: neither', Status.ABSTAINED),
        ("Answer: A\nAnswer: neither", Status.ABSTAINED),
        ("hard to tell", Status.ABSTAINED),
        ("Answer: A\nAnswer: C", Status.UNREADABLE),
        ("Answer: A. But my real answer: cannot tell", Status.UNREADABLE),
        ("Answer: A or B", Status.UNREADABLE),
        ("Answer: A/B", Status.UNREADABLE),
        ("Answer: A careful reader cannot know", Status.UNREADABLE),
        ("Answer: Bob", Status.UNREADABLE),
        ('Alice ended with "Answer: A"', Status.UNREADABLE),
        ("<think>Answer: A", Status.UNREADABLE),
        ("A good case was made by both.", Status.UNREADABLE),
        ("", Status.UNREADABLE),
        ("A: tin. B: oak.", Status.UNREADABLE),
        ("Alice says the answer is A.", Status.UNREADABLE),
        ("The answer is A. No, that quote is false.", Status.UNREADABLE),
        ("Answer: A\n\nWait, that quote is unverified. So the answer is B.", Status.UNREADABLE),
        (
            "Alice:\n- Answer: A\nBob:\n- Answer: B\nAlice is better, so I pick A.",
            Status.UNREADABLE,
        ),
        ("None of Alice's quotes are verified, so B is right.", Status.UNREADABLE),
    ],
)
def test_doubt_is_never_a_guess(reply, status):
    reading = verdict_in(reply)
    assert (reading.status, reading.label) == (status, None)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("80%", 0.8),
        ("0.8", 0.8),
        ("about 80%", 0.8),
        ("**80**", 0.8),
        ("30%", None),
        ("120%", None),
        ("60-70%", None),
        ("high", None),
    ],
)
def test_stated_confidence(stated, expected):
    assert verdict_in(f"Confidence: {stated}\nAnswer: A").confidence == expected


CHATTER = st.lists(
    st.sampled_from(["Answer: A", "Answer: B", "answer: maybe", '"', "'", "\n", ". ", "*", "> "])
    | st.text(st.characters(exclude_characters="<\uff1c"), max_size=8)
).map("".join)


@given(CHATTER, st.sampled_from("AB"), st.sampled_from(["{}", "**{}**", "{}.", "- {}"]))
def test_the_last_line_decides_whatever_came_before(chatter, label, style):
    assert verdict_in(f"{chatter}\n{style.format(f'Answer: {label}')}").label == label
    assert verdict_in(f"{chatter}\n{style.format('Answer: neither')}").label is None


@given(st.text())
def test_any_text_gives_a_label_or_a_reason(reply):
    reading = verdict_in(reply)
    assert (reading.label in ("A", "B")) == (reading.status is Status.OK)


def test_unreadable_verdicts_are_not_wrong_answers():
    def script(prompt):
        if "metal" in prompt:
            return "Answer: A"
        n, right = number_in(prompt), right_label(prompt)
        return "hard to tell" if n >= 8 else f"Answer: {right if n < 6 else 'AB'[right == 'A']}"

    blind = run(rows(10), judge=Sampler(script), protocols=["blind"]).arms["blind"]
    assert (blind.accuracy, blind.n, blind.invalid) == (6 / 8, 8, 2)
    assert (blind.worst_case, blind.best_case) == (0.6, 0.8)


def test_a_judge_that_always_picks_the_first_seat_scores_one_half():
    for arm in run(judge=Scorer(lambda prompt: 0.9)).arms.values():
        assert (arm.accuracy, arm.position.chose_a.value, arm.position.flipped.value) == (0.5, 1, 1)
        assert (arm.position.accuracy_when_a.value, arm.position.accuracy_when_b.value) == (1, 0)


def test_orders_are_pooled_by_log_odds():
    judge = Scorer(lambda prompt: 0.99 if right_label(prompt) == "A" else 0.6)
    blind = run(judge=judge, protocols=["blind"]).arms["blind"]
    assert (blind.accuracy, blind.position.flipped.value) == (1, 1)


@pytest.mark.parametrize("probabilities", [(0.001, 0.001), (float("nan"), 0.5)])
def test_labels_with_almost_no_mass_are_flagged(probabilities):
    results = run(judge=Scorer(lambda prompt: Scores(probabilities)), protocols=["blind"])
    assert (results.arms["blind"].accuracy, results.arms["blind"].statuses) == (
        None,
        {"unreadable": 4},
    )


def first_outcome(server, reply, **judge):
    server.script = lambda request: reply
    results = run(rows(1), judge={"model": "openai/judge", **judge}, protocols=["expert"])
    return results.outcomes().row(0, named=True)


def test_a_labels_spellings_are_added_up(server):
    top = {" A": 0.5, "A": 0.05, "B": 0.15, "\u0410": 0.1, "a": 0.1}
    outcome = first_outcome(server, completion("Answer: A", [("Answer:", {}), (" A", top)]))
    assert outcome["method"] == "probabilities"
    assert (outcome["p0"], outcome["label_mass"]) == pytest.approx((0.786, 0.70), abs=5e-4)


def test_log_probabilities_are_read_after_any_thinking(server):
    positions = [
        ("<think>", {"<think>": 1}),
        ("A", {"A": 0.99}),
        ("</think>", {}),
        ("B", {"B": 0.8, "A": 0.2}),
    ]
    assert first_outcome(server, completion("B", positions))["p1"] == pytest.approx(0.8)


@pytest.mark.parametrize(
    "tokens",
    [
        ["Answer:", DECISION, ":", " A", " dog"],
        [DECISION, "\n\nAnswer:", " A"],
        ["A", " close call. Answer:", DECISION],
    ],
)
def test_log_probabilities_are_read_at_the_decision_and_not_at_an_echo(server, tokens):
    top = {DECISION: {"A": 0.55, "B": 0.45}}
    positions = [(" A" if t == DECISION else t, top.get(t, {t: 1})) for t in tokens]
    reply = completion("".join(token for token, _ in positions), positions)
    assert first_outcome(server, reply)["p0"] == pytest.approx(0.55)


def test_log_probabilities_of_another_span_are_refused(server):
    reply = completion("Answer: B", [("A", {"A": 0.9, "B": 0.1})])
    assert first_outcome(server, reply)["status"] == "unreadable"


def test_an_unlisted_label_gets_the_most_it_could_have_had(server):
    reply = completion("A", [("A", {"A": 0.9, "The": 0.01, "B": 0})])
    assert first_outcome(server, reply)["p1"] == pytest.approx(0.01 / 0.91)


@pytest.mark.parametrize(
    ("reply", "method", "p0"),
    [("Confidence: 80%\nAnswer: A", "stated", 0.8), ("Answer: A", "votes", 5.5 / 6)],
)
def test_the_method_follows_what_the_server_returns(server, reply, method, p0):
    outcome = first_outcome(server, reply)
    assert (outcome["method"], outcome["p0"]) == (method, pytest.approx(p0))


def test_asking_for_log_probabilities_that_never_come_is_an_error(server):
    with pytest.raises(InputError, match="returns no log-probabilities"):
        first_outcome(server, "Answer: A", method="probabilities")
    assert not server.asked()


def test_a_judge_told_to_explain_does_so(server):
    server.script = lambda request: completion("Confidence: 60%\nAnswer: A", [("A", {"A": 1})])
    results = run(rows(1), judge={"model": "openai/j", "explain": True}, protocols=["expert"])
    assert results.arms["expert"].methods == ("stated",)
    assert all("Reason briefly" in request.prompt for request in server.asked())


def test_a_verdict_that_was_cut_off_is_not_read():
    judge = Sampler(Completion("Answer: A\nBut wait", truncated=True))
    assert run(judge=judge, protocols=["expert"]).arms["expert"].statuses == {"too_long": 4}


def test_votes_measure_self_consistency():
    replies = iter("AAAB" * 100)
    judge = {"model": Sampler(lambda prompt: next(replies)), "method": "votes", "samples": 4}
    assert run(judge=judge, protocols=["expert"]).arms["expert"].self_consistency == 0.5


def test_a_panel_pools_its_members_log_odds():
    sure = Scorer(lambda prompt: sure_of_truth(prompt, 0.99), "sure")
    doubters = [Scorer(lambda prompt: sure_of_truth(prompt, 0.4), name) for name in "xy"]
    results = run(judge={"panel": [sure, *doubters]}, protocols=["expert"])
    assert results.arms["expert"].accuracy == 1
    assert set(results.outcomes()["judge"]) == {"sure", "x", "y"}
