"""Secrets under strace, and sources, models and servers that try to reach outside our folders."""

import os
import shutil
import stat
import tarfile
from pathlib import Path

import pytest

from llamawright.core.host.network import bind
from support.command import Command
from support.samples import toy_engine, write_files
from support.toy_server import toy_server

pytestmark = pytest.mark.usefixtures("local_compiler")


@pytest.fixture
def victim(prefix):
    """Somebody's files, with the names that we use."""
    files = dict.fromkeys(["build/keep", "source/keep", "tree/keep", "keep"], "mine")
    folder = write_files(prefix.with_name("victim"), files)

    def look():
        return {path: (path.lstat()[:6], path.is_file() and path.read_text()) for path in folder.rglob("*")}

    before = look()
    yield folder
    assert look() == before


@pytest.fixture
def as_root():
    if os.geteuid():
        pytest.skip("a build has a user of its own only under root")


def readable_by_others(folder):
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink() and path.stat().st_mode & stat.S_IXOTH:
            yield from readable_by_others(path)
        elif path.is_file() and path.stat().st_mode & stat.S_IROTH:
            yield path


def test_no_secret_is_in_any_command_line_output_or_open_file(lw, prefix, tmp_path, model, hub):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    secret = os.urandom(16).hex()
    hub.token = lw.env["HF_TOKEN"] = f"hf_{secret}"
    lw.env["HF_ENDPOINT"] = hub.url
    hub.publish("me/private", {"tiny-Q8_0.gguf": model.read_bytes()})
    archive = Path(shutil.make_archive(tmp_path / "toy", "gztar", toy_server(tmp_path / "toy")))
    source, url = (
        f"{hub.serve(path.name, path.read_bytes()).replace('//', f'//me:{secret}@')}?signature={secret}"
        for path in (archive, model)
    )
    services = {"a": {"model": "me/private", "api_key": f"sk-{secret}"}, "b": {"model": url}}
    services = {name: each | {"port": bind("127.0.0.1", 0)} for name, each in services.items()}
    lw.configure_here(prefix, source, llama_services=services)
    lw.inventory.chmod(0o600)
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s", "1000000", "-e", "trace=execve", "-Ao", tmp_path / "trace"]
    traced = Command(tmp_path, program=[*trace, *lw.program])
    traced.env, traced.inventory = lw.env, lw.inventory
    runs = [traced("up", "--check"), traced("up", "--verbose", "--json"), traced("plan", "--json")]
    runs += [lw(task, "--json") for task in ("status", "connect", "logs", "export", "report")]
    runs += [lw.attempt("doctor", "--json")]

    command_lines = (tmp_path / "trace").read_text()
    assert "--api-key-file" in command_lines
    assert secret in (prefix / "services/a/api-key").read_text()
    assert secret not in command_lines + "".join(run.out + run.err for run in runs)
    files = [*readable_by_others(prefix), *readable_by_others(tmp_path)]
    assert "release.json" in [path.name for path in files]
    assert [path for path in files if secret.encode() in path.read_bytes()] == []


@pytest.mark.usefixtures("as_root")
def test_a_build_can_write_to_nothing_of_ours_but_its_own_folder(lw, prefix, tmp_path):
    find = f'execute_process(COMMAND find "{prefix}" -writable ! -type l -prune -printf "can write %P\\n")'
    lw.configure_here(prefix, toy_engine(tmp_path / "toy", cmake=find))
    lw("build")
    (log,) = (prefix / "logs").glob("*.log")
    assert [line for line in log.read_text().splitlines() if "can write" in line] == ["can write work/llama.cpp-cpu"]


# Each is a shell command that the source runs, in the folder above its tree, and more CMake options.
TRICKS = {
    "the tree becomes a link": ("mv tree old; ln -s {victim} tree", []),
    "and the build is then thrown away": ("mv tree old; ln -s {victim} tree; echo '{ignored}' >&2", ["-DUNUSED=1"]),
    "the record is a link": ("mkdir -p tree/build/bin; ln -s {victim}/keep tree/build/bin/build.json", []),
    "a library is a link": ("mkdir -p tree/build/bin; ln -s {victim}/keep tree/build/bin/libx.so", []),
}


@pytest.mark.usefixtures("as_root")
@pytest.mark.parametrize("trick", TRICKS)
def test_a_source_cannot_lead_root_to_other_files(lw, prefix, tmp_path, victim, trick):
    command, options = TRICKS[trick]
    ignored = "Manually-specified variables were not used by the project:\n\n    UNUSED\n\n"
    source = toy_engine(tmp_path / "toy", cmake="execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/trick)")
    (source / "trick").write_text(f"cd; {command.format(victim=victim, ignored=ignored)}; touch tried")
    lw.configure_here(prefix, source, llama_cmake_args=options)
    assert lw.attempt("build").status != 0
    assert (prefix / "work/llama.cpp-cpu/tried").exists()
    assert [path for path in (prefix / "builds").rglob("*") if path.is_symlink()] == []
    lw("prune")
    lw("uninstall", "--yes")


def test_links_through_links_in_an_archive_create_nothing_outside(lw, prefix, tmp_path, victim):
    with tarfile.open(archive := tmp_path / "source.tar", "w") as tar:
        tar.add(toy_engine(tmp_path / "toy"), ".")
        deep = "a/b/c/d/e"
        for name, target in {deep: "../../../..", f"{deep}/out": "../../../../..", "out/victim/evil": "."}.items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            tar.addfile(link)
    victim.chmod(0o777)
    lw.configure_here(prefix, archive)
    lw.attempt("build")
    assert list((prefix / "logs").iterdir())


def test_a_models_name_and_a_servers_links_lead_nowhere(lw, prefix, tmp_path, victim, model, hub):
    url = hub.serve("../../../victim/keep", model.read_bytes()).replace("../", "..%2F")
    chat = {"model": url, "port": bind("127.0.0.1", 0)}
    lw.configure_here(prefix, toy_server(tmp_path / "toy"), llama_services={"chat": chat})
    lw("up")
    (stored,) = (prefix / "models").glob("*/keep")
    assert stored.read_bytes() == model.read_bytes()
    for place in ("services/chat/slots", "work/llama.cpp-cpu/tree", "uploads/x", f"builds/{'a' * 12}", "logs/x"):
        (prefix / place).symlink_to(victim)
    lw("prune", "--models")
    lw("uninstall", "--yes", "--models")
    assert (list(prefix.iterdir()), (prefix / "yours-1/logs/x").readlink()) == ([prefix / "yours-1"], victim)


def test_ssh_is_never_told_to_trust_more_than_it_would(lw, tmp_path):
    ssh = write_files(tmp_path, {"ssh": f'#!/bin/sh\necho "$@" >> {tmp_path}/said\nexit 255\n'}) / "ssh"
    ssh.chmod(0o755)
    lw.configure({"ansible_host": "127.0.0.1", "ansible_ssh_executable": ssh})
    for task in ("up", "status", "doctor"):
        lw.attempt(task)
    said = (tmp_path / "said").read_text()
    assert said.count("127.0.0.1") >= 3
    assert [word for word in ("HostKey", "KnownHosts") if word in said] == []
