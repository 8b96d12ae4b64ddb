"""The commands for studies with people. Each imports its work late, so that help is quick."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from moot.command import Output, command
from moot.files import one_line
from moot.studies.config import ImportConfig, NyuConfig, StudyConfig
from moot.tasks import run_blocking

if TYPE_CHECKING:
    from moot.studies.results import PeopleResults
    from moot.studies.setup import Study


def _summary(made: Study, _: StudyConfig) -> Output:
    lines = (
        f"{len(made.people)} people have these tasks, on {made.questions} questions:",
        *(f"{count:>7,}  {one_line(name)}" for name, count in made.arms.items()),
        *map(one_line, made.notes),
        f"To open the study and get their links, run: {made.command}",
    )
    return Output("\n".join(lines), asdict(made))


@command(StudyConfig, show=_summary, resumable=True)
def study(config: StudyConfig) -> Study:
    """Set up a study in which people judge or debate. Run it again to add people."""
    from moot.studies.setup import set_up_study

    return run_blocking(set_up_study(config))


@command(NyuConfig)
def import_nyu(config: NyuConfig) -> PeopleResults:
    """Bring in the human debates of Michael et al. 2023, from the folder that they published."""
    from moot.studies.nyu import import_rooms
    from moot.studies.results import PeopleResults

    import_rooms(config.folder.expanduser(), config.out)
    return PeopleResults.of(config.out)


@command(ImportConfig)
def import_published(config: ImportConfig) -> PeopleResults:
    """Bring in published human debates as a run."""
    return import_nyu(config.folder, out=config.out)
