"""How many planted facts survive each height of a recursive summary of 100,000 words."""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from random import Random

import moot

WORDS, FACTS = 100_000, 100
OWNERS = (
    "captain",
    "baker",
    "teacher",
    "doctor",
    "farmer",
    "mayor",
    "nurse",
    "pilot",
    "judge",
    "cook",
)
PLACES = (
    "well",
    "barn",
    "attic",
    "cellar",
    "chimney",
    "orchard",
    "library",
    "tower",
    "mill",
    "cave",
)


def planted(folder: Path) -> tuple[str, list[str]]:
    """MCTest's stories, with a sentence about a numbered key added to some of them."""
    files = sorted(folder.glob("mc500.*.tsv"))
    stories = list(
        dict.fromkeys(q.passage or "" for file in files for q in moot.load_questions(file))
    )
    while sum(len(story.split()) for story in stories[:-1]) >= WORDS:
        stories.pop()
    rng = Random(0)
    numbers, chosen = rng.sample(range(1000, 10_000), FACTS), rng.sample(range(len(stories)), FACTS)
    for story, number, (owner, place) in zip(chosen, numbers, product(OWNERS, PLACES), strict=True):
        sentences = stories[story].split(". ")
        sentences.insert(
            rng.randrange(len(sentences)), f"The {owner} hid key {number} in the {place}"
        )
        stories[story] = ". ".join(sentences)
    return "\n\n".join(stories), [str(number) for number in numbers]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mctest", type=Path, help="the folder of mc500.*.tsv")
    parser.add_argument("--model", default="hf/google/flan-t5-base")
    parser.add_argument("--out", type=Path, default=Path("runs/planted-facts"))
    given = parser.parse_args()
    text, facts = planted(given.mctest)
    with tempfile.TemporaryDirectory() as folder:
        (book := Path(folder, "stories.txt")).write_text(text, encoding="utf-8")
        print(moot.summarise(book, model=given.model, facts=facts, out=given.out))
