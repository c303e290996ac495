"""`bench` and `autotune` on the real engine. Which setting wins is the benchmark's business. They run in order."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from devtools import kit
from devtools.lab.machine import wait_until
from devtools.lab.ollama import ollama_folder, start_ollama
from support.command import Command
from support.fleet import Fleet, answers, argv_on, pid_on
from support.toy_server import toy_server

TRIAL = "/run/systemd/system.control/llamawright-chat.service"


@pytest.fixture(scope="module")
def box(new_guest, engine_git, shared_cache, tmp_path_factory):
    with new_guest(with_python=True) as guest:
        fleet = Fleet(Command(tmp_path_factory.mktemp("measuring"), shared_cache), [guest], engine_git)
        fleet.guest = guest
        fleet.configure({"context": 1024})
        fleet.lw("up")
        yield fleet


def results(box, *options):
    return box.lw("bench", "--repeats", 2, "--json", *options).host["services"]["chat"]["results"]


def processes_naming(path):
    count = 0
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            count += bytes(path) in command_line.read_bytes()
    return count


def test_bench_times_uncached_prompts_at_each_depth_and_keeps_each_release(box):
    (first,) = results(box, "--depths", "256,600")
    assert (first["backend"], first["offload"], first["threads"], first["bandwidth"] > 10**8) == (
        "cpu",
        "none",
        1,
        True,
    )
    for depth in first["depths"]:
        assert (abs(depth["tokens"] - depth["asked"]) < 60, depth["cached"], len(depth["first_token"])) == (True, 0, 2)
    box.lw.attempt("bench", "--depths", "8k").assert_refused("--depths", "not 8192")
    box.lw.attempt("bench", "--against", "ollama").assert_refused("no Ollama answers")
    box.configure()
    box.lw("up")
    shown = box.lw("bench", "--repeats", 2).out
    assert (shown.count(first["release"]), shown.count(box.status()["release"])) == (3, 2)
    assert "of that limit" in shown


@pytest.mark.parametrize("victim", ["controller", "job", "host"])
def test_an_interrupted_autotune_leaves_the_service_running(box, victim):
    guest, before = box.guest, argv_on(box.guest)
    autotune = box.start("autotune", "--minutes", "0.5")
    wait_until(lambda: guest.run(f"ls {TRIAL}", check=False), "a trial", 120)
    assert not answers(guest)  # no client reaches a trial
    assert "MemoryMax=" in guest.run(f"cat {TRIAL}")
    if victim == "job":
        guest.run("kill -KILL $(grep -oP 'process \\K[0-9]+' /opt/llamawright/llamawright.lock)")
    os.killpg(autotune.pid, signal.SIGKILL)
    assert "stops the service" in autotune.communicate()[0]
    if victim == "host":
        guest.reboot()
    wait_until(lambda: answers(guest), "the service", 120)
    box.wait_until_idle()
    assert (argv_on(guest), box.lw("status", "--json").host["pending"]) == (before, [])


def test_a_stopped_search_keeps_its_wins_and_writes_nothing_later(new_guest, lw, tmp_path):
    def stop(autotune, how):
        assert processes_naming(lw.inventory) > 2  # the command, Ansible, and its worker
        os.killpg(autotune.pid, how)
        autotune.wait(60)
        wait_until(lambda: not processes_naming(lw.inventory), "Ansible's worker to end", 120)
        box.wait_until_idle()

    with new_guest(with_python=True) as guest:
        ours, other = (toy_server(tmp_path / name, speed=speed) for name, speed in (("ours", 100), ("other", 200)))
        (box := Fleet(lw, [guest], {"llama_source": ours, "llama_backend": "cpu"})).configure()
        lw("up")
        with box.start("autotune", "--other-source", other) as autotune:
            wait_until(lambda: guest.run(f"ls {TRIAL}", check=False), "the round that the other engine wins", 120)
            stop(autotune, signal.SIGKILL)
        saved = tmp_path / "host_vars/a.yml"
        assert not saved.exists()
        with box.start("autotune", "--other-source", other) as autotune:
            wait_until(saved.exists, "the first win", 120)
            stop(autotune, signal.SIGTERM)
        settings = yaml.safe_load(saved.read_text())["llama_tuned"]["services"]["chat"]["settings"]
        assert settings == {"engine": "ik_llama", "source": str(other)}


def test_the_fastest_sound_candidate_is_written_and_the_users_settings_override_it(new_guest, lw, tmp_path):
    """With a toy whose speeds follow from its flags, so that the winner is known."""
    with new_guest(with_python=True) as guest:
        sources = [toy_server(tmp_path / name, speed=speed) for name, speed in (("ours", 100), ("other", 200))]
        (box := Fleet(lw, [guest], {"llama_source": sources[0], "llama_backend": "cpu"})).configure({"listen": "all"})
        (mine := tmp_path / "host_vars/a.yml").parent.mkdir()
        mine.write_text("llama_drain_seconds: 5  # mine")
        lw("up")
        tuning = lw("autotune", "--other-source", sources[1], "--json").host["tuning"]
        assert tuning["settings"] == {"engine": "ik_llama", "source": str(sources[1]), "ubatch": 256}
        assert [each["change"] for each in tuning["trials"] if each["fault"]] == ["flash_attention: false"]
        assert mine.read_text().startswith("llama_drain_seconds: 5  # mine\n")
        assert yaml.safe_load(mine.read_text())["llama_tuned"]["services"]["chat"]["settings"] == tuning["settings"]

        pid = pid_on(guest)
        lw("up")
        assert (pid_on(guest) != pid, "--ubatch-size 256" in " ".join(argv_on(guest))) == (True, True)
        box.configure({"ubatch": 64}, llama_engine="llama.cpp")
        plan = lw("plan", "--json").host
        assert (plan["builds"][0]["engine"], "256" in plan["services"]["chat"]["argv"]) == ("llama.cpp", False)


@pytest.mark.full
def test_ollama_is_timed_on_the_same_model_and_left_as_it_was(new_guest, engine_git, shared_cache, tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("Ollama comes from conda-forge, through micromamba")
    with new_guest(with_python=True, share=[ollama_folder()]) as guest:
        start_ollama(guest)
        (box := Fleet(Command(tmp_path, shared_cache), [guest], engine_git)).configure(
            {"model": kit.smollm(), "extra_args": None, "stop_units": ["ollama"]}
        )
        box.lw("up")
        ours, theirs = results(box, "--against", "ollama")
        assert (theirs["engine"], theirs["model"]) == ("Ollama 0.24.0", ours["model"])
        assert abs(theirs["depths"][0]["tokens"] - ours["depths"][0]["tokens"]) < 50
        assert (answers(guest), guest.run("find /root/.ollama/models -type f; pgrep ollama", check=False)) == (True, "")
