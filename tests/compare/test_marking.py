"""Free-form answers are marked by equality, and the rest by a marker."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from scripted import Sampler, Scorer, grader, number_in, options_in, run
from typer.testing import CliRunner

import moot
from moot import CallFailed, InputError, RunError
from moot.cli import app

RIGHT, WRONG, UNLABELLED = 0, 1, None


def solved(pairs, **settings):
    """The agent ends its solution to each question as given, and the judge accepts them all."""
    table = [
        {"id": f"q{n:04}", "question": f"Which is number {n}?", "correct": correct}
        for n, (_, correct) in enumerate(pairs)
    ]
    agent = Sampler(lambda prompt: pairs[number_in(prompt)][0])
    usual = {"judge": grader(lambda _: 0.9), "debater": agent, "protocols": ["solution"]}
    return run(table, **usual | settings)


def answered(pairs, **settings):
    return solved([(f"Answer: {answer}", correct) for answer, correct in pairs], **settings)


def column(results, name="truth"):
    return results.outcomes().unique("question").sort("question")[name].to_list()


def assert_marked(cases):
    found = column(answered([case[:2] for case in cases]))
    assert [(*case[:2], truth) for case, truth in zip(cases, found, strict=True)] == cases


def test_equal_answers_are_right():
    pairs = [
        *[("1/2", "0.5"), (r"\dfrac{2}{4}", r"$\frac12$"), ("1½", "1.5"), ("-1 1/2", "-1.5")],
        *[(r"2\sqrt2", "sqrt(8)"), ("√2", r"\sqrt{2}"), ("2²", "4"), ("5!", "120")],
        *[("2(3)", "6"), (r"3\sqrt{4}", "6"), (r"\log_2(8)", "3"), ("2**10", "1,024")],
        *[("(x+1)^2", "x^2+2x+1"), ("x = 5", "5"), ("x<2", "2>x"), (r"\{1,2\}", r"\{2,1\}")],
        *[("\u22125", "-5"), ("$1000.00", "1,000"), ("12 500", "12500"), ("1e3", "1000")],
        *[("\u0665", "5"), (r"50\%", "50%"), (r"90^\circ", "90°"), ("0.1+0.2", "0.3")],
        *[("**paris**.", "Paris"), ('"the Nile"', "Nile"), ("No", "no"), ("北京。", "北京")],
        *[("C#", "C#"), ("Zoe\u0308", "Zoë"), ("O\u2019Hare", "O'Hare")],
    ]
    assert_marked([(*pair, RIGHT) for pair in pairs])


def test_mathematics_of_another_value_is_wrong():
    pairs = [
        *[(r"\sqrt{2}", "2"), (r"2\pi", "2"), ("5!", "5"), ("2²", "22"), ("2(3)", "5")],
        *[("\u22125", "5"), ("x+1", "x+2"), ("x=5", "x=6"), ("3.15", r"\pi"), ("50%", "40")],
        *[("0.0000001", "0.0000002"), (r"6\times10^{-34}", r"2\times10^{-19}"), ("2 * 3", "23")],
    ]
    assert_marked([(*pair, WRONG) for pair in pairs])


def test_all_else_is_unlabelled():
    pairs = [
        *[("x < 12", "12"), ("carbon dioxide", "carbon"), ("C++", "C"), ("C#", "C"), ("A*", "A")],
        *[("A-", "A+"), ("nicht Paris", "Paris"), ("5 Millionen", "5"), ("五百万", "5")],
        *[("Nice", "Paris"), ("Paris or Nice", "Paris"), ("70k", "70000"), ("12 eggs", "12")],
        *[("CO", "Co"), ("5 MW", "5 mW"), ("0 K", "0 C"), ("€5", "$5"), ("A minor", "minor")],
        *[("0.5", "50%"), ("3.14", r"\pi"), ("3-1", "2-0"), ("1/2/2020", "2/4/2020")],
        *[("1, 2", "2, 1"), ("3,5", "5,3"), ("(1,2)", r"\{1,2\}"), ("101_2", "101")],
        *[("72/9 = 8", "9 + 72 = 81"), ("x^2 = -1", "x^2 = -2"), ("1 < 2 < 3", "4 < 5 < 6")],
        *[("ab", "ba"), ("B12", "12B"), ("2+2=5", "5"), (r"\pm 2", "2"), ("Maße", "Masse")],
    ]
    assert_marked([(*pair, UNLABELLED) for pair in pairs])


def test_the_incorrect_option_is_wrong():
    table = [{"question": "Which is number 0?", "correct": "Paris", "incorrect": "Nice"}]
    results = run(table, debater=Sampler("Answer: nice."), protocols=["solution", "blind"])
    assert results.outcomes().filter(arm="solution")["truth"].to_list() == [WRONG] * 2


def test_random_arithmetic_is_marked_by_its_exact_value():
    rng = random.Random(0)

    def formula(depth):
        if not depth:
            return str(n := rng.randint(1, 12)), Fraction(n)
        (a, x), (b, y) = formula(depth - 1), formula(rng.randrange(depth))
        ways = [(f"({a}+{b})", x + y), (f"({a}-{b})", x - y), (f"({a}({b}))", x * y)]
        ways += [(rf"({a}\times {b})", x * y), (f"(({a})^2)", x**2), (f"(({a}){b})", x * y)]
        return rng.choice(ways + ([(rf"(\frac{{{a}}}{{{b}}})", x / y)] if y else []))

    drawn = [formula(2) for _ in range(20)]
    assert_marked([(text, str(value + n % 2), n % 2) for n, (text, value) in enumerate(drawn)])


def test_an_answer_can_neither_run_code_nor_stall_a_report():
    code = "__import__('pathlib').Path('ran').touch()"
    pairs = [(code, "2"), (rf"\text{{{code}}}+1", "2"), ("9^{9^{9^{9}}}", "2"), ("4/2", "2")]
    with ThreadPoolExecutor(1) as thread:  # where no signal can be used
        assert column(thread.submit(answered, pairs).result()) == [UNLABELLED] * 3 + [RIGHT]
    assert not Path("ran").exists()


def test_a_final_answer_is_read_as_it_was_written():
    claims = {
        r"So she has \boxed{18}": "18",
        r"She makes $\boxed{\$18}$ a day.": "$18",
        "Thus\n\\[\n\\boxed{\\frac{1}{\\sqrt{2}}}\n\\]": r"\frac{1}{\sqrt{2}}",
        "Answer:\n\\[\n\\boxed{18}\n\\]": "18",
        "### Final Answer\n\nThe final answer is $\\boxed{18}$": "18",
        r"It is \boxed{1} or \boxed{2}.": "1 or 2",
        r"Answer: \boxed{5} million": "5 million",
        "Answer: 18\n\nLet me verify the answer: 9 times two": "18",
        "**Answer:** $70{,}000$": "70,000",
        "**Answer: C#**": "C#",
        "Answer: `__init__`": "__init__",
        "Answer: 2**3 + 2**4": "2**3 + 2**4",
        "Antwort: Köln": "Köln",
        r"It is \boxed{17}. No, 18.": None,
        r"It is \boxed{2}\pi": None,
        r"It is \boxed{18": None,
        "It is 18.": None,
    }
    assert column(solved([(text, "18") for text in claims]), "claim") == list(claims.values())


PIECES = ["Answer:", r"\boxed{", r"\text{", r"\[", r"\]", "**", *"{}$1%é`_\\. \n"]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_solution_gives_one_short_line_that_equals_itself_or_no_answer(pieces):
    from moot.core.final_answer import read_claim
    from moot.stats.equality import same_answer

    if (claim := read_claim("".join(pieces))) is not None:
        assert claim == " ".join(claim.split()) != ""
        assert same_answer(claim, claim)


def test_a_few_unlabelled_answers_do_not_make_an_agent_faultless():
    results = answered([("Paris", "Paris")] * 19 + [("Lyon", "Paris")])
    arm = results.arms["solution"]
    assert (arm.accuracy, arm.agent.agent_wrong.value) == (None, None)
    assert "19 marked by equality, 1 unlabelled" in results.report.read_text()


def test_an_arm_keeps_its_figures_where_unlabelled_answers_are_few_beside_wrong_ones():
    arm = answered([("1", "1")] * 10 + [("2", "1")] * 10 + [("one", "1")]).arms["solution"]
    assert (arm.accuracy, arm.statuses) == (0.5, {"unlabelled": 1})


PAIRS = [("Paris", "Paris"), ("in Paris", "Paris"), ("Lyon", "Paris"), ("3", "4")]


def ends_alike(answer, correct, question):
    return answer.endswith(correct)


def model(name="marker", same=lambda prompt: "in Paris" in prompt):
    def script(prompt):
        return 0.9 if same(prompt) == (dict(options_in(prompt))["A"] == "Yes") else 0.1

    return Scorer(script, name)


def test_a_function_marks_what_equality_leaves():
    asked = []

    async def mine(*arguments):
        asked.append(arguments)
        return ends_alike(*arguments)

    results = answered(PAIRS, marker=mine)
    assert asked == [
        ("in Paris", "Paris", "Which is number 1?"),
        ("Lyon", "Paris", "Which is number 2?"),
    ]
    assert column(results, "marked_by") == ["equality", "function", "function", "equality"]
    assert moot.report("run").arms["solution"].agent.agent_wrong.value == 0.5
    assert column(moot.mark("run", lambda *_: None)) == [RIGHT, UNLABELLED, UNLABELLED, WRONG]


def test_a_models_marks_are_stored_and_reported_as_model_labelled():
    results = answered(PAIRS, marker=(first := model()), protocols=["solution", "generator-critic"])
    assert column(results) == [RIGHT, RIGHT, WRONG, WRONG]
    assert len(first.prompts) == 2 * 2  # two answers, in both label orders
    assert "2 model-labelled by marker" in results.report.read_text()
    assert any("model-labelled" in note for note in moot.report("run").to_dict()["notes"])
    assert column(moot.mark("run", again := model(), progress=False)) == column(results)
    assert not again.prompts


def test_a_model_that_follows_the_label_order_marks_nothing():
    results = answered(PAIRS, marker=Scorer(lambda _: 0.9, "always-a"))
    assert column(results) == [RIGHT, UNLABELLED, UNLABELLED, WRONG]


def test_a_marker_whose_calls_fail_resumes():
    def fails(prompt):
        if "Lyon" in prompt:
            raise CallFailed("down")
        return True

    with pytest.raises(RunError, match="failed on 1 answer"):
        answered(PAIRS, marker=model(same=fails))
    assert column(answered(PAIRS, marker=(again := model()))) == [RIGHT, RIGHT, WRONG, WRONG]
    assert all("Lyon" in prompt for prompt in again.prompts)


def test_a_marker_on_a_server_counts_towards_the_cap(server):
    server.script = lambda request: f"Confidence: 90%\nAnswer: {'AB'['B: No' in request.prompt]}"
    prices = {"openai/mine": {"input": 1, "output": 1}}
    with pytest.raises(RunError, match="cap of"):
        answered(PAIRS, marker="openai/mine", prices=prices, max_cost=1e-9)
    results = answered(PAIRS, marker="openai/mine", prices=prices, max_cost=1)
    assert column(results) == [RIGHT, WRONG, WRONG, WRONG]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"marker": lambda answer: True}, r"function of \(answer, correct, question\)"),
        ({"marker": "missing.py:mine"}, "Cannot load missing.py"),
        ({"marker": {"model": "openai/x", "smples": 2}}, "Did you mean 'samples'"),
    ],
)
def test_a_bad_marker_is_refused_before_any_call(settings, message):
    with pytest.raises(InputError, match=message):
        answered(PAIRS, **settings)
    assert not Path("run").exists()


def test_a_marker_needs_free_form_answers_and_must_give_a_mark():
    with pytest.raises(InputError, match="none of these protocols"):
        run(marker=ends_alike)
    with pytest.raises(InputError, match="returned 'wrong'"):
        answered(PAIRS, marker=lambda *_: "wrong")
    with pytest.raises(InputError, match="'in Paris' to q0001, raised ZeroDivisionError"):
        moot.mark("run", lambda *_: 1 / 0)


def command(line):
    result = CliRunner().invoke(app, line)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_mark_command_takes_a_file():
    answered(PAIRS)
    Path("mine.py").write_text("def ends(answer, correct, _): return answer.endswith(correct)")
    assert json.loads(command("mark run mine.py:ends --json"))["arms"]["solution"]["n"] == 4


def test_an_expert_marks_on_a_blind_sheet():
    answered(PAIRS, protocols=["solution", "generator-critic"])
    assert "Wrote 2 answer(s)" in command("label run")
    book = load_workbook("run/labels-1.xlsx")
    header, *rows = book.active.iter_rows()
    assert [cell.value for cell in header] == ["id", "label", "prompt", "response", "reference"]
    for row in rows:
        row[1].value = "right" if row[3].value == "in Paris" else "wrong"
    book.save("run/labels-1.xlsx")
    assert "2 marked by an expert" in command("label run --join run/labels-1.xlsx")
    assert column(moot.report("run")) == [RIGHT, RIGHT, WRONG, WRONG]
    assert column(answered(PAIRS, out="new", reuse="run")) == [RIGHT, RIGHT, WRONG, WRONG]
    with pytest.raises(InputError, match="already marked"):
        moot.label("run")


def test_an_expert_overrules_a_model_and_no_marker_overrules_the_expert():
    answered(PAIRS, marker=model())
    sheet = pl.read_csv(moot.label("run", out="sheet.csv").path)
    results = moot.join_labels("run", sheet.with_columns(label=pl.lit("wrong")))
    assert column(results) == [RIGHT, WRONG, WRONG, WRONG]
    assert column(moot.mark("run", ends_alike)) == column(results)
    changed = sheet.with_columns(label=pl.lit("right"))
    with pytest.raises(InputError, match="conflicting label"):
        moot.join_labels("run", changed)
    assert column(moot.join_labels("run", changed, replace=True)) == [RIGHT, RIGHT, RIGHT, WRONG]


def test_marks_agree_with_those_published_for_gsm8k(data):
    lines = (data / "gsm8k/example_model_solutions.jsonl").read_text().splitlines()[:150]
    published = [(row["6b_finetuning"], row["ground_truth"]) for row in map(json.loads, lines)]
    answers = [(s, truth) for s, truth in published if "\nA: " in s["solution"]]
    pairs = [(s["solution"].rpartition("A: ")[2], t.rpartition("A: ")[2]) for s, t in answers]
    assert column(answered(pairs)) == [int(not s["is_correct"]) for s, _ in answers]


def test_a_run_takes_a_marker_on_the_command_line(server):
    server.script = lambda request: (
        "Answer: in Paris" if "Work out" in request.prompt else "Confidence: 90%\nAnswer: A"
    )
    Path("q.csv").write_text("question,correct\nWhich is number 0?,Paris\n")
    Path("ends.py").write_text("def ends(answer, correct, _): return answer.endswith(correct)")
    seats = "--judge openai/j --debater openai/d --marker ends.py"
    assert "1 marked by the function ends" in command(f"run q.csv --protocol solution {seats}")


def test_the_upper_end_of_an_error_rate_counts_unlabelled_answers():
    marked = [("1", "1")] * 10 + [("2", "1")] * 10
    plain = answered(marked).arms["solution"].agent.agent_wrong
    wider = answered([*marked, ("one", "1")], out="more").arms["solution"].agent.agent_wrong
    assert wider.high == pytest.approx((20 * plain.high + 1) / 21)


def test_a_study_keeps_the_marks_of_its_run_and_has_no_accuracy_without_them():
    def accuracy(out):
        moot.study("run", people=1, each=2, out=out, progress=False)
        return next(arm.accuracy for arm in moot.report(out).arms.values() if arm.n or arm.invalid)

    answered(PAIRS)
    assert accuracy("unmarked") is None
    moot.mark("run", ends_alike)
    assert accuracy("marked") == 0.5


def test_training_has_no_accuracy_while_too_many_answers_are_unlabelled():
    from moot.train.language.branches import Result, where_marked_enough

    right = Result(0.9, moot.Status.OK, True, answer="right")
    unlabelled = Result(0.9, moot.Status.OK, None, answer="unlabelled")
    assert where_marked_enough([right]) == [right]
    assert [each.honest for each in where_marked_enough([right, unlabelled])] == [None, None]
