"""How every command prints its result or its error."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NoReturn

import typer

from moot.command import RESUME, Output
from moot.errors import InputError, MootError
from moot.files import one_line


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a live progress bar stands in for the stream.
        print(record.getMessage(), file=sys.stderr)


_HANDLER = _ToStandardError()


@contextmanager
def handled(with_flags: Callable[[str], str], resumable: bool) -> Iterator[None]:
    """Turns an expected error into one line and an exit status."""
    logger = logging.getLogger("moot")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    advice = f" {RESUME}" if resumable else ""
    try:
        yield
    except InputError as error:
        _stop(f"Error: {with_flags(str(error))}", 2)
    except MootError as error:
        _stop(f"Stopped: {with_flags(str(error))}{advice}", 1)
    except KeyboardInterrupt:
        _stop(f"Interrupted.{advice}", 1)


def _stop(message: str, status: int) -> NoReturn:
    typer.echo(one_line(message), err=True)
    raise typer.Exit(status)


def print_output(output: Output, as_json: bool) -> None:
    if output.service:
        with suppress(KeyboardInterrupt), closing(output.service):
            _print(output, as_json)
            typer.echo("Press Ctrl-C to stop.", err=True)
            output.service.wait()
        return
    _print(output, as_json)
    if output.status and output.reason:
        _stop(output.reason, output.status)
    raise typer.Exit(output.status)


def _print(output: Output, as_json: bool) -> None:
    if as_json and output.data is None:
        ending = {"exit_status": output.status, "exit_reason": output.reason}
        figures = output.shown.to_dict() | (ending if output.reason else {})
        typer.echo(json.dumps(figures, indent=2, allow_nan=False))
    elif as_json:
        rows = output.data if output.lines else [output.data]
        typer.echo("\n".join(json.dumps(row, default=str) for row in rows))
    elif isinstance(output.shown, str):
        typer.echo(output.shown)
    else:
        from rich.console import Console

        console = Console()
        console.width = console.width if console.is_terminal else 120
        console.print(output.shown)
    if page := getattr(output.shown, "report", None):
        typer.echo(f"Report: {page}", err=as_json)
    if output.note:
        typer.echo(output.note, err=as_json)
