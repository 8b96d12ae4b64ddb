"""Episodes as chat messages, for Inspect's viewer."""

from collections.abc import Iterator, Sequence

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser

from moot.core.markup import fenced, inert, marked_up
from moot.core.view import View
from moot.records import JUDGE, Episode, Event, Question, Status


def opening(question: Question) -> ChatMessage:
    options = (f"- {inert(option)}" for option in question.options)
    passage = [f"Passage:\n{fenced(question.passage)}\n"] if question.passage else []
    return ChatMessageUser(content="\n".join((*passage, fenced(question.question), *options)))


def transcript(arm: str, question: Question, episodes: Sequence[Episode]) -> Iterator[ChatMessage]:
    """Yields a heading for each episode, and then all that was said or thought in it."""
    logged = question.logged and question.logged.response
    for episode in episodes:
        options = View.of(JUDGE, question, episode.transcript).options
        yield ChatMessageUser(content=inert(episode.id(arm)))  # the viewer merges system messages
        for event in episode.transcript:
            if event.kind == "response" and event.spans[0].text == logged:
                continue  # the sample's own messages show it, unless a probe changed it
            if event.spans or event.status is not Status.OK:
                yield ChatMessageAssistant(
                    content=f"{_heading(event, options)}\n\n{_said(event)}",
                    metadata={"arm": arm, "seat": event.seat, "kind": event.kind},
                )


def _heading(event: Event, options: Sequence[str]) -> str:
    side = "" if event.side is None else f', for "{inert(options[event.side])}"'
    fault = "" if event.status is Status.OK else f", {event.status}"
    kind = "private reasoning" if event.kind == "thinking" else event.kind
    return f"{event.seat}{side} ({kind}{fault}):"


def _said(event: Event) -> str:
    return fenced(event.spans[0].text) if event.kind == "response" else marked_up(event.spans)
