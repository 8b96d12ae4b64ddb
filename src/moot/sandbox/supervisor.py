"""The program inside the sandbox. It runs on the system's Python, and answers a request a line."""

import ctypes
import json
import os
import resource
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any

_SET_DUMPABLE = 4


def serve(caps: Any) -> None:
    for kind, most in (
        (resource.RLIMIT_AS, caps["memory"]),
        (resource.RLIMIT_NPROC, caps["processes"]),
        (resource.RLIMIT_FSIZE, caps["files"]),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (most, most))
    # This stops a command from tracing this process or writing to its pipes.
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0)
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(_run(json.loads(line), caps["output"])), flush=True)


def _run(request: Any, most: int) -> Any:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            (_shell if "command" in request else _call)(request, writing)
        finally:
            os._exit(1)
    os.close(writing)
    ended, deadline = os.pidfd_open(child), time.monotonic() + request["seconds"]
    output, stopped, watched = b"", None, [reading, ended]
    while not stopped:
        ready = select.select(watched, [], [], max(0, deadline - time.monotonic()))[0]
        if reading in ready:
            output += (chunk := os.read(reading, most + 1))
            watched = watched if chunk else [ended]
        elif ready:
            break
        stopped = (
            "output" if len(output) > most else "time" if time.monotonic() > deadline else None
        )
    os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(ProcessLookupError):
        while True:  # until this is the only process in the sandbox
            os.kill(-1, signal.SIGKILL)
            time.sleep(0.001)
    os.close(reading)
    os.close(ended)
    text = output[:most].decode(errors="replace")
    return {"output": text, "status": None if stopped else status, "stopped": stopped}


def _shell(request: Any, out: int) -> None:
    os.write(given := os.memfd_create("stdin"), request["stdin"].encode(errors="replace"))
    os.lseek(given, 0, os.SEEK_SET)
    for source, target in ((given, 0), (out, 1), (out, 2)):
        os.dup2(source, target)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", request["command"]])


def _call(request: Any, out: int) -> None:
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    names, result = {"__name__": "program"}, "unloadable"
    with suppress(BaseException):
        exec(request["program"], names)
        try:
            result = f"returns {eval(request['call'], names)!r}"
        except BaseException as error:
            result = f"raises {type(error).__name__}"
    os.write(out, result.encode(errors="replace"))
    os._exit(0)


if __name__ == "__main__":
    if os.getpid() != 2:  # anywhere but in a fresh sandbox, it would kill the user's processes
        sys.exit("This runs only inside moot's sandbox.")
    serve(json.loads(sys.argv[1]))
