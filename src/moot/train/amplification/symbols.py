"""Rows of symbols as arrays of numbers."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from moot.errors import InputError
from moot.train.amplification.task import END, UNKNOWN, Row, Symbol, Task

Numbers = NDArray[np.int64]

# The numbers of a row's padding, and of the mark of the overseer's final answer.
PAD, FINAL = 0, 1


class Symbols(dict[object, int]):
    """The number of each symbol. Words have fixed ones, and a new name takes the next free one."""

    def __init__(self, task: type[Task]) -> None:
        words = dict.fromkeys((None, END, UNKNOWN, *task.words))
        super().__init__({word: number for number, word in enumerate(words)})
        self._task = task

    def __missing__(self, name: object) -> int:
        return self.setdefault(name, len(self))

    def encode_rows(self, rows: Sequence[Row]) -> Numbers:
        """Returns the rows as one array, padded to the task's width."""
        width = self._task.width
        if long := next((row for row in rows if len(row) > width), None):
            raise InputError(
                f"{long} is longer than {self._task.__name__}.width, which is {width}."
            )
        padded = (row + (None,) * (width - len(row)) for row in rows)
        return self.encode(symbol for row in padded for symbol in row).reshape(-1, width)

    def encode(self, symbols: Iterable[object]) -> Numbers:
        return np.fromiter(map(self.__getitem__, symbols), np.int64)

    def decode(self, numbers: Numbers) -> list[Symbol]:
        known: list[object] = [UNKNOWN, UNKNOWN, *list(self)[2:]]
        return np.array(known, object)[numbers].tolist()  # type: ignore[no-any-return]

    def decode_rows(self, numbers: Numbers) -> list[Row]:
        lengths, symbols = (numbers != PAD).sum(axis=1).tolist(), self.decode(numbers)
        return [tuple(row[:n]) for row, n in zip(symbols, lengths, strict=True)]  # type: ignore[index]
