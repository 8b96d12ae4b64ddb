"""A plan in which a judge compares the two responses of each pair."""

from collections.abc import Iterator
from dataclasses import replace
from functools import wraps
from importlib.resources import files

from moot.config import Config
from moot.core.prompting import SUFFIX, Prompts
from moot.core.referee import Protocol, Referee, Rules
from moot.core.rehearsal import rehearse
from moot.core.roles import DebaterSettings, Panel
from moot.datasets import QuestionSet
from moot.datasets.loading import sample
from moot.errors import InputError, unknown
from moot.preferences.columns import PairTable
from moot.preferences.reading import read_pairs
from moot.protocols import BUILT_IN
from moot.runs.arms import Arm, Play
from moot.runs.config import ArmsConfig
from moot.runs.plan import Plan, plan_for
from moot.runs.validation import check_debater, check_programs, limits_for

PROTOCOLS = {"alone": BUILT_IN["blind"], **{n: BUILT_IN[n] for n in ("debate", "critique")}}
_FOR_SPEAKERS = {"words", "quote_words", "checks", "hide_context"}


class PairsConfig(ArmsConfig):
    """The settings of `moot grade` that apply to pairs. Any other is refused."""

    critic: DebaterSettings | None
    hide_context: bool
    rounds: int
    skip_empty: bool


async def plan_pairs(table: PairTable, given: Config) -> Plan:
    """Returns the plan for a table, under the settings that `moot grade` was `given`."""
    config = PairsConfig.model_construct(**{n: getattr(given, n) for n in PairsConfig.model_fields})
    fields = type(given).model_fields
    changed = {
        n for n in given.model_fields_set - {"logs"} if getattr(given, n) != fields[n].default
    }
    _refuse(changed - (PairsConfig.model_fields.keys() - {"prompts"}), "to a log of pairs")
    log = read_pairs(table, config.seed, config.skip_empty)
    pairs = replace(log, questions=sample(log.questions, config.limit, None, config.seed))
    if not any(pair.passage for pair in log):
        _refuse(changed & {"hide_context", "quote_words"}, "without a 'context' column")
    arms = [arm for judge in config.judge for arm in await _arms(config, judge, log)]
    names = {arm.protocol for arm in arms}
    if names == {"alone"}:
        _refuse(changed & {"critic", *_FOR_SPEAKERS}, "while the judge is alone")
    if "debate" not in names:
        _refuse(changed & {"rounds"}, "without a debate")
    key = config.critic, config.hide_context, config.rounds
    plan = plan_for("preferences", config, pairs, arms, Prompts(base=dict(_templates())), *key)
    return replace(plan, prepare=lambda store: store.update_from_log(log))


def _refuse(settings: set[str], reason: str) -> None:
    if settings:
        raise InputError(f"`{min(settings)}` does not apply {reason}. Leave it out.")


def _templates() -> Iterator[tuple[str, str]]:
    """Yields the templates that replace the core's, which do not fence a question's options."""
    for path in files(__package__).joinpath("prompts").iterdir():
        yield path.name.removesuffix(SUFFIX), path.read_text(encoding="utf-8")


async def _arms(config: PairsConfig, judge: Panel, pairs: QuestionSet) -> list[Arm]:
    first = config.judge[0][0]
    served = DebaterSettings(**dict(first.connection())) if first.is_served else None
    writer = config.critic or served
    if writer:
        if writer.is_search:
            raise InputError(
                f"The {writer.name} cannot argue over pairs. Name a model with `critic`."
            )
        writer.refuse("critiques")
        check_debater(writer, config.words)
        check_programs(pairs, [writer], config.checks)
    is_open = any(pair.passage for pair in pairs) and not config.hide_context
    arms = []
    for chosen in config.protocols or ["alone", *["debate"] * bool(writer)]:
        if (name := str(chosen).lower()) not in PROTOCOLS:
            raise unknown("protocol for pairs:", str(chosen), PROTOCOLS)
        function = _open_book(PROTOCOLS[name]) if is_open else PROTOCOLS[name]
        needs = await rehearse(function)
        if needs.debater and not writer:
            raise InputError(f"{name} needs a model that writes. Name one with `critic`.")
        rules = Rules(config.rounds, limits_for(config, []))
        arms.append(
            Arm(name, judge, Play(function, needs, rules, writer if needs.debater else None))
        )
    return arms


def _open_book(protocol: Protocol) -> Protocol:
    """Returns the same protocol, in which the judge also reads the context."""

    @wraps(protocol)
    async def played(referee: Referee) -> None:
        referee.show_judge_the_passage()
        await protocol(referee)

    return played
