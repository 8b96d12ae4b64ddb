"""What a dry run returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from moot.models.served.expectations import REASONING_TOKENS
from moot.reporting.costs import ArmCost, arm_costs, cost_table
from moot.reporting.document import Document
from moot.reporting.numbers import counted, dollars
from moot.reporting.printable import Printable
from moot.runs.forecast import TOTAL, VERDICT_TOKENS, forecast
from moot.runs.plan import Plan


@dataclass(frozen=True, repr=False)
class Forecast(Printable):
    """A dry run's estimates for the `questions` left. `total` counts a shared call once."""

    data: str
    questions: int
    arms: Mapping[str, ArmCost]
    total: ArmCost

    def _document(self) -> Document:
        cost = self.total.dollars
        price = "at a price that moot does not know. Give it with --price"
        price = price if cost is None else f"for about {dollars(cost)}" if cost else "for nothing"
        return Document(
            f"{self.data}: a dry run of the {counted(self.questions, 'question')} still to do",
            {"costs": cost_table({**self.arms, "all, with shared calls once": self.total})},
            ["costs"],
            {"In all": [f"About {counted(self.total.calls, 'call')}, {price}."]},
            "No model was called. A token is taken to be four bytes, a speaker to think for as "
            f"long as it speaks, and a judge that explains to write {VERDICT_TOKENS} tokens. "
            f"A model that reasons is taken to spend {REASONING_TOKENS['medium']:,} hidden tokens "
            f"a call at medium effort, and {REASONING_TOKENS['high']:,} at high. It may spend far "
            "more, and --max-cost is a hard cap.",
        )


async def dry_run(plan: Plan) -> Forecast:
    usage, questions = await forecast(plan)
    arms = {name: replace(cost, questions=questions) for name, cost in arm_costs(usage).items()}
    total = arms.pop(TOTAL)
    return Forecast(plan.questions.name, questions, arms, total)
