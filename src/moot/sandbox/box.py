"""A sandbox, which has no network, none of the user's files or variables, and capped resources."""

import asyncio
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from moot.errors import InputError

PYTHON = "/usr/bin/python3"
# The rest of /usr is left out, since users and containers keep their own code there.
_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/etc/alternatives")
_LINKS = ("bin", "lib", "lib64")
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_NOBODY = 65534
# The time allowed, beyond a command's own, for the sandbox to start and to answer.
_GRACE_SECONDS = 10.0
_INSTALL = "On Debian or Ubuntu, run: sudo apt-get install bubblewrap python3"


@dataclass(frozen=True)
class Caps:
    """A sandbox's limits. `seconds` and `output` are for a command, and `memory` for a process."""

    seconds: float = 10
    memory: int = 512 * 2**20  # in bytes, as are `files` and `output`
    processes: int = 32
    files: int = 64 * 2**20
    output: int = 16 * 2**10


@dataclass(frozen=True)
class Ran:
    """A command's result. If a cap ended it, `stopped` names the cap and `status` is None."""

    output: str
    status: int | None = None
    stopped: str | None = None


_RAN = TypeAdapter(Ran)


def require_sandbox() -> str:
    """Returns the path of bubblewrap, or raises `InputError` if code cannot be run here."""
    if sys.platform != "linux":
        raise InputError("moot runs code only under bubblewrap, which needs Linux.")
    if not ((bwrap := shutil.which("bwrap")) and Path(PYTHON).exists()):
        raise InputError(f"moot runs code only under bubblewrap, with {PYTHON}. {_INSTALL}")
    return bwrap


def _remedy() -> str:
    if not (APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1"):
        return "It needs version 0.8 or later, and a kernel that allows user namespaces."
    profile = f"abi <abi/4.0>, profile bwrap {require_sandbox()} flags=(unconfined) {{ userns, }}"
    return (
        "AppArmor denies it user namespaces, as it does on Ubuntu from 24.04. To allow them, run: "
        f"echo {shlex.quote(profile)} | sudo tee /etc/apparmor.d/bwrap "
        "&& sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
    )


class Sandbox:
    """An open sandbox. Its files are in memory, and are lost when its `async with` block ends."""

    def __init__(self, caps: Caps | None = None) -> None:
        self.caps, self.is_alive = caps or Caps(), True

    async def __aenter__(self) -> Self:
        # Linux exempts root from the cap on processes.
        user: dict[str, Any] = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        self._process = await asyncio.create_subprocess_exec(
            require_sandbox(),
            *_arguments(self.caps),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env={},
            cwd="/",
            limit=8 * self.caps.output + 1024,
            **(user if os.geteuid() == 0 else {}),
        )
        try:
            if (greeting := await self._line(_GRACE_SECONDS)) != b"ready\n":
                said = greeting.decode(errors="replace").strip().rstrip(".")
                raise InputError(f"bubblewrap cannot start here: {said}. {_remedy()}")
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self.is_alive = False
        with suppress(ProcessLookupError):
            self._process.kill()
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.close()
        while await self._process.stdout.read(2**16):  # the pipe closes when all inside are dead
            pass
        await self._process.wait()

    async def shell(self, command: str, seconds: float | None = None, stdin: str = "") -> Ran:
        return await self._ask({"command": command, "stdin": stdin}, seconds)

    async def call(self, program: str, call: str) -> Ran:
        """Runs `call` on `program`. The output is what it returns or raises, not what it prints."""
        return await self._ask({"program": program, "call": call}, None)

    async def _ask(self, request: dict[str, str], seconds: float | None) -> Ran:
        seconds = min(self.caps.seconds, self.caps.seconds if seconds is None else seconds)
        assert self._process.stdin
        if self.is_alive:
            self._process.stdin.write(json.dumps({**request, "seconds": seconds}).encode() + b"\n")
            with suppress(ValueError):  # what runs inside can break or kill its supervisor
                return _RAN.validate_json(await self._line(seconds + _GRACE_SECONDS))
            await self.close()
        return Ran("", stopped="the sandbox's end")

    async def _line(self, seconds: float) -> bytes:
        assert self._process.stdout
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._process.stdout.readline(), seconds)
        return b""


def _arguments(caps: Caps) -> Iterator[str]:
    yield from ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL")
    yield from ("--die-with-parent", "--new-session", "--hostname", "sandbox", "--clearenv")
    for name, value in {"PATH": "/usr/bin", "HOME": "/tmp", "PYTHONHASHSEED": "0"}.items():
        yield from ("--setenv", name, value)
    for folder in _SYSTEM:
        yield from ("--ro-bind-try", folder, folder)
    for name in _LINKS:
        yield from ("--symlink", f"usr/{name}", f"/{name}")
    yield from ("--proc", "/proc", "--dev", "/dev", "--size", str(caps.files), "--tmpfs", "/tmp")
    yield from ("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp")
    supervisor = files(__package__).joinpath("supervisor.py").read_text(encoding="utf-8")
    yield from (PYTHON, "-S", "-c", supervisor, json.dumps(asdict(caps)))
