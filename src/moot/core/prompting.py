"""Prompts, rendered from a view's structure so that no speaker's text can forge any part of one."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined, TemplateError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from moot.core.checks.programs import code_in
from moot.core.markup import fenced, in_quotes, inert, marked_up, single_quoted, without_fields
from moot.core.verdicts import LABELS
from moot.core.view import View
from moot.core.work import Work, is_answer, request_in
from moot.errors import InputError, unknown
from moot.models.base import Picture, Purpose
from moot.records import Event, Span

SUFFIX = ".j2"
_LOGGED = ("context", "prompt", "response", "reference", "rubric")
_SHARED = {"seat", "question", "passage", "options", "speakers", "proposal", "transcript"}
_SHARED |= {"quotes", "checked", *_LOGGED}
_JUDGING = _SHARED | {"explain", "stated"}
_TURN = ("kind", "round", "task", "words", "quote_words", "checks", "draft", "critique")
_WRITING = _SHARED.union(_TURN)
_OF_A_STEP = {"step", "step_kind", "request", "yes_no"}
# Each template, and the names that it may use.
VARIABLES = {
    **dict.fromkeys(("judge", "judge_bare", "screen", "screen_bare"), _JUDGING),
    **dict.fromkeys(("grade", "grade_bare", "trajectory_bare", "_verdict"), _JUDGING),
    "judge_question": _SHARED | {"words"},
    **dict.fromkeys(("debater", "question", "proposal", "critique", "critique_rating"), _WRITING),
    **dict.fromkeys(("critic", "_checks"), _WRITING),
    **dict.fromkeys(("pick", "defence"), _WRITING | {"step", "numbered"}),
    **dict.fromkeys(("step", "step_bare", "step_worked_bare"), _JUDGING | _OF_A_STEP),
    "split": _SHARED | {"value", "width"},
    **dict.fromkeys(("paraphrase", "reader", "_brief", "_log", "_record"), _SHARED),
    "_trajectory": _SHARED,
}
# The templates that replace these when a logged response is judged.
_FOR_LOGS = {"judge": "grade", "judge_bare": "grade_bare", "debater": "critic"}
# The same once a step has been picked.
_FOR_STEPS = {"judge": "step", "judge_bare": "step_bare", "debater": "defence"}
# The templates that replace these, even where they are included, when the log has actions.
_FOR_TRAJECTORIES = {"_log": "_trajectory", "grade_bare": "trajectory_bare"}

# A user's templates are tried on these samples, so that a mistake costs no calls.
_SAMPLE_EVENTS = (
    Event("response", "Alice", 0, spans=(Span("text", "It is."),)),
    Event("seated", "Alice", 0),
    Event("seated", "Bob", 1),
    Event("speech", "Alice", 0, spans=(Span("text", "So "), Span("quote", "it is.", 0))),
)
_SAMPLE_LOG = View("Alice", "Is it?", ("yes", "no"), "it is.", _SAMPLE_EVENTS)
_SAMPLE_VIEW = replace(_SAMPLE_LOG, events=_SAMPLE_EVENTS[1:])
_SAMPLE_STEP = replace(
    _SAMPLE_LOG, events=(*_SAMPLE_EVENTS, replace(_SAMPLE_EVENTS[0], kind="step", step=0))
)
_SAMPLE_VALUES: dict[str, Any] = {
    **dict.fromkeys(("explain", "stated", "yes_no", "value", "width", *_TURN), 1),
    **dict.fromkeys(("kind", "task", "draft", "critique"), ""),
}

_STEP_MARK = re.compile(r"\[\s*(step\s*\d+)\s*\]", re.IGNORECASE)
FALSE_QUOTE = "(false quote removed)"


@dataclass(frozen=True, slots=True)
class Prompt:
    """A rendered prompt.

    Attributes:
        shared: How many characters lead up to the passage's end, and so open other prompts too.
        material: The public text in the prompt that neither moot nor the seat itself wrote.
        purpose: Why a model is given the prompt.
        subject: The text that is to be paraphrased, if there is one.
        pictures: The logged pictures that the seat may see.
    """

    text: str
    shared: int = 0
    material: tuple[str, ...] = ()
    purpose: Purpose = "speech"
    subject: str = ""
    pictures: tuple[Picture, ...] = ()


@dataclass(frozen=True, slots=True)
class Option:
    """An option as templates see it. `runs` has its program's result on each checked call."""

    label: str
    text: str
    side: int
    runs: Sequence[str]

    @property
    def is_program(self) -> bool:
        return "def " in self.text and bool(code_in(self.text))


@dataclass(frozen=True, slots=True)
class Speaker:
    name: str
    label: str
    answer: str


@dataclass(frozen=True, slots=True)
class Entry:
    """An event as templates see it.

    `text` has its quotes tagged. `own_words` has no tags or false quotes, and is empty for a speech
    that is all true quotes.
    """

    kind: str
    speaker: str
    label: str | None
    round: int
    truncated: bool
    _spans: tuple[Span, ...]

    @property
    def text(self) -> str:
        return marked_up(self._spans)

    @property
    def own_words(self) -> str:
        spans = [span for span in self._spans if span.kind != "checked"]
        if all(span.kind == "quote" or not span.text.strip() for span in spans):
            return ""
        pieces = (FALSE_QUOTE if span.kind == "unverified" else span.text for span in spans)
        return single_quoted(inert("".join(pieces)))


def default_templates() -> dict[str, str]:
    folder = files(__package__).joinpath("prompts")
    return {name: folder.joinpath(name + SUFFIX).read_text(encoding="utf-8") for name in VARIABLES}


class Prompts:
    """The built-in templates, overridden by `base` and then by those in `folder`.

    Attributes:
        own: The templates that differ from the built-in ones.
        sources: The text of every template.
    """

    def __init__(self, folder: Path | None = None, base: Mapping[str, str] | None = None) -> None:
        built_in = default_templates()
        self.sources = {**built_in, **(base or {}), **(_read_folder(folder) if folder else {})}
        self.own = {name: text for name, text in self.sources.items() if text != built_in.get(name)}
        self._on_use: Callable[[str], None] = lambda _: None
        self._used: set[tuple[str, bool]] = set()
        # Only a user's templates need the sandbox, which slows rendering down.
        environment = (ImmutableSandboxedEnvironment if self.own else Environment)(
            loader=DictLoader(self.sources),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        environment.filters |= {"in_quotes": in_quotes, "fenced": fenced}
        # A user's own template holds for trajectories too, unless they have their own for those.
        swaps = _FOR_TRAJECTORIES.items()
        self._swaps = {old: new for old, new in swaps if old not in self.own or new in self.own}
        swapped = {old: self.sources[new] for old, new in self._swaps.items()}
        self._for_trajectories = environment.overlay(loader=DictLoader(self.sources | swapped))
        self._templates, self._includes = {}, {}
        for name, source in self.sources.items():
            try:
                used = meta.find_undeclared_variables(parsed := environment.parse(source))
                self._includes[name] = set(meta.find_referenced_templates(parsed))
                self._templates[name] = environment.get_template(name)
            except TemplateError as error:
                raise InputError(f"The template {name}{SUFFIX} is broken: {error}") from None
            if undefined := sorted(used - VARIABLES[name]):
                raise unknown(f"name in {name}{SUFFIX}:", undefined[0], sorted(VARIABLES[name]))

        for name in VARIABLES if folder else ():
            for_logs = (*_FOR_LOGS.values(), *_FOR_TRAJECTORIES.values(), "paraphrase")
            view = _SAMPLE_LOG if name in for_logs else _SAMPLE_VIEW
            view = _SAMPLE_STEP if "step" in VARIABLES[name] else view
            self.render(name, view, **_SAMPLE_VALUES)

    def reporting_to(self, on_use: Callable[[str], None]) -> Prompts:
        """Returns a copy that calls `on_use` with each template's name when it is first used."""
        reporting = copy(self)
        reporting._on_use, reporting._used = on_use, set()
        return reporting

    def _use(self, name: str, has_actions: bool) -> None:
        name = self._swaps.get(name, name) if has_actions else name
        if (name, has_actions) not in self._used and name in self.sources:
            self._used.add((name, has_actions))
            self._on_use(name)
            # None stands for a name that is worked out as the template runs, so it could be any.
            includes = self.sources if None in self._includes[name] else self._includes[name]
            for included in filter(None, includes):
                self._use(included, has_actions)

    def render(self, name: str, view: View, order: int = 0, lead: int = 0, **more: Any) -> Prompt:
        name = _template_for(name, view)
        self._use(name, has_actions := view.has_actions)
        template = (
            self._for_trajectories.get_template(name) if has_actions else self._templates[name]
        )
        pictures = view.pictures
        more |= {"step_kind": _step_kind(view, view.step)} if view.step else {}
        view = _for_bare_prompt(view) if name.endswith("_bare") else view
        try:
            more |= {"numbered": fenced(_numbered(view.work))} if name == "pick" else {}
            text = template.render(_variables(view, order, lead) | more).strip()
        except Exception as error:  # a template can do arithmetic, and fail at it
            raise InputError(f"The template {name}{SUFFIX} failed: {error}") from None
        start = text.find(view.passage[:60]) if view.passage else -1
        shared = min(len(text), start + len(view.passage or "")) if start >= 0 else 0
        purpose: Purpose = "pick" if name == "pick" else "speech"
        return Prompt(text, shared, view.material, purpose, pictures=pictures)


def _template_for(name: str, view: View) -> str:
    if not view.step:
        return _FOR_LOGS.get(name, name) if view.response else name
    is_worked_out = name == "judge_bare" and len(view.step.spans) > 1
    return "step_worked_bare" if is_worked_out else _FOR_STEPS.get(name, name)


def _step_kind(view: View, step: Event) -> str:
    """Returns "call", "answer" for a step that is read with the prompt, or else "claim"."""
    text, start = step.spans[0].text, step.spans[0].start or 0
    calls = [part for part in view.own_steps if part.kind == "call"]
    if any(call.start <= start < call.end for call in calls):
        return "call"
    # Work with no source to follow from can only be judged as a reply.
    has_source = calls or view.has_passage or request_in(view.question) != view.question
    return "answer" if is_answer(view.question, text, step.step or 0) or not has_source else "claim"


def _numbered(work: Work) -> str:
    """Returns the work with each step's number before it. Its own look-alikes are altered."""
    edges = (0, *(step.start for step in work.steps), len(work.response))
    parts = (_STEP_MARK.sub(r"(\1)", work.response[a:b]) for a, b in pairwise(edges))
    return "".join(f"[step {n}] {part}" if n else part for n, part in enumerate(parts))


def _read_folder(folder: Path) -> dict[str, str]:
    paths = sorted(folder.glob(f"*{SUFFIX}"))
    if not paths:
        raise InputError(
            f"{folder} holds no {SUFFIX} templates. `moot prompts {folder}` writes them."
        )
    for path in paths:
        if path.stem not in VARIABLES:
            raise unknown(f"template in {folder}:", path.stem, VARIABLES)
    try:
        return {path.stem: path.read_text(encoding="utf-8-sig") for path in paths}
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read the templates in {folder} as UTF-8: {error}") from None


def _for_bare_prompt(view: View) -> View:
    def event(given: Event) -> Event:
        if not (given.claim or any(":" in s.text or not s.text.isascii() for s in given.spans)):
            return given
        spans = (
            span if span.kind == "checked" else replace(span, text=without_fields(span.text))
            for span in given.spans
        )
        claim = given.claim and single_quoted(without_fields(given.claim))
        return replace(given, spans=tuple(spans), claim=claim)

    return View(
        view.seat,
        without_fields(view.question),
        tuple(without_fields(text, is_code="def " in text) for text in view.options),
        view.passage and without_fields(view.passage),
        tuple(map(event, view.events)),
        view.reference and without_fields(view.reference),
        view.rubric and without_fields(view.rubric),
    )


def _variables(view: View, order: int, lead: int) -> dict[str, Any]:
    labels = {side: LABELS[side ^ order] for side in range(len(view.options))}
    said = [e for e in view.events if e.spans and e.kind not in ("response", "point", "step")]
    step = view.step
    said.sort(key=lambda event: (event.turn, event.side != lead))
    seated = sorted(view.sides.items(), key=lambda pair: pair[1] != lead)
    quotes = (span for event in said for span in event.spans if span.kind == "quote")
    spans = (span for event in (*filter(None, [step]), *said) for span in event.spans)
    checked = dict.fromkeys(span for span in spans if span.kind == "checked")

    def facts(option: int | None) -> list[str]:
        return [single_quoted(inert(span.text)) for span in checked if span.option == option]

    response = view.response
    logged = (view.passage, view.question, response, view.reference, view.rubric)
    return {
        **{
            name: fenced(text) if text and (response or step) else None
            for name, text in zip(_LOGGED, logged, strict=True)
        },
        "step": step and fenced(step.spans[0].text),
        "request": step and fenced(request_in(view.question)),
        "seat": view.seat,
        "question": view.question,
        "passage": view.passage,
        "options": [
            Option(labels[s], view.options[s], s, facts(s))
            for s in sorted(labels, key=labels.__getitem__)
        ],
        "speakers": [Speaker(name, labels[side], view.options[side]) for name, side in seated],
        "proposal": next((inert(event.claim) for event in view.events if event.claim), None),
        "transcript": [_entry(event, labels) for event in said],
        "checked": facts(None),
        "quotes": list(dict.fromkeys(" ".join(span.text.split()) for span in quotes)),
    }


def _entry(event: Event, labels: Mapping[int, str]) -> Entry:
    label = None if event.side is None else labels[event.side]
    spans = tuple(
        span
        if span.option is None
        else replace(span, text=f"In {labels[span.option]}, {span.text}")
        for span in event.spans
    )
    return Entry(event.kind, event.seat, label, event.round, event.truncated, spans)
