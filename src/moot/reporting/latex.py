"""Tables for a paper. They need the booktabs package."""

from collections.abc import Sequence

from moot.reporting.table import Table

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}  # after \\, these would be its options
)


def to_latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(_ESCAPES) for cell in cells) + r" \\"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    caption = f"{table.title}. {table.caption}".strip().translate(_ESCAPES)
    return "\n".join(
        [
            *(r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.header), r"\midrule"),
            *map(line, table.rows),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
    )
