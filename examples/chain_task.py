"""A task for amplification. Try it with: moot train amplify examples/chain_task.py:Chain"""

from itertools import pairwise

from moot.train import Task


class Chain(Task):
    """Each name points to the next. Which is at the end of the chain?"""

    words = ("next", "end", "none")
    width, most_subquestions = 3, 2

    def __init__(self, size, rng):
        self.names = rng.sample([f"n{number}" for number in range(size)], size)
        cut = rng.randrange(1, size)
        chains = self.names[:cut], self.names[cut:]
        self.next = {a: b for chain in chains for a, b in pairwise(chain)}
        self.ends = {name: chain[-1] for chain in chains for name in chain}
        self.facts = [("next", name, self.next.get(name, "none")) for name in self.names]

    def question(self, rng):
        return ("end", rng.choice(self.names))

    def look_up(self, question, rng):
        return self.next.get(question[1], "none") if question[0] == "next" else None

    @staticmethod
    def decompose(question):
        after = yield ("next", question[1])
        return question[1] if after == "none" else (yield ("end", after))

    def right_answers(self, question):
        return [self.ends[question[1]]]
