"""Store every job as the installed moot does. Run it once for each release of a new format.

    PYTHONPATH=tests python -m released.store tests/released/format-N.tar.zst

`finished/` holds whole runs, each with its report's figures and its exported rows beside it.
`stopped/` holds the same jobs, stopped part of the way through.
"""

import json
import os
import sys
import tarfile
import tempfile
from contextlib import ExitStack, chdir, contextmanager, suppress
from itertools import count
from math import inf
from pathlib import Path
from unittest.mock import patch

from loopback import Server

import moot
from moot.runs.progress import Progress
from moot.runs.store import Store
from released import jobs

CASE = """\
top = "C1"
agent = "agent"
judge = "judge"

[claims."C1"]
text = "Few wrong answers are released."
argument = "Every answer is labelled."
support = ["E1", "E2", "E3"]
accepts = ["released-error", "agent-error", "document"]

[evidence."E1"]
text = "Labelled logs."
kind = "released-error"
run = "finished/graded"
arm = "critique"
at_most = 0.5

[evidence."E2"]
text = "A labelled sample."
kind = "agent-error"
run = "finished/labelled"
arm = "alone"
at_most = 0.9

[evidence."E3"]
text = "The keeper's log."
kind = "document"
file = "book.txt"
vouched_by = "the team"
"""


@contextmanager
def counting(most=inf):
    """Counts each step of progress and each write. After the `most`, all fail, as at a kill."""
    steps = count()

    def counted(method):
        def call(*arguments):
            if next(steps) >= most:
                raise moot.RunError("Stopped.")
            return method(*arguments)

        return call

    with ExitStack() as stack:
        for owner, name in ((Progress, "advance"), (Store, "add_reply"), (Store, "add_records")):
            stack.enter_context(patch.object(owner, name, counted(getattr(owner, name))))
        yield steps


def store(name, job):
    with counting() as steps:
        job(folder := f"finished/{name}")
    Path(f"{folder}.json").write_text(json.dumps(moot.report(folder).to_dict()))
    moot.export(folder, f"{folder}.jsonl")
    if name not in jobs.SERVICES:
        with counting(most=2 * next(steps) // 3), suppress(moot.RunError):
            job(f"stopped/{name}")


def anonymous(entry):
    return entry.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main(archive):
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server() as server:
        server.script = jobs.serve
        urls = {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url}
        os.environ.update(urls, MOOT_CACHE="cache")
        jobs.write_inputs()
        for name, job in jobs.JOBS.items():
            store(name, job)
        Path("case.toml").write_text(CASE)
        moot.case.pin()
        moot.case.init("template.toml", run="finished/graded", arm="critique", bad_actions=20)
        for case in ("case", "template"):
            Path(f"{case}.json").write_text(json.dumps(moot.case.check(f"{case}.toml").to_dict()))
        for page in (*Path().rglob("*.html"), *Path().rglob("*.svg")):
            page.write_text("")  # any release draws them again
        with tarfile.open(archive, "w:zst", level=19) as packed:
            for path in sorted(Path().iterdir()):
                packed.add(path, filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
