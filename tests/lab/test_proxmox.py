"""Real unprivileged LXC containers, behind a stand-in for Proxmox's commands. The tests run in order."""

import pytest

from devtools.lab.images import small_service
from support.command import Command
from support.containers import Site
from support.fleet import ENDLESS, holding_up
from support.node import ProxmoxGuest
from support.pve.template import RENDER_GID
from support.toy_server import toy_server

MEMLOCK = ("lxc.prlimit.memlock", "unlimited")
ON_THE_NODE = "dpkg-query -W | md5sum; find /etc /opt /usr/local /var/lib -xdev -iname '*llama*' ! -path '*/vz/*'"


@pytest.fixture(scope="module")
def site(build_for, engine_git, shared_cache, tmp_path_factory):
    with ProxmoxGuest() as node:
        build_for(node, engine_git)
        node.before = node.run(ON_THE_NODE)
        yield Site(node, Command(tmp_path_factory.mktemp("site"), shared_cache), engine_git)


def test_nothing_is_created_without_consent_or_with_bad_input(site):
    site.configure()
    planned = site.lw("plan").out
    assert "On pve: Create container 120 from debian-13" in planned
    assert "pve: the Proxmox node of llm" in planned
    site.lw.attempt("up").assert_refused("Create container 120", "--yes")
    site.configure({"llama_services": {"chat": {"model": "/no/such.gguf"}}})
    site.lw.attempt("up", "--yes").assert_refused("chat.model")
    site.node.add_virtual_machine(130, "router")
    site.configure(id=130)
    site.lw.attempt("up", "--yes").assert_refused("130 belongs to a virtual machine")
    assert (site.node.run("pct list"), site.node.run(ON_THE_NODE)) == ("", site.node.before)


def test_one_up_goes_from_no_container_to_an_answer(site):
    site.configure(cores=2, memory="2G", models_disk=20)
    assert "Paris" in site.lw("up", "--yes", "--json").host["services"]["chat"]["answer"]["text"]
    live = site.config().live
    expected = {"unprivileged": "1", "onboot": "1", "features": "nesting=1", "cores": "2", "memory": "2048"}
    assert (live.options | expected, live.raw) == (live.options, [MEMLOCK])
    assert live.options["mp0"].endswith(",mp=/opt/llamawright/models,backup=0,size=20G")
    assert site.inside("cat /proc/1/uid_map").split() == ["0", "100000", "65536"]
    assert site.node.run(ON_THE_NODE).startswith(site.node.before)
    assert "llamawright-chat" not in site.node.run("ls /etc/systemd/system")


def test_a_second_up_asks_nothing_and_only_looks(site):
    calls = len(site.node.calls())
    assert site.lw("up", "--json").host["changed"] is False
    assert {call[1] for call in site.node.calls()[calls:]} == {"exec"}
    assert "chat serving" in site.lw("status").out
    assert "listening on" in site.lw("logs").out


def test_growing_needs_no_restart_and_nothing_shrinks(site):
    started = site.started_at()
    site.configure(cores=1, memory="3G", disk="20G")
    assert "nothing is shrunk" in site.lw("up", "--yes").out
    options = site.config().live.options
    assert (options["cores"], options["memory"], options["rootfs"][-8:]) == ("2", "3072", "size=20G")
    assert site.started_at() == started


def test_a_request_in_flight_holds_up_the_containers_restart(site):
    site.configure({"llama_services": {"chat": small_service(**ENDLESS)}})
    site.lw("up")
    started = site.started_at()
    site.node.run("sed -i /prlimit/d /etc/pve/lxc/120.conf")
    with holding_up(site.lw, ["up", "--yes"], site.inside) as up:
        assert site.started_at() == started
    assert (up.result().status, site.started_at() != started) == (0, True), up.result()


def test_a_stopped_container_is_started_only_by_up(site):
    site.node.run("pct stop 120")
    site.lw.attempt("status").assert_refused("is stopped", status=1)
    site.lw("up", "--yes")
    assert "chat serving" in site.lw("status").out


def test_somebody_elses_container_is_taken_over_only_on_request(site, build_for, tmp_path):
    other = Site(site.node, site.lw, {"llama_source": toy_server(tmp_path / "toy"), "llama_backend": "vulkan"}, 121)
    build_for(site.node, other.engine)
    site.node.add_gpu()
    site.node.add_container(121, "--hostname gpu --unprivileged 1 --features keyctl=1 --description 'mine: 100%'")
    other.pretend_vulkan()
    site.node.run("echo 'lxc.prlimit.nofile = 9000' >> /etc/pve/lxc/121.conf; pct snapshot 121 before")
    before = other.config()

    other.configure(host="gpu")
    site.lw.attempt("up", "--yes").assert_refused("did not create it", "adopt: true")
    other.configure(host="db", adopt=True)
    site.lw.attempt("up", "--yes").assert_refused("is gpu, not db")
    other.configure(host="gpu", adopt=True)
    site.node.run("sed -i '1a lock: backup' /etc/pve/lxc/121.conf")
    site.lw.attempt("up", "--yes").assert_refused("locked (backup)")
    site.node.run("sed -i '/^lock:/d' /etc/pve/lxc/121.conf")
    assert other.config() == before

    site.node.run("pct set 121 --nameserver 10.77.0.1")
    site.lw.attempt("up").assert_refused("also applies its pending nameserver")
    assert site.lw("up", "--yes", "--json").host["services"]["chat"]["answer"]["text"] == "read 4 bytes"
    after = other.config()
    assert after.live.options["dev0"] == f"/dev/dri/renderD128,gid={RENDER_GID}"
    assert (after.live.options["features"], after.live.raw) == ("keyctl=1,nesting=1", [*before.live.raw, MEMLOCK])
    assert (after.snapshots, after.live.description) == (before.snapshots, before.live.description)
    assert "denied" in other.inside("runuser -u guest -- head -c1 /dev/dri/renderD128 2>&1", check=False)

    other.configure({"llama_users": ["guest"]}, host="gpu", adopt=True)
    site.lw("tune-os")
    assert other.inside("runuser -u guest -- head -c3 /dev/dri/renderD128") == "\0\0\0"

    assert "pct destroy 121" in site.lw("uninstall", "--yes", "--models").out
    assert other.inside("id -Gn guest; find /etc /opt /var/lib -iname '*llama*'") == "guest\n"
    site.node.run("pct reboot 121")
    before.live.options["nameserver"] = "10.77.0.1"
    assert other.config() == before


def test_uninstall_leaves_the_container_and_nothing_on_the_node(site):
    site.configure()
    assert "Take back lxc.prlimit.memlock" in site.lw("uninstall", "--check").out
    assert site.config().live.raw == [MEMLOCK]
    site.lw("uninstall", "--yes")
    assert (site.config().live.raw, site.node.run("pct status 120")) == ([], "status: running\n")
    assert site.node.run(ON_THE_NODE) == site.node.before
    assert not [call for call in site.node.calls() if call[1] == "destroy"]
