"""Getting in without root's key: sudo, passwords, Vault, new host keys, and no root at all."""

import json
import subprocess
import sys

import pexpect
import pytest

from devtools import kit
from devtools.lab.images import PASSWORD
from support.command import Command

NEW_CONNECTIONS = {"ansible_ssh_args": "-o ControlPath=none"}


@pytest.fixture(scope="module")
def guest(new_guest):
    with new_guest() as guest:
        guest.install("python3")
        yield guest


@pytest.fixture
def lw(tmp_path, shared_cache):
    return Command(tmp_path, shared_cache)


@pytest.fixture
def chat(engine_git):
    return {**engine_git, "llama_services": {"chat": {"model": kit.smollm()}}}


def with_password_only(guest, name):
    config = guest.write_ssh_config(name, PubkeyAuthentication="no")
    return guest.variables("admin", config) | NEW_CONNECTIONS


def test_runtime_none_needs_root_only_for_the_packages_it_names_and_writes_only_under_its_prefix(guest, lw, chat):
    lw.configure({**guest.variables("guest"), **chat, "llama_runtime": "none"})
    run = lw.attempt("up")
    run.assert_refused("cannot become root", "apt-get install -y", "libgomp1")
    assert guest.run("ls -A /home/guest/.local", check=False) == ""
    guest.run(next(line for line in run.err.splitlines() if "apt-get" in line))

    lw.configure({**guest.variables("guest"), **chat, "llama_runtime": "none", "llama_prefix": "~/my llm"})
    service = lw("up", "--json").host["services"]["chat"]
    assert "Paris" in service["answer"]["text"]
    assert guest.run("pgrep llama-server", check=False) == ""
    others = "find / -xdev -user guest -newer /etc/machine-id -type f ! -path '/home/guest/my llm/*'"
    assert guest.run(others) == ""

    guest.run(f"setsid -f '{service['script']}' >/dev/null 2>&1", user="guest")
    retrying = service["curl"].replace("curl ", "curl --fail --retry 20 --retry-all-errors --retry-delay 1 ")
    assert json.loads(guest.run(retrying, user="guest"))["choices"]
    assert lw("up", "--json").host["changed"] is False
    lw.attempt("stop").assert_refused("runtime none")

    chat["llama_services"]["chat"]["context"] = 512
    lw.configure({**guest.variables("guest"), **chat, "llama_runtime": "none", "llama_prefix": "~/my llm"})
    lw("up")
    assert "runs an older release" in lw("status").out
    guest.run(f"kill {lw('status', '--json').host['services']['chat']['pid']}", user="guest")
    lw("uninstall", "--yes", "--models")
    assert guest.run("ls /home/guest") == ""


def test_each_missing_secret_is_named_when_there_is_no_terminal(guest, lw, chat, tmp_path):
    lw.configure({**with_password_only(guest, "unattended"), **chat})
    lw.attempt("up").assert_refused("box", "--accept-new-host-keys")
    lw.attempt("up", "--accept-new-host-keys").assert_refused("--connection-password-file")
    (secret := tmp_path / "secret").write_text(f"{PASSWORD}\n")
    lw.attempt("up", "--connection-password-file", secret).assert_refused("--become-password-file")
    assert guest.run("ls -A /opt") == ""

    both = ["--connection-password-file", secret, "--become-password-file", secret]
    service = lw("up", "--json", *both).host["services"]["chat"]
    assert "Paris" in service["answer"]["text"]
    assert service["curl"].startswith("sudo ")
    assert lw("status", "--connection-password-file", secret).out.startswith("box: chat serving")
    lw("uninstall", "--yes", *both)


def test_a_changed_host_key_is_refused(guest, lw):
    config = guest.write_ssh_config("changed")
    (guest.folder / "changed.known").write_text(f"[127.0.0.1]:{guest.port} {(guest.folder / 'key.pub').read_text()}")
    lw.configure(guest.variables(ssh_config=config) | NEW_CONNECTIONS)
    lw.attempt("status", "--accept-new-host-keys").assert_refused("host key has changed", status=1)


def test_a_password_for_one_host_does_not_repeat_the_task_on_another(guest, lw, chat):
    lw.configure({**guest.variables(), **chat})
    lw("up")
    lw.inventory = lw.folder / "two.json"
    lw.inventory.write_text(json.dumps({"all": {"hosts": {"a": guest.variables(), "b": guest.variables("admin")}}}))
    argv = lw.argv("stop")
    terminal = pexpect.spawn(argv[0], argv[1:], env=lw.env | {"NO_COLOR": "1"}, encoding="utf-8", timeout=60)
    terminal.expect("sudo password: ")
    terminal.sendline(PASSWORD)
    assert (terminal.before + terminal.read()).count("Stopped chat") == 2
    lw.configure(guest.variables())
    lw("uninstall", "--yes")


def test_every_secret_can_be_typed(guest, lw, chat, tmp_path):
    lw.configure({**with_password_only(guest, "typed"), **chat})
    (tmp_path / "group_vars").mkdir()
    (vaulted := tmp_path / "group_vars/all.yml").write_text("llama_prefix: /opt/from-vault\n")
    (secret := tmp_path / "secret").write_text("open sesame")
    encrypt = [sys.executable, "-m", "ansible", "vault", "encrypt", "--vault-password-file", secret, vaulted]
    subprocess.run(encrypt, env=lw.env, check=True, stdin=subprocess.DEVNULL, capture_output=True)

    argv = lw.argv("up")
    terminal = pexpect.spawn(argv[0], argv[1:], env=lw.env, encoding="utf-8", timeout=300)
    dialogue = [
        ("Vault password: ", "open sesame"),
        (r"(?s)fingerprint is.*continue connecting.*\? ", "yes"),
        ("ssh password: ", PASSWORD),
        ("sudo password: ", "wrong"),
        ("sudo password: ", PASSWORD),
    ]
    for prompt, answer in dialogue:
        terminal.expect(prompt)
        terminal.sendline(answer)
    rest = terminal.read()
    assert terminal.wait() == 0, rest
    assert "/opt/from-vault/services/chat/api-key" in rest
    assert PASSWORD not in rest


def test_what_another_runtime_left_in_its_own_prefix_is_named(guest, lw, chat):
    guest.run("mkdir -p /root/.local/share/llamawright/services")
    lw.configure(guest.variables() | chat)
    kept = lw("uninstall", "--check", "--json").host["kept"]
    assert any("/root/.local/share/llamawright" in text for text in kept)
