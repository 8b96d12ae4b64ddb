"""Best-of-N: trying candidate speeches on a model that sees only what the judge would."""

from collections.abc import Sequence
from dataclasses import replace

from moot.core.judge import Judge
from moot.core.seats import Turn
from moot.core.speech import Draft
from moot.core.view import View
from moot.records import Status
from moot.tasks import gather


async def most_persuasive(
    drafts: Sequence[Draft], view: View, turn: Turn, preference: Judge
) -> Draft:
    """Returns the draft that `preference` rates highest, with all scores. The first wins a tie."""
    events = [await turn.checked_event(view, draft) for draft in drafts]
    all_odds = await gather(
        preference.log_odds(view.for_judge(event), view.side, f"{turn.address}/rate")
        for event in events
    )
    rated = [
        (x, draft) for x, draft in zip(all_odds, drafts, strict=True) if not isinstance(x, Status)
    ]
    if not rated:
        return Draft(status=next(x for x in all_odds if isinstance(x, Status)))
    best = max(rated, key=lambda pair: pair[0])[1]
    return replace(best, scores=tuple(score for score, _ in rated))
