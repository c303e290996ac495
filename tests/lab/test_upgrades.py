"""Builds that are shared, sent elsewhere and upgraded, with an engine that compiles in a second. They run in order."""

import contextlib

import pytest

from llamawright.core.host.network import bind
from support import debs
from support.command import Command
from support.fleet import Fleet, answers
from support.samples import commit_all, git, toy_engine
from support.toy_server import toy_server


def release(repository, tag, **how):
    commit = commit_all(toy_server(repository, **how))
    git(repository, "tag", tag)
    return commit


@pytest.fixture(scope="module")
def three(new_guest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrades")
    release(repository := folder / "engine", "v1")
    with contextlib.ExitStack() as stack:
        guests = [stack.enter_context(new_guest(with_python=True)) for _ in range(3)]
        fleet = Fleet(
            Command(folder), guests, {"llama_source": repository.as_uri(), "llama_ref": "v1", "llama_backend": "cpu"}
        )
        fleet.repository = repository
        yield fleet


@pytest.fixture
def fleet(three):
    three.configure(own=STRONGEST)
    return three


STRONGEST = {"b": {"llama_build_jobs": 8}}


def compilers(fleet):
    return [name for name, guest in fleet.guests.items() if guest.run("command -v g++", check=False)]


def revisions(fleet):
    return [host["services"]["chat"]["verified"]["source"]["revision"] for host in fleet.json("status").values()]


def test_the_strongest_host_compiles_once_for_all(fleet):
    assert fleet.lw("plan").out.count("b needs the same build") == 2
    run = fleet.lw("up")
    assert (run.err.count("Compiled"), run.err.count("Copied the controller's"), compilers(fleet)) == (1, 2, ["b"])
    assert all(map(answers, fleet.guests.values()))


def test_upgrade_takes_the_newest_tag_and_says_what_to_pin(fleet):
    old = revisions(fleet)
    release(fleet.repository, "v9", speed=99)
    commit = release(fleet.repository, "v10", speed=98)
    release(fleet.repository, "nightly-11", speed=97)
    assert not any(host["changed"] for host in fleet.json("up").values())
    assert revisions(fleet) == old
    assert f"Set `llama_ref: {commit}` (v10)" in fleet.lw("upgrade").out
    assert revisions(fleet) == [commit] * 3
    fleet.variables["llama_ref"] = commit
    fleet.configure(own=STRONGEST)
    assert not any(host["changed"] for host in fleet.json("up").values())


def test_a_much_slower_upgrade_stops_at_the_first_host(fleet):
    pids, old = fleet.pids(), revisions(fleet)
    release(fleet.repository, "v11", speed=50)
    fleet.lw.attempt("upgrade", "--ref", "v11").assert_refused(
        "50.0 tokens/s, down from 98.0", "was restored", status=1
    )
    assert (fleet.pids()[1:], revisions(fleet)) == (pids[1:], old)
    fleet.configure(own=STRONGEST, llama_max_slowdown="60%")
    fleet.lw("upgrade", "--ref", "v11", "--limit", "a")
    assert fleet.lw("rollback").err.count("Left as it is") == 2
    assert (fleet.pids()[1:], revisions(fleet)) == (pids[1:], old)


def test_rebuild_replaces_a_sound_build_and_up_keeps_the_new_one(fleet):
    old = fleet.status()["build"]
    assert fleet.lw("rebuild").err.count("Compiled") == 1
    assert fleet.status()["build"] == fleet.status("c")["build"] != old
    assert not any(host["changed"] for host in fleet.json("up").values())


def test_a_cpu_that_lacks_a_feature_gets_its_own_build_from_its_build_host(fleet):
    weak = fleet.guests["c"]
    weak.run("sed 's/ bmi2//' /proc/cpuinfo > /run/cpuinfo && mount --bind /run/cpuinfo /proc/cpuinfo")
    fleet.configure(own={"c": {"llama_build_host": "bb"}})
    fleet.lw.attempt("up").assert_refused("llama_build_host", "no host bb")
    fleet.configure(own={"c": {"llama_build_host": "b"}})
    fleet.guests["b"].run("sed -i 's/VERSION_ID=.*/VERSION_ID=12/' /usr/lib/os-release")
    fleet.lw.attempt("up", "--limit", "c").assert_refused("b would build for debian 12", "needs debian 13")
    fleet.guests["b"].run("sed -i 's/VERSION_ID=.*/VERSION_ID=13/' /usr/lib/os-release")
    pids = fleet.pids()
    assert "On b: Compiled" in fleet.lw("up", "--limit", "c").err
    assert "-DGGML_BMI2=OFF" in weak.run(f"cat /opt/llamawright/builds/{fleet.status('c')['build']}/build.json")
    assert (compilers(fleet), fleet.pids()[:2], answers(weak)) == (["b"], pids[:2], True)
    assert not any(host["changed"] for host in fleet.json("up").values())


DRIVER = "mesa-vulkan-drivers"


def test_a_held_driver_moves_only_by_upgrade_which_stops_at_a_failure(fleet):
    a, b, c = fleet.guests.values()
    for guest in (a, b, c):
        guest.run(f"rm /etc/apt/sources.list; dpkg -i {debs.publish(guest, DRIVER, 101)}")
        debs.publish(guest, DRIVER, 102, postinst='test "$2" != 101' if guest is b else "true")
    c.run(f"apt-mark hold {DRIVER}")
    fleet.configure(llama_hold_driver=True)
    fleet.lw("up")
    a.run("apt-get update && apt-get -y upgrade")
    version = f"dpkg-query -Wf '${{Version}} ${{db:Status-Abbrev}}' {DRIVER}"
    assert a.run(version) == "101 hi "
    fleet.configure({"context": 1536}, llama_hold_driver=True)
    asked = fleet.lw.attempt("upgrade", "--driver", "--limit", "a")
    asked.assert_refused(f"Upgrade {DRIVER}", "chat on http", "its settings changed", "--yes")
    fleet.configure(llama_hold_driver=True)

    run = fleet.lw.attempt("upgrade", "--driver", "--yes")
    run.assert_refused("b: apt could not upgrade", status=1)
    assert (a.run(version), c.run(version)) == ("102 hi ", "101 hi ")
    assert fleet.status()["verified"]["stack"]["Mesa"] == "102"
    for guest, way_back in zip((a, b), [line for line in run.out.splitlines() if "apt-get" in line], strict=True):
        guest.run(f"{way_back} -y")
        assert guest.run(version).startswith("101")

    fleet.lw("uninstall", "--yes")
    assert (a.run("apt-mark showhold"), c.run("apt-mark showhold")) == ("", f"{DRIVER}\n")


def test_an_upgrade_that_failed_its_check_is_not_what_a_new_service_gets(local_compiler, lw, prefix, tmp_path, model):
    def configure(name):
        services = {name: {"model": model, "port": bind("127.0.0.1", 0)}}
        lw.configure_here(prefix, repository.as_uri(), llama_ref="HEAD", llama_services=services)

    good = commit_all(toy_server(repository := tmp_path / "engine"))
    configure("chat")
    lw("up")
    commit_all(toy_engine(repository))  # which exits at once
    lw.attempt("upgrade").assert_refused("failed its check", status=1)
    configure("renamed")
    lw("prune")
    lw("up")
    assert lw("status", "--json").host["services"]["renamed"]["history"][-1]["source"]["revision"] == good
