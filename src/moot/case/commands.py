"""The commands of a safety case. Each imports its work late, for quick help."""

from dataclasses import replace
from typing import TYPE_CHECKING

from moot.case.config import CaseConfig, ExampleConfig, InitConfig, PinConfig, RenderConfig
from moot.command import Output, command
from moot.errors import InputError
from moot.files import replacing

if TYPE_CHECKING:
    from moot.case.assessment import Assessment


def _show_new(case: Assessment, config: InitConfig) -> Output:
    advice = f"Wrote {case.file}. Edit it, then run: moot case check {case.file}"
    return Output(case, note=advice) if config.run else Output(advice, case.to_dict())


@command(InitConfig, show=_show_new)
def init(config: InitConfig) -> Assessment:
    """Write the debate safety case. With `run`, bind its error rates and risk, and draw the page.

    A gate's run, or one that graded logs, needs a random sample of labels. If it has none, this
    draws a sheet for an expert and stops. Run it again once the sheet is filled in.
    """
    from moot.case.template import write_for_run, write_template

    if not config.run:
        write_template(config.file, {}, {})
        return check(config.file)
    write_for_run(config, config.run)
    return render(config.file)


def _show_pinned(ids: list[str], _: PinConfig) -> Output:
    return Output(f"Pinned {', '.join(ids) or 'nothing'}.", {"pinned": ids})


@command(PinConfig, show=_show_pinned)
def pin(config: PinConfig) -> list[str]:
    """Record the hash of each new piece of evidence, and list those whose hash changed."""
    from moot.case.pinning import pin_evidence

    return pin_evidence(config.file, config.ids)


@command(CaseConfig, show=lambda case, _: Output(case, status=int(not case.supported)))
def check(config: CaseConfig) -> Assessment:
    """Check the evidence, and find which claims are supported.

    The command exits 1 unless the top claim is supported.
    """
    from moot.case.assessment import assess
    from moot.case.nodes import read_case

    return assess(read_case(config.file))


def _show_drawn(case: Assessment, _: RenderConfig) -> Output:
    return Output(f"The top claim is {case.status}. Report: {case.report}", case.to_dict())


@command(RenderConfig, show=_show_drawn)
def render(config: RenderConfig) -> Assessment:
    """Draw the case as a page, and as a picture."""
    from moot.case.drawing import case_html, case_svg

    formats = {".html": case_html, ".svg": case_svg}
    if config.out and config.out.suffix.lower() not in formats:
        raise InputError(f"{config.out} should end in .html or .svg.")
    case = check(config.file)
    paths = [config.out] if config.out else [*map(config.file.with_suffix, formats)]
    for path in paths:
        with replacing(path) as draft:
            draft.write_text(formats[path.suffix.lower()](case), encoding="utf-8")
    return replace(case, report=paths[0])


@command(ExampleConfig, resumable=True)
def example(config: ExampleConfig) -> Assessment:
    """Train, audit and test a pixel debater, and write the case that this supports."""
    from moot.case.template import write_pixel_example

    return render(write_pixel_example(config))
