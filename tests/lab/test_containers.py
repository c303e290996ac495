"""The real engine on real Docker and real Podman. The tests run in order, for one and then the other."""

import json

import pytest

from devtools import kit
from devtools.lab.machine import wait_until
from support.command import Command
from support.fleet import UNIT, Fleet, answers
from support.runtimes import (
    BASE,
    KEY,
    SERVER,
    ContainerGuest,
    base_root,
    copies_running,
    files_that_start_it,
    import_base,
    server_argv,
)
from support.toy_server import toy_server

UNIT_FILES = [f"/etc/systemd/system/{UNIT}", f"/etc/systemd/system/multi-user.target.wants/{UNIT}"]
FILES = {
    "systemd": UNIT_FILES,
    "docker": [*UNIT_FILES, "/opt/llamawright/services/chat/compose.yaml"],
    "podman": ["/etc/containers/systemd/llamawright-chat.container"],
}
CCACHE = "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)"  # as both engines do
TEXTS = ['"100%" of $HOME ${X} $$ %h', "a\\b 'c'\n\td #e", ";", "", " \u00e9\U0001f999\u2028", "{{ x }}"]


@pytest.fixture(scope="module", params=["docker", "podman"])
def box(request, new_guest, engine_git, shared_cache, tmp_path_factory):
    with ContainerGuest(share=[base_root()]) as guest:
        variables = engine_git | {"llama_runtime": request.param, "llama_base_image": BASE}
        fleet = Fleet(Command(tmp_path_factory.mktemp(request.param), shared_cache), [guest], variables)
        fleet.guest, fleet.tool = guest, request.param
        yield fleet


def containers(box):
    return box.guest.run(f"{box.tool} ps --all --format '{{{{.Names}}}}'").split()


def images(box):
    return sorted(box.guest.run(f"{box.tool} images --format '{{{{.Repository}}}}:{{{{.Tag}}}}'").split())


def test_the_runtime_is_installed_and_a_base_out_of_reach_is_named(box):
    box.configure(llama_base_image="127.0.0.1:9/none:1", llama_source=toy_server(box.lw.folder / "toy"), llama_ref=None)
    box.lw.attempt("up").assert_refused("llama_base_image", "cannot get 127.0.0.1:9/none:1")
    import_base(box.guest, box.tool, base_root())


def test_the_compile_runs_in_a_container_without_root(box):
    whoami = 'execute_process(COMMAND sh -c "id -u; ls -d /usr/sbin/dockerd /usr/bin/podman")'
    box.configure(llama_source=toy_server(box.lw.folder / "toy", cmake=f"{whoami}\n{CCACHE}"), llama_ref=None)
    box.lw.env["XDG_CACHE_HOME"] = str(box.lw.folder / "cache")
    box.lw("build")
    box.lw.env["XDG_CACHE_HOME"] = str(box.lw.cache)
    log = box.guest.run("cat /opt/llamawright/logs/*[0-9a-f].log")
    assert ("\n65529\n" in log, log.count("No such file")) == (True, 2)
    assert box.guest.run("command -v g++ cmake", check=False) == ""
    assert box.guest.run("find /opt/llamawright/work/*/ccache -type f")


def test_one_up_leads_to_an_answer_and_a_second_changes_nothing(box):
    box.configure({"model": kit.smollm(), "extra_args": None})
    service = box.lw("up", "--json").host["services"]["chat"]
    assert "Paris" in service["answer"]["text"]
    assert server_argv(box.guest) == service["argv"]
    assert box.guest.run("curl -s -o /dev/null -w '%{http_code}' --json {} 127.0.0.1:8080/v1/completions") == "401"
    assert box.lw("up", "--json").host["changed"] is False
    assert f"in {box.tool}" in box.lw("status").out
    assert "listening on" in box.lw("logs").out
    assert (files_that_start_it(box.guest), containers(box)) == (sorted(FILES[box.tool]), ["llamawright-chat"])


def test_the_container_has_no_more_than_it_needs(box):
    status = dict(line.split(":\t") for line in box.guest.run(f"cat {SERVER}/status").splitlines())
    assert (status["Uid"].split()[1], int(status["CapEff"], 16), status["NoNewPrivs"]) == ("65528", 0, "1")
    mounts = {line.split()[1]: line.split()[3][:2] for line in box.guest.run(f"cat {SERVER}/mounts").splitlines()}
    assert [mounts[path] for path in ("/", KEY, server_argv(box.guest)[2])] == ["ro"] * 3
    assert box.guest.run(f"{box.tool} exec llamawright-chat sh -c 'command -v cc g++ || echo none'") == "none\n"
    assert box.guest.run(f"{box.tool} port llamawright-chat") == "8080/tcp -> 127.0.0.1:8080\n"
    assert "denied" in box.guest.run(f"cat {KEY} 2>&1", user="guest", check=False)


def test_it_comes_back_after_a_reboot_and_after_a_crash(box):
    box.guest.reboot()
    wait_until(lambda: answers(box.guest), "the service")
    box.guest.run("systemctl try-restart docker", check=False)
    wait_until(lambda: answers(box.guest), "the service")
    box.guest.run(f"kill -KILL $(basename {SERVER})")
    wait_until(lambda: answers(box.guest), "the service")
    assert box.lw("status", "--json").host["pending"] == []


def test_a_bad_release_is_taken_back(box):
    before = server_argv(box.guest)
    box.configure({"extra_args": ["--no-such-flag"]})
    box.lw.attempt("up").assert_refused("--no-such-flag", "was not touched", status=1)
    box.configure({"extra_args": ["--lora", "/no/such.gguf"]})
    box.lw.attempt("up").assert_refused("/no/such.gguf", "was restored", status=1)
    box.guest.run("test ! -e /no")
    assert (server_argv(box.guest), answers(box.guest)) == (before, True)
    assert files_that_start_it(box.guest) == sorted(FILES[box.tool])


def test_text_and_odd_paths_reach_the_process_unchanged(box):
    before, template = server_argv(box.guest), "/root/a b,c:d 100%/\u00e9.jinja"
    box.guest.run(f"install -D -m 644 /dev/stdin '{template}'", stdin=b"{{ messages[-1].content }}")
    arguments = [word for text in TEXTS for word in ("--reverse-prompt", text)]
    arguments += ["--logit-bias", "504+1000", "--chat-template-file", template]
    env = {f"TEXT_{number}": text for number, text in enumerate(TEXTS)}
    box.configure({"extra_args": arguments, "env": env, "saved_slots": True})
    box.lw("up")
    assert server_argv(box.guest)[-len(arguments) :] == arguments
    assert {f"{name}={text}" for name, text in env.items()} <= set(box.guest.run(f"cat {SERVER}/environ").split("\0"))
    save = f"""curl -s -H "Authorization: Bearer $(cat {KEY})" --json '{{"filename": "a"}}'"""
    assert json.loads(box.guest.run(f"{save} '127.0.0.1:8080/slots/0?action=save'"))["filename"] == "a"
    box.lw("rollback")
    assert server_argv(box.guest) == before


def test_export_writes_what_the_host_has_and_an_edit_is_drift(box):
    box.configure()
    box.lw("up")
    exported = box.lw("export", "--to", box.lw.folder / "out", "--json").host["exported"]
    assert set(exported.values()) == {path for path in FILES[box.tool] if ".wants" not in path}
    for path, place in exported.items():
        assert (box.lw.folder / path).read_text() == box.guest.run(f"cat {place}")
    box.guest.run(f"echo '# mine' >> {FILES[box.tool][-1]}")
    assert "was edited" in box.lw("status").out
    assert "-# mine" in box.lw("up", "--check").out
    box.lw("connect", "--rotate")
    assert (answers(box.guest), box.lw("status", "--json").host["pending"]) == (True, [])


def test_a_stopped_service_has_no_container_and_a_lost_image_is_made_again(box):
    box.lw("stop")
    assert (containers(box), box.status()["state"]) == ([], "stopped")
    box.guest.run(f"{box.tool} rmi {box.status()['image']}")
    box.lw.attempt("start").assert_refused("was removed", "`up`", status=1)
    said = box.lw("up").err
    assert ("Made the" in said, "Compiled" in said) == (True, False)


def test_a_move_leaves_one_copy_running_and_nothing_stale(box, build_for, engine_git):
    build_for(box.guest, engine_git)
    for runtime in ("systemd", box.tool, "systemd"):
        box.configure(llama_runtime=runtime)
        box.lw("up")
        assert (copies_running(box.guest), answers(box.guest)) == (1, True)
        assert files_that_start_it(box.guest) == sorted(FILES[runtime])
        assert containers(box) == ["llamawright-chat"] * (runtime != "systemd")
    box.configure({"extra_args": ["--lora", "/no/such.gguf"]})
    box.lw.attempt("up").assert_refused("was restored", status=1)
    assert (files_that_start_it(box.guest), containers(box), answers(box.guest)) == (UNIT_FILES, [], True)


def test_a_stopped_daemon_and_a_full_disk_leave_the_old_service_running(box):
    pid, guest = box.pids(), box.guest
    box.configure()
    if box.tool == "docker":
        guest.run("systemctl stop docker")
        box.lw.attempt("up").assert_refused("daemon does not answer", "systemctl start docker")
        assert "systemctl start docker" in box.lw("status").out
        guest.run("! systemctl is-active docker && systemctl stop docker.socket")
    store = {"docker": "/var/lib/docker", "podman": "/var/lib/containers"}[box.tool]
    guest.run(f"mount -t tmpfs -o size=50M small {store}; systemctl start docker", check=False)
    box.lw.attempt("up").assert_refused("llama_runtime", "free, and needs")
    guest.run(f"mount -o remount,size=1G {store}")
    import_base(guest, box.tool, base_root())
    used = int(guest.run(f"df -m --output=used {store}").split()[1])
    guest.run(f"mount -o remount,size={used + 210}M {store}")
    box.configure(llama_source=toy_server(box.lw.folder / "toy"), llama_ref=None)
    box.lw.attempt("up").assert_refused("the disk filled up")
    assert (box.pids(), answers(guest)) == (pid, True)
    guest.run(f"systemctl stop docker.socket docker; umount --lazy {store}; systemctl start docker", check=False)


def test_prune_keeps_what_a_rollback_needs_and_uninstall_leaves_only_the_base(box):
    box.configure(llama_runtime="systemd")
    assert f"{box.tool} image" in box.lw("prune").out
    box.lw("rollback")
    assert (containers(box), answers(box.guest)) == (["llamawright-chat"], True)
    box.lw("uninstall", "--yes", "--models")
    assert (containers(box), images(box), copies_running(box.guest)) == ([], [BASE], 0)
    assert box.guest.run("find /etc /opt /usr/local -iname '*llama*'; systemctl list-units -qa 'llama*'") == ""
