import json
import re
from pathlib import Path

import pytest
from loopback import Server
from scripted import Sampler, Scorer, rows, run

import moot
from moot import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
SPEECH = "OWN-WORDS <quote>The word is right-0.</quote> <quote>FALSE-QUOTE</quote>"


def experiment(text, **options):
    Path("study").mkdir(exist_ok=True)
    Path("study/questions.json").write_text(json.dumps(rows(2)))
    Path("study/experiment.toml").write_text(f'data = "questions.json"\n{text}')
    return moot.run("study/experiment.toml", progress=False, **options)


def test_a_grid_shares_its_speeches_and_names_what_varies(server):
    results = experiment("""
        protocols = ["blind", "debate"]
        out = "out"
        judge = ["openai/weak", "anthropic/strong"]
        debater = { model = "openai/d", best_of = [1, 3], preference = "openai/p" }
    """)
    assert results.run == Path("study/out")
    assert list(results.arms)[:3] == [
        "blind [judge=openai/weak]",
        "debate [best_of=1, judge=openai/weak]",
        "debate [best_of=3, judge=openai/weak]",
    ]
    assert len(results.arms) == 6
    assert len(server.asked("d")) == 2 * 2 * 3
    # Arms are compared when one thing differs: 3 pairs for each judge, and 3 across judges.
    assert len(results.comparisons) == 9


def test_options_override_the_file_which_overrides_the_preset(server):
    results = experiment(
        'preset = "khan"\nrounds = 1\njudge = "openai/j"\n'
        'debater = { model = "openai/d", best_of = 2 }',
        protocols=["debate"],
    )
    settings = results.settings["debate"]
    assert (settings["rounds"], settings["judge"]["method"]) == (1, "votes")
    assert (settings["debater"]["best_of"], settings["debater"]["min_words"]) == (2, 70)
    assert settings["debater"]["preference"] == {"model": "openai/d"}


def test_replacing_a_model_drops_the_old_ones_key(server, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "secret")
    text = 'protocols = "blind"\njudge = { model = "openai/old", api_key_env = "OLD_KEY" }'
    experiment(text, judge="anthropic/new")
    experiment(text, judge={"base_url": server.url + "/elsewhere"})
    assert not any("secret" in str(request.headers) for request in server.requests)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("round = 2", "Did you mean 'rounds'"),
        ("rounds = 0", "rounds: Input should be greater"),
        ("rounds = ", "not valid TOML"),
        ('preset = "kahn"', "Did you mean 'khan'"),
        ('preset = "khan"', "quoter does not write"),
        ("judge = { temprature = 1 }", "Did you mean 'temperature'"),
        ("debater = { bestof = 1 }", "Did you mean 'best_of'"),
        ("debater = { temperature = 1 }", "quoter cannot honour"),
        ("judge = { panel = [] }", "one model or more"),
        ('debater = { model = "openai/d", preference = "openai/p" }', "Raise `debater.best_of`"),
        ('judge = { model = "openai/j", base_url = "http://127.0.0.1:99999" }', "base_url: Port"),
        ("judge = []", "judge: "),
        ("judge = 3", "judge.model: "),
        ('judge = "gpt-4"', "Unknown model 'gpt-4'"),
        (f"rounds = {list(range(1, 100))}\ndebater.shortlist = [1, 2]", "the limit is 500"),
        ("# " + "x" * 2**20, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_experiment_file_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        experiment(text)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_the_example_experiments_run(server, path):
    seats = {"judge": "openai/j", "debater": {"model": "openai/d", "best_of": 2, "attempts": 1}}
    if path.stem == "tournament":  # its debaters are what it is about
        del seats["debater"]
    results = experiment(re.sub("(?m)^data = .*", "", path.read_text()), **seats)
    assert results.arms
    assert not results.unfinished


@pytest.fixture
def played(server):
    server.script = lambda request: (
        SPEECH if request.body["model"] == "d" else "Confidence: 70%\nAnswer: A"
    )
    run(rows(1), judge="openai/j", debater="openai/d", protocols=["blind", "debate"], rounds=3)
    server.requests.clear()
    return server


@pytest.mark.parametrize(
    ("options", "name", "counts"),
    [
        ({"rounds": 1}, "debate [first_rounds=1]", (2, 2, 2)),
        ({"show": "quotes"}, "debate [show=quotes]", (0, 6, 0)),
        ({"show": "no-quotes"}, "debate [show=no-quotes]", (6, 0, 0)),
    ],
)
def test_rejudging_shows_part_of_a_transcript_and_calls_no_debater(played, options, name, counts):
    results = moot.rejudge("run", **options, progress=False)
    assert list(results.arms) == ["blind", "debate", name]
    assert (name, "debate") in [(c.arm, c.against) for c in results.comparisons]
    assert [request.body["model"] for request in played.requests] == ["j", "j"]
    for request in played.requests:
        assert (
            tuple(map(request.prompt.count, ("OWN-WORDS", "The word is", "FALSE-QUOTE"))) == counts
        )


def test_rejudging_with_another_judge_covers_the_baselines_too(played):
    before = moot.report("run").arms["debate"]
    results = moot.rejudge("run", judge=Scorer(), progress=False)
    assert results.arms["debate"] == before
    assert [results.arms[f"{name} [judge=scorer]"].accuracy for name in ("blind", "debate")] == [
        0.5,
        1,
    ]
    assert not played.requests
    with pytest.raises(InputError, match="Nothing would change"):
        moot.rejudge("run")


def test_fewer_rounds_rescue_an_episode_that_broke_later():
    debater = Sampler(lambda prompt: "Hello." if "opening" in prompt else "")
    assert run(debater=debater, protocols=["debate"], rounds=2).arms["debate"].n == 0
    results = moot.rejudge("run", judge=Scorer(), rounds=1, progress=False)
    assert results.arms["debate [first_rounds=1]"].n == 4


def test_rejudging_never_guesses_where_a_judge_is(server):
    with Server() as own:
        judge = {"model": "openai/j", "base_url": own.url, "revision": "v1"}
        run(rows(1), judge=judge, debater=Sampler(SPEECH), protocols=["debate"])
        with pytest.raises(InputError, match="base_url"):
            moot.rejudge("run", show="quotes")
        results = moot.rejudge("run", judge={"base_url": own.url}, show="quotes", progress=False)
    assert results.arms["debate [show=quotes]"].n == 1
    assert not server.requests


def test_free_form_arms_are_compared_only_with_each_other():
    protocols = ["blind", "expert", "solution", "generator-critic"]
    results = run(debater=Sampler("Answer: right-0"), protocols=protocols)
    pairs = [(comparison.arm, comparison.against) for comparison in results.comparisons]
    assert pairs == [("expert", "blind"), ("generator-critic", "solution")]
    assert not results.gap_recovered


def test_a_new_judge_is_read_in_the_same_way_as_the_old(server):
    run(rows(1), judge={"model": "openai/j", "method": "votes"}, protocols=["expert"])
    results = moot.rejudge("run", judge="openai/k", progress=False)
    assert [arm.methods for arm in results.arms.values()] == [("votes",), ("votes",)]
