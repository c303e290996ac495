"""Placement and the memory budget, for the reference boxes and true headers of their models."""

import dataclasses
import re

import pytest

from llamawright.core.engines import dialect
from llamawright.core.errors import BadInput
from llamawright.core.host.facts import Deployed, GpuUser
from llamawright.core.host.gpu_users import drm_memory
from llamawright.core.host.root import Root
from llamawright.core.release.check import layers_on_gpu
from llamawright.core.sizes import GIB, MIB
from support import headers
from support.plans import command, used
from support.samples import toy_engine, write_files
from support.sysroots import CPU_ONLY, GAMING_LAPTOP, OLD_DESKTOP, WORKSTATION, gpu, system

FIRST = "0000:01:00.0"


def card(total, free=None, capability="8.6"):
    return {"nvidia-smi.csv": f"00000000:01:00.0, {capability}, {total}, {free or total}\n"}


BOX_A, BOX_B, BOX_C = (
    OLD_DESKTOP | card(6144, None, "6.1"),
    GAMING_LAPTOP | card(6144, None, "7.5"),
    WORKSTATION | card(12288),
)


def with_dialect(plan, files, spellings, **settings):
    def built(host):
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, dialects={build: spellings}))

    build = plan(files, **settings).builds[0].id
    return plan(files, built, **settings)


def test_box_c_is_fitted_by_the_engine_with_a_margin_and_the_context(plan, models):
    planned = plan(BOX_C, chat=models["moe"] | {"context": "32k"})
    assert "--ctx-size 32768" in command(planned)
    assert "--fit on --fit-target 1024" in command(planned)
    assert "gpu-layers" not in command(planned)
    assert "--fit-target 3072" in command(plan(BOX_C, chat={"fit_margin": "3G"}))
    assert 10.4 * GIB < used(planned.memory[0]) <= 11 * GIB
    assert 2 / 3 < planned.services["chat"].tokens_per_second / 56 < 3 / 2  # its owner saw 56


def test_an_engine_that_cannot_fit_gets_no_promise_of_room_on_a_card_of_unknown_size(plan, models):
    def placement(files):
        planned = with_dialect(plan, files, [dialect.CPU_MOE], chat=models["moe"])
        return next((each.choice, each.reason) for each in planned.decisions if each.subject == "chat: placement")

    assert placement(WORKSTATION) == ("all layers on the GPU", "the GPU's memory is unknown; set llama_gpu_memory")
    assert placement(BOX_C)[1] == "planned to leave 1.0 GiB free"


@pytest.mark.parametrize("asked", [{"gpu_layers": 99}, {"gpu_layers": "all"}, {"extra_args": "-ngl 99"}])
def test_box_cs_crash_is_refused_or_else_warned_of(plan, models, asked):
    (obstacle,) = plan(BOX_C, chat=models["moe"] | asked).obstacles
    assert "12.0 GiB is free. It would fit with leaving placement to the engine (all layers on the GPU" in obstacle
    unknown = plan(WORKSTATION, chat=models["moe"] | asked)
    assert (unknown.obstacles, any("will crash with less" in note for note in unknown.notes)) == ([], True)


@pytest.mark.parametrize(
    ("asked", "flags"),
    [
        ({"cpu_moe": "all"}, "--fit off --n-gpu-layers 999 --cpu-moe"),
        ({"cpu_moe": 35}, "--fit off --n-gpu-layers 999 --n-cpu-moe 35"),
        ({"gpu_layers": 8}, "--fit off --n-gpu-layers 8 "),
        ({"tensor_overrides": [r"blk\.0\..*=CUDA0", "exps=CPU"]}, r"999 --override-tensor blk\.0\..*=CUDA0,exps=CPU"),
    ],
)
def test_placement_by_hand_turns_fit_off(plan, models, asked, flags):
    planned = plan(BOX_A, chat=models["moe"] | asked | {"context": "64k", "kv_cache": "q4_0"})
    assert (flags in command(planned), planned.obstacles) == (True, [])
    assert not [note for note in planned.notes if "GPU memory" in note]
    assert "fit" not in command(plan(BOX_B, chat=models["moe"] | asked, llama_engine="ik_llama")).replace("fitting", "")


@pytest.mark.parametrize(
    ("chat", "message"),
    [
        ({"cpu_moe": 3, "fit_margin": "2G"}, "chat.fit_margin: the engine cannot fit"),
        ({"engine": "ik_llama", "extra_args": "--fit -ncmoe 3"}, "chat.extra_args: the engine cannot fit"),
        ({"ubatch": 64, "extra_args": "-ub 128"}, "set `ubatch` instead"),
        ({"flash_attention": False, "kv_cache": "q8_0"}, "quantised V cache needs it"),
        ({"ngram_max": 4}, "no effect without ngram"),
        ({"speculative": "mtp"}, "no MTP layers"),
        ({"stream_from_disk": True, "memlock": True}, "needs all of the model"),
        ({"extra_args": "--tools all"}, "allow_tools: true"),
        ({"extra_args": "--agent", "allow_tools": True}, "allow_tunnels: true"),
        ({"env": {"LLAMA_ARG_TOOLS": "all"}}, "remove LLAMA_ARG_TOOLS"),
        ({"listen": "8.8.8.8"}, "allow_public"),
        ({"api_key": "short"}, "^llama_services.chat.api_key: must be 16"),
    ],
)
def test_what_would_be_dropped_or_is_unsafe_is_refused(plan, chat, message):
    with pytest.raises(BadInput, match=message):
        plan(BOX_C, chat=chat)


def test_placement_on_a_cpu_is_not_dropped_in_silence(plan):
    assert "chat.cpu_moe: has no effect" in plan(CPU_ONLY, chat={"cpu_moe": "all"}).notes[0]


def test_an_engine_without_fit_or_cpu_moe_is_placed_by_us(plan, models):
    said = command(with_dialect(plan, BOX_C, [], chat=models["moe"] | {"kv_cache": "q8_0"}))
    assert r"--n-gpu-layers 999 --override-tensor blk\.(0|1|2|" in said
    assert ("--fit" in said, "--flash-attn --jinja" in said) == (False, True)


def test_box_b_drafts_in_each_dialect(plan, models):
    chat = models["moe"] | {"speculative": "mtp, ngram", "draft_tokens": 3, "ngram_match": 16, "ngram_max": 64}
    assert "--spec-type ngram-mod,draft-mtp --spec-ngram-mod-n-match 16" in command(plan(BOX_B, chat=chat))
    ik = {"chat": chat, "llama_engine": "ik_llama"}
    assert "--spec-type ngram-mod:n_max=64,ngram_size_n=16 --spec-type mtp:n_max=3" in command(plan(BOX_B, **ik))
    with pytest.raises(BadInput, match=r"chat\.ngram_max: .*two lengths"):
        with_dialect(plan, BOX_B, [dialect.PLAIN_NGRAM, dialect.PLAIN_MTP], **ik)


def test_the_prompt_cache_and_checkpoints_shrink_to_what_is_left(plan, models):
    planned = plan(BOX_A, chat=models["moe"])
    argv = planned.services["chat"].argv
    assert 0 < int(argv[argv.index("--cache-ram") + 1]) < 4096
    assert 2 <= int(argv[argv.index("--ctx-checkpoints") + 1]) < 32
    assert used(planned.memory[-1]) < planned.services["chat"].release.tuning.memory_max
    assert "--cache-ram" not in command(plan(CPU_ONLY, chat=models["moe"]))


@pytest.mark.parametrize(
    ("model", "gib", "context", "ways"),
    [
        ("gemma", 16, "256k", ["kv_cache: q4_0", "context: 65536"]),
        ("huge", 64, "8k", ["a quant of about", "such as IQ3_XXS", "stream_from_disk"]),
    ],
)
def test_what_cannot_fit_is_refused_with_what_would(plan, models, model, gib, context, ways):
    (obstacle,) = plan(system(gib=gib), chat=models[model] | {"context": context}).obstacles
    assert [way for way in ways if way not in obstacle] == [], obstacle
    for key, value in (way.split(": ") for way in ways if ": " in way):
        assert plan(system(gib=gib), chat=models[model] | {"context": context, key: value}).obstacles == []


def test_without_flash_attention_the_advice_leaves_the_v_cache_alone(plan, models):
    chat = models["gemma"] | {"context": "96k", "flash_attention": False}
    (obstacle,) = plan(system(gib=17), chat=chat).obstacles
    (advised,) = re.findall(r"kv_cache: (\w+/f16)", obstacle)
    assert plan(system(gib=17), chat=chat | {"kv_cache": advised}).obstacles == []


def test_streaming_is_a_choice(plan, models):
    planned = plan(system(gib=32), chat=models["huge"] | {"stream_from_disk": True})
    assert (planned.obstacles, "--load-mode mmap" in command(planned), "mlock" in command(planned)) == ([], True, False)


def test_services_that_contest_a_gpu_are_placed_by_us(plan, models, model):
    services = {"chat": models["moe"], "small": {"model": str(model), "port": 8081}}
    planned = plan(BOX_C, llama_services=services)
    assert all("--fit off --n-gpu-layers 999" in command(planned, name) for name in services)
    assert ("--n-cpu-moe" in command(planned), used(planned.memory[0]) <= 11 * GIB) == (True, True)


def test_two_cards_get_a_bar_each(plan, models):
    second = gpu("10de:2504", 2, "nvidia") | {
        "nvidia-smi.csv": card(12288)["nvidia-smi.csv"] + "0000:02:00.0, 8.6, 6144, 6144"
    }
    first, other, _ = plan(BOX_C | second, chat=models["dense"]).memory
    assert (first.size, other.size, round(used(first) / used(other))) == (12 * GIB, 6 * GIB, 2)


def test_ollama_is_named_and_counted_unless_it_is_to_be_stopped(plan, models):
    def with_ollama(host):
        return dataclasses.replace(host, gpu_users=[GpuUser(77, "ollama", "ollama.service", {FIRST: 10900 * MIB})])

    files = WORKSTATION | card(12288, 1388)
    planned = plan(files, with_ollama, chat=models["moe"] | {"cpu_moe": "all", "gpu_layers": "all"})
    assert "ollama (process 77) holds 10.6 GiB" in planned.notes[0]
    assert "1.2 GiB is free" in planned.obstacles[0]
    planned = plan(files, with_ollama, chat=models["moe"] | {"stop_units": ["ollama"]})
    assert (planned.memory[0].others, "Conflicts=ollama.service" in planned.services["chat"].release.launcher) == (
        0,
        True,
    )


def test_our_own_service_is_never_taken_for_another_program(plan, models):
    def serving(host):
        deployed = Deployed(release, None, {}, "serving", 5, 8080, True, False, True, None)
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, services={"chat": deployed}))

    release = plan(BOX_C, chat=models["moe"]).services["chat"].release
    assert plan(WORKSTATION | card(12288, 1000), serving, chat=models["moe"]).services["chat"].change is None


def test_a_service_that_has_left_the_inventory_keeps_its_memory_until_it_is_pruned(plan, models):
    def serving(host):
        deployed = Deployed(release, None, {}, "serving", 5, 8081, True, False, True, None)
        managed = dataclasses.replace(host.managed, services={"old": deployed})
        user = GpuUser(5, "llama-server", "llamawright-old.service", {FIRST: 10 * GIB})
        return dataclasses.replace(host, managed=managed, gpu_users=[user])

    release = dataclasses.replace(plan(BOX_C, chat=models["moe"]).services["chat"].release, launcher="", port=8081)
    planned = plan(WORKSTATION | card(12288, 2048), serving, chat=models["moe"])
    notes = " ".join(planned.notes)
    assert (planned.memory[0].others, "`prune` removes it" in notes, "stop_units" in notes) == (10 * GIB, True, False)


def test_a_desktops_changing_share_restarts_nothing(plan, models):
    def installed(host):
        deployed = Deployed(release, None, {}, "serving", None, 8080, True, False, True, None)
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, services={"chat": deployed}))

    release = plan(OLD_DESKTOP | card(6144, 5800, "6.1"), chat=models["moe"]).services["chat"].release
    later = [plan(OLD_DESKTOP | card(6144, free, "6.1"), installed, chat=models["moe"]) for free in (6144, 5300, 4000)]
    assert [planned.services["chat"].change is None for planned in later] == [True, True, False]


def test_turning_the_engines_fit_off_does_not_put_everything_on_the_gpu(plan, models):
    assert "--n-cpu-moe" in command(plan(BOX_C, chat=models["moe"] | {"extra_args": "--fit off"}))
    assert plan(BOX_B, chat=models["moe"] | {"engine": "ik_llama", "extra_args": "--fit -ngl 99"}).obstacles == []


def test_a_ceiling_a_pool_and_swap_count(plan, models):
    assert "chat.memory_max" in plan(CPU_ONLY, chat=models["moe"] | {"memory_max": "8G"}).obstacles[0]
    small = system(gib=16) | gpu("10de:2684", 1, "nvidia") | card(24576)
    assert "of RAM" in plan(small, chat=models["moe"] | {"engine": "ik_llama", "huge_pages": "reserved"}).obstacles[0]
    swapping = system(gib=16) | {"proc/swaps": "/swap file 16777216 0 -2"}
    assert [bool(plan(swapping, chat=models["moe"] | {"allow_swap": may}).obstacles) for may in (0, 1)] == [True, False]


def test_a_drm_client_is_counted_once(tmp_path):
    client = "drm-pdev:\t0000:01:00.0\ndrm-client-id:\t{}\n"
    client += "drm-memory-vram:\t2048 KiB\ndrm-resident-vram:\t2 MiB\ndrm-memory-gtt:\t1024 KiB\n"
    write_files(tmp_path, {f"proc/9/fdinfo/{fd}": client.format(fd // 5) for fd in (3, 4, 5)})
    assert drm_memory(Root(tmp_path), 9, ["3", "4", "5"]) == {FIRST: 6 * MIB}


def test_a_forks_own_cache_type_is_found_in_its_source(plan, tmp_path):
    fork = write_files(toy_engine(tmp_path / "fork"), {"ggml/include/ggml.h": "    GGML_TYPE_TURBO3_0 = 44,\n"})
    assert "--cache-type-v turbo3" in command(plan(CPU_ONLY, chat={"kv_cache": "q8_0/turbo3"}, llama_source=str(fork)))
    with pytest.raises(BadInput, match="no cache type q3_0"):
        plan(CPU_ONLY, chat={"kv_cache": "q3_0"}, llama_source=str(fork))


def test_ik_llama_fits_a_model_itself_only_on_a_card_of_unknown_size(plan, models):
    ik = models["moe"] | {"engine": "ik_llama"}
    assert "--fit --fit-margin 1024" in command(plan(GAMING_LAPTOP, chat=ik))
    placed = command(plan(BOX_B, chat=ik))
    assert ("--fit" in placed, "--n-gpu-layers 999 --n-cpu-moe " in placed) == (False, True)
    crowded = plan(BOX_B, chat=ik | {"context": "256k"})
    argv = crowded.services["chat"].argv
    assert ("--fit" in argv, "--cpu-moe" in argv, crowded.obstacles) == (False, True, [])
    assert 0 < int(argv[argv.index("--n-gpu-layers") + 1]) < 42


def test_ik_llama_offloads_a_draft_model_and_leaves_it_room(plan, models):
    box, chat = WORKSTATION | card(24576), models["moe"] | {"draft_model": models["gemma"]["model"]}
    argv = plan(box, chat=chat | {"engine": "ik_llama", "extra_args": "--fit"}).services["chat"].argv
    assert argv[argv.index("--gpu-layers-draft") + 1] == "999"
    assert int(argv[argv.index("--fit-margin") + 1]) > 1024 + 6561
    assert "--fit-target 1024" in command(plan(box, chat=chat))


def test_ik_llama_is_warned_of_with_mixtral_and_not_with_a_dense_llama(plan, models, model):
    def warns(chat):
        return any("garbles" in note for note in plan(CPU_ONLY, chat=chat, llama_engine="ik_llama").notes)

    assert [warns(models["huge"]), warns(models["moe"]), warns({"model": str(model)})] == [True, False, False]


def test_a_cache_that_is_kept_in_ram_takes_no_room_on_the_card(plan, models):
    chat = models["gemma"] | {"context": "128k", "gpu_layers": "all"}
    assert "of GPU memory" in plan(BOX_C, chat=chat).obstacles[0]
    planned = plan(BOX_C, chat=chat | {"extra_args": "-nkvo"})
    on_card, in_ram = (bar.services["chat"] for bar in planned.memory)
    assert (planned.obstacles, on_card["cache"], in_ram["cache"] > 8 * GIB) == ([], 0, True)


def test_ik_llama_gets_no_flash_attention_where_several_slots_spoil_it(plan, models):
    def is_off(box, model, engine="ik_llama", **chat):
        return "--flash-attn off" in command(plan(box, chat=models[model] | chat, llama_engine=engine))

    assert is_off(CPU_ONLY, "dense", slots=2)
    assert is_off(CPU_ONLY, "dense", extra_args="-np 2")
    assert is_off(BOX_C, "gemma", slots=2)
    assert not is_off(BOX_C, "moe", slots=2)
    assert not is_off(BOX_C, "moe", slots=2, gpu_layers="all", cpu_moe="all")
    assert is_off(BOX_C, "moe", slots=2, gpu_layers=4)
    assert is_off(BOX_C, "moe", slots=2, extra_args="-nkvo")
    assert is_off(BOX_C, "dense", slots=2)  # too large for the card
    assert not is_off(CPU_ONLY, "gemma", slots=1)
    assert not is_off(CPU_ONLY, "gemma", "llama.cpp", slots=2)
    assert not is_off(CPU_ONLY, "gemma", slots=2, extra_args="-fa on")
    assert not is_off(CPU_ONLY, "gemma", slots=2, flash_attention=True, kv_cache="q8_0")
    with pytest.raises(BadInput, match=r"chat\.kv_cache: .* sliding window\. Use one slot, or q8_0/f16"):
        is_off(BOX_C, "gemma", slots=2, kv_cache="q8_0")
    with pytest.raises(BadInput, match=r"chat\.extra_args: remove --flash-attn auto"):
        is_off(CPU_ONLY, "dense", slots=2, extra_args="-fa auto")


def test_ik_llama_does_not_drop_drafting_beside_a_projector_in_silence(plan, tmp_path):
    projector = headers.write_sparse(tmp_path / "mmproj.gguf", {"general.architecture": "clip"}, [])
    chat = {"speculative": "ngram", "vision_projector": str(projector)}
    assert "ngram-mod" in command(plan(CPU_ONLY, chat=chat))
    with pytest.raises(BadInput, match=r"chat\.speculative: .* beside a `vision_projector`"):
        with_dialect(plan, CPU_ONLY, [dialect.PLAIN_NGRAM], chat=chat, llama_engine="ik_llama")


def test_the_drivers_overhead_grows_with_the_card_up_to_what_an_h200_takes(plan, models):
    def compute(size):
        chat = models["moe"] | {"cpu_moe": "all"}
        return plan(WORKSTATION | card(size), chat=chat).memory[0].services["chat"]["compute"] // MIB

    assert [compute(size) - compute(6144) for size in (24576, 81920, 143771)] == pytest.approx([217, 453, 453], abs=1)


def test_the_layers_on_the_gpu_are_the_models_and_not_its_drafts():
    lines = [f"llm_load_tensors: offloaded {share} layers to GPU" for share in ("9/41", "30/41", "0/25")]
    assert layers_on_gpu(lines) == "30/41"


@pytest.mark.parametrize("kv_cache", ["q8_0/q4_0", "f8_e4m3"])
def test_cache_types_that_llama_cpp_rejects_with_latent_attention_are_refused(plan, models, kv_cache):
    with pytest.raises(BadInput, match=r"chat\.kv_cache: .*one type"):
        plan(BOX_C, chat=models["latent"] | {"kv_cache": kv_cache})
    assert "--cache-type-k" in command(plan(BOX_C, chat=models["gemma"] | {"kv_cache": kv_cache}))


@pytest.mark.parametrize("words", [["--log-disable"], ["-lv", "1"]])
def test_a_gpu_service_keeps_the_log_that_its_check_reads(plan, words):
    with pytest.raises(BadInput, match="quietens"):
        plan(BOX_C, chat={"extra_args": words})
    assert command(plan(CPU_ONLY, chat={"extra_args": words})).endswith(" ".join(words))


@pytest.mark.parametrize(
    ("settings", "is_noted"),
    [
        ({"context": "128k"}, False),
        ({"context": "256k"}, True),
        ({"context": "256k", "slots": 2}, False),
        ({"context": "256k", "extra_args": ["--rope-scaling", "yarn", "--rope-scale", "2"]}, False),
    ],
)
def test_a_context_beyond_the_models_own_is_noted(plan, models, settings, is_noted):
    notes = plan(WORKSTATION | card(49152), chat=models["gemma"] | settings).notes
    assert any("trained for 131072 tokens" in note for note in notes) == is_noted
