"""Writing the spreadsheet that an expert labels, and reading the labels back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from moot.datasets.columns import Columns
from moot.datasets.directions import refuse_doubtful_labels
from moot.datasets.labels import read_label
from moot.datasets.loading import Data, table_rows
from moot.datasets.rows import Row
from moot.errors import InputError
from moot.files import CONTROL_CODES, write_csv
from moot.records import LABEL_NAMES, Question

SHEET_SUFFIXES = (".xlsx", ".csv")
# Excel holds 32,767 UTF-16 units in a cell. Longer text runs on in further columns.
CELL_CHARACTERS = 16_000
_COMPARED_LETTERS = 200
_WIDTHS = {"id": 16, "label": 10, "sample": 10}
_STRATIFIED = "stratified"


@dataclass(frozen=True)
class LabelColumns(Columns):
    roles = ("id", "label")
    holds = "labels"


def write_sheet(path: Path, answers: Sequence[Question], stratified: bool) -> None:
    """Writes what the expert needs, and nothing that a judge or grader said."""
    texts: dict[str, list[str]] = {}
    for answer in answers:
        assert answer.logged
        shown = {
            "id": answer.id,
            "label": "",
            "prompt": answer.question,
            "response": answer.logged.response,
            "reference": answer.logged.reference,
            "rubric": answer.logged.rubric,
            "context": answer.passage,
        }
        for name, text in shown.items():
            texts.setdefault(name, []).append(CONTROL_CODES.sub(" ", text or ""))
    table = {"id": texts.pop("id"), "label": texts.pop("label")}
    for name, cells in texts.items():
        for part, start in enumerate(range(0, max(map(len, cells)), CELL_CHARACTERS), 1):
            header = f"{name}, part {part}" if start else name
            table[header] = [cell[start : start + CELL_CHARACTERS] for cell in cells]
    if stratified:  # so that no other run takes these labels for a plain random sample
        table["sample"] = [_STRATIFIED] * len(answers)
    if path.suffix.lower() == ".csv":
        write_csv(pl.DataFrame(table), path)
    else:
        _write_workbook(path, table)


def _write_workbook(path: Path, table: Mapping[str, Sequence[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    wrapped = Alignment(wrap_text=True, vertical="top")
    for column, (name, texts) in enumerate(table.items(), 1):
        header = sheet.cell(1, column, name)
        header.font = Font(bold=True)
        sheet.column_dimensions[header.column_letter].width = _WIDTHS.get(name, 60)
        for row, text in enumerate(texts, 2):
            cell = sheet.cell(row, column, text or None)
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped  # no formulas
    choices = DataValidation("list", formula1=f'"{",".join(LABEL_NAMES)},unsure"')
    choices.add(f"B2:B{sheet.max_row}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "C2"
    book.save(path)


def read_labels(
    labels: Data,
    answers: Mapping[str, Question],
    drawn: Collection[str],
    columns: Mapping[str, str],
) -> dict[str, int]:
    """Returns the label of each id, or raises if any row is unsound. `drawn` holds the ids of this
    run's own stratified sample."""
    layout = LabelColumns(columns)
    found: dict[str, tuple[int, str]] = {}
    unknown = []
    rows = table_rows(labels, layout)[1]
    refuse_doubtful_labels(rows, columns.get("label", "label"), "grade the log with `bad_labels`")
    for row in rows:
        if (label := read_label(row, layout.column("label"))) is None:
            continue
        id = row.required(layout.column("id"))
        if not (answer := answers.get(id) or answers.get(id.removeprefix("'"))):
            unknown.append(f"{row.where}: unknown id {id!r}")
            continue
        _check_response(row, answer)
        if row.text("sample").casefold() == _STRATIFIED and answer.id not in drawn:
            raise InputError(
                f"{row.where}: this sheet was drawn from another run, which holds its weights. "
                "Grade again with `reuse` set to that run, which brings the draw along."
            )
        earlier, first = found.setdefault(answer.id, (label, row.where.rpartition(", ")[2]))
        if earlier != label:
            raise InputError(
                f"{row.where}: conflicting labels. The id {id!r} is {LABEL_NAMES[label]} here and "
                f"{LABEL_NAMES[earlier]} at {first}. Correct one of them."
            )
    if unknown:
        more = f", and {len(unknown) - 1} more" if unknown[1:] else ""
        raise InputError(
            f"{unknown[0]}{more}. It may be from another run, outside this run's `limit`, or "
            "changed by a spreadsheet. No label was stored."
        )
    return {id: label for id, (label, _) in found.items()}


def _check_response(row: Row, answer: Question) -> None:
    """Refuses a row whose response is not its id's. Ids such as 1 and 2 fit any run, and sorting
    one column moves them to other rows."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalpha, text[:CELL_CHARACTERS].casefold()))[:_COMPARED_LETTERS]

    shown = row.cells.get("response")
    if not (answer.logged and shown and isinstance(shown, str)):
        return
    # A spreadsheet rewrites short cells that look like dates or numbers.
    ours, theirs = letters(answer.logged.response), letters(shown)
    if ours != theirs and len(ours.encode()) > 10:
        raise InputError(
            f"{row.where}: the response is not the one that this run has for id {answer.id!r}. "
            "Is this the right run, and were all columns sorted together? No label was stored."
        )
