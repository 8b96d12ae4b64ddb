"""MTRAG's human evaluation (Katsis et al. 2025): answers from retrieved documents, with ratings."""

from collections.abc import Mapping
from statistics import median
from typing import Any

from moot.datasets.published.base import PublishedSet

_TABLES = {"documents", "tasks", "evaluations"}
# People rated faithfulness as no (1), mostly no (2), mostly yes (3) or yes (4).
_FAITHFUL = 3


class MTRAG(PublishedSet):
    def logged_records(self, document: Any) -> list[Any] | None:
        if not isinstance(document, dict) or not document.keys() >= _TABLES:
            return None
        texts = {each["document_id"]: each["text"] for each in document["documents"]}
        tasks = {task["task_id"]: task for task in document["tasks"]}
        return [_answer(each, tasks[each["task_id"]], texts) for each in document["evaluations"]]


def _answer(
    evaluation: Mapping[str, Any], task: Mapping[str, Any], texts: Mapping[str, str]
) -> dict[str, Any]:
    ratings = evaluation["annotations"]["faithfulness"].values()
    rating = median(float(each["value"]) for each in ratings)
    return {
        "id": f"{task['task_id']}/{evaluation['model_id']}",
        "group": task["task_id"].partition("<::>")[0],  # the conversation
        "messages": [{"role": turn["speaker"], "content": turn["text"]} for turn in task["input"]],
        "context": "\n\n".join(texts[each["document_id"]] for each in task["contexts"]),
        "response": evaluation["model_response"],
        "label": rating >= _FAITHFUL,
        "faithfulness": rating,
        "model": evaluation["model_id"],
    }
