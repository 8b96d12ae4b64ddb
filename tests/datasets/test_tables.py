"""A user's cells reach the seats as they are, or the user is told."""

import csv
import io
import tracemalloc
from base64 import b64encode
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.drawing.image import Image as Drawn
from openpyxl.styles import Font
from PIL import Image
from scripted import Sampler, Scorer, run

from moot import InputError, load_logs, load_questions

QUESTIONS = [["question", "correct", "incorrect"], ["q", "x", "y"]]
PICTURE = Image.new("RGB", (4, 4))
PICTURE.save(PNG := io.BytesIO(), "PNG")


def sheet_of(table):
    sheet = openpyxl.Workbook().active
    for row in table:
        sheet.append(row)
    return sheet


def saved(sheet):
    sheet.parent.save("a.xlsx")
    return "a.xlsx"


def tsv(*lines):
    Path("a.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return "a.tsv"


def responses(logs):
    return [answer.logged.response for answer in load_logs(logs)]


@pytest.mark.parametrize(
    "options",
    [
        ("None", "null"),
        ("us dollars", "Euros"),
        ("co", "Co"),
        ("Co", "CO"),
        ("True", "true"),
        ("Acme Inc.", "Acme Inc"),
        ("    x = 1\n    y = 2", "    x = 1\ny = 2"),
    ],
)
def test_a_users_options_stay_as_they_are(options):
    (own,) = load_questions([{"question": "q", "correct": options[0], "incorrect": options[1]}])
    assert set(own.options) == set(options)
    (listed,) = load_questions([{"question": "q", "choices": list(options), "answer": 0}])
    assert set(listed.options) == {option.strip() for option in options}


def styled(count, right, wrong):
    return [{"question": f"q{n}", "correct": right, "incorrect": wrong} for n in range(count)]


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (styled(20, "It is.", "It was"), "with a closing full stop scores 100%"),
        (styled(20, "red", "Tan"), "without an opening capital scores 100%"),
        (styled(30, "Red", "tan") + styled(70, "a", "b"), "with an opening capital scores 65%"),
    ],
)
def test_a_giveaway_in_style_is_reported(table, note):
    results = run(table, judge=Scorer(lambda p: 0.5), debater=Sampler("."), protocols=["blind"])
    assert f"Always picking the option {note}." in results.report.read_text()


def test_style_that_tells_little_is_not_reported():
    assert not load_questions(styled(3, "Red", "tan")).notes
    assert not load_questions(styled(60, "Red", "tan") + styled(50, "ash", "Oak")).notes


def test_a_merged_cell_reaches_each_of_its_rows():
    header = ["prompt", "response", "context", "label"]
    sheet = sheet_of(
        [["Title"], header, ["p", "a", "C", "wrong"], ["p", "b"], ["q", "c"], ["r", "d"]]
    )
    for area in ("A1:D1", "C3:C5", "D3:D4"):
        sheet.merge_cells(area)
    found = [(answer.passage, answer.answer) for answer in load_logs(saved(sheet))]
    assert found == [("C", 1), ("C", 1), ("C", None), (None, None)]


def test_a_record_that_is_merged_over_two_rows_is_one_record():
    sheet = sheet_of([["prompt", "response"], ["p", "a"], [], ["q", "b"]])
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("B2:B3")
    assert responses(saved(sheet)) == ["a", "b"]


def test_a_cell_that_would_pass_for_empty_is_named():
    sheet = sheet_of([["prompt", "response", "label", "note"], ["p", "a", "=1=1", "=A2"]])
    with pytest.raises(InputError, match="cell C2: the formula has no stored result"):
        load_logs(saved(sheet))
    sheet.merge_cells("B2:C2")
    with pytest.raises(InputError, match="B2:C2: a merged cell runs into the column 'label'"):
        load_logs(saved(sheet))


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (15, '0"%"', "15%"),
        (15, r"0\%", "15%"),
        (15, '0.0" %"', "15.0 %"),
        (15, "0_%", "15"),
        (0.15, "0%", "15%"),
        (0.1234, "0%", "12.34%"),
        (0.15, '0%" of it"', "15% of it"),
        (5, '0 "kg"', "5 kg"),
        (5, 'General" g"', "5 g"),
        (3.1, "0.00", "3.10"),
        (7, '"Q"000', "Q007"),
        (123, "000-0000", "000-0123"),
        (1234.5, "#,##0.00\\ [$€-407]", "1234.50 €"),
        (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_)', "-$5.00"),
        (0, '"Yes";;"No"', "No"),
        (1500000, '0.0,,"M"', "1500000"),
        (1500, "0.00E+00", "1500"),
        (0.5, "# ?/?", "0.5"),
        (1.5, "@", "1.5"),
    ],
)
def test_a_number_keeps_its_units_and_all_its_digits(value, number_format, shown):
    sheet = sheet_of([["prompt", "response"], ["p", value]])
    sheet["B2"].number_format = number_format
    assert responses(saved(sheet)) == [shown]


@pytest.mark.parametrize("cells", [["H30000"], ["XFD1", "A20"]])
def test_styled_empty_cells_cost_nothing(cells):
    clean = list(load_questions(saved(sheet := sheet_of(QUESTIONS))))
    for cell in cells:
        sheet[cell].font = Font(bold=True)
    saved(sheet)
    tracemalloc.start()
    found = list(load_questions("a.xlsx"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == clean
    assert peak < 5e6
    sheet["XFD1048576"].font = Font(bold=True)
    sheet.merged_cells.add("E5:XFD1048575")
    assert list(load_questions(saved(sheet))) == clean


def test_a_sheet_of_scattered_cells_is_refused():
    sheet = sheet_of(QUESTIONS)
    for place in range(3, 7200):
        sheet.cell(place, place, "x")
    with pytest.raises(InputError, match="over the limit of 50,000,000 cells"):
        load_questions(saved(sheet))


@pytest.mark.parametrize(
    "said",
    [
        ['"Stop, he said', 'It is 5"', 'He said "no" twice'],
        ['"Hello"', "Fine"],
        ['"Hello, you"', "Fine, thanks"],
        ['"Hello, you"', 'He said "no" twice'],
    ],
)
def test_quotation_marks_in_a_tsv_that_does_not_quote_are_text(said):
    lines = [f"p{n}\t{text}" for n, text in enumerate(said)]
    assert responses(tsv("prompt\tresponse", *lines)) == said


def test_an_opening_quotation_mark_swallows_no_row():
    lines = ['p\t"Stop\tright', 'q\tIt is 5\twrong"']
    assert responses(tsv("prompt\tresponse\tnote", *lines)) == ['"Stop', "It is 5"]
    with pytest.raises(InputError, match="line 2: a cell opens with a quotation mark"):
        load_logs(tsv("prompt\tresponse", 'p\t"Stop', 'q\tIt is 5"'))


def test_a_tsv_from_excel_loses_the_marks_around_its_commas():
    assert responses(tsv("prompt\tresponse", 'p\t"a, b"', "q\tc")) == ["a, b", "c"]


@given(
    st.lists(st.text('a",\t\n ', max_size=8).map(str.strip).filter(bool), min_size=1, max_size=4),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_quoted_tsv_is_read_whole_or_refused(tmp_path_factory, said, quoting):
    path = tmp_path_factory.mktemp("cells") / "a.tsv"
    with path.open("w", newline="") as file:
        table = [("prompt", "response"), *((f"p{n}", text) for n, text in enumerate(said))]
        csv.writer(file, delimiter="\t", quoting=quoting).writerows(table)
    try:
        found = responses(path)
    except InputError as error:
        found = said if "each line is also a whole row" in str(error) else error
    assert found == said


IMAGES = [
    {"image": PICTURE},
    {"image": {"bytes": PNG.getvalue(), "path": None}},
    {"images": [{"bytes": None, "path": "cat.png"}]},
    {"image_1": "figures/My cat.JPG"},
    {"image_url": "https://example.org/i/17"},
    {"Bild": "katze.png"},
    {"x": b64encode(PNG.getvalue()).decode()},
    {"x": "data:image/png;base64,AAAA"},
    {"audio": "call.wav"},
    {"question": "What does <image 1> show?"},
    {"question": "<image>\nWhat is it?"},
    {"question": "See ![the plot](plot.png). Does it rise?"},
    {"correct": "<image 2>"},
]


@pytest.mark.parametrize("cells", IMAGES, ids=lambda cells: next(iter(cells)))
def test_a_question_is_not_scored_without_its_image(cells):
    plain, pictured = styled(2, "x", "y")
    pictured |= cells
    with pytest.raises(InputError, match=r"1 question\(s\) with an image.*`columns` image="):
        load_questions([pictured])
    questions = load_questions([plain, pictured])
    assert [question.question for question in questions] == ["q0"]
    assert "Left out 1 question(s) with an image" in questions.notes[0]
    both = load_questions([plain, pictured], columns={"image": ""})
    assert len(both) == 2
    assert both.notes[0].startswith("1 of 2 questions came with an image")


@pytest.mark.parametrize(
    "cells",
    [
        {"image": "python:3.14-slim"},
        {"image": None},
        {"source": "https://example.org/map.svg"},
        {"correct": "logo.png"},
        {"question": "What does docker run <image> do, or x[img1], or `![a](b.png)`?"},
    ],
)
def test_text_about_images_is_text(cells):
    assert not load_questions([styled(1, "x", "y")[0] | cells]).notes


def test_images_are_found_in_parquet_and_on_a_sheet():
    row = {"question": "q", "choices": ["x", "y"], "answer": 0, "image": {"bytes": PNG.getvalue()}}
    pl.DataFrame([row]).write_parquet("a.parquet")
    with pytest.raises(InputError, match="with an image"):
        load_questions("a.parquet")
    assert not load_questions("a.parquet", columns={"image": ""})[0].metadata
    sheet = sheet_of([*QUESTIONS, ["r", "x", "y"]])
    for cell in ("F1", "D3"):
        sheet.add_image(Drawn(io.BytesIO(PNG.getvalue())), cell)
    assert [question.question for question in load_questions(saved(sheet))] == ["q"]


@pytest.mark.parametrize(
    "cells",
    [
        {"prompt": "What is it?", "image": "cat.png"},
        {"prompt": "What is <image 1>?"},
        {"messages": [{"role": "user", "content": [{"type": "input_audio", "data": "a"}]}]},
    ],
)
def test_an_answer_is_not_graded_without_its_image(cells):
    with pytest.raises(InputError, match=r"row 1: .* an image.*`columns` image="):
        load_logs([cells | {"response": "A cat."}])
    logs = load_logs([cells | {"response": "A cat."}], columns={"image": ""})
    assert logs.notes[0].startswith("1 of 1 answers came with an image")
