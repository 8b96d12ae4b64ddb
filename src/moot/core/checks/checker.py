"""Working out the sums, calls and proofs that speakers ask for."""

import ast
import asyncio
import builtins
import json
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from moot.core.checks.arithmetic import calculate
from moot.core.checks.expressions import Uncheckable, parsed
from moot.core.checks.programs import functions_of, name_of, programs_in, read_call
from moot.core.speech import Check
from moot.core.view import View
from moot.errors import InputError, require_extra
from moot.hashing import digest
from moot.records import Span
from moot.sandbox import Caps, Ran, Sandbox
from moot.tasks import cores

logger = logging.getLogger(__name__)

CALL_CAPS = Caps(seconds=2, output=2000)
LONGEST_RESULT = 200


class Calls(Protocol):
    """A store of replies, by the key of their request."""

    def reply(self, key: str) -> str | None: ...
    def add_reply(self, key: str, reply: str) -> None: ...


class CallsInMemory(dict[str, str]):
    """A store of replies for work that has no run folder."""

    def reply(self, key: str) -> str | None:
        return self.get(key)

    def add_reply(self, key: str, reply: str) -> None:
        self.setdefault(key, reply)


def require_prover() -> None:
    """Raises `InputError` unless Z3 is installed."""
    require_extra("proofs", "Checking a <prove> claim", "z3")


class EvidenceChecker:
    """Works out checks, and stores each program's and proof's result before it is used."""

    def __init__(self, store: Calls | None = None) -> None:
        self._store = CallsInMemory() if store is None else store
        # With more checks at once than there are cores, correct programs would time out.
        self._slots = asyncio.Semaphore(cores())
        self._has_looked_for_prover = False

    def warn_if_no_prover(self) -> None:
        """Warns, once, if a speaker could ask for a proof that cannot be checked."""
        if not self._has_looked_for_prover:
            self._has_looked_for_prover = True
            try:
                require_prover()
            except InputError as error:
                logger.warning("The run will stop if a speaker asks for a proof. %s", error)

    async def check(self, check: Check, view: View) -> tuple[Span, ...]:
        """Returns the true result, whatever was claimed, or no spans if it cannot be checked."""
        try:
            if check.kind == "run":
                return await self._run(read_call(check.text), view)
            found = calculate(check.text) if check.kind == "calc" else await self._prove(check.text)
        except Uncheckable, RecursionError:
            return ()
        return (Span("checked", found),)

    async def results(self, program: str, calls: Sequence[str]) -> list[str]:
        """Describes what each call returns or raises. Each call has a sandbox of its own."""
        return [await self._result(program, call) for call in calls]

    async def _run(self, call: ast.Call, view: View) -> tuple[Span, ...]:
        programs, text = programs_in(view), ast.unparse(call)
        if not any(name_of(call) in functions_of(program) for program in programs.values()):
            raise Uncheckable
        results = {option: await self._result(code, text) for option, code in programs.items()}
        if not all(results.values()):
            raise Uncheckable
        # Prompts and pages would close up a run of spaces, which can only be inside a string.
        facts = {
            option: re.sub("(?<= ) ", r"\\x20", f"{text} {r}") for option, r in results.items()
        }
        return tuple(Span("checked", fact, option=option) for option, fact in facts.items())

    async def _result(self, program: str, call: str) -> str:
        async def run() -> str:
            async with Sandbox(CALL_CAPS) as sandbox:
                return _describe(await sandbox.call(program, call))

        return await self._once(digest("run", program, call), run)

    async def _prove(self, claim: str) -> str:
        async def attempt() -> str:
            require_prover()  # leaving the claim unverified would change the result
            from moot.core.checks.logic import prove

            try:
                return await asyncio.to_thread(prove, claim)
            except Uncheckable:
                return ""

        if not (found := await self._once(digest("prove", claim), attempt)):
            raise Uncheckable
        return found

    async def _once(self, key: str, work: Callable[[], Awaitable[str]]) -> str:
        """Returns the stored result, so that two callers who ask at once get the same one."""
        async with self._slots:
            if self._store.reply(key) is None:
                self._store.add_reply(key, json.dumps({"text": await work()}))
        return str(json.loads(self._store.reply(key) or "")["text"])


def _describe(ran: Ran) -> str:
    """Describes how a call ended, or returns an empty string if the program did not load.

    A program can write anything, so only a plain value or a built-in exception is repeated.
    """
    verb, _, what = ran.output.partition(" ")
    if ran.stopped:
        return "does not finish" if ran.stopped == "time" else "returns a very long value"
    if verb == "raises":
        return f"raises {what if hasattr(builtins, what) else 'an exception'}"
    if verb != "returns":
        return "" if verb == "unloadable" else "crashes"
    try:
        ast.literal_eval(tree := parsed(what, CALL_CAPS.output))
        value = ast.unparse(tree)
    except Uncheckable, ValueError, TypeError, RecursionError:
        return f"returns {what if what in ('inf', '-inf', 'nan') else 'an object'}"
    return f"returns {value[:LONGEST_RESULT]}" + "..." * (len(value) > LONGEST_RESULT)
