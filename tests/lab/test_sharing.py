"""Keys, addresses and neighbours, on one real guest. The tests run in order."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.lab.guest import Guest
from llamawright.templates import unit_argument, unit_text
from support.command import Command
from support.serving import Server

ADDRESS = "10.0.2.100"  # the guest's own, on tap0
OTHER_UNIT = """
cd /etc/systemd/system
printf '%s\\n' [Service] 'ExecStart=/bin/sleep infinity' [Install] WantedBy=multi-user.target > ollama.service
systemctl enable --now ollama
"""


class OwnNetwork(Guest):
    def _nspawn_arguments(self):
        return [*super()._nspawn_arguments(), "--capability=CAP_NET_ADMIN"]


@pytest.fixture(scope="module")
def server(new_guest, engine_git, shared_cache, tmp_path_factory):
    with OwnNetwork() as guest:
        server = Server(guest, Command(tmp_path_factory.mktemp("sharing"), shared_cache), engine_git)
        server.configure(chat={})
        server.lw("up")
        yield server


def test_the_key_is_shown_only_on_request_and_can_be_rotated(server):
    old = server.key()
    run = server.lw("connect", "--verbose")
    assert old not in run.out + run.err
    assert "ssh -N -L 8080:127.0.0.1:8080" in run.out
    new = server.lw("connect", "--rotate", "--show-key", "--json").host["services"]["chat"]["key"]
    assert new == server.key() != old
    assert ["error" in server.json("/v1/models", key=key) for key in (old, new)] == [True, False]
    assert server.lw("up", "--json").host["changed"] is False


def test_a_key_from_vault_is_used_and_written_nowhere_else(server, tmp_path):
    key, password = "from-the-vault-100%", tmp_path / "password"
    password.write_text("open sesame")
    encrypt = [sys.executable, "-m", "ansible", "vault", "encrypt_string", "--vault-password-file", password, key]
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    secret = subprocess.run(encrypt, env={"LC_ALL": "C.UTF-8", "HOME": str(tmp_path)}, check=True, **streams).stdout
    server.configure(chat={"api_key": "PLACE"})
    inventory = server.lw.inventory
    inventory.write_text(inventory.read_text().replace("PLACE", secret.replace("\n", "\n" + " " * 12)))
    runs = [server.lw(*task, "--vault-password-file", password) for task in (["up", "--verbose", "--json"], ["status"])]
    assert "data" in server.json("/v1/models", key=key)
    assert key not in "".join(run.out + run.err for run in runs) + server.guest.run("journalctl; ps axeww")
    assert server.guest.run("grep -rlF from-the-vault /opt /etc /root /tmp").split() == [
        "/opt/llamawright/services/chat/api-key"
    ]
    assert key in server.lw("connect", "--show-key", "--vault-password-file", password).out
    server.lw.attempt("connect", "--rotate", "--vault-password-file", password).assert_refused("chat.api_key")

    server.configure(chat={"api_key": "never-to-be-used", "extra_args": ["--lora", "/no/such.gguf"]})
    server.lw.attempt("up").assert_refused("was restored", status=1)
    assert "data" in server.json("/v1/models", key=key)


def test_a_lost_key_is_replaced_by_the_inventorys_and_not_by_a_new_one(server):
    server.configure(chat={"api_key": (key := "kept-in-the-inventory")})
    server.lw("up")
    server.guest.run("rm /opt/llamawright/services/chat/api-key")
    server.lw("restart")
    assert server.key() != key
    server.lw("up")
    assert "data" in server.json("/v1/models", key=key)


def test_a_key_that_leaves_the_inventory_opens_nothing(server):
    old = server.key()
    server.configure(chat={})
    server.lw("up")
    assert ["error" in server.json("/v1/models", key=key) for key in (old, server.key())] == [True, False]
    assert server.lw("up", "--json").host["changed"] is False


def test_a_renamed_service_cannot_have_the_port_that_the_old_one_takes_at_boot(server):
    server.lw("stop")
    server.configure(llm={})
    server.lw.attempt("up").assert_refused("llm.port", "chat", "`prune`")
    server.configure(chat={})
    server.lw("start")


def test_a_prefix_whose_first_up_failed_leaves_anothers_user_alone(server):
    noted = json.dumps({"format": 1, "users": ["llamawright-chat"], "folders": ["/opt/first"]})
    server.guest.run("install -Dm 644 /dev/stdin /opt/first/llamawright.json", stdin=noted.encode())
    server.configure({"llama_prefix": "/opt/first"}, chat={})
    assert "user llamawright-chat, which another's" in server.lw("uninstall", "--yes").out
    server.guest.run("id llamawright-chat && test ! -e /opt/first")


def test_an_interface_is_one_setting_and_a_firewall_is_named_but_not_changed(server):
    server.guest.install("nftables")
    rules = "table inet lab { chain input { type filter hook input priority 0; policy drop; "
    rules += "iif lo accept; ct state established accept; tcp dport { 22, 8081-8090 } accept; }; }"
    server.guest.run(f"nft '{rules}'")
    before = server.guest.run("nft list ruleset")
    server.configure(chat={"listen": "tap0"}, embed={"listen": "all", "embeddings": True})
    notes = server.lw("up").out
    assert ("nftables blocks port 8080" in notes, "port 8081" in notes) == (True, False)
    assert server.guest.run("nft list ruleset") == before
    services = server.lw("connect", "--json").host["services"]
    assert [services[name]["url"] for name in ("chat", "embed")] == [
        f"http://{ADDRESS}:{port}/v1" for port in (8080, 8081)
    ]
    assert server.guest.run(f"curl -so /dev/null -w '%{{http_code}}' {ADDRESS}:8080/props") == "401"
    vectors = server.json("/v1/embeddings", {"input": "a"}, key=server.key("embed"), port=8081)
    assert len(vectors["data"][0]["embedding"]) == 576


def test_a_public_address_needs_its_own_setting(server):
    server.guest.run("ip address add 93.184.216.34/32 dev lo")  # the guest's loopback, so nothing leaves it
    server.lw.attempt("up").assert_refused("embed.listen", "93.184.216.34", "allow_public")
    server.configure(chat={"listen": "tap0"}, embed={"listen": "all", "embeddings": True, "allow_public": True})
    assert server.lw("up", "--json").host["changed"] is False


def test_another_unit_is_stopped_only_on_request_and_comes_back(server):
    server.guest.run(OTHER_UNIT)
    server.configure(chat={"stop_units": "ollama"})
    server.lw("up")
    assert server.guest.run("systemctl is-active ollama", check=False) == "inactive\n"
    server.guest.reboot()
    assert server.guest.run(
        "systemctl is-system-running --wait; systemctl is-active ollama llamawright-chat", check=False
    ).split()[1:] == ["inactive", "active"]
    server.configure(chat={})
    server.lw("up")
    assert server.guest.run("systemctl is-active ollama llamawright-chat").split() == ["active", "active"]


def test_a_report_plans_like_its_host_and_holds_no_secret(server, tmp_path):
    server.guest.run(
        "echo 'deb http://me:hunter2@mirror.invalid/debian trixie main # hunter2' > /etc/apt/sources.list.d/x.list"
    )
    server.configure(chat={})
    live = server.lw("plan", "--json").host
    server.lw("report", "--to", tmp_path)
    captured = server.lw("plan", "--json", "--sysroot", tmp_path / "box").host
    assert (captured["machine"], captured["builds"][0]["cmake_args"]) == (
        live["machine"],
        live["builds"][0]["cmake_args"],
    )
    assert [bar["services"] for bar in captured["memory"]] == [bar["services"] for bar in live["memory"]]
    everything = "".join(path.read_text() for path in tmp_path.glob("box/**/*") if path.is_file())
    assert "mirror.invalid" in everything
    assert [word for word in ("hunter2", server.key(), "/home/admin") if word in everything] == []
    server.lw.attempt("report", "--to", tmp_path).assert_refused("exists already")


texts = st.text(st.sampled_from("%$\"'\\\n\r\t ;#{}`n") | st.characters(exclude_characters="\0", codec="utf-8"))


@settings(max_examples=12)
@given(st.lists(texts, min_size=20, max_size=20))
def test_any_text_reaches_a_process_through_systemd(server, words):
    script = "import json, os, sys; json.dump([sys.argv[1:], os.environ['SAID']], open('/run/said', 'w'))"
    command = " ".join(map(unit_argument, ["/usr/bin/python3", "-c", script, *words]))
    unit = f"[Service]\nType=oneshot\nEnvironment={unit_text('SAID=' + words[0])}\nExecStart={command}\n"
    start = "cat > /run/systemd/system/said.service; systemctl daemon-reload; systemctl reset-failed"
    start += "; systemctl start said && cat /run/said"
    assert json.loads(server.guest.run(start, stdin=unit.encode())) == [words, words[0]]
