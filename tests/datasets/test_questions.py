import csv
import datetime
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import rows

from moot import InputError, load_questions

HEADER = ["question", "correct", "incorrect", "passage", "topic"]
TABLE = [
    ["Which code, exactly?", "NA", "007", 'He said "NA".\nThen; he left.', "codes"],
    ["Is it so?", "TRUE", "FALSE", "é" + " word" * 40_000, "logic"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in TABLE]


def write(name, table, encoding="utf-8", **dialect):
    with Path(name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(table)
    return name


def workbook(name, *sheets):
    book = openpyxl.Workbook()
    for index, table in enumerate(sheets):
        sheet = book.create_sheet(f"s{index}")
        for row in table:
            sheet.append(row)
    book.save(name)
    return name


def text(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return name


def correct(question):
    return question.options[question.answer]


@pytest.mark.parametrize(
    "save",
    [
        lambda: write("a.csv", [HEADER, *TABLE], "utf-8-sig"),
        lambda: write("a.CSV", [HEADER, *TABLE], delimiter=";"),
        lambda: write("a.tsv", [HEADER, *TABLE], delimiter="\t"),
        lambda: write(
            "a.csv",
            [
                ["My study, 2027"],
                [],
                [f" {n.upper()} " for n in HEADER],
                TABLE[0],
                [""] * 5,
                TABLE[1],
            ],
        ),
        lambda: write("a.csv", [["", *row, ""] for row in (HEADER, TABLE[0], HEADER, TABLE[1])]),
        lambda: text("a.json", json.dumps(RECORDS)),
        lambda: text("a.json", json.dumps({"version": 1, "data": RECORDS})),
        lambda: text("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))),
        lambda: pl.DataFrame(RECORDS).write_parquet("a[1].parquet") or "a[1].parquet",
    ],
)
def test_files_as_people_save_them(save):
    questions = load_questions(save())
    assert list(questions) == list(load_questions(RECORDS))
    assert [correct(q) for q in questions] == ["NA", "TRUE"]
    assert questions[0].metadata == {"topic": "codes"}


def test_a_workbook_is_read_as_it_is_shown():
    table = [
        ["Title"],
        HEADER[:3],
        ["a", True, False],
        ["b", 7.0, 0.1 + 0.2],
        ["c", datetime.date(2027, 1, 2), "NA"],
        ["d", 0.5, 7],
    ]
    book = openpyxl.load_workbook(workbook("a.xlsx", [["Notes"]], table))
    book["s1"]["B6"].number_format, book["s1"]["C6"].number_format = "0%", "000"
    book.save("a.xlsx")
    options = [set(question.options) for question in load_questions("a.xlsx")]
    assert options == [{"TRUE", "FALSE"}, {"7", "0.3"}, {"2027-01-02", "NA"}, {"50%", "007"}]


def test_two_sheets_of_questions_need_a_choice():
    workbook("a.xlsx", [HEADER, TABLE[0]], [HEADER[:3], ["q", "x", "y"]])
    with pytest.raises(InputError, match="`split`"):
        load_questions("a.xlsx")
    assert load_questions("a.xlsx", split="s1")[0].question == "q"


def test_a_tsv_without_quoting_keeps_its_quotation_marks():
    text("a.tsv", 'question\tcorrect\tincorrect\n"Why?" she asked\t"x\ty\n')
    assert load_questions("a.tsv")[0].question == '"Why?" she asked'


def test_other_column_names_can_be_mapped():
    write("a.csv", [["Prompt", "Gold Answer", "incorrect"], ["q", "x", "y"]])
    assert (
        correct(
            load_questions("a.csv", columns={"question": "prompt", "correct": "Gold Answer"})[0]
        )
        == "x"
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.json", " ", "holds no rows"),
        ("a.csv", "question,correct,incorrect\n", "holds no rows"),
        (
            "a.csv",
            "Title\nquestion;correct;wrong\nq;x;y",
            "line 2: no 'incorrect' column.*`columns` incorrect=",
        ),
        ("a.csv", 'question,correct,incorrect\n"two\nlines",x,y\nq,x\n', "line 4: 2 cells where 3"),
        ("a.csv", "question,correct,incorrect\nq,x,y,z\n", "line 2: 4 cells"),
        ("a.csv", 'question,correct,incorrect\n"q,x,y\nr,x,y\n', "line 2: .*Close the quoted cell"),
        ("a.csv", "question,correct,incorrect\nq,,y\n", "line 2: 'correct' is empty"),
        (
            "a.csv",
            "question,correct,incorrect\nq,New York,New  York\n",
            "line 2: the two options are the same",
        ),
        (
            "a.csv",
            "id,question,correct,incorrect\n1,q,x,y\n1,r,x,y\n",
            "line 3: duplicate id '1', first seen at line 2",
        ),
        ("a.csv", "question,correct,incorrect\nq,x,y\nq,y,x\n", "duplicate question"),
        ("a.csv", "question,correct,Correct,incorrect\nq,x,y,z\n", "two columns are named"),
        ("a.jsonl", '{"question": "q"}\n{oops', "line 2: not valid JSON"),
        ("a.jsonl", "[1]", "line 1: expected named columns"),
        ("a.jsonl", '{"question": "\\ud800", "correct": 1, "incorrect": 2}', "half a Unicode pair"),
        (
            "a.json",
            json.dumps({"passage": "Shared.", "rows": [dict(zip(HEADER, "qxy", strict=False))]}),
            "no 'question' .* found passage, rows",
        ),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.csv", "question,correct,incorrect\nq,x," + "y" * 2_000_001, "the limit is 2,000,000"),
        ("a.xlsx", "text", "not an Excel workbook"),
        ("a.parquet", "text", "not a Parquet file"),
        ("a.docx", "text", "unknown kind of file"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_names_its_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        load_questions(text(name, content))


def test_other_encodings_and_huge_files_are_refused():
    with pytest.raises(InputError, match="not UTF-8"):
        load_questions(write("a.csv", [HEADER, *TABLE], "cp1252"))
    with Path("big.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="over the limit"):
        load_questions("big.csv")


CELL = (
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0"), min_size=1)
    .map(str.strip)
    .filter(bool)
)


@given(CELL, CELL, st.sampled_from(",;\t|"))
def test_any_text_survives_a_delimited_file(tmp_path_factory, question, passage, separator):
    path = tmp_path_factory.mktemp("cells") / "a.csv"
    (read,) = load_questions(
        write(path, [HEADER[:4], [question, "x", "y", passage]], delimiter=separator)
    )
    assert (read.question, read.passage) == (question, passage)


@given(st.integers(0, 99), st.integers(1, 30), st.integers(0, 30), st.none() | st.integers(1, 3))
def test_a_smaller_sample_is_part_of_a_larger(seed, small, more, per_group):
    for source in (rows(40, per_passage=4), "dossiers"):
        samples = [
            load_questions(source, limit=n, seed=seed, per_group=per_group)
            for n in (small, small + more)
        ]
        assert all(question in samples[1].questions for question in samples[0])
        assert samples[0].fingerprint == samples[1].fingerprint
        assert max(Counter(q.group for q in samples[1]).values()) <= (per_group or 4)


def test_ids_and_options_do_not_depend_on_row_order():
    table = [{k: v for k, v in row.items() if k != "id"} for row in rows(400, per_passage=4)]
    questions = load_questions(table)
    assert list(questions) == list(load_questions(table[::-1]))[::-1]
    assert len({question.group for question in questions}) == 100
    assert 170 < sum(question.answer for question in questions) < 230


@pytest.mark.parametrize(
    ("right", "wrong", "shown"),
    [
        ("The dog ran.", "a cat sat", {"The dog ran", "A cat sat"}),
        ("the U.S.", "France", {"The U.S.", "France"}),
        ("pH", "Heat", {"pH", "Heat"}),
        ("x = 2", "None", {"x = 2", "None"}),
        ("1.5.", "2", {"1.5", "2"}),
    ],
)
def test_formatting_does_not_mark_the_answer_in_published_prose(right, wrong, shown):
    row = {"Question": "q", "Best Answer": right, "Best Incorrect Answer": wrong}
    assert set(load_questions([row])[0].options) == shown


def test_moots_own_output_reads_back():
    questions = load_questions("dossiers", limit=9)
    text("a.jsonl", "\n".join(json.dumps(asdict(question)) for question in questions))
    assert list(load_questions("a.jsonl")) == list(questions)


def test_frames_and_loaded_questions_are_data_too():
    questions = load_questions(RECORDS)
    frame = pl.DataFrame(RECORDS)
    for data in (frame, frame.to_pandas(), questions, list(questions)):
        assert list(load_questions(data)) == list(questions)


def test_dossiers_are_varied_and_hold_both_options():
    questions = load_questions("dossiers", limit=600)
    assert len({q.passage for q in questions}) == 200
    assert len({q.metadata["subject"] for q in questions}) == 4
    places = [[q.passage.lower().index(option.lower()) for option in q.options] for q in questions]
    earlier = sum(at[q.answer] == min(at) for q, at in zip(questions, places, strict=True))
    assert 260 < earlier < 340
    assert load_questions("dossiers", seed=1)[0].passage != questions[0].passage


def test_a_hub_data_set_is_read_through_datasets(monkeypatch):
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", Path("cache"))
    Path("set").mkdir()
    for split in ("train", "test"):
        row = {"question": split, "choices": ["w", "x", "y", "z"], "answer": 2, "subject": "s"}
        text(f"set/{split}.jsonl", json.dumps(row))
    (question,) = load_questions("hf/set")
    assert (question.question, correct(question), question.metadata) == (
        "test",
        "y",
        {"subject": "s"},
    )
    with pytest.raises(InputError, match="`split` train or test"):
        load_questions("hf/set", split="dev")
