"""The README's install and the three job pages, typed at a terminal as they are printed.

What differs in the lab, such as addresses and the engine's source, goes in `host_vars` beside the page's inventory.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from devtools import kit
from devtools.lab.images import PASSWORD
from llamawright.literal_yaml import write_literal_yaml
from support import debs
from support.command import ROOT, Command
from support.fleet import Fleet, argv_on
from support.hub import Hub
from support.node import ProxmoxGuest

pytestmark = pytest.mark.full

ANSWERS = {r"continue connecting[^?]*\? ": "yes", "sudo password: ": PASSWORD, r"\[y/N\] ": "y"}
DRIVER = "mesa-vulkan-drivers"


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text())


def commands(page):
    return [line.partition("#")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (install,) = (block for block in blocks("README.md", "sh") if "pip install" in block)
    script = f'python3.15() {{ "$0" "$@"; }}\n{install.replace("~", str(home))}'
    subprocess.run(["bash", "-ec", script, sys.executable], cwd=ROOT, check=True)
    return home


class Reader(Command):
    def __init__(self, home, folder, cache):
        super().__init__(folder, cache, [home / ".local/bin/llamawright"])
        self.env |= {"HOME": str(folder), "NO_COLOR": "1"}
        self.config = folder / "config/llamawright"

    def type(self, command):
        program, *arguments = command.split()
        assert program == "llamawright"
        terminal = pexpect.spawn(self.program[0], arguments, cwd=self.folder, env=self.env, encoding="utf-8")
        said = ""
        while (prompt := terminal.expect([*ANSWERS, pexpect.EOF], timeout=1200)) < len(ANSWERS):
            said += terminal.before + terminal.after
            terminal.sendline(list(ANSWERS.values())[prompt])
        said += terminal.before
        print(f"$ {command}\n{said[-2500:]}")
        assert (terminal.wait(), "Traceback" in said) == (0, False)
        return said

    def start(self, page, **hosts):
        """Returns the name of the page's model."""
        inventory = self.config / "hosts.yml"
        assert str(inventory) in self.type("llamawright init").replace("\r\n", "")
        inventory.write_text(text := blocks(page, "yaml")[0])
        (self.config / "host_vars").mkdir()
        for host, variables in hosts.items():
            write_literal_yaml(self.config / f"host_vars/{host}.yml", json.loads(json.dumps(variables)))
        return re.search(r"model: \"?([\w./:-]+)", text)[1]

    def publish(self, hub, model):
        repo, quant = model.split(":")
        hub.publish(repo, {f"model-{quant}.gguf": kit.smollm().read_bytes()})
        self.env["HF_ENDPOINT"] = hub.url


@pytest.fixture
def reader(home, tmp_path, shared_cache):
    return Reader(home, tmp_path, shared_cache)


def test_a_fresh_mini_pc(reader, new_guest, engine_git):
    page = "docs/mini-pc.md"
    with new_guest() as guest, Hub() as hub:
        guest.run("usermod --login me admin && echo 'me ALL=(ALL) ALL' > /etc/sudoers.d/admin")
        for port in hub.ports:
            guest.reach(port)
        way_in = {"ansible_ssh_common_args": f"-F {guest.write_ssh_config('new', StrictHostKeyChecking='ask')}"}
        reader.publish(hub, reader.start(page, minipc=way_in | engine_git))
        plan, up, connect, doctor, autotune = commands(page)
        assert "fingerprint" in reader.type(plan)
        assert guest.run("command -v python3; ls -A /opt", check=False) == ""
        assert "it answered" in reader.type(up)
        assert guest.run("cat /opt/llamawright/services/chat/api-key").strip() in reader.type(connect)
        reader.type(doctor)
        found_nothing = "nothing was written" in reader.type(f"{autotune} --minutes 1")
        assert ("llama_tuned" in (reader.config / "host_vars/minipc.yml").read_text()) != found_nothing
        reader.type("llamawright up")
        reader.type("llamawright uninstall")
        assert guest.run("ss -Hltn sport = :8080; ls /etc/systemd/system | grep llama", check=False) == ""


def test_a_fresh_proxmox_lxc(reader, build_for, engine_git):
    page = "docs/proxmox.md"
    with ProxmoxGuest() as node, Hub() as hub:
        build_for(node, engine_git)
        Path(reader.folder, ".ssh").mkdir()
        shutil.copy(node.public_key, reader.folder / ".ssh/id_ed25519.pub")
        inside = node.container_variables() | engine_git | {"llama_download_on": "controller"}
        reader.publish(hub, reader.start(page, pve=node.variables(), llm=inside))
        plan, up, up_with_reboot, connect = commands(page)
        assert "Create container 120" in reader.type(plan)
        assert "it answered" in reader.type(up)
        assert "Go ahead" not in reader.type(up_with_reboot)
        assert f"http://{node.address_of(120)}:8080/v1" in reader.type(connect)


def test_a_driver_update_and_then_a_new_config(reader, new_guest, engine_git):
    with new_guest(with_python=True) as a, new_guest(with_python=True) as b:
        fleet = Fleet(reader, [a, b], engine_git)
        fleet.configure()
        reader("up")
        reader.config.mkdir(parents=True, exist_ok=True)
        (reader.config / "hosts.yml").symlink_to(reader.inventory)
        for guest in (a, b):
            guest.run(f"rm /etc/apt/sources.list; dpkg -i {debs.publish(guest, DRIVER, 101)}")
            debs.publish(guest, DRIVER, 102)
        upgrade, status, mend, check, up = commands("docs/driver-update.md")
        reader.type(upgrade)
        assert [guest.run(f"dpkg-query -Wf '${{Version}}' {DRIVER}") for guest in (a, b)] == ["102", "102"]
        assert reader.type(status).count("chat serving") == 2
        reader.type(mend)

        old = [argv_on(a), argv_on(b)]
        fleet.configure({"context": 768})
        assert "768" in reader.type(check)
        assert [argv_on(a), argv_on(b)] == old
        reader.type(up)
        assert ["768" in argv_on(guest) for guest in (a, b)] == [True, True]
        reader.type("llamawright rollback")
        assert [argv_on(a), argv_on(b)] == old
