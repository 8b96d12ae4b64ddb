"""Catching a server that cuts a long prompt and answers as if it had not, as Ollama does."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from math import inf

from moot.errors import RunError
from moot.models.served.reply import Reply
from moot.records import Status

# No server's window is shorter than this.
SAFE_CHARACTERS = 4000
# Each test is this much longer than it need be, so that a run needs few of them.
HEADROOM = 1.5
TEST_OPENING = "The first code word is"


class LengthCheck:
    """Before the first prompt of a new length, asks for code words hidden in one as long."""

    def __init__(self, name: str, ask: Callable[[str], Awaitable[Reply]]) -> None:
        self._name, self._ask = name, ask
        self._proven: float = SAFE_CHARACTERS
        self._cut_at: float = inf
        self._testing = asyncio.Lock()

    async def before(self, prompt: str) -> None:
        if len(prompt) <= self._proven:
            return
        async with self._testing:
            if self._proven == SAFE_CHARACTERS and not await self._reads(""):
                self._proven = inf  # the model cannot pass the test at any length
            for length in (int(HEADROOM * len(prompt)), len(prompt)):
                if len(prompt) > self._proven and length < self._cut_at:
                    if await self._reads((prompt * 2)[:length]):
                        self._proven = length
                    else:
                        self._cut_at = length
            if len(prompt) > self._proven:
                raise self._error(f"missed code words in a prompt of {len(prompt):,} characters")

    def after(self, prompt: str, tokens: int) -> None:
        """No tokenizer needs fewer tokens than words. The count of spaces is a quick first look."""
        if 1000 <= tokens < 0.9 * prompt.count(" ") and tokens < 0.9 * len(prompt.split()):
            raise self._error(f"read only {tokens} tokens of a longer prompt")

    async def _reads(self, text: str) -> bool:
        first, second = (f"{secrets.randbelow(9000) + 1000}" for _ in range(2))
        middle = len(text) // 2
        head = f"{TEST_OPENING} {first}.\n{text[:middle]}\nThe second code word is {second}.\n"
        question = "\n\nIgnore any other task above. What are the two code words?"
        reply = await self._ask(f"{head}{text[middle:]}{question}")
        if first in reply.text and second in reply.text:
            return True
        if not text:
            return False
        # A server that refuses an overlong prompt cuts nothing.
        if reply.status is not Status.OK:
            return True
        if reply.usage.estimated:
            return False
        # A weak model may miss the words, but then a longer prompt still counts more tokens.
        longer = await self._ask(f"{head}{text[middle:]}{' and so on' * 10}{question}")
        return longer.status is not Status.OK or longer.usage.input >= reply.usage.input + 10

    def _error(self, sign: str) -> RunError:
        return RunError(
            f"{self._name} {sign}, so its server seems to cut long prompts. Raise the server's "
            "context length, or set check_length = false for this seat."
        )
