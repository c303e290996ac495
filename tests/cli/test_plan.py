"""`plan` and `init` through the real command, and so through Ansible."""

import json
import sys

import pytest

from llamawright.core.host.network import bind
from support.command import THIS_MACHINE
from support.samples import machine_files, write_files, write_gguf


@pytest.fixture
def machine(tmp_path):
    return write_files(tmp_path / "machine", machine_files(cores=8, smt=True))


def value_of(argv, flag):
    return argv[argv.index(flag) + 1]


def test_the_json_plan_has_the_documented_shape(lw, machine, model):
    lw.configure({"ansible_host": "nowhere.invalid", "llama_services": {"chat": {"model": "tiny.gguf"}}})
    plan = lw("plan", "--json", "--sysroot", machine).host
    (build,) = plan["builds"]
    assert (build["engine"], build["backend"], build["jobs"]) == ("llama.cpp", "cpu", 16)
    assert {"-DGGML_AVX2=ON", "-DGGML_AVX512=OFF", "-DGGML_NATIVE=OFF"} <= set(build["cmake_args"])
    chat = plan["services"]["chat"]
    assert (chat["env"], chat["cpus"]) == ({"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}, "0-15")
    flags = ["--model", "--host", "--port", "--ctx-size", "--threads", "--api-key-file"]
    assert [value_of(chat["argv"], flag) for flag in flags] == [
        *(str(model), "127.0.0.1", "8080", "4096", "8"),
        "/opt/llamawright/services/chat/api-key",
    ]
    assert all(decision["reason"] for decision in plan["decisions"])


def test_a_host_whose_python_is_too_old_is_refused_with_the_fix(lw, tmp_path, model):
    as_old = "import sys; sys.version_info = (3, 10); exec(sys.argv[-1])"
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -c "{as_old}" "$@"\n')
    python.chmod(0o755)
    lw.configure(THIS_MACHINE | {"ansible_python_interpreter": python, "llama_services": {"chat": {"model": model}}})
    lw.attempt("plan").assert_refused("older than 3.11", "ansible_python_interpreter")


def test_an_empty_sysroot_and_no_network_still_give_a_plan(lw, tmp_path):
    (tmp_path / "empty").mkdir()
    shown = lw("plan", "--sysroot", "empty", "--source", "ssh://nowhere.invalid/fork.git").out
    assert "unknown system" in shown
    assert "cannot look up ggml-org/" in shown


def test_init_writes_an_inventory_that_plans_as_the_flags_do(lw, machine, tmp_path):
    (model,) = write_gguf(tmp_path / "{{ my }} módel.gguf")
    flags = ["--model", model, "--prefix", "/srv/llm"]
    direct = lw("plan", "--json", "--sysroot", machine, *flags).host
    lw("init", *flags)
    assert lw("plan", "--json", "--sysroot", machine).host == direct
    lw.attempt("init").assert_refused("exists already")
    lw.attempt("plan", *flags).assert_refused("--model", "hosts.yml")


def test_inventories_are_templated_and_saved_in_any_way(lw, machine, model, tmp_path):
    lw.inventory = tmp_path / "HOSTS.YML"
    lw.inventory.write_bytes(
        b"\xef\xbb\xbfall:\r\n  hosts: {box: {base: 9000}}\r\n  vars:\r\n    llama_backend: CPU\r\n"
        b"    llama_services:\r\n      chat:\r\n        model: tiny.gguf\r\n        port: '{{ base + 1 }}'\r\n"
        b"        context: 2K\r\n        extra_args: [--tags, !unsafe '{{ base }}', --temp, 0.6]\r\n"
    )
    argv = lw("plan", "--json", "--sysroot", machine).host["services"]["chat"]["argv"]
    assert (value_of(argv, "--port"), value_of(argv, "--ctx-size")) == ("9001", "2048")
    assert argv[-4:] == ["--tags", "{{ base }}", "--temp", "0.6"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("all: {hosts: {box: {llama_bakend: cpu}}}", ["box", "llama_bakend", "llama_backend?"]),
        ("all: {hosts: {box: {llama_prefix: '{{ nope }}'}}}", ["box", "llama_prefix", "nope"]),
        ("all:\n  hosts: {box: }\n  llama_runtime: none", ["line 3", "llama_runtime", "vars"]),
        ("llama_services:\n  chat: {port: 1}", ["line 2", "wrong place"]),
        ("all:\n  hosts:\n\tbox:", ["not valid YAML", "line 3", "a tab"]),
        ("all:\n  hosts:\N{NO-BREAK SPACE}{box: }", ["line 2", "no-break space"]),
        ("all: {hosts: {box: {llama_services: {chat: {model: ./e\u0301.gguf}}}}}", ["accents"]),
        ("all: {hosts: {box: {llama_ref: a, llama_ref: b}}}", ["llama_ref"]),
        ("all: {hosts: {}}", ["no hosts"]),
    ],
)
def test_a_bad_inventory_gets_one_message(lw, machine, tmp_path, text, words):
    lw.inventory = write_files(tmp_path, {"hosts.yml": text}) / "hosts.yml"
    lw.attempt("plan", "--sysroot", machine).assert_refused(*words)


def test_a_bad_ini_inventory_is_not_blamed_on_yaml_alone(lw, tmp_path):
    lw.inventory = write_files(tmp_path, {"hosts": "[boxes]\nbox llama_backend\n"}) / "hosts"
    lw.attempt("plan").assert_refused("As INI: Expected key=value", "llama_backend")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["pln"], ["Did you mean plan?"]),
        (["up", "--chek"], ["Did you mean --check?"]),
        (["logs", "chat"], ["--service chat"]),
        (["--dry", "up"], ["up --check"]),
        (["plan", "-i", "gone.yml"], ["gone.yml", "init"]),
        (["plan", "--limit", "nobody"], ["--limit"]),
        (["plan", "--sysroot", "gone"], ["--sysroot"]),
    ],
)
def test_a_bad_command_line_gets_one_message(lw, arguments, words):
    lw.attempt(*arguments).assert_refused(*words)


def test_an_unsupported_system_is_refused(lw, tmp_path, model):
    machine = write_files(tmp_path / "machine", machine_files(system=("fedora", "42")))
    run = lw.attempt("plan", "--json", "--sysroot", machine, "--model", model)
    run.assert_refused("localhost", "fedora 42", "Debian 12 or 13")
    assert "fedora 42" in run.host["error"]


def test_one_unreachable_host_stops_up_before_any_change(lw, tmp_path, model):
    here = {**THIS_MACHINE, "llama_backend": "cpu", "llama_runtime": "none", "llama_prefix": str(tmp_path / "prefix")}
    gone = {"ansible_host": "127.0.0.1", "ansible_port": bind("127.0.0.1", 0)}
    variables = {"llama_allow_untested_os": True, "llama_services": {"chat": {"model": str(model), "port": 18081}}}
    variables["llama_source"] = str(write_files(tmp_path / "toy", {"CMakeLists.txt": "", "ggml/CMakeLists.txt": ""}))
    lw.inventory = tmp_path / "hosts.json"
    lw.inventory.write_text(json.dumps({"all": {"hosts": {"here": here, "gone": gone}, "vars": variables}}))
    lw.attempt("up").assert_refused("gone", "unreachable", "ansible_host")
    assert not (tmp_path / "prefix").exists()
    assert "here: chat not deployed" in lw.attempt("status").out


def test_the_hub_is_asked_once_for_all_hosts(lw, machine, model, hub):
    hub.publish("me/tiny", {"tiny-Q8_0.gguf": model.read_bytes()})
    lw.env["HF_ENDPOINT"] = hub.url
    box = {"llama_services": {"chat": {"model": "me/tiny"}}}
    lw.configure(box, "a", b=box, c=box)
    hosts = json.loads(lw("plan", "--json", "--sysroot", machine).out)["hosts"]
    assert hosts["a"]["services"] == hosts["c"]["services"]
    assert len([path for path, _ in hub.requests if path.startswith("/api/")]) == 1
