"""Every setting against real builds: accepted and seen in effect, or refused by name."""

import json
import shlex
import shutil

import pytest

from devtools import kit
from devtools.lab.machine import wait_until
from llamawright.core.engines import ENGINES
from llamawright.core.engines.flags import FLAGS
from support import headers, older
from support.command import Command
from support.serving import Server

SETTINGS = {
    "sizes": {"batch": 256, "ubatch": 128, "slots": 2, "batch_threads": 1, "kv_cache": "f16/q8_0"},
    "sampling": {
        "temperature": 0.25,
        "top_p": 0.5,
        "top_k": 7,
        "min_p": 0,
        "repeat_penalty": 1.125,
        "presence_penalty": -1,
    },
    "flash-on": {"flash_attention": True},
    "flash-off": {"flash_attention": False},
    "hadamard-on": {"hadamard": True, "kv_cache": "q8_0"},
    "hadamard-off": {"hadamard": False},
    "repack-on": {"repack": True},
    "repack-off": {"repack": False},
    "mmap": {"load_mode": "mmap"},
    "read": {"load_mode": "read"},
    "direct": {"load_mode": "direct"},
    "streamed": {"stream_from_disk": True},
    "prompt-cache": {"prompt_cache": "off"},
    "ngram": {"speculative": "ngram", "ngram_match": 16, "ngram_min": 2, "ngram_max": 32},
    "mtp": {"speculative": "mtp", "draft_tokens": 2, "draft_model": "SMOLLM"},
    "draft": {"draft_model": "SMOLLM", "draft_tokens": 4},
    "template": {"chat_template_args": {"preserve_thinking": True}},
    "reasoning-on": {"reasoning": True},
    "reasoning-off": {"reasoning": False},
    "routes": {"saved_slots": True, "metrics": True, "embeddings": True},
    "projector": {"vision_projector": "PROJECTOR"},
}
PLACEMENT = {"gpu_layers", "cpu_moe", "tensor_overrides", "fit_margin", "expert_cache"}
# The case, and the setting that the refusal must name
REFUSED = {
    "llama.cpp": {},
    "ik_llama": {"direct": "load_mode"},
    "9222": {"hadamard-on": "hadamard"},  # it has the rotation, but the wrapper hides the files that say so
    "5649": {
        "hadamard-on": "hadamard",
        "repack-on": "repack",
        "repack-off": "repack",
        "direct": "load_mode",
        "ngram": "speculative",
        "mtp": "speculative",
        "template": "chat_template_args",
    },
}
QUIRKS = {
    "ik_llama": {"kv_cache": "q8_0/f16"},  # a quantised V needs flash attention, which its second slot cannot have
    "5649": {"extra_args": ["--slots"]},
}
WITH_TOOLS = """
tool = {"type": "function", "function": {"name": "weather", "description": "Looks out.", "parameters": {}}}
messages = [{"role": "user", "content": "Is it raining?"}]
print("\\n", client.chat.completions.create(model="chat", messages=messages, tools=[tool], max_tokens=8).object)
"""
full = pytest.mark.full


@pytest.fixture(scope="module", params=["llama.cpp", *(pytest.param(name, marks=full) for name in list(REFUSED)[1:])])
def server(request, new_guest, engine_git, shared_cache, tmp_path_factory):
    folder, name, share = tmp_path_factory.mktemp("vocabulary"), request.param, []
    engine = {"llama_backend": "cpu"}
    if name == "llama.cpp":
        engine = engine_git
    elif name == "ik_llama":
        engine |= {"llama_engine": name, "llama_source": kit.ik_llama_source()}
    elif shutil.which("micromamba"):
        engine["llama_source"], share = older.source(folder / "source", name), [older.installed(name)]
    else:
        pytest.skip("older builds come from conda-forge, through micromamba")
    with new_guest(share=share) as guest:
        server = Server(guest, Command(folder, shared_cache), engine)
        server.name = name
        server.configure(chat={})
        server.lw("up")
        yield server


def with_files(settings, folder):
    projector = folder / "mmproj.gguf"
    headers.write_sparse(projector, {"general.architecture": "clip"}, [])
    return {
        key: {"SMOLLM": kit.smollm(), "PROJECTOR": projector}.get(str(value), value) for key, value in settings.items()
    }


def test_every_setting_has_a_case():
    assert {key for settings in SETTINGS.values() for key in settings} | PLACEMENT >= FLAGS.keys()


def test_a_first_plan_assumes_what_the_tested_build_answers(server):
    answers = json.loads(server.guest.run("cat /opt/llamawright/builds/*/dialect.json"))["has"]
    assert (set(answers) == set(ENGINES.get(server.name, ENGINES["llama.cpp"]).spellings)) is (server.name in ENGINES)


def test_each_setting_is_accepted_or_refused_by_name(server, tmp_path):
    refused = REFUSED[server.name]
    for name, key in refused.items():
        server.configure(chat=with_files(SETTINGS[name], tmp_path))
        server.lw.attempt("plan").assert_refused(f"chat.{key}: this ")
    cases = SETTINGS | {"sizes": SETTINGS["sizes"] | QUIRKS.get(server.name, {})}
    server.configure(
        chat={}, **{name: with_files(each, tmp_path) for name, each in cases.items() if name not in refused}
    )
    services = server.lw("plan", "--json").host["services"]
    script = "set -e; cd /opt/llamawright/services\n"
    for name, service in services.items():
        script += f"mkdir -p /tmp/{name}/slots; echo key > /tmp/{name}/api-key\n"
        script += f"{shlex.join(service['argv']).replace('/opt/llamawright/services/', '/tmp/')} --version\n"
    server.guest.run("sh", stdin=script.encode())


def test_settings_are_seen_in_effect(server):
    template = "{{ greeting }}{% for m in messages %}{{ m.content }}{% endfor %} It is"
    has_template_args = "template" not in REFUSED[server.name]
    chat = (
        SETTINGS["sizes"] | SETTINGS["sampling"] | {"saved_slots": True, "metrics": True, "env": {"SAID": "100% $it"}}
    )
    chat |= (
        {"chat_template_args": {"greeting": "Ahoy"}, "extra_args": ["--chat-template", template]}
        if has_template_args
        else {}
    )
    chat |= QUIRKS.get(server.name, {})
    server.configure(chat=chat)
    server.lw("up")
    reply = server.json("/completion", {"prompt": "One, two,", "n_predict": 2, "id_slot": 1})
    used = reply["generation_settings"]
    assert [used[key] for key in SETTINGS["sampling"]] == list(SETTINGS["sampling"].values())
    assert [slot["n_ctx"] for slot in server.json("/slots")] == [512, 512]
    server.get("/slots/1?action=save", {"filename": "one"}, check=False)  # ik_llama can lose its reply in a race
    assert server.guest.run("find /opt/llamawright/services/chat/slots -name one -size +10k")
    if server.name != "ik_llama":
        assert server.json("/slots/0?action=restore", {"filename": "one"})["n_restored"] > 0
    assert "llamacpp:prompt_tokens_total" in server.get("/metrics")
    assert "SAID=100% $it\0" in server.guest.run(
        "cat /proc/$(systemctl show --value -p MainPID llamawright-chat)/environ"
    )
    if has_template_args:
        assert (
            server.json("/apply-template", {"messages": [{"role": "user", "content": "!"}]})["prompt"] == "Ahoy! It is"
        )


@pytest.mark.parametrize("case", ["ngram", "draft"])
def test_drafting_is_seen_in_effect(server, case, tmp_path):
    settings = {"ngram": {"speculative": ["ngram"], "ngram_match": 16, "ngram_min": 1, "ngram_max": 8}}
    server.configure(chat=with_files(settings.get(case, SETTINGS["draft"]), tmp_path))
    if case in REFUSED[server.name]:
        return server.lw.attempt("up").assert_refused("chat.speculative")
    server.lw("up")
    question = {"prompt": " one two three four five six" * 12, "n_predict": 24, "temperature": 0, "ignore_eos": True}
    assert server.json("/v1/completions", question)["timings"]["draft_n_accepted"] > 0
    return None


def test_the_openai_client_streams_with_what_connect_printed(server):
    server.configure(chat={"temperature": 0})
    server.lw("up")
    connection = server.lw("connect", "--show-key", "--json").host["services"]["chat"]
    said, kind = server.run_snippet(connection, WITH_TOOLS).rsplit("\n ", 1)
    greeting = {"messages": [{"role": "user", "content": "Hello!"}], "max_tokens": 200}
    whole = server.json("/v1/chat/completions", greeting)["choices"][0]["message"]["content"]
    assert whole.strip()
    assert (said.split()[:3], kind) == (whole.split()[:3], "chat.completion\n")
    assert [model["id"] for model in server.json("/v1/models")["data"]] == [connection["model"]]


only_llama_cpp = pytest.mark.parametrize("server", ["llama.cpp"], indirect=True)


@only_llama_cpp
def test_a_sleeping_server_is_neither_woken_nor_restarted(server):
    server.configure(chat={"threads": 1, "extra_args": "--sleep-idle-seconds 2"})
    server.lw("up")
    wait_until(lambda: server.json("/props")["is_sleeping"], "sleep", 60)
    server.lw("status")
    server.lw("up")
    assert server.json("/props")["is_sleeping"]


@only_llama_cpp
def test_a_reranker_passes_its_check(server):
    server.configure(chat={"threads": 1, "extra_args": "--reranking"})
    server.lw("up")
    assert len(server.json("/v1/rerank", {"query": "Rain?", "documents": ["It rains.", "No."]})["results"]) == 2


@only_llama_cpp
def test_a_template_in_a_closed_home_is_read(server):
    server.guest.run("install -dm 700 /home/me; echo '{{ messages[0].content }} It is' > '/home/me/my own.jinja'")
    server.configure(chat={"threads": 1, "extra_args": ["--chat-template-file", "/home/me/my own.jinja"]})
    server.lw("up")
    assert server.json("/apply-template", {"messages": [{"role": "user", "content": "!"}]})["prompt"] == "! It is"


@only_llama_cpp
@pytest.mark.parametrize(
    "flags", [[], ["--chat-template-file", "/etc/llama.cpp/t.jinja"]], ids=["alone", "beside ours"]
)
def test_the_hosts_config_file_cannot_add_a_key(server, flags):
    server.guest.run("install -Dm 644 /dev/stdin /etc/llama.cpp/config.ini", stdin=b"[*]\napi-key = guessable\n")
    server.guest.run("echo '{{ messages[0].content }} It is' > /etc/llama.cpp/t.jinja")
    server.configure(chat={"threads": 1, "extra_args": flags})
    server.lw("up")
    assert server.json("/slots", key="guessable")["error"]["code"] == 401
