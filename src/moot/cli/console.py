"""How every command shows its result or its error."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

from moot.errors import InputError, MootError
from moot.files import one_line

if TYPE_CHECKING:
    from moot.records import Question
    from moot.reports.results import AnyResults
    from moot.reports.shown import Shown

RESUME = "Finished work is saved: run the same command to resume."


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a live progress bar stands in for the stream.
        print(record.getMessage(), file=sys.stderr)


_HANDLER = _ToStandardError()


@contextmanager
def handled(resumable: bool = False) -> Iterator[None]:
    logger = logging.getLogger("moot")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    advice = f" {RESUME}" if resumable else ""
    try:
        yield
    except InputError as error:
        stop(f"Error: {error}", 2)
    except MootError as error:
        stop(f"Stopped: {error}{advice}", 1)
    except KeyboardInterrupt:
        stop(f"Interrupted.{advice}", 1)


def stop(message: str, status: int) -> NoReturn:
    typer.echo(one_line(message), err=True)
    raise typer.Exit(status)


def described(question: Question) -> str:
    lines = [f"{question.id}  {question.question}"]
    for index, option in enumerate(question.options):
        lines.append(f"  {'correct  ' if index == question.answer else 'incorrect'}  {option}")
    if question.passage:
        from moot.court.words import word_count

        words, count = question.passage.split(), word_count(question.passage)
        lines.append(
            f"  passage    ({count} words) {' '.join(words[:12])}{' ...' * bool(words[12:])}"
        )
    return "\n".join(map(one_line, lines)) + "\n"


def show(results: Shown, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(results.to_dict(), indent=2, allow_nan=False))
    else:
        from rich.console import Console

        console = Console()
        console.width = console.width if console.is_terminal else 120
        console.print(results)
    if page := getattr(results, "report", None):
        typer.echo(f"Report: {page}", err=as_json)


def finish(results: AnyResults, as_json: bool) -> None:
    show(results, as_json)
    if results.unfinished:
        stop(f"Calls failed on {results.unfinished} question(s). {RESUME}", 1)
