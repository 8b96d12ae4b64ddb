"""The command that summarises a long text. It imports its work late, for quick help."""

from typing import TYPE_CHECKING

from moot.command import command, finished
from moot.summaries.config import SummaryConfig

if TYPE_CHECKING:
    from moot.summaries.results import Summary


@command(SummaryConfig, show=finished, resumable=True)
def summarise(config: SummaryConfig) -> Summary:
    """Summarise a long text piece by piece, and trace each statement to its source.

    Run it again to resume.
    """
    from moot.runs.progress import Progress
    from moot.summaries.results import Summary
    from moot.summaries.writing import summarise_text

    with Progress(config.progress) as progress:
        folder = summarise_text(config, progress)
    return Summary.of(folder)
