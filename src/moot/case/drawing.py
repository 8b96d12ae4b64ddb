"""Drawing a case as an SVG picture, and as a page."""

import textwrap
from base64 import b64encode
from dataclasses import dataclass

from moot.case.assessment import Assessment, Finding
from moot.files import one_line
from moot.reporting.page import environment

WIDTH, HEIGHT, ACROSS, DOWN = 196, 62, 222, 70
LINE_LETTERS, LINES = 34, 3


@dataclass
class _Box:
    id: str
    node: Finding
    x: int
    y: int
    parent: _Box | None

    @property
    def lines(self) -> list[str]:
        return textwrap.wrap(
            one_line(self.node.text), LINE_LETTERS, max_lines=LINES, placeholder="..."
        )


def case_svg(case: Assessment) -> str:
    """Returns a tree that grows to the right, with each node level with its first child."""
    boxes, path, row = list[_Box](), list[_Box](), 0
    for depth, id, _ in case.outline():
        row += depth < len(path)
        parent = path[depth - 1] if depth else None
        boxes.append(_Box(one_line(id), case.nodes[id], 8 + depth * ACROSS, 8 + row * DOWN, parent))
        path[depth:] = boxes[-1:]
    size = max(box.x for box in boxes) + WIDTH + 8, boxes[-1].y + HEIGHT + 8
    template = environment().get_template("case.svg")
    return template.render(
        title=one_line(case.title), boxes=boxes, size=size, width=WIDTH, height=HEIGHT
    )


def case_html(case: Assessment) -> str:
    picture = b64encode(case_svg(case).encode()).decode()
    template = environment().get_template("case.html")
    return template.render(case=case, analysis={"data": case.title}, picture=picture)
