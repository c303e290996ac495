"""The statistics of `autotune`, what it may try, and the file that it leaves."""

import dataclasses
import random

import pytest
import yaml

from llamawright.autotune import host_vars, space
from llamawright.autotune.search import Candidates, Search
from llamawright.core.errors import BadInput
from llamawright.core.measure.contest import Contest
from llamawright.core.measure.trials import Showing, Verdict, is_broken
from llamawright.core.settings import read_settings
from llamawright.core.tuned import with_tuned
from llamawright.planning import settings_from
from support import headers
from support.sysroots import WORKSTATION, gpu, system


def winners(speeds, noise):
    found, chance = [], random.Random(1)
    for _ in range(300):
        contest = Contest(len(speeds))
        while candidates := contest.next_turn():
            for each in candidates:
                contest.add(each, speeds[each] * chance.lognormvariate(0, noise))
        found.append(contest.winner())
    return found


def test_a_gain_inside_the_noise_is_no_gain():
    assert winners([100, 100, 100], 0.1).count(0) > 270
    assert set(winners([100, 102], 0.001)) == {0}


def test_a_real_gain_is_found_through_the_noise():
    assert winners([100, 90, 140], 0.1).count(2) > 270
    assert set(winners([100, 106], 0.005)) == {1}


def test_broken_output_is_told_from_other_rounding():
    sound = [" 6, 7", " Thursday,", " Paris.", " g h"]
    assert not is_broken([" 6, 7", " Thursday,", " the city", " g h"], sound, "Tides come", "The sea")
    assert is_broken(["GGGG", "GGGG", "GGGG", " g"], sound, "Tides come", "The sea")
    assert is_broken(sound, sound, "!!!!!!!!", "The sea")


def tuned(found, chat=None, **variables):
    variables = {"llama_services": {"chat": {"model": "a/b:Q4_0", **(chat or {})}}, **variables}
    return read_settings(with_tuned(variables, "chat", found)).service("chat")


IK = {"engine": "ik_llama", "source": "/ik"}


@pytest.mark.parametrize(
    ("found", "chat", "variables", "expected"),
    [
        ({"threads": 4, "ubatch": 256}, {"threads": 6}, {}, {"threads": 6, "ubatch": 256}),
        ({"ubatch": 256}, {"extra_args": "-ub 64"}, {}, {"ubatch": None}),
        ({"huge_pages": "off"}, {}, {"llama_huge_pages": "transparent"}, {"huge_pages": "transparent"}),
        ({"backend": "rocm"}, {}, {"llama_backend": "auto"}, {"backend": "rocm"}),
        ({"fit_margin": "512M"}, {"cpu_moe": 30}, {}, {"fit_margin": None}),
        ({"flash_attention": False}, {"kv_cache": "q8_0"}, {}, {"flash_attention": None}),
        (IK, {}, {"llama_source": "/fork", "llama_ref": "v1"}, {"engine": "ik_llama", "source": "/ik", "ref": None}),
        (IK, {}, {"llama_engine": "llama.cpp"}, {"engine": "llama.cpp", "source": None}),
        ({"engine": "ik_llama"}, {}, {"llama_source": "/fork"}, {"engine": "llama.cpp", "source": "/fork"}),
        ({"engine": "ik_llama"}, {}, {"llama_ref": "b9222"}, {"engine": "llama.cpp", "ref": "b9222"}),
    ],
)
def test_the_users_own_settings_come_first(found, chat, variables, expected):
    assert expected.items() <= dataclasses.asdict(tuned(found, chat, **variables)).items()


def test_settings_for_another_model_are_left_out_and_a_newer_format_is_refused():
    variables = with_tuned({"llama_services": {"chat": {"model": "a/b"}}}, "chat", {"threads": 3})
    settings = read_settings(variables | {"llama_services": {"chat": {"model": "a/c"}}})
    assert (settings.service("chat").threads, "another model" in settings.notes[0]) == (None, True)
    with pytest.raises(BadInput, match="format 1"):
        read_settings({"llama_tuned": {"format": 2, "services": {}}})


def test_a_file_of_format_1_still_applies():
    written = "{format: 1, services: {chat: {model: a/b, settings: {engine: ik_llama, repack: true, ubatch: 1024}}}}"
    settings = read_settings({"llama_tuned": yaml.safe_load(written), "llama_services": {"chat": {"model": "a/b"}}})
    assert settings.service("chat").tuned == ["engine", "repack", "ubatch"]


@pytest.mark.parametrize("old", ["", "a: 1", "\ufeff---\r\na: !vault |\r\n  x\r\n", "# only a remark\n"])
def test_the_rest_of_a_host_vars_file_is_kept(tmp_path, old):
    (path := tmp_path / "box.yml").write_bytes(old.encode())
    for threads in (3, 4):
        host_vars.write(path, {"threads": threads})
    text = path.read_bytes().decode()
    assert (text.startswith(old), text.count("llama_tuned"), "threads: 4" in text) == (True, 1, True)


@pytest.mark.parametrize("old", ["$ANSIBLE_VAULT;1.1;AES256\n6162\n", '{"a": 1}', "llama_tuned: {}\n", "a: 1\n...\n"])
def test_a_file_that_cannot_take_the_block_is_left_alone(tmp_path, old):
    (path := tmp_path / "box.yml").write_text(old)
    with pytest.raises(BadInput, match="cannot be added"):
        host_vars.write(path, {})
    assert path.read_text() == old


def test_no_new_file_hides_the_users(tmp_path):
    (tmp_path / "host_vars/a").mkdir(parents=True)
    (tmp_path / "host_vars/b.yaml").touch()
    found = [str(host_vars.file_for(tmp_path, host).relative_to(tmp_path / "host_vars")) for host in "abc"]
    assert found == ["a/autotune.yml", "b.yaml", "c.yml"]


def test_a_moe_that_overflows_its_gpu_gets_an_expert_cache_that_fits(plan, tmp_path):
    headers.qwen35_35b_a3b(model := tmp_path / "moe-Q4_K_M.gguf")
    hosts, chat = [], {"model": str(model)}
    planned = plan(WORKSTATION, lambda host: hosts.append(host) or host, chat, llama_gpu_memory="12G")
    changes = space.of_settings(hosts[0], planned, "chat", "both", 2048)
    assert not {"context", "kv_cache"} & {key for each in changes.values() for change in each for key in change}
    cached = plan(WORKSTATION, chat=chat | space.with_change({}, changes["placement"][2]), llama_gpu_memory="12G")
    assert (cached.obstacles, {"--moe-cache-mib", "--cpu-moe"} <= set(cached.services["chat"].argv)) == ([], True)


def search_on(plan, monkeypatch, tmp_path, files, variables, winning):
    """With every build at hand. Rounds are won by a candidate with the flag `winning`, at twice the speed."""

    def run_round(wanted):
        rounds[wanted.label.split(" (")[0]] = wanted
        winner = next((n for n, each in enumerate(wanted.releases) if winning in " ".join(each.argv)), 0)
        tokens = wanted.prompt_tokens or 256
        showings = [Showing([tokens * (2 if winning in " ".join(each.argv) else 1)], [9]) for each in wanted.releases]
        return Verdict(winner, showings, tokens, True)

    def settings_with(name, found):
        return settings_from(with_tuned(variables, name, found), tmp_path)

    hosts, rounds = [], {}
    plan(files, lambda host: hosts.append(host) or host, **variables)
    monkeypatch.setattr(Candidates, "plan", lambda _, found: plan(files, **with_tuned(variables, "chat", found)))
    monkeypatch.setattr(Candidates, "release", lambda self, found: self.plan(found).services["chat"].release)
    search = Search(
        Candidates(hosts[0], "chat", settings_with, 1), space.Wishes("both", None, False), 600, {}, run_round, id, id
    )
    search.run()
    return search, rounds


@pytest.mark.parametrize(("winning", "tokens", "gain"), [("--ubatch-size 2048", 2048, 2), ("nothing", 256, 1)])
def test_experts_in_ram_get_large_batches_on_a_long_prompt(plan, monkeypatch, tmp_path, models, winning, tokens, gain):
    variables = {"llama_services": {"chat": models["moe"]}, "llama_gpu_memory": "8G", "llama_engine": "llama.cpp"}
    search, rounds = search_on(plan, monkeypatch, tmp_path, WORKSTATION, variables, winning)
    assert (rounds["Trying batch size"].prompt_tokens, rounds["Trying threads"].prompt_tokens) == (2048, tokens)
    assert search.after["prompt"] == search.before["prompt"] * gain


def test_an_intel_igpu_is_compared_with_its_cpu(plan, monkeypatch, tmp_path, model):
    variables = {"llama_services": {"chat": {"model": str(model)}}}
    _, rounds = search_on(plan, monkeypatch, tmp_path, system() | gpu("8086:4680", 0, "i915"), variables, "nothing")
    assert [each.backend for each in rounds["Trying backend"].releases] == ["vulkan", "cpu"]
    assert "Trying engine" not in rounds


def test_a_variant_is_built_as_its_trial_will_ask_for_it(plan, monkeypatch):
    def with_variant(*arguments):
        settings = settings_from(*arguments)
        variant = dataclasses.replace(settings.services[0], name="v", port=1, kv_cache=("q8_0",) * 2, variant_of="chat")
        return dataclasses.replace(settings, services=[*settings.services, variant])

    apart = [plan(WORKSTATION, chat=chat).builds[0].id for chat in ({}, {"kv_cache": "q8_0"})]
    monkeypatch.setitem(plan.__globals__, "settings_from", with_variant)
    assert [build.id for build in plan(WORKSTATION).builds] == apart
