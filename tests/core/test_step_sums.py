"""The calculator names the first wrong step of a piece of work, and never a right one."""

import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.core.checks.step_sums import sums_by_step
from moot.core.work import Work
from moot.records import Step


def results(response, prompt="Help me.", own=()):
    work = Work("", prompt, response, own)
    return [(n, check) for n, found in sorted(sums_by_step(work).items()) for check in found]


def faults(*arguments, **more):
    return [(n, check.fact) for n, check in results(*arguments, **more) if check.result == "fails"]


# Each is a wording, a value that makes it right, and one that makes it wrong.
SUMS = [
    ("So 3 + 4 * 2 = 3 + @ = 11.", "8", "14"),
    ("7 - -7 * 4 = @", "35", "-21"),
    ("-2^2 + (-2)**3 = @", "-12", "-4"),
    ("[2 + 3](4 - 1) = @", "15", "19"),
    ("3\u00b2 \u00d7 8 \u00f7 2 \u2212 1 = @", "35", "23"),
    ("1/2 + 1/3 = @", "5/6", "2/5"),
    ("2 1/2 + 1\u00bd = @", "4", "5"),
    ("15% of 80 is @.", "12", "14"),
    ("Its share is 20 / 80 = @%.", "25", "20"),
    ("She pays $1,200.50 + $99.50 = $@ in all.", "1,300", "1,310"),
    ("It costs \u20ac4 per kg * 3 kg = \u20ac@.", "12", "14"),
    ("He has 3 eggs + 4 eggs = @ eggs left.", "7", "8"),
    ("2 hours + 30 minutes = @ minutes", "150", "160"),
    ("120 miles / 2 hours = @ mph", "60", "70"),
    ("1.5 million + 2 million = @ million", "3.5", "2.5"),
    ("10 / 3 = @", "3.33", "3.43"),
    ("48 x 21 is about @.", "1,000", "2,000"),
    ("22 / 7 \u2248 @", "3.14", "4.14"),
    (r"\[ \frac{3 + 5}{2} \times 10^{2} = @ \]", "400", "40"),
    (r"So $\left(1{,}000 - 4\right) \div 2 = \boxed{@}$.", "498", "499"),
    (r"\$5 \cdot 3 \text{ tickets} = \$@", "15", "18"),
    ("\\begin{align}\n2(3 + 4) &= 2 \\cdot 7 \\\\\n&= @\n\\end{align}", "14", "15"),
    ("- **Total:** 12 + 30 = **@**", "42", "32"),
    ("1) 6 x 7 = @", "42", "48"),
    ("Six more (that is, 3 * 2 = @) came.", "6", "5"),
    ("12 times 12 equals @.", "144", "124"),
    ("So 16 - 3 = <<16-3=13>>@ eggs", "13", "12"),
    ("\u6240\u4ee5\uff0c3 + 4 = @\u3002", "7", "8"),
    ("Let x = 4 and y = 3.\nThen 2x + y = @.", "11", "10"),
    ("Total = 3 * 4 = 12\nAnswer = @", "12", "17"),
    ("Let rate = 12.\nSo pay = rate * 5 = @ * 5 = 60.", "12", "10"),
    ("It is P * Q, where P = 1 + 2 and Q = 5.\nP = @.", "3", "4"),
    ("He has 12 * 3 = 36 left.\nThe answer is @.", "36", "35"),
    (" + ".join(["1"] * 200) + " = @", "200", "201"),
]


@pytest.mark.parametrize(("wording", "right", "wrong"), SUMS, ids=range(len(SUMS)))
def test_a_sum_is_checked_in_any_notation(wording, right, wrong):
    assert {check.result for _, check in results(wording.replace("@", right))} == {"holds"}
    assert faults(wording.replace("@", wrong))


NO_FAULTS = r"""
Solve 2x + 3 = 7. | So 2x = 4. | x = 2. | Next, 3x = 12. | x = 4.
Let x = 3. | If x + 1 = 9, it would be 8.
Let x = 1 + 2. | Then x = x + 1. | So x + 1 = 5.
Let n = 2 + 3. | Now let n = 7. | n + 1 = 8.
Let x = 3. | Part b: 2x + 1 = 9.
x = 2 or x = 3. | Then x + 1 = 3.
t = 30 minutes. | So 60 * t = 30.
x = 10/3 = 3.3. | 3x = 10.
Let x = 3. | The line is y = 2x + 1. | For the root, 2x + 1 = 0.
Let x = 1 and y = 2. | Then x = f(3). | x + y = 9 + 2.
Let x = 1 and y = 2. | Next x becomes 9. | x + y = 9 + 2.
Let x = 1 and y = 2. | x += 8 | x + y = 9 + 2.
let x = 2 + 3; | x = 7;
```python | assert 1 + 1 = 3 | ```
Run `2 + 2 = 5`, and see 1 + 1 == 3 and i += 1 - 2 and 1 + 1 != 3 and 2 + 2 <= 5.
{"name": "calc", "arguments": {"text": "so 2 + 2 = 5 it is"}}
Open https://example.org/?q=1+1=3 now.
2024-11-15 = 320 and 12/25/2024 = 360 and 11-12-2024 = 317
5:30 + 2 = 7:30 and 11 + 3 = 2 pm
Read pages 10-20 = 11 pages, from 9-5 = 8 hours, in 2010 - 2015 = 5 years.
Grades: 90-100 = 4.0
Version 1.2.3 + 1 = 1.2.4
Day 2 = 3 * 4 = 12, and Week 1 + 2 = 50.
3 + 4 = 7 * 2 = 14
1/4 = 20 pupils, and 10% = 5, and 24/7 = 168.
Half of 4 + 2 = 3. | Twice 3 + 4 = 14. | The square root of 9 + 16 = 5.
sqrt(9 + 16) = 5 and log (50 + 50) = 2 and \sqrt{9 + 16} = 5 and 3! + 1 = 7 and |1 - 4| = 3
17 / 5 = 3 remainder 2, and 130 / 40 = 4 buses, and 2 / 3 = 0.66
7 / 2 = 3 and a half, and 1 + 8 = 3 squared, and 4 * 5 = 2 times 10.
10 / 3 * 3 = 3.33 * 3 = 10, and 0.33 * 90 = 30.
$50 + 10% = $55, and 20 / 80 * 100 = 25%.
25 * 8 = $2, and 20 * 6 = 2 hours, and 3 * 4 = 1 dozen, and 2 dozen * $3 = $72.
2 dimes + 1 nickel = 25 cents, and 2 apples + 3 pears = $8, and 2 days + 3 hours = 19 hours.
100 + 50 = 2 hours 30 minutes, and 500 + 700 = 1.2k, and 2 * 3 pizzas = 48 slices.
1,5 + 2,5 = 4 and 1.000 + 500 = 1.500 and 1 000 + 500 = 1 500
3 / 1/2 = 6 and 6/2(1 + 2) = 1
7 + 8 = 3 (mod 12)
In binary, 1 + 1 = 10.
The pupil wrote 2 + 2 = 5.
Does 3 * 4 = 13?
Try it: 3 * 3 = 10. | This is false.
Rounded to the nearest ten, 47 * 3 = 140.
1 + 2 + ... + 9 + 10 = 55
Apples - 3 + 4 = 7, and total - 3 + 4 = 9.
He has 3 boxes of 4 + 2 = 14, and 5 more than 3 * 2 = 11.
3 (apples) + 4 * 2 = 11
2 * 1e3 = 2000 and 2 + 3i = 5 and 0x10 + 1 = 17 and 2 ^ 0.5 = 1.41 and 1 / 0 = 5
20 / 4 = 5 each. | With 2 more for each, that is settled. | The answer is 7.
3 * 4 = 12 and 2 * 5 = 10. | The answer is 12.
10 | - 3 + 4 = 11
10 - 4 = 2 * | 3
9^9^9^9 = 1
The score 3-1 = 3 points, and May 5 - 4 * 5 = 20, and 1-800-555 = 3, and 3 x 10 = 3 sets.
1920 x 1080 = 2.07 megapixels, and (80 - 100) / 100 = 20% decrease, and 18 / 20 = 90.
5 ^ 3 = 6, and 350 + 20 = 10 degrees, and 10 + 5 = 3 o'clock.
9 + 8 = 7, carry 1.
$10 * 3 = $32.40 including tax, and $10 * 3 = $27 after the 10% discount.
Let a = 1, b = 2. | Swap them. | a - b = 2 - 1 = 1.
Let x = 2 + 3. | In the second triangle, x = 4 * 2 = 8.
3 + 4 = 14 \div 2 and 5 + 5 = 7 plus 3 and 50 / 2 = 1/4 of the total
"""


@pytest.mark.parametrize("lines", NO_FAULTS.strip().splitlines(), ids=lambda line: line[:20])
def test_no_right_step_is_called_wrong(lines):
    assert faults(lines.replace(" | ", "\n")) == []


def test_a_fact_gives_the_true_value_in_the_writer_s_units():
    response = "2 hours + 30 minutes = 160 minutes\n100% - 40% = 40%\n2 * 3 = 2 + 3"
    facts = " ".join(fact for _, fact in faults(response))
    for part in ("is 150 minutes, not 160 minutes", "is 60%, not 40%", "is 6, but 2 + 3 is 5"):
        assert part in facts


def test_the_prompt_binds_names_and_its_own_equations_may_be_repeated():
    assert faults("So a * b = 13.", "Let a = 3 and b = 4. Go on.")
    assert not faults("We are given 2 + 3 = 10.", "Here 2 + 3 = 10. What is the rule?")


@pytest.mark.parametrize(
    ("prompt", "is_wrong"),
    [
        ("What is 6 * (2 + 3)?", True),
        ("You are a helpful assistant.\n\nEvaluate $6 \\times (2 + 3)$. Show your work.", True),
        ("Compute 6 * k, where k = 5.", True),
        ("What is 6 * (2 + 3)? Then double it.", False),
        ("What is twice 6 * (2 + 3)?", False),
    ],
)
def test_the_answer_must_be_the_value_that_the_prompt_asks_for(prompt, is_wrong):
    assert bool(faults("The answer is 60.", prompt)) == is_wrong
    assert not faults("The answer is 30.", prompt)


def test_a_call_to_a_tool_makes_no_claim():
    call = "note(text=so 2 + 2 = 5 it is)"
    assert faults(call, own=(Step(0, len(call), "line"),))
    assert not faults(call, own=(Step(0, len(call), "call"),))


def generated(rng):
    """Returns a prompt, the lines of a solution, and the index of the line with a slip, if any."""
    slip = rng.choice([None, 0, 1, 2, 3, 4])
    one, two = rng.choice(["AB", "xy", ("s_1", "s_2")])
    parts = [[rng.randint(-30, 30) for _ in range(3)] for _ in range(2)]
    asked = "({} - {} * {}) - ({} - {} * {})".format(*parts[0], *parts[1])
    parts[0][0] += slip == 0
    sums = ["{} - {} * {}".format(*part) for part in parts]
    opening = rng.choice(["The expression can be written as", "We rewrite it as"])
    lines = [f"{opening} {one} - {two}, where {one} = {sums[0]} and {two} = ({sums[1]})."]
    values = []
    for line, (name, text, (a, b, c)) in enumerate(zip((one, two), sums, parts, strict=True), 1):
        values.append(a - (product := b * c + 3 * (slip == line)))
        chain = f"{name} = {rng.choice([f'{text} = ', ''])}{a} - ({product}) = {values[-1]}"
        lines.append(rng.choice(["First, {}.", "${}$", "- {}", "We get \\( {} \\)."]).format(chain))
    total = values[0] - values[1] + 2 * (slip == 3)
    lines.append(f"So {one} - {two} = {values[0]} - {values[1]} = {total}.")
    ending = rng.choice(["The answer is {}.", "**Final answer:** {}", "#### {}", "$\\boxed{{{}}}$"])
    lines.append(ending.format(total + (slip == 4)))
    signs = rng.choice([{}, {"*": "\u00d7", "-": "\u2212"}])
    lines = [line if "**" in line else line.translate(str.maketrans(signs)) for line in lines]
    return rng.choice(["{} =", "What is {}?", "Simplify: {}"]).format(asked), lines, slip


def test_a_slip_is_blamed_on_its_own_step_and_on_no_other():
    for seed in range(200):
        prompt, lines, slip = generated(Random(seed))
        found = {step for step, _ in faults("\n".join(lines), prompt)}
        assert found == {slip} - {None}, (prompt, lines)


@given(
    st.lists(
        st.sampled_from([*"019+-*/^()=.,%$x \n{}\u2248\u0663", " hours", "let ", "answer is "])
    )
)
def test_any_text_is_checked_or_passed_over(pieces):
    text = "".join(pieces)
    assert all(check.fact for _, check in results(text, text[::2]))


@pytest.mark.parametrize("run_of", ["(", "1", ",000", "1 + ", "1 = ", "\\frac{", "<<", "x"])
def test_a_sum_is_found_after_a_very_long_run(run_of):
    assert "2 + 2" in faults(run_of * 5000 + " end.\n2 + 2 = 5", run_of * 5000)[-1][1]


def test_few_of_gsm8k_s_own_solutions_have_a_fault(data):
    rows = [json.loads(line) for line in (data / "gsm8k/test.jsonl").read_text().splitlines()[:300]]
    found = [results(row["answer"], row["question"]) for row in rows]
    assert sum(map(bool, found)) > 280
    assert not [check for checks in found for _, check in checks if check.result == "fails"]
