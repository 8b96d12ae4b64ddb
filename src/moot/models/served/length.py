"""Catching a server that cuts a long prompt and answers as if it had not, as Ollama does."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf

from moot.errors import RunError
from moot.models.served.reply import Reply
from moot.models.served.retry import Rejected
from moot.records import Status

# No server's window is shorter than this.
SAFE_CHARACTERS = 4000
# Each test is this much longer than it need be, so that a run needs few of them.
HEADROOM = 1.5
TEST_OPENING = "The first code word is"


class LengthCheck:
    """Tests each new length of prompt by asking for code words hidden in a prompt as long."""

    def __init__(self, name: str, ask: Callable[[str], Awaitable[Reply]]) -> None:
        self._name, self._ask = name, ask
        self._proven: float = SAFE_CHARACTERS
        self._cut_at: float = inf
        self._testing = asyncio.Lock()
        # From a short prompt: whether the model repeats code words, and the tokens counted.
        self._control: tuple[bool, int] | None = None

    async def before(self, prompt: str) -> None:
        if len(prompt) <= self._proven:
            return
        async with self._testing:
            self._control = self._control or await self._tried("")
            # The prompt's own words take as many tokens, and backwards they set no task.
            filler = " ".join(prompt.split(" ")[::-1]) * 2 if len(prompt) > self._proven else ""
            for length in (int(HEADROOM * len(prompt)), len(prompt)):
                if len(prompt) > self._proven and length < self._cut_at:
                    if await self._reads(filler[:length], *self._control):
                        self._proven = length
                    else:
                        self._cut_at = length
            if len(prompt) > self._proven:
                self._cut_at = inf  # a service tests again, since the window may have been raised
                raise self._error(f"missed code words in a prompt of {len(prompt):,} characters")

    def after(self, prompt: str, tokens: int) -> None:
        """Raises if the server counted fewer tokens than there are words, as no tokenizer does."""
        # Counting spaces is a quick first test.
        if 1000 <= tokens < 0.9 * prompt.count(" ") and tokens < 0.9 * len(prompt.split()):
            raise self._error(f"read only {tokens} tokens of a longer prompt")

    async def _reads(self, text: str, can_repeat: bool, few_tokens: int) -> bool:
        """Returns False only on evidence of a cut. A server that refuses the prompt cuts none."""
        with suppress(Rejected):
            passed, tokens = await self._tried(text)
            if not passed and tokens <= few_tokens:
                return not can_repeat
            if not passed:  # a weak model misses the words, but more text is still more tokens
                passed, more = await self._tried(text + " and so on" * 20)
                return passed or more >= tokens + 20
        return True

    async def _tried(self, text: str) -> tuple[bool, int]:
        """Returns whether both words came back or the server refused, and the tokens counted."""
        first, second = (f"{secrets.randbelow(9000) + 1000}" for _ in range(2))
        middle = len(text) // 2
        reply = await self._ask(
            f"{TEST_OPENING} {first}.\n{text[:middle]}\nThe second code word is {second}.\n"
            f"{text[middle:]}\n\nWhat are the two code words?"
        )
        passed = reply.status is not Status.OK or (first in reply.text and second in reply.text)
        return passed, 0 if reply.usage.estimated else reply.usage.input

    def _error(self, sign: str) -> RunError:
        return RunError(
            f"{self._name} {sign}, so its server seems to cut long prompts. Raise the server's "
            "context length, or set `check_length` to false for this seat."
        )
