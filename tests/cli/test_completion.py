"""Tab, in real shells."""

import os
import shutil
import subprocess

import pexpect
import pytest

SHELLS = {
    "bash": (["--norc"], 'eval "$(cat script)"'),
    "zsh": (["--no-rcs"], 'bindkey -e; eval "$(cat script)"'),
    "fish": (["--no-config"], "cat script | source"),
}
COMPLETED = {
    "tun": "tune-os",
    "up --reboot-n": "up --reboot-node",
    "plan --backend vu": "plan --backend vulkan",
    "autotune --goal gen": "autotune --goal generation",
    "status -i my-inv": "status -i my-inventory.yml",
    "completion fi": "completion fish",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tasks_flags_values_and_files_are_completed(lw, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "script").write_text(lw("completion", shell).out)
    (tmp_path / "my-inventory.yml").touch()
    (tmp_path / "lw").write_text('#!/bin/sh\necho "<$*>"\n')
    (tmp_path / "lw").chmod(0o755)
    options, load = SHELLS[shell]
    env = {
        "PATH": os.defpath,
        "HOME": str(tmp_path),
        "TERM": "vt100" if shell == "zsh" else "dumb",
        "LC_ALL": "C.UTF-8",
    }
    with pexpect.spawn(shell, options, cwd=tmp_path, env=env, encoding="utf-8", timeout=60) as terminal:
        terminal.sendline(f"{load}; ./lw ready")
        terminal.expect_exact("<ready>")
        for typed, whole in COMPLETED.items():
            terminal.sendline(f"./lw {typed}\t")
            terminal.expect(r"<([\w .-]+)>")
            assert terminal.match[1] == whole


def test_help_lists_each_task_once_and_a_tasks_own_options_first(lw):
    listing, of_up = lw("--help").out, lw("up", "--help").out
    assert [listing.count(f"\n  {name} ") for name in ("up", "tune-os", "import", "completion", "demo")] == [1] * 5
    assert of_up.index("--reboot-node NODE") < of_up.index("-i, --inventory")


def test_help_ends_quietly_when_its_reader_has_gone(lw):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            lw.argv("--help"), env=lw.env | {"PYTHONUNBUFFERED": "1"}, stdout=pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")
