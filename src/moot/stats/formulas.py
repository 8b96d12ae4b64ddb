"""Telling a formula from other text, and having two formulas compared in another process.

math-verify takes seconds to import, its time limit works only on the main thread, and `9^{9^{9}}`
would never finish. So it runs in a process that starts on first use and that can be ended.
"""

import atexit
import json
import re
import subprocess
import sys
import threading
import unicodedata
from contextlib import suppress
from pathlib import Path

from moot.errors import RunError

MAX_SECONDS = 5

_FUNCTIONS = "sqrt|pi|exp|ln|log|(?:arc)?(?:sin|cos|tan|sec|csc|cot)"
_COMMANDS = (
    f"{_FUNCTIONS}|[dt]?frac|d?binom|cdot|times|div|pm|infty|[lg]eq?|neq?|cup|cap|in|emptyset"
    "|[lr]floor|[lr]ceil|alpha|beta|gamma|delta|theta|lambda|mu|sigma|phi|omega"
)
_KNOWN = re.compile(rf"\\(?:{_COMMANDS})(?![a-zA-Z])|\\(?:begin|end)\{{[pb]matrix\}}|\\[\\{{}}]")
_SIGNS = str.maketrans(
    {"\u00d7": r"\times ", "·": r"\cdot ", "÷": r"\div ", "π": r"\pi ", "∞": r"\infty "}
    | {"≤": r"\le ", "≥": r"\ge ", "±": r"\pm "}
)
# Dates, ranges, scores, codes such as B12, and numbers with a decimal comma are not sums.
_LOOKALIKE = re.compile(
    r"^\d[\d.]*(?: ?- ?[\d.]+)+$|\d/\d+/\d|^-?\d+,\d+$|\d \d|[a-zA-Z]\d|\.\d*\.|^\[[^,]*\]$"
)
# The parser drops a number's base, and people read `1/2x`, `2^3^2` and `5!!` in two ways.
_AMBIGUOUS = re.compile(r"[\d)}] ?_|/ ?\d+ ?[a-zA-Z(]|/ ?\d+ ?\\(?:pi|sqrt)|\^(?:\w+|\{\w+\})\^|!!")
_MIXED_NUMBER = re.compile(r"(?<![\w.^])(\d+)(?: (\d+)/(\d+)$| ?\\[dt]?frac ?\{(\d+)\}\{(\d+)\})")
# The parser takes any whole number beside a rational one for a mixed number, so that 2(3) is 5.
_PRODUCT = re.compile(
    rf"(\\(?:{_FUNCTIONS})[_^](?:\w+|\{{\w+\}}))"
    r"|[\d)\]}](?= ?(?:[(\[]|\\(?:[dt]?frac|d?binom|sqrt|lfloor|lceil)))|[)\]}](?= ?\d)|\d(?= ?\{)"
)


def as_latex(text: str) -> str | None:
    """Returns the whole text as LaTeX, or None if any of it is not mathematics. Left to itself,
    math-verify would pick a number out of `5 Millionen`, or read a word as a product."""
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda m: f"^{{{_digits(m[0])}}}", text.replace("**", "^"))
    text = re.sub("[¼-¾⅐-⅞]", lambda m: rf"\frac{{{_digits(m[0]).replace('/', '}{')}}}", text)
    text = re.sub(r"(\\[dt]?frac) ?(\d) ?(\d)", r"\1{\2}{\3}", text)
    text = _MIXED_NUMBER.sub(r"(\1+\\frac{\2\4}{\3\5})", text)
    text = re.sub(r"√(\d+(?:\.\d+)?|[a-z])", r"\\sqrt{\1}", text).replace("√", "sqrt")
    text = re.sub(rf"(?<![\\a-zA-Z])({_FUNCTIONS})(?![a-zA-Z])", r"\\\1", text.translate(_SIGNS))
    text = re.sub(r"\\sqrt ?\(([^()]*)\)", r"\\sqrt{\1}", text)
    rest = _KNOWN.sub("~", text.replace("~", "?"))
    # Letters that run together are variables only beside a power or a command.
    words = r"[a-zA-Z]{4}|\b(?:and|or|not)\b" if re.search("[~^]", rest) else "[a-zA-Z]{2}"
    if (
        not re.fullmatch(r"[-+*/^_=<>!|&~(){}\[\]., 0-9a-zA-Z]+", rest)
        or not re.search(r"[\d~]|\w ?[-+*/^=<>] ?\w", rest)
        or re.search(words, rest)
        or _LOOKALIKE.search(rest)
        or _AMBIGUOUS.search(text)
    ):
        return None
    return _PRODUCT.sub(lambda m: m[1] or rf"{m[0]}\cdot ", text)


def _digits(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2044", "/")


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def compare(self, first: str, second: str, rounding: float) -> bool | None:
        """Returns whether two formulas are equal. It returns None if that is not proved either
        way within the time limit, or if their values differ by no more than `rounding`."""
        with self._lock:
            reply = ""
            try:
                process = self._process or self._start()
                assert process.stdout
                print(json.dumps([first, second, rounding]), file=process.stdin, flush=True)
                reply = process.stdout.readline()
            finally:
                if not reply:
                    self._stop()
        same: bool | None = json.loads(reply or "null")
        return same

    def _start(self) -> subprocess.Popen[str]:
        # multiprocessing would run the user's main script again.
        program = Path(__file__).with_name("formula_worker.py")
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", program, str(MAX_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        assert process.stdout
        if not process.stdout.readline():
            raise RunError("Cannot compare formulas, as math-verify did not start. Reinstall moot.")
        return process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


same_formula = _Worker().compare
