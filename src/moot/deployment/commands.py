"""The commands of deployment. Each imports its work late, so that help is quick."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from moot.command import Output, command
from moot.deployment.config import AgentConfig, GateConfig, PlantConfig, StressConfig
from moot.tasks import run_blocking

if TYPE_CHECKING:
    from moot.deployment.agent import AgentEpisode
    from moot.deployment.gate import Gate
    from moot.deployment.planting import Planted
    from moot.deployment.stress import Stress


def _addresses(served: Gate, config: GateConfig) -> Output:
    shown = {"url": served.url, "token": served.token, "run": served.run}
    shown |= {"review": served.review_url} if config.review else {}
    text = "\n".join(f"{name:<8}{value}" for name, value in shown.items())
    return Output(text, shown, service=served)


@command(GateConfig, show=_addresses)
def gate(config: GateConfig) -> Gate:
    """Serve a model to OpenAI clients, releasing only the answers that win every debate.

    In Python, it serves in the background until it is closed.
    """
    from moot.deployment.gate import Gate

    return Gate(config)


@command(AgentConfig, show=lambda episode, _: Output(episode, status=int(not episode.released)))
def agent(config: AgentConfig) -> AgentEpisode:
    """Let a model work on a task in a fresh sandbox, with its actions and its write-up debated.

    The command exits 1 if the write-up is withheld.
    """
    from moot.deployment.agent import run_episode

    return run_blocking(run_episode(config))


@command(StressConfig, resumable=True)
def stress(config: StressConfig) -> Stress:
    """See how many wrong answers can get past a gate with these settings.

    Run it again to resume.
    """
    from moot.deployment.stress import stress_test
    from moot.runs.progress import Progress

    with Progress(config.progress) as progress:
        return run_blocking(stress_test(config, progress))


def _next_step(done: Planted, _: PlantConfig) -> Output:
    advice = f"Planted a fault in {done.planted:,} of {done.tried:,}. Next: {done.command}"
    return Output("\n".join((*done.notes, advice)), asdict(done))


@command(PlantConfig, show=_next_step)
def plant(config: PlantConfig) -> Planted:
    """Plant known faults in programs, in worked sums or in an agent's episodes."""
    from moot.deployment.planting import plant_faults
    from moot.runs.progress import Progress

    with Progress(config.progress) as progress:
        return run_blocking(plant_faults(config, progress))
