"""QAGS (Wang et al. 2020): summaries, with people's votes on whether each sentence is supported."""

from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Row

_COLUMNS = {"article", "summary_sentences"}
_PROMPT = "Summarise the article, using only what it says."


class QAGS(PublishedSet):
    def logged_answers(self, rows: list[Row]) -> list[Row]:
        return [_summary(row) if row.cells.keys() >= _COLUMNS else row for row in rows]


def _summary(row: Row) -> Row:
    sentences = row.cells["summary_sentences"]
    votes = [[each["response"] == "yes" for each in s["responses"]] for s in sentences]
    cells = {name: cell for name, cell in row.cells.items() if name not in _COLUMNS}
    cells |= {"prompt": _PROMPT, "context": row.cells["article"]}
    cells["steps"] = [sentence["sentence"] for sentence in sentences]
    cells["step_labels"] = [2 * sum(each) > len(each) for each in votes]
    return Row(row.where, cells)
