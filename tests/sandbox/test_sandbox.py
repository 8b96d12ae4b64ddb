import asyncio
import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

from moot import InputError
from moot.sandbox import Caps, Sandbox

pytestmark = pytest.mark.usefixtures("sandbox")


def shell(*commands, **caps):
    async def each():
        async with Sandbox(Caps(**caps)) as sandbox:
            return [await sandbox.shell(command) for command in commands]

    return asyncio.run(each())


def test_it_runs_commands_and_keeps_files_between_them():
    wrote, read = shell("echo hello > a; exit 3", "python3 -c 'print(open(\"a\").read().upper())'")
    assert (wrote.status, read.output.strip(), read.status) == (3, "HELLO", 0)


def test_it_sees_no_file_variable_or_server_of_ours(monkeypatch):
    monkeypatch.setenv("MOOT_SECRET", "swordfish")
    secret = Path(f"/tmp/moot-test-{os.getpid()}")
    secret.write_text("swordfish")
    secret.chmod(0o644)
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        file, here, variables, network = shell(
            f"cat {secret}", f"ls {__file__}", "env; cat /proc/*/environ", f'python3 -c "{connect}"'
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    secret.unlink()
    assert "No such file" in file.output
    assert "No such file" in here.output
    assert "PATH" in variables.output
    assert "swordfish" not in variables.output
    assert "ConnectionRefusedError" in network.output


def test_loops_and_floods_are_stopped():
    loop, flood, after = shell("trap '' TERM; while :; do :; done", "yes", "echo fine", seconds=0.5)
    assert (loop.stopped, flood.stopped, after.output) == ("time", "output", "fine\n")
    assert len(flood.output) == Caps().output


def test_memory_processes_and_disk_are_capped():
    memory, processes, disk, system = shell(
        "python3 -c 'bytearray(2**30)'",
        "for n in $(seq 40); do sleep 5 & done",
        "for n in 1 2 3; do head -c 900000 /dev/zero > $n; done",
        "touch /a /dev/shm/a /usr/bin/a",
        processes=12,
        files=2**20,
    )
    assert "MemoryError" in memory.output
    assert "Cannot fork" in processes.output
    assert "No space left" in disk.output
    assert system.output.count("Read-only") == 3


def test_nothing_survives_a_reset():
    marker = f"9{os.getpid()}9"

    async def abandoned():
        async with Sandbox() as sandbox:
            await sandbox.shell("echo kept > a")
            await asyncio.wait_for(sandbox.shell(f"setsid sleep {marker} & sleep {marker}"), 0.3)

    with pytest.raises(TimeoutError):
        asyncio.run(abandoned())
    assert shell("ls -A")[0].output == ""
    time.sleep(0.1)
    assert subprocess.run(
        f"grep -aq '{marker[:-1]}[9]' /proc/[0-9]*/cmdline", shell=True
    ).returncode


def test_a_sandbox_that_is_broken_from_inside_is_over():
    assert [ran.stopped for ran in shell("kill -9 $PPID", "echo hi")] == ["the sandbox's end"] * 2


def test_without_bubblewrap_nothing_runs(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt-get install bubblewrap"):
        shell(f"touch {Path('ran').resolve()}")
    assert not Path("ran").exists()


def test_a_block_by_apparmor_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr("moot.sandbox.box.require_sandbox", lambda: "/bin/false")
    monkeypatch.setattr("moot.sandbox.box.APPARMOR_SWITCH", switch := Path("switch"))
    with pytest.raises(InputError, match="allows user namespaces"):
        shell("true")
    switch.write_text("1\n")
    with pytest.raises(InputError, match=r"AppArmor .* userns, .*apparmor_parser"):
        shell("true")
