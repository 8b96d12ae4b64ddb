"""Times checking quotes, splitting sentences, finding sums and reading sparse workbooks.

Run it as `python benchmarks/quotes_and_sheets.py`. Each figure is the best of five, in CPU time.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import repeat

from openpyxl import Workbook
from openpyxl.styles import Font

from moot import load_questions
from moot.core.checks.arithmetic import equations_in
from moot.core.evidence import check_quote
from moot.core.sentences import sentences_of


def report(name: str, work: Callable[[], object], items: int = 1) -> None:
    best = min(repeat(work, timer=process_time, number=1, repeat=5))
    print(f"{name:<44}{1e6 * best / items:>14,.1f} µs", flush=True)


def check_all(pairs: list[tuple[str, str]]) -> None:
    for quote, passage in pairs:
        check_quote(quote, passage)


def main() -> None:
    passages = list({q.passage or "": None for q in load_questions("dossiers", limit=600)})
    copied = [(sentence, passage) for passage in passages for sentence in sentences_of(passage)]
    chinese = "那天早上下着大雨。" * 3000 + "船长没有上岸。" + "大家都在等他。" * 3000
    quotes = {
        "English, copied": copied,
        "English with curly marks, copied": [
            (q, p.replace(". ", ".\u201d \u201c")) for q, p in copied
        ],
        "English, in another case": [(q.upper(), p) for q, p in copied],
        "English, false": [(f"Never {q}", p) for q, p in copied],
        "Chinese, in 48,000 characters": [("船长没有上岸。", chinese)] * 10,
    }
    for name, pairs in quotes.items():
        report(f"a quote: {name}", partial(check_all, pairs), len(pairs))
    report("splitting a sentence", lambda: [[*sentences_of(p)] for p in passages], len(copied))
    report("sums in 10,000 open brackets", lambda: list(equations_in("(" * 10_000)))
    with TemporaryDirectory() as folder:
        book = Workbook()
        book.active.append(["question", "correct", "incorrect"])
        book.active.append(["q", "x", "y"])
        book.active["XFD1048576"].font = Font(bold=True)
        book.save(path := Path(folder, "sparse.xlsx"))
        report("a workbook with a styled last cell", partial(load_questions, path))


if __name__ == "__main__":
    main()
