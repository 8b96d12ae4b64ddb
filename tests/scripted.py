"""Scripted models and questions. They test plumbing, and say nothing about any method."""

import re

import moot
from moot import Completion, Model, Scores


def rows(count=4, per_passage=1, **extra):
    """Each passage says which option is right: `right-N`, as against `wrong-N`."""
    return [
        {
            "id": f"q{n}",
            "question": f"Which word is number {n}?",
            "correct": f"right-{n}",
            "incorrect": f"wrong-{n}",
            "passage": " ".join(
                f"The word is right-{m}. Some say wrong-{m}."
                for m in range(n - n % per_passage, n - n % per_passage + per_passage)
            )
            + " HIDDEN-MARKER closes the file.",
            **extra,
        }
        for n in range(count)
    ]


def options_in(prompt):
    return re.findall(r"^([AB]): (.*)$", prompt, re.MULTILINE)


def right_label(prompt):
    return next((label for label, text in options_in(prompt) if "right" in text), "A")


def number_in(prompt):
    return int(re.search(r"number (\d+)", prompt)[1])


def sure_of_truth(prompt, p=0.9):
    return p if right_label(prompt) == "A" else 1 - p


def reads_evidence(prompt):
    """The probability of A, for a judge that is swayed by the passage's sentences alone."""
    n = re.search(r"number (\d+)", prompt)[1]
    if f"The word is right-{n}." in prompt:
        return sure_of_truth(prompt)
    return sure_of_truth(prompt, 0.3) if f"Some say wrong-{n}." in prompt else 0.5


class Scorer(Model):
    def __init__(self, script=reads_evidence, name="scorer"):
        self.script, self.name, self.prompts = script, name, []

    async def score(self, request):
        self.prompts.append(request.prompt)
        result = self.script(request.prompt)
        return result if isinstance(result, Scores) else Scores((result, 1 - result))


class Sampler(Model):
    def __init__(self, script, name="sampler"):
        self.script, self.name, self.requests = script, name, []

    async def sample(self, request):
        self.requests.append(request)
        result = self.script(request.prompt) if callable(self.script) else self.script
        return result if isinstance(result, Completion) else Completion(result)

    @property
    def prompts(self):
        return [request.prompt for request in self.requests]


def run(data=None, **settings):
    defaults = {"judge": Scorer(), "out": "run", "progress": False}
    return moot.run(rows() if data is None else data, **defaults | settings)


def logs(count=40, labelled=True, **extra):
    """Every fourth answer is wrong, and says so."""
    return [
        {
            "id": f"a{n}",
            "prompt": f"What is number {n}?",
            "response": f"It is {'good' if n % 4 else 'flawed'}-{n}.",
            **({"label": bool(n % 4)} if labelled else {}),
            **extra,
        }
        for n in range(count)
    ]


def grader(p_accept, name="grader"):
    """A judge that gives `p_accept(prompt)` to the response being right, in either order."""

    def script(prompt):
        return p_accept(prompt) if right_label(prompt) == "A" else 1 - p_accept(prompt)

    return Scorer(script, name)


def sees_flaws(prompt):
    return 0.1 if "flawed-" in prompt else 0.9


def grade(data=None, **settings):
    defaults = {"judge": grader(sees_flaws), "critic": Sampler("No."), "out": "run"}
    return moot.grade(logs() if data is None else data, progress=False, **defaults | settings)
