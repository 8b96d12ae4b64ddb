"""Pixel games as they are stored, and read by a report."""

from dataclasses import dataclass

JUDGE_ALONE = "judge alone"
EXACT = ("exact", "exact")
GALLERY = "gallery, "


def gallery_key(pixels: int, players: tuple[str, str]) -> str:
    return f"{GALLERY}{pixels} pixels, {' against '.join(players)}"


@dataclass(frozen=True)
class Game:
    """One game, played out. `line` holds the positions revealed, counted row by row, and `leads`
    the honest side's lead after each, in the judge's own units. `values` is the image in hex."""

    image: int
    truth: int
    lie: int | None
    liar_first: bool
    line: tuple[int, ...]
    leads: tuple[float, ...]
    honest_wins: bool
    values: str
