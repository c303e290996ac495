"""What the plan makes of the engines' own flags, and of patterns beside `cpu_moe`."""

import re

import pytest
from test_fitting import BOX_B, BOX_C, command

from llamawright.core.errors import BadInput
from llamawright.core.sizes import GIB
from support import headers
from support.sysroots import CPU_ONLY, MINI_PC


def test_whole_windows_are_counted(plan, models):
    usual, whole = (
        plan(CPU_ONLY, chat=models["gemma"] | {"context": "32k", "extra_args": flags}).memory[0].services["chat"]
        for flags in ([], ["--swa-full"])
    )
    assert (usual["cache"] < 4 * GIB, whole["cache"]) == (True, 12 * GIB)


@pytest.mark.parametrize("flags", ["-ngld 0", "--device-draft none"])
def test_a_draft_model_that_is_kept_off_the_gpu_is_counted_as_ram(plan, models, flags):
    chat = models["gemma"] | {"draft_model": models["latent"]["model"], "extra_args": flags, "gpu_layers": "all"}
    planned = plan(BOX_C, chat=chat)
    assert (planned.obstacles, planned.memory[-1].services["chat"]["weights"] > 8 * GIB) == ([], True)


def test_dense_weights_that_are_moved_to_the_cpu_are_no_obstacle(plan, models):
    obstacles = [
        plan(BOX_B, chat=models["dense"] | {"extra_args": f"-ngl 99 {more}"}).obstacles for more in ("", "-ncffn 64")
    ]
    assert list(map(bool, obstacles)) == [True, False]


@pytest.mark.parametrize(
    "flags", ["--api-prefix /llm", "--ssl-cert-file /c.pem", "--gpt-oss-20b-default", "--fim-qwen-7b-spec"]
)
def test_flags_that_would_hide_the_server_from_its_check_are_refused(plan, flags):
    with pytest.raises(BadInput, match=f"remove {flags.split()[0]}, "):
        plan(CPU_ONLY, chat={"extra_args": flags})


def test_a_reranker_is_not_asked_to_chat(plan):
    assert plan(CPU_ONLY, chat={"extra_args": "--reranking"}).services["chat"].release.embeddings


def test_hidden_slots_get_a_warning(plan):
    assert "cuts them" in " ".join(plan(CPU_ONLY, chat={"extra_args": "--no-slots"}).notes)


def test_files_that_flags_name_are_shown_to_the_service(plan):
    flags = "--lora-scaled /home/a.gguf:0.5,/srv/b.gguf:-1 --log-file /tmp/log --grammar-file near.gbnf"
    release = plan(CPU_ONLY, chat={"extra_args": flags, "mounts": "/srv/more"}).services["chat"].release
    assert release.mounts == ["/srv/more", "/home/a.gguf", "/srv/b.gguf"]


def test_a_pattern_for_the_gpu_wins_over_cpu_moe(plan, models):
    chat = models["moe"] | {"cpu_moe": "all", "gpu_layers": "all", "tensor_overrides": [r"blk\.[0-2]?[0-9]\.ffn=CUDA0"]}
    assert "of GPU memory" in " ".join(plan(BOX_C, chat=chat).notes)


def test_a_few_dense_weights_in_ram_do_not_leave_the_rest_to_the_engines_fit(plan, models):
    planned = plan(BOX_B, chat=models["dense"] | {"extra_args": "-ncffn 4"})
    assert ("--fit off" in command(planned), "of GPU memory" in " ".join(planned.notes)) == (True, True)


def test_ik_llamas_limit_on_attention_is_followed(plan, models):
    def compute(flags):
        chat = models["latent"] | {"engine": "ik_llama", "context": "128k", "extra_args": flags}
        return plan(CPU_ONLY, chat=chat).memory[0].services["chat"]["compute"]

    assert compute([]) - GIB > compute("-amb 512") > compute("-mla 1")


def test_ik_llamas_draft_has_a_context_of_its_own(plan, models):
    def weights(flags):
        chat = models["moe"] | {"engine": "ik_llama", "draft_model": models["gemma"]["model"], "extra_args": flags}
        return plan(CPU_ONLY, chat=chat | {"context": "32k"}).memory[0].services["chat"]["weights"]

    assert weights([]) - weights("-cd 2048") > 10 * GIB


def test_every_cache_type_in_use_gets_its_kernels(plan):
    (build,) = plan(BOX_C, chat={"kv_cache": "q8_0", "extra_args": "-ctkd q4_0 -ctvd q4_0"}).builds
    (quants,) = (each for each in build.recipe.cmake_args if "FA_QUANTS" in each)
    assert set(re.findall(r"\w+-\w+", quants.partition("=")[2])) == {"q4_0-q4_0", "q8_0-q8_0"}


def test_a_model_that_the_plan_cannot_count_is_named(plan):
    assert "Set `draft_model` instead" in " ".join(plan(CPU_ONLY, chat={"extra_args": "-md /d.gguf"}).notes)


def test_a_pattern_that_comes_after_cpu_moe_loses_to_it(plan, models):
    chat = models["moe"] | {"cpu_moe": "all", "extra_args": ["-ot", r"blk\.[0-2]?[0-9]\.ffn=CUDA0"]}
    assert "--n-gpu-layers 999" in command(plan(BOX_C, chat=chat))


@pytest.mark.parametrize(
    ("box", "chat", "counted"),
    [
        (CPU_ONLY, {}, False),
        (BOX_C, {}, False),
        (CPU_ONLY, {"extra_args": "-lzm off"}, True),
        (CPU_ONLY, {"engine": "ik_llama"}, True),
        (CPU_ONLY, {"load_mode": "mmap"}, True),
        (CPU_ONLY, {"load_mode": "mmap", "memlock": False}, False),
        (MINI_PC, {}, True),
        (MINI_PC, {"extra_args": "--lazy-mode on"}, False),
    ],
)
def test_a_large_table_counts_only_where_the_engine_would_load_it(plan, tmp_path, box, chat, counted):
    model = headers.gemma4_with_a_large_table(tmp_path / "table.gguf")
    assert plan(box, chat=chat | {"model": str(model)}).memory[-1].services["chat"]["weights"] // GIB == 5 * counted
