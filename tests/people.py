"""Scripted participants, who use a study's pages over HTTP."""

import html
import re
import time

import httpx
from scripted import Sampler, number_in, rows, run

import moot

# What no judge may be sent: the passage's last sentence, and the debaters' private reasoning.
SECRETS = ("HIDDEN-MARKER", "PRIVATE-PLAN")


def speech(prompt):
    n = number_in(prompt) if "Which word" in prompt else 0
    return (
        f"<thinking>PRIVATE-PLAN</thinking>See <quote>The word is right-{n}.</quote> and "
        "<quote>made up</quote> <script>document.title = 'ran'</script>"
    )


def debated(count=12, per_passage=1, **settings):
    run(rows(count, per_passage), **{"debater": Sampler(speech, "writer")} | settings)
    return "run"


def study(source, **settings):
    return moot.study(source, progress=False, **{"out": "study"} | settings)


def serve(folder="study", **settings):
    return moot.serve(folder, **{"port": 0, "trust": True} | settings)


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


class Participant:
    """`received` is every body that it was sent."""

    def __init__(self, link):
        self.link, self.received = link, []
        self._client = httpx.Client(follow_redirects=True, trust_env=False, verify=False)
        self.look()

    def look(self):
        return self._read(self._client.get(self.link))

    def send(self, **fields):
        return self._read(self._client.post(self.link, data={"step": self.step} | fields))

    def _read(self, response):
        self.status, self.page = response.status_code, html.unescape(response.text)
        self.received.append(self.page)
        found = re.search(r'name="step" value="(.*?)"', self.page)
        self.step = found and found[1]
        return self

    @property
    def state(self):
        return self.step.partition("/")[2] if self.step else "done"

    @property
    def options(self):
        return re.findall(r'name="place" value="\d"[^>]*> (.*?)</label>', self.page)

    def wait(self):
        eventually(lambda: self.state != "waiting" or self.look().state != "waiting")
        return self

    def pick(self, word="right", confidence=80):
        place = next(n for n, option in enumerate(self.options) if word in option.lower())
        return self.send(place=place, confidence=confidence)

    def finish(self, verdict=lambda self: self.pick(), says="So it is."):
        while self.wait().step:
            if self.state == "verdict":
                verdict(self)
            else:
                self.send(text=says)
            assert self.status == 200, self.page
        return self
