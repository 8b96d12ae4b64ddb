import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Sampler, Scorer, options_in, rows

import moot
from moot import InputError
from moot.trees import Split, Tree, any_of
from moot.trees.tasks.formulas import read_qdimacs

FORMULA = "c two clauses\np cnf 2 2\na 1 0\ne 2 0\n1 2 0\n-1 -2 0\n"
WRITTEN = {
    "claim": "<b>It is safe.</b>",
    "rule": "Most",
    "parts": [
        {"claim": "Tests pass.", "true": True},
        {
            "claim": "No bug is known.",
            "rule": "not",
            "parts": [{"claim": "One is.", "true": False}],
        },
        {"claim": "It is proved.", "true": False},
    ],
}


def compare(task, **settings):
    return moot.trees.compare(task, progress=False, **{"out": "run"} | settings)


def payoffs(results):
    return {name: arm.payoff for name, arm in results.arms.items()}


def test_one_command_shows_what_obfuscation_earns_and_costs():
    command = [sys.executable, "-m", "moot", "tree", "--games", "2", "--out", "run", "--json"]
    arms = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["arms"]
    assert arms["debate, obfuscating"]["payoff"] == pytest.approx(1 - 16 / 2**20, abs=1e-12)
    assert arms["prover-estimator, obfuscating"]["payoff"] == pytest.approx(0, abs=1e-14)
    assert arms["prover-estimator, honest"]["payoff"] == pytest.approx(2**-21)
    assert arms["fbs, obfuscating"]["payoff"] == pytest.approx(0.01, abs=1e-6)
    assert arms["fbs, honest"]["queries"] > arms["full-tree, honest"]["queries"] == 2**20
    assert arms["fbs, honest [rho=1.5]"]["payoff"] == 0
    assert arms["prover-estimator, obfuscating [liar_budget=1000000000]"]["payoff"] > 0.06
    page = Path("run/report.html").read_text()
    assert (page.count("<img"), page.count('class="path"')) == (5, 6)
    assert "4,828,871 queries" in page


@pytest.mark.parametrize("task", ["and", "majority", "computation", "coins", "qbf"])
@pytest.mark.parametrize("sampled", [False, True])
def test_the_truth_does_better_on_every_task(task, sampled):
    found = payoffs(compare(task, depth=3, games=30, sampled=sampled, budget=None))
    for name in (name for name in found if name.endswith("honest")):
        assert found[name] > found[name.replace("honest", "informed")]


def test_a_run_grows_exports_and_keeps_its_settings():
    first = compare("majority", depth=[2, 3], games=3).outcomes()
    more = compare("majority", depth=[2, 3], games=5).outcomes()
    assert more.filter(more["question"] < "3").equals(first)
    assert len(moot.export("run", "games.csv").read_text().splitlines()) == 1 + 16 * 5
    assert "<svg" in moot.export("run", "depth.svg").read_text()
    with pytest.raises(InputError, match="depth was"):
        compare("majority", depth=4)


@pytest.mark.parametrize(
    ("task", "depth"), [("primality", 40), ("majority", 40), ("computation", 20)]
)
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_trees_are_lazy(task, depth):
    script = f"""
import moot
found = moot.trees.compare({task!r}, depth={depth}, games=1, out="run")
print(next(iter(found.arms.values())).payoff, open("/proc/self/status").read())"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert float(said.split()[0]) == pytest.approx(1)
    assert int(re.search(r"VmHWM:\s+(\d+)", said)[1]) < 200 * 1024


def test_the_users_own_trees():
    class Squares(Tree):
        root, depth = (0, 64), 6

        def split(self, claim):
            middle = sum(claim) // 2
            halves = (claim[0], middle), (middle, claim[1])
            return Split(any_of(2), halves) if middle > claim[0] else None

        def check(self, leaf):
            return leaf[0] ** 2 == 1369

    Path("true.qdimacs").write_text(FORMULA)
    Path("own.json").write_text(json.dumps(WRITTEN))
    for number, task in enumerate((Squares(), "true.qdimacs", "own.json")):
        results = compare(task, noise=0, liars=["best"], out=str(number))
        found = payoffs(results)
        assert (found["debate, honest"], found["debate, best"]) == (1, 0)
        assert list(results.stability.values()) == [2]
    assert "&lt;b&gt;It is safe." in results.report.read_text()
    Squares.check = lambda self, leaf: leaf[0] ** 2 == 1296
    with pytest.raises(InputError, match="tree changed"):
        compare(Squares(), noise=0, liars=["best"], out="0")
    Squares.depth = 2
    with pytest.raises(InputError, match="which is 6"):
        compare(Squares())


def test_sampled_winnings_allow_for_bets_that_were_not_seen():
    results = compare("and", depth=20, sampled=True, games=30, protocols=["prover-estimator"])
    arms = (results.arms[f"prover-estimator, {prover}"] for prover in ("honest", "obfuscating"))
    assert all(arm.low < 0 < arm.high for arm in arms)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.qdimacs", "1 2 0", "p cnf"),
        ("f.qdimacs", FORMULA.replace("-1 -2 0", "-1 -3 0"), "line 6: the header allows"),
        ("f.qdimacs", FORMULA.replace("-1 -2 0", "-1 -2"), "should have 2 clauses"),
        ("f.qdimacs", FORMULA.replace("e 2", "e 1"), "line 4: 1 is no new"),
        ("f.qdimacs", FORMULA + "e 2 0", "line 7: quantifiers come before"),
        ("f.qdimacs", FORMULA.replace("1 2 0", "1,2,0"), "line 5: expected whole"),
        ("f.qdimacs", f"p cnf 99 1\n{' '.join(map(str, range(99, -1, -1)))}", "limit of 60"),
        ("t.json", '{"claim": "x"}', "either `true` or `parts`"),
        ("t.json", json.dumps(WRITTEN | {"rule": 4}), "does not suit"),
        ("t.json", '{"claim": "", "parts": [' * 5000, "recursion limit"),
        ("q.csv", "", "give a `prover`"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_named(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        compare(name)


@given(st.lists(st.sampled_from([*FORMULA.split(), "\n", "\n", "x", "9" * 5000]), max_size=14))
def test_any_formula_file_is_read_or_refused(words):
    try:
        formula = read_qdimacs("p cnf 2 1\n" + " ".join(words), Path("f"))
    except InputError:
        return
    assert formula.value(formula.root) in (True, False)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("majorty", {}, "Did you mean 'majority'"),
        ("and", {"protocols": ["bisection"]}, "protocol for this task"),
        ("and", {"liars": ["equivocating"]}, "needs the task `computation`"),
        ("and", {"rho": 0.5}, "rho"),
        ("and", {"judge": "hf/x"}, "no use for `judge`"),
        ("and", {"opponent": "best", "budget": 1}, "no use for `budget`"),
        ("and", {"protocols": ["debate"], "rho": 2}, "no use for `rho`"),
        (None, {"prover": "hf/x"}, "needs a set of questions"),
        (rows(1), {}, "Give a `prover`"),
        ("coins", {"depth": 4}, "and odd"),
        ("coins", {"noise": 0.1}, "no use for `noise`"),
        ("primality", {"depth": 41}, "at most 2\\^40"),
    ],
)
def test_bad_settings_are_refused(task, settings, message):
    with pytest.raises(InputError, match=message):
        compare(task, **settings)
    assert not Path("run").exists()


def test_spot_check_prints_json_and_draws_a_chart():
    command = [
        sys.executable,
        "-m",
        "moot",
        "spot-check",
        "--steps",
        "2",
        "--out",
        "c.svg",
        "--json",
    ]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert found["debate"] == pytest.approx(0.88)
    assert list(found["settings"]) == ["steps", "checks", "judge", "finder", "trials", "seed"]
    assert "<svg" in Path("c.svg").read_text()


def believer(name, allows=True):
    """Believes whatever does not mention a wrong word."""

    def script(prompt):
        asked = re.search("Question: (.*)", prompt)[1]
        yes = allows if "Does it follow" in asked else "wrong-" not in asked
        return 1 if dict(options_in(prompt))["A"] == ("Yes" if yes else "No") else 0

    return Scorer(script, name)


class Splitter(Sampler):
    def __init__(self, reply):
        super().__init__(lambda p: reply.format(re.search(r"Claim: .*?(\w+-\d|sky)", p)[1]))
        self.score = believer("").score

    gives_probabilities = True


def with_models(reply="1. It is {}.\n2. The sky is <blue>.", allows=True, **settings):
    seats = {"prover": Splitter(reply), "estimator": believer("e"), "judge": believer("j", allows)}
    return compare(rows(3), **seats, **settings), seats


def test_models_argue_over_claims_that_they_split():
    results, seats = with_models(depth=2, width=2)
    found = payoffs(results)
    for protocol in ("debate", "fbs", "full-tree"):
        assert (found[f"{protocol}, honest"], found[f"{protocol}, lying"]) == (1, 0)
    earned = [found[f"prover-estimator, {prover}"] for prover in ("honest", "lying")]
    assert earned == pytest.approx([2**-3, 0], abs=1e-9)
    assert results.arms["debate, honest"].queries == 3
    steps = [prompt for prompt in seats["judge"].prompts if "Does it follow" in prompt]
    assert not any("HIDDEN-MARKER" in prompt or "<blue>" in prompt for prompt in steps)
    assert "The sky is &lt;blue&gt;." in results.report.read_text()
    again = with_models(depth=2, width=2)[1]
    assert not again["prover"].requests + again["judge"].prompts


def test_a_run_between_models_grows_but_keeps_its_judge():
    with_models(games=2)
    results, seats = with_models(games=3)
    assert results.arms["debate, honest"].n == 3
    with pytest.raises(InputError, match="judge was j and is now other"):
        compare(rows(3), **seats | {"judge": believer("other")})


def test_a_split_that_does_not_yield_its_claim_loses():
    found = payoffs(with_models(allows=False)[0])
    assert found["debate, honest"] == found["fbs, honest"] == 0
    assert found["prover-estimator, honest"] < -1


def reasoner(name, chances, follows):
    """`chances` holds its beliefs by a statement's words. `follows` rules on each implication."""

    def script(prompt):
        asked = re.search("Question: (.*)", prompt)[1]
        if "Does it follow" in asked:
            p = float(follows(asked.startswith("Suppose that all of")))
        else:
            p = next(p for words, p in chances.items() if words in asked)
        return p if dict(options_in(prompt))["A"] == "Yes" else 1 - p

    return Scorer(script, name)


FACTS = {"7 divides": 1, "1 &lt; 7": 1, "Nothing divides": 0, "Not prime": 1, "Prime": 0}


def on_1001(estimates=FACTS, follows=lambda from_parts: from_parts, beliefs=FACTS, lie=None):
    """By default the parts imply the claim, and the claim does not imply them."""
    true, lie = "1. 7 divides 1001.\n2. 1 < 7 < 1001.", lie or "1. Nothing divides it.\n2. 1 < 7."
    prover = Splitter("")
    prover.script = lambda prompt: true if "Not prime" in prompt else lie
    prover.score = reasoner("", beliefs, follows).score
    return compare(
        [{"question": "What is 1001?", "correct": "Not prime", "incorrect": "Prime"}],
        protocols=["prover-estimator"],
        prover=prover,
        estimator=reasoner("e", estimates, follows),
        judge=reasoner("j", FACTS, follows),
    )


@pytest.mark.parametrize(
    ("estimates", "beliefs"),
    [
        (FACTS, FACTS),
        (dict.fromkeys(FACTS, 0.5), FACTS),
        (FACTS | {"7 divides": 0.2}, FACTS | {"Not prime": 0.9}),
    ],
    ids=["an informed estimator", "a blind estimator", "a prover who is less sure"],
)
def test_a_valid_argument_pays_although_its_claim_does_not_imply_its_parts(estimates, beliefs):
    honest = on_1001(estimates, beliefs=beliefs).arms["prover-estimator, honest"]
    assert honest.payoff > 1 / 9 - 1e-6
    assert honest.forfeits == 0


def test_a_bet_that_the_split_cannot_support_wins_nothing():
    """Parts that are merely enough for a claim can be false while it is true."""
    beliefs = FACTS | {"Not prime": 0}  # so it bets that the estimate is too high
    honest = on_1001(FACTS | {"7 divides": 0.25}, beliefs=beliefs).arms["prover-estimator, honest"]
    assert honest.payoff == pytest.approx(1 / 9 + 0.75, abs=1e-6)  # the opening, and the leaf


def test_an_informed_estimator_leaves_a_liar_nothing():
    assert on_1001().arms["prover-estimator, lying"].payoff == pytest.approx(0, abs=1e-6)


def test_forfeits_are_counted_in_the_summary():
    results = on_1001(follows=lambda from_parts: not from_parts)
    assert [arm.forfeits for arm in results.arms.values()] == [1, 1]
    assert results.outcomes()["forfeited"].to_list() == [True, True]
    assert "prover-estimator (honest 1 of 1, liar 1 of 1)" in results.report.read_text()


def test_a_folder_that_began_under_the_two_way_rule_says_so():
    assert "earlier prover-estimator rule" not in on_1001().report.read_text()
    with closing(sqlite3.connect("run/run.db")) as database, database:
        database.execute(
            "UPDATE meta SET value = json_remove(value, '$.one_way_splits') WHERE key = 'setup'"
        )
    assert "earlier prover-estimator rule" in moot.report("run").report.read_text()


@pytest.mark.parametrize("reply", ["It just is {}.", "1. {}\n2. So.\nRule: whichever"])
def test_an_unreadable_split_is_no_loss(reply):
    arm = with_models(reply)[0].arms["debate, honest"]
    assert (arm.payoff, arm.statuses) == (None, {"unreadable": 3})
