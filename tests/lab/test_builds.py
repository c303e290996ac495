"""Real CMake, Ninja and g++ on this machine, on a project small enough to compile many times."""

import os
import subprocess
from pathlib import Path

import pytest

from devtools.lab.machine import wait_until
from support.samples import toy_engine, write_files

pytestmark = pytest.mark.usefixtures("local_compiler")

NOTE_USER = 'execute_process(COMMAND id -u OUTPUT_VARIABLE user)\nmessage(STATUS "user ${user}")'


@pytest.mark.parametrize("is_private", [False, True])
def test_a_build_is_compiled_without_root_into_a_portable_archive(lw, prefix, tmp_path, is_private):
    prefix = tmp_path / "prefix" if is_private else prefix
    lw.configure_here(prefix, toy_engine(tmp_path / "toy", cmake=NOTE_USER))
    (build,) = lw("build", "--json").host["builds"]
    user = (prefix / f"logs/{build['id']}.log").read_text().partition("-- user ")[2].split()[0]
    assert int(user) != 0
    assert not any(path.stat().st_mode & 0o222 for path in Path(build["path"]).iterdir())
    subprocess.run(["tar", "-xf", f"{build['path']}.tar.gz", "-C", tmp_path], check=True)
    assert subprocess.check_output([tmp_path / "llama-server"]) == b"version: toy\n"
    assert lw("build", "--json").host["changed"] is False


def test_builds_are_named_by_their_inputs_and_reused(lw, prefix, tmp_path):
    lw.configure_here(prefix, source := toy_engine(tmp_path / "toy"))
    first = lw("build", "--json").host["builds"][0]
    (source / "README").write_text("edited")
    assert lw("build", "--json").host["builds"][0]["id"] != first["id"]
    (source / "README").unlink()
    Path(first["path"], "llama-cli").unlink()
    assert "Copied the controller's" in lw("build").err
    assert Path(first["path"], "llama-cli").exists()


def test_a_failed_build_shows_the_lines_that_matter(lw, prefix, tmp_path):
    noise = "".join(f"#warning noise {number}\n" for number in range(300))
    lw.configure_here(prefix, toy_engine(tmp_path / "toy", main=f"{noise}int main() {{ return missing; }}\n"))
    run = lw.attempt("build")
    run.assert_refused("was not declared", f"{prefix}/logs/", status=1)
    assert "noise" not in run.err
    assert "noise 299" in lw("logs", "--build", "-n", "2000").out
    assert list((prefix / "builds").iterdir()) == []


def test_a_build_outlives_its_controller(lw, prefix, tmp_path):
    os.mkfifo(gate := prefix.parent / "gate", 0o644)
    lw.configure_here(prefix, toy_engine(tmp_path / "toy", cmake=f"execute_process(COMMAND cat {gate})"))
    with subprocess.Popen(lw.argv("build"), env=lw.env, start_new_session=True) as controller, gate.open("w"):
        os.killpg(controller.pid, 9)
    wait_until(lambda: list(prefix.glob("builds/*/llama-server")), "the build")
    assert lw("build", "--json").host["changed"] is False


def test_a_first_release_that_fails_leaves_nothing_current(lw, prefix, tmp_path, model):
    lw.configure_here(prefix, toy_engine(tmp_path / "toy"), llama_services={"chat": {"model": model, "port": 18080}})
    lw.attempt("up").assert_refused("exited before it was ready", "version: toy", "no earlier release", status=1)
    assert lw.attempt("status", "--json").host["services"]["chat"]["state"] == "not deployed"
    (prefix / "notes.txt").write_text("mine")
    lw("uninstall", "--yes", "--models")
    assert [path.name for path in prefix.iterdir()] == ["notes.txt"]
    assert model.exists()


def test_what_appears_after_an_uninstall_and_other_prefixes_models_are_kept(lw, prefix, tmp_path, model, hub):
    source, models = toy_engine(tmp_path / "toy"), prefix.parent / "models"
    for folder in (prefix.parent / "other", prefix):
        services = {"chat": {"model": hub.serve(f"{len(folder.name)}.gguf", model.read_bytes()), "port": 18080}}
        lw.configure_here(folder, source, llama_models_dir=models, llama_services=services)
        lw.attempt("up").assert_refused("failed its check", status=1)
    lw("uninstall", "--yes")
    write_files(prefix, {"logs/mine": ""})
    lw.attempt("up").assert_refused(f"{prefix}/logs is there already")
    lw("uninstall", "--yes", "--models")
    assert [path.name for path in prefix.rglob("*")] == ["logs", "mine"]
    assert [path.name for path in models.rglob("*.gguf")] == ["5.gguf"]


def test_flags_are_remembered_by_a_bare_run(lw, prefix, tmp_path):
    toy_engine(tmp_path / "toy")
    first = lw("build", "--json", "--backend", "cpu", "--runtime", "none", "--prefix", prefix, "--source", "toy").host
    again = lw("build", "--json").host
    assert (again["prefix"], again["builds"], again["changed"]) == (str(prefix), first["builds"], False)
    lw("init")
    assert lw("build", "--json").host["builds"] == first["builds"]


def test_an_option_that_the_source_ignores_is_an_error(lw, prefix, tmp_path):
    lw.configure_here(prefix, toy_engine(tmp_path / "toy"), llama_cmake_args=["-DLLAMA_HIPBLAS=ON", "-DGGML_RPC=ON"])
    for _ in range(2):
        lw.attempt("build").assert_refused("llama_cmake_args", "no use for LLAMA_HIPBLAS, so")


def test_a_fork_whose_files_clash_in_a_batch_still_builds(lw, prefix, tmp_path):
    library = "add_library(llama a.cpp b.cpp)\ntarget_link_libraries(llama-server llama)"
    source = write_files(
        toy_engine(tmp_path / "toy", cmake=library), dict.fromkeys(["a.cpp", "b.cpp"], "static int x;")
    )
    lw.configure_here(prefix, source)
    lw("build")
    assert "file by file" in lw("logs", "--build").out


@pytest.mark.skipif(not os.path.exists("/proc/self/autogroup"), reason="this kernel does not group by session")
def test_compilers_give_way_to_other_sessions(lw, prefix, tmp_path):
    cmake = "add_custom_command(TARGET llama-cli POST_BUILD COMMAND cat /proc/self/autogroup)"
    lw.configure_here(prefix, toy_engine(tmp_path / "toy", cmake=cmake))
    lw("build")
    assert " nice 15" in lw("logs", "--build").out


def test_a_build_goes_on_with_fewer_jobs_after_a_kill(lw, prefix, tmp_path):
    kill_once = "test -e killed || (touch killed; echo Killed; exit 137)"
    cmake = f'add_custom_command(TARGET llama-cli POST_BUILD COMMAND sh -c "{kill_once}" VERBATIM)'
    lw.configure_here(prefix, toy_engine(tmp_path / "toy", cmake=cmake), llama_build_jobs=4)
    lw("build")
    assert "Going on with 2 job(s)" in lw("logs", "--build").out
