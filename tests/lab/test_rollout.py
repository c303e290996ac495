"""One inventory and three guests, serving with the real engine. The tests run in order."""

import contextlib
import json
import shlex
import socket
import threading

import pytest

from devtools.lab.images import one_layer_model
from devtools.lab.machine import wait_until
from support.command import Command
from support.fleet import ENDLESS, Fleet, answers, argv_on, held_at_start, pid_on
from support.hub import Hub


@pytest.fixture(scope="module")
def deployed(new_guest, engine_git, shared_cache, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        guests = [stack.enter_context(new_guest(with_python=True)) for _ in range(3)]
        fleet = Fleet(Command(tmp_path_factory.mktemp("rollout"), shared_cache), guests, engine_git)
        fleet.configure()
        fleet.lw("up")
        yield fleet


@pytest.fixture
def fleet(deployed):
    deployed.configure()
    return deployed


def test_a_bad_release_stops_at_the_first_host(fleet):
    pids, release = fleet.pids(), fleet.status()["release"]
    fleet.configure({"extra_args": ["--lora", "/no/such.gguf"]})
    run = fleet.lw.attempt("up")
    run.assert_refused("a: chat failed its check", "was restored", status=1)
    rows = [row.split() for row in run.out.splitlines()[1:]]
    assert [row[:4] for row in rows] == [[host, "chat", "serving", release] for host in "abc"]
    assert [row[-1] for row in rows] == ["check", "switched", "switched"]
    assert run.out.count("not switched") == 2
    assert fleet.pids()[1:] == pids[1:]
    assert answers(fleet.guests["a"])
    assert "Failed  release" in fleet.lw("status").out


def test_a_host_that_cannot_be_prepared_stops_every_switch(fleet):
    pids = fleet.pids()
    with Hub() as hub:  # which no guest can reach
        fleet.configure(
            {"context": 256},
            {"c": {"llama_services": {"chat": {"model": hub.serve("m.gguf", one_layer_model().read_bytes())}}}},
        )
        fleet.lw.attempt("up").assert_refused("c: ", "cannot download", status=1)
    assert fleet.pids() == pids


def test_one_host_goes_first_and_the_rest_as_a_batch(fleet):
    a, b, c = fleet.guests.values()
    pids = fleet.pids()
    fleet.configure({"context": 256}, llama_rollout_batch=2)
    with held_at_start(b) as b_waits, held_at_start(c) as c_waits:
        with held_at_start(a) as a_waits:
            up = fleet.start("up")
            wait_until(a_waits, "the first host")
            assert "Busy    with deploy by root@" in fleet.lw("status", "--limit", "a").out
            fleet.lw.attempt("prune", "--limit", "a").assert_refused("busy with deploy by root@", status=1)
            assert fleet.pids()[1:] == pids[1:]
        wait_until(lambda: b_waits() and c_waits(), "the batch")
    assert up.communicate()[0].count("it was down for") == 3
    assert up.returncode == 0


def test_rollback_goes_back_everywhere_and_the_history_says_so(fleet):
    assert "ompil" not in fleet.lw("rollback").err
    assert all("512" in argv_on(guest) for guest in fleet.guests.values())
    history = fleet.status()["history"]
    assert [bool(entry["cause"]) for entry in history] == [False, True, False, False]
    assert history[0]["release"] == history[3]["release"] != history[2]["release"]
    assert history[3]["stack"]["kernel"] == fleet.guests["a"].run("uname -r").strip()
    assert fleet.lw("status", "--history", "--limit", "a").out.count("passed") == 3
    assert not any(host["changed"] for host in fleet.json("up").values())


@pytest.mark.parametrize("seconds", [600, 0])
def test_a_request_in_flight_finishes_within_the_limit(fleet, seconds):
    guest = fleet.guests["a"]
    fleet.configure(ENDLESS | {"drain_seconds": seconds})
    fleet.lw("up", "--limit", "a")
    tokens, replies = 3000 if seconds else 10**6, []
    body = json.dumps({"prompt": "Hi", "n_predict": tokens, "ignore_eos": True})
    curl = 'curl -s -H "Authorization: Bearer $(cat /opt/llamawright/services/chat/api-key)" 127.0.0.1:8080'
    asking = threading.Thread(
        target=lambda: replies.append(guest.run(f"{curl}/completion --json {shlex.quote(body)}", check=False))
    )
    asking.start()
    wait_until(lambda: '"is_processing":true' in guest.run(f"{curl}/slots"), "the request")
    run = fleet.lw("restart", "--limit", "a")
    asking.join()
    assert (f'"tokens_predicted":{tokens}' in replies[0], "cut short" in run.err) == (bool(seconds), not seconds)


def test_a_model_is_fetched_once_for_hosts_that_cannot_reach_it(fleet):
    with Hub() as hub:
        fleet.configure(
            {"model": hub.serve("once.gguf", one_layer_model().read_bytes())}, llama_download_on="controller"
        )
        assert fleet.lw("up").err.count("Copied http") == 3
        assert sum(headers["Range"] is None for _, headers in hub.requests) == 1
    assert not any(host["changed"] for host in fleet.json("up").values())
    (kept,) = fleet.lw.cache.glob("llamawright/models-1/once-*/once.gguf")
    kept.unlink()


def test_edits_to_a_build_and_to_our_code_are_drift(fleet):
    guest = fleet.guests["b"]
    fleet.lw("up", "--limit", "b")
    pid = pid_on(guest)
    guest.run("echo 'raise SystemExit' >> /opt/llamawright/llamawright-core/core/host/probe.py")
    assert "Update the host's copy" in fleet.lw("status", "--limit", "b").out
    fleet.lw("up", "--limit", "b")
    assert pid_on(guest) == pid
    guest.run("cp --remove-destination /bin/true /opt/llamawright/builds/*/llama-server; sleep 1")
    assert fleet.status("b")["changes"] == ["its build was edited or removed"]
    fleet.lw("up", "--limit", "b")
    assert pid_on(guest) != pid
    assert fleet.lw("status", "--json", "--limit", "b").host["pending"] == []


def test_a_silent_host_does_not_hold_up_the_status_of_the_others(fleet):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fleet.configure(own={"a": {"ansible_port": silent.getsockname()[1], "ansible_ssh_timeout": 50}})
        with fleet.start("status") as status:
            headings = (line.strip() for line in status.stdout if not line.startswith(" "))
            assert {next(headings), next(headings)} == {"b: chat serving", "c: chat serving"}
            silent.close()
            assert "a: is unreachable" in status.stdout.read()
    assert status.returncode == 1


@pytest.mark.full
def test_one_clean_compile_serves_all_and_a_slower_build_stops_at_the_first_host(fleet):
    run = fleet.lw("rebuild")
    assert (run.err.count("Compiled llama.cpp"), run.err.count("Copied the controller's")) == (1, 2)
    pids = fleet.pids()
    scalar = [f"-DGGML_{name}=OFF" for name in ("SSE42", "AVX", "AVX2", "FMA", "F16C", "AVX512")]
    # Scalar code alone is so little slower that a busy machine can hide it.
    fleet.configure(llama_cmake_args=[*scalar, "-DCMAKE_C_FLAGS_RELEASE=-O0"])
    fleet.lw.attempt("up").assert_refused("with the same model and settings", "was restored", status=1)
    assert fleet.pids()[1:] == pids[1:]
