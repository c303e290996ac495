"""Whatever cuts `up` short, the host serves the old or the new release, and the next `up` finishes the job.

The real engine serves, but for the release whose build is interrupted: that is an engine which compiles in a second.
"""

import contextlib
import itertools
import os
import signal
import threading

import pytest

from devtools.lab.images import one_layer_model
from devtools.lab.machine import wait_until
from support.command import Command
from support.fleet import Fleet, answers, argv_on, held_at_start
from support.hub import Hub
from support.toy_server import toy_server

_NUMBERS = itertools.count(1)
HOLD = (
    'add_custom_command(TARGET llama-cli PRE_LINK COMMAND sh -c "while test -e /run/hold; do sleep 0.1; done" VERBATIM)'
)


@pytest.fixture(scope="module")
def box(new_guest, build_for, engine_git, shared_cache, tmp_path_factory):
    with new_guest(with_python=True, disk="3G") as guest, Hub() as hub:
        build_for(guest, engine_git)
        folder = tmp_path_factory.mktemp("interruptions")
        fleet = Fleet(Command(folder), [guest], engine_git)
        fleet.lw.borrow_builds(shared_cache)
        fleet.guest, fleet.hub, fleet.tunnel = guest, hub, None
        fleet.configure()
        fleet.lw("up")
        yield fleet


def reach_hub(box):
    if box.tunnel is None or box.tunnel.poll() is not None:
        box.tunnel = box.guest.reach(box.hub.ports[1])


@contextlib.contextmanager
def build(box):
    """Each stage yields a function that says whether `up` is held in it."""
    box.configure(
        llama_source=toy_server(box.lw.folder / "toy", cmake=HOLD, speed=next(_NUMBERS)),
        llama_ref=None,
        llama_max_slowdown=100,
    )
    box.guest.run("touch /run/hold")
    yield lambda: box.guest.run("pgrep -u 65529 sleep", check=False)
    box.guest.run("rm -f /run/hold")


@contextlib.contextmanager
def download(box):
    name = f"model{next(_NUMBERS)}"
    reach_hub(box)
    box.configure({"model": box.hub.serve(f"{name}.gguf", one_layer_model().read_bytes())})
    box.hub.halfway = threading.Event()
    yield lambda: box.guest.run(f"find /opt/llamawright/models -name {name}.gguf.partial -size +1M")
    box.hub.halfway.set()
    reach_hub(box)  # its tunnel ends with the link, and the download waits for it


@contextlib.contextmanager
def switch(box):
    box.configure({"context": 512 + 256 * next(_NUMBERS)})
    with held_at_start(box.guest) as is_waiting:
        yield is_waiting


def kill_the_controller(box, up):
    os.killpg(up.pid, signal.SIGKILL)


def cut_the_link(box, up):
    box.guest.run(
        "systemd-run sh -c 'systemctl stop ssh; pkill -KILL sshd-session; sleep 6; systemctl start ssh'", check=False
    )
    assert "unreachable" in up.communicate(timeout=60)[0]
    wait_until(lambda: box.guest.run("echo back", check=False), "the link")


def fill_the_disk(box, up):
    assert "No space left" in box.guest.run("cat /dev/zero 2>&1 > /fill", check=False)


def reboot_the_host(box, up):
    box.guest.reboot()


def assert_finished_by_up(box, old):
    reach_hub(box)
    planned = box.lw("up", "--json").host["services"]["chat"]["argv"]
    assert (argv_on(box.guest), answers(box.guest)) == (planned, True)
    assert planned != old
    assert box.lw("status", "--json").host["pending"] == []
    return planned


@pytest.mark.parametrize("fault", [kill_the_controller, cut_the_link, fill_the_disk, reboot_the_host])
@pytest.mark.parametrize("stage", [build, download, switch])
def test_an_interrupted_up(box, stage, fault):
    old = argv_on(box.guest)
    with stage(box) as is_held:
        up = box.start("up")
        wait_until(is_held, "the stage", 300)
        fault(box, up)
    said = up.communicate(timeout=120)[0]
    box.wait_until_idle()
    wait_until(lambda: answers(box.guest), "a release to serve")
    meanwhile = argv_on(box.guest)
    if fault is fill_the_disk:
        assert (up.returncode != 0, "disk" in said) == (True, True), said
    if fault in {reboot_the_host, fill_the_disk}:  # so never a release that has not passed its check
        assert meanwhile == old
    box.guest.run("rm -f /fill")
    assert meanwhile in [old, assert_finished_by_up(box, old)]


@pytest.mark.parametrize("stage", [build, download, switch])
def test_two_ups_at_once(box, stage):
    old, checks = argv_on(box.guest), len(box.status()["history"])
    with stage(box) as is_held:
        ups = [box.start("up"), box.start("up")]
        wait_until(is_held, "the stage", 300)
        wait_until(lambda: box.guest.run("grep -l Waiting /opt/llamawright/jobs/*.json", check=False), "both")
    assert [(up.communicate(timeout=120)[0], up.returncode)[1] for up in ups] == [0, 0]
    assert sum(bool(entry["down_seconds"]) for entry in box.status()["history"][checks:]) == 1
    assert_finished_by_up(box, old)


@pytest.mark.full
def test_a_link_that_falls_silent_is_given_up_on(box):
    old = argv_on(box.guest)
    with build(box) as is_held:
        up = box.start("up")
        wait_until(is_held, "the build", 300)
        box.guest.link.send_signal(signal.SIGSTOP)
        try:
            assert "unreachable" in up.communicate(timeout=150)[0]
        finally:
            box.guest.link.send_signal(signal.SIGCONT)
    assert_finished_by_up(box, old)
