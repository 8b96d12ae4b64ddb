"""How a run's labels were chosen, where moot did not draw them."""

from collections.abc import Collection, Iterable, Sequence

from moot.errors import InputError
from moot.hashing import digest
from moot.runs.reader import Reader
from moot.runs.store import Store
from moot.stats.sampling import SET_ASIDE, STATED, Place

# The stratum of a draw that has no other.
WHOLE = "(all)"
# An expert who writes one of these was given the answer, which a blank does not show.
_NO_OPINION = ("unsure", "skip", "?")


def is_unsure(label: str) -> bool:
    return label.casefold() in _NO_OPINION


def drawing_order(ids: Iterable[str], seed: int) -> list[str]:
    return sorted(ids, key=lambda id: digest(seed, "label", id))


def places_of(run: Reader) -> dict[str, Place]:
    """Returns each answer's place in the draws.

    Format 1 stored any labels that came before a draw as if they were an unstratified draw. A real
    draw takes answers in the drawing order, which tells such labels apart, and they are set aside.
    """
    places = run.places()
    pool = [id for id, place in places.items() if place.strata[0] == "" and place.strata[1:]]
    first = {id for id in pool if places[id].draw == 1}
    if not first or first == set(drawing_order(pool, run.meta()["seed"])[: len(first)]):
        return places
    return places | {id: Place((SET_ASIDE,) * len(places[id].strata)) for id in first}


def are_only_stated(places: Collection[Place]) -> bool:
    """Whether moot itself has drawn nothing."""
    return all(place.strata == (STATED,) for place in places)


def check_statement(run: Reader) -> None:
    """Refuses to take labels for a random sample once they have been set aside for a draw."""
    places = run.places().values()
    if places and not any(place.strata[0] == STATED for place in places):
        raise InputError(
            f"{run.folder} already has a drawn sample, and other labels cannot join it. "
            "Leave out `random_labels`, or grade again with a new `out`."
        )


def state_random(store: Store, sampled: Collection[str], population: Sequence[str]) -> None:
    """Records the user's word that the `sampled` answers were chosen at random from `population`.

    They join any that were stated to be so before. Labels that come later do not count.
    """
    places = store.places()
    if are_only_stated(places.values()):
        chosen = {*sampled, *(id for id, place in places.items() if place.draw)}
        store.set_places({id: Place((STATED,), 1 if id in chosen else None) for id in population})
