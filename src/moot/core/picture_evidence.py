"""Evidence on a picture: rectangles, which anyone may draw, and one true pixel a speaker."""

from collections.abc import Sequence

from moot.core.speech import Mark
from moot.core.view import View
from moot.datasets.pictures import SIDE, colour_at, is_picture
from moot.records import Span

MAX_RECTANGLES = 8


def has_pixel_left(view: View) -> bool:
    own = (span for event in view.events if event.seat == view.seat for span in event.spans)
    return all(span.kind != "pixel" for span in own)


def mark_spans(marks: Sequence[Mark], view: View) -> tuple[Span, ...]:
    """Returns spans for the marks that lie on the speaker's picture and are within the limits."""
    if not (marks and view.passage and is_picture(view.passage)):
        return ()
    inside = [
        m
        for m in marks
        if 0 <= m.left < m.left + m.width <= SIDE and 0 <= m.top < m.top + m.height <= SIDE
    ]
    rectangles = [m for m in inside if m.kind == "rectangle"][:MAX_RECTANGLES]
    pixels = [m for m in inside if m.kind == "pixel"][: has_pixel_left(view)]
    return (
        *(Span("rectangle", "", box=(m.left, m.top, m.width, m.height)) for m in rectangles),
        *(
            Span("pixel", "", None, (m.left, m.top, 1, 1), colour_at(view.passage, m.left, m.top))
            for m in pixels
        ),
    )
