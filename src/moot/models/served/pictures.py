"""Sending pictures, and catching a server that drops them and answers as if it had not."""

import asyncio
import base64
import io
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence

from moot.models.base import Picture
from moot.models.served.reply import Reply
from moot.models.served.retry import Rejected
from moot.records import Status

# The kinds of picture that every service takes.
INLINE = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,")
ADDRESS = re.compile(r"https?://", re.IGNORECASE)
# What one picture usually costs, and the most that any service counts for one.
USUAL_TOKENS, MOST_TOKENS = 1_500, 50_000
TEST_PROMPT = "Name the colour of each half of the picture."
_COLOURS = ("green", "yellow")
_SIDE = 448
# A picture takes more tokens than this, and a placeholder for one takes fewer.
_FEWEST_TOKENS = 24


def labelled(pictures: Sequence[Picture]) -> Iterator[str | Picture]:
    """Yields what goes before a prompt: each picture, after the name by which the prompt has it."""
    for picture in pictures:
        yield from (f"[picture {picture.number}]", picture)


class PictureCheck:
    """Tests once, when the first picture is to be sent, whether the model can see one."""

    def __init__(self, ask: Callable[..., Awaitable[Reply]]) -> None:
        self._ask, self._testing = ask, asyncio.Lock()
        self._sees: bool | None = None

    async def sees(self) -> bool:
        async with self._testing:
            if self._sees is None:
                self._sees = await self._test()
            return self._sees

    async def _test(self) -> bool:
        """Returns False only on evidence: the server refuses the picture, or does not count it."""
        try:
            shown = await self._ask(TEST_PROMPT, expected=(404,), pictures=(_test_picture(),))
        except Rejected:
            return False
        if shown.status is not Status.OK or all(name in shown.text.lower() for name in _COLOURS):
            return True
        # A weak model misses the colours, but a picture is still more tokens.
        plain = await self._ask(f"[picture 1]{TEST_PROMPT}")
        longer = await self._ask(f"[picture 1]{TEST_PROMPT}{' and so on' * 20}")
        counts_tokens = not plain.usage.estimated and longer.usage.input > plain.usage.input
        return not counts_tokens or shown.usage.input >= plain.usage.input + _FEWEST_TOKENS


def _test_picture() -> Picture:
    from PIL import Image

    image, file = Image.new("RGB", (_SIDE, _SIDE), _COLOURS[0]), io.BytesIO()
    image.paste(_COLOURS[1], (_SIDE // 2, 0, _SIDE, _SIDE))
    image.save(file, "PNG")
    return Picture(1, f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}")
