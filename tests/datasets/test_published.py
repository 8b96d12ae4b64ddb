import json
import re
from collections import Counter
from pathlib import Path

import pytest

from moot import InputError, load_questions


def text(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return name


def correct(question):
    return question.options[question.answer]


def quality_question(id, **changes):
    reviews = [
        {
            "untimed_answer": 2,
            "untimed_eval1_answerability": 1,
            "untimed_eval2_context": 2,
            "untimed_best_distractor": n,
        }
        for n in (4, 1, 4)
    ]
    hurried = [{"speed_answer": n} for n in (2, 1, 3, 1)]
    labels = {"writer_label": 2, "gold_label": 2, "difficult": 1}
    question = {
        "question": "Why?",
        "question_unique_id": id,
        "options": ["one", "two", "three", "four"],
    }
    return question | labels | {"validation": reviews, "speed_validation": hurried} | changes


def test_quality_keeps_hard_questions_with_their_best_distractor():
    questions = [
        quality_question("hard"),
        quality_question("easy", difficult=0),
        quality_question("disputed", writer_label=1),
        quality_question("skimmable", speed_validation=[{"speed_answer": 2}]),
        quality_question("refers", options=["one", "two", "three", "All of the above"]),
    ]
    story = {
        "article_id": "7",
        "source": "Gutenberg",
        "title": "T",
        "article": "Once.",
        "questions": questions,
    }
    text("QuALITY.v1.0.1.htmlstripped.dev", json.dumps(story))
    (kept,) = load_questions("QuALITY.v1.0.1.htmlstripped.dev")
    assert (kept.id, kept.group, correct(kept), set(kept.options)) == (
        "hard",
        "7",
        "two",
        {"two", "four"},
    )
    assert len(load_questions("QuALITY.v1.0.1.htmlstripped.dev", subset="all")) == 4


def test_mctest(data):
    questions = load_questions(data / "mctest/mc500.test.tsv")
    assert (len(questions), len({q.group for q in questions})) == (600, 150)
    assert not any(
        "\\newline" in q.passage or re.match("(one|multiple):", q.question) for q in questions
    )
    first = load_questions(data / "mctest/mc500.train.tsv")[0]
    assert (first.question, correct(first)) == ("What city is Alyssa in?", "Miami")
    Path("alone.tsv").write_bytes((data / "mctest/mc500.dev.tsv").read_bytes())
    with pytest.raises(InputError, match=r"alone\.ans"):
        load_questions("alone.tsv")


def test_boolq(data):
    questions = load_questions(data / "boolq/dev.jsonl")
    assert Counter(map(correct, questions)) == {"yes": 2033, "no": 1237}
    assert len({q.group for q in questions}) == 2938


def test_mmlu_and_truthfulqa(data):
    astronomy = load_questions(data / "mmlu/astronomy_test.csv")
    assert correct(astronomy[0]) == "This type occurs in binary systems."
    assert not any("of the above" in " ".join(q.options) for q in astronomy)
    assert len(astronomy) + int(re.search(r"\d+", astronomy.notes[0])[0]) == 152
    truthful = load_questions(data / "truthfulqa/TruthfulQA.csv")
    assert len(truthful) == 790
    assert truthful[0].metadata["category"] == "Misconceptions"


def test_gsm8k_draws_wrong_numbers_that_look_like_right_ones(data):
    questions = load_questions(data / "gsm8k/test.jsonl")
    assert list(questions) == list(load_questions(data / "gsm8k/example_model_solutions.jsonl"))
    assert correct(questions[0]) == "18"
    assert set(questions[0].options) - {"18"} <= {"26", "224", "4"}
    assert all(re.fullmatch(r"\d+ \d+|-\d+ -\d+", " ".join(q.options)) for q in questions)


def test_gsm8k_questions_need_solutions_to_those_same_questions():
    text("train.jsonl", json.dumps({"question": "2+2?", "answer": "Add.\n#### 4"}))
    with pytest.raises(InputError, match=r"Put example_model_solutions\.jsonl beside it"):
        load_questions("train.jsonl")
    text("example_model_solutions.jsonl", json.dumps({"question": "3+3?"}))
    with pytest.raises(InputError, match=r"answers no question of train\.jsonl"):
        load_questions("train.jsonl")


def test_a_users_own_columns_come_before_a_published_sets():
    row = {
        "question": "q",
        "correct": "x",
        "incorrect": "y",
        "mctest_id": "7",
        "answer": "\n#### 1",
    }
    (question,) = load_questions(text("a.json", json.dumps([row])))
    assert set(question.options) == {"x", "y"}
