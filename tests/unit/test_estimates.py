"""Figures in MiB are what the engines reported for the same headers and settings."""

import io
from dataclasses import astuple, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llamawright.core.engines import ENGINES
from llamawright.core.errors import BadInput
from llamawright.core.memory.estimate import Run, Use, estimate
from llamawright.core.memory.run import _CACHE_BYTES
from llamawright.core.models.gguf import read_header
from llamawright.core.models.shape import Shape
from llamawright.core.sizes import MIB
from support import headers

CPU, IK = Run(gpu_layers=0), Run("ik_llama", gpu_layers=0, mmap=False)
Q8 = ("q8_0", "q8_0")


@pytest.fixture(scope="module")
def shape_of(tmp_path_factory):
    folder, shapes = tmp_path_factory.mktemp("shapes"), {}

    def shape_of(write, **options):
        if (key := (write, *options)) not in shapes:
            with (path := write(folder / "m.gguf", **options)).open("rb") as stream:
                shapes[key] = read_header(stream, path.stat().st_size, path.name).shape
        return shapes[key]

    return shape_of


@pytest.mark.parametrize(
    ("write", "run", "weights", "caches", "compute"),
    [
        (headers.qwen35_35b_a3b, replace(CPU, context=2048), 19_588, 291, 78),
        (headers.qwen35_27b, replace(CPU, context=32_768, flash_attention=False), 12_894, 2646, 1690),
        (headers.gemma3_12b, replace(CPU, context=32_768), 6561, 3488, 164),
        (headers.gpt_oss_20b, replace(CPU, context=131_072, slots=2, ubatch=1024, cache_types=Q8), 11_536, 1664, 321),
        (headers.deepseek_v2_lite, replace(CPU, context=32_768), 8567, 972, 116),
        (headers.gemma3_12b, Run(context=131_072, cache_types=Q8), 6561, 5129, 1204),
        (headers.mixtral_8x22b, Run(context=32_768, gpu_layers=10), 11_600, 1152, 692),
        (headers.gpt_oss_20b, Run(context=32_768, cpu_moe_layers=20), 2859, 792, 235),
        (headers.qwen35_35b_a3b, replace(IK, context=2048, slots=2), 19_588, 166, 491),
        (headers.gemma3_12b, replace(IK, context=2048, slots=2), 7350, 768, 522),
        (headers.deepseek_v2_lite, replace(IK, context=32_768, cache_types=Q8), 8567, 516, 705),
    ],
)
def test_the_engines_figures(shape_of, write, run, weights, caches, compute):
    result = estimate(shape_of(write), run)
    use = result.gpu if run.gpu_layers else result.ram
    assert (use.dense + use.experts) / MIB == pytest.approx(weights, abs=1.5)
    assert (use.kv + use.recurrent) / MIB == pytest.approx(caches, rel=0.005)
    assert use.compute / MIB == pytest.approx(compute, rel=0.1)
    assert run.gpu_layers or result.gpu == Use()


@pytest.mark.parametrize(
    ("write", "run", "weights", "caches", "compute"),
    [
        (headers.deepseek_v32, replace(CPU, context=131_072), 368_297, 10_739, 790),
        (headers.deepseek_v32, replace(CPU, context=524_288, slots=1), 368_297, 42_947, 1942),
        (headers.deepseek_v4_flash, replace(CPU, context=4096), 155_993, 301, 251),
        (headers.deepseek_v4_flash, replace(CPU, context=131_072, cache_types=Q8), 155_993, 2027, 408),
        (headers.deepseek_v4_flash, replace(CPU, context=131_072, slots=1, ubatch=2048), 155_993, 969, 1485),
        (headers.deepseek_v4_flash, replace(CPU, context=32_768, flash_attention=False), 155_993, 1036, 1389),
        (headers.deepseek_v41_flash, replace(CPU, context=131_072), 299_716, 1720, 1789),
        (headers.deepseek_v41_flash, replace(CPU, context=131_072, slots=2, cache_types=Q8), 299_716, 284, 1123),
        (headers.deepseek_v41_flash, replace(CPU, context=524_288, slots=1), 299_716, 1630, 5531),
    ],
)
def test_sparse_attention_is_not_underestimated(shape_of, write, run, weights, caches, compute):
    use = estimate(shape_of(write), run).ram
    assert (use.dense + use.experts) // MIB == weights
    assert (use.kv + use.recurrent) / MIB == pytest.approx(caches, rel=0.005)
    assert compute <= use.compute / MIB < 1.15 * compute


@pytest.mark.parametrize(
    ("architecture", "header", "cache"),
    [
        ("minimax-01", {"attention.recurrent_layers": [1, 0]}, 16.5),
        ("minimax-m3", {"attention.indexer.key_length": 128, "attention.indexer.types": [0, 1]}, 40),
        (
            "mistral-large4",
            {"block_count": 4, "attention.kv_source_map": [0, 1, 2, 2], "attention.indexer.types": [1, 0, 1, 1]}
            | {"attention.kv_lora_rank": 512, "attention.key_length_mla": 192, "rope.dimension_count": 64}
            | {"attention.indexer.key_length": 128},
            66.2,
        ),
        (
            "qwen4exp",
            {"attention.recurrent_layers": [1, 0], "attention.indexer.key_length": 128}
            | {"ssm.inner_size": 256, "ssm.state_size": 128, "ssm.group_count": 2},
            24.7,
        ),
    ],
)
def test_caches_that_one_architecture_alone_has(architecture, header, cache):
    header = {"block_count": 2, "attention.head_count": 2, "embedding_length": 256} | header
    numbers, arrays = ({key: value for key, value in header.items() if type(value) is kind} for kind in (int, list))
    use = estimate(Shape(architecture, numbers, arrays), replace(CPU, context=16_384)).ram
    assert (use.kv + use.recurrent) / MIB == pytest.approx(cache, rel=0.01)


def test_a_looped_model_has_a_cache_for_each_pass():
    numbers = {"block_count": 2, "attention.head_count": 2, "embedding_length": 256}
    once, twice = (estimate(Shape("nanbeige", numbers | {"num_loops": n}, dense=[5, 5]), CPU).ram for n in (1, 2))
    assert (twice.kv, twice.dense) == (2 * once.kv, once.dense)


def test_mtp_costs_only_when_it_is_used(shape_of):
    plain, with_mtp = shape_of(headers.qwen35_35b_a3b), shape_of(headers.qwen35_35b_a3b, mtp=True)
    assert estimate(with_mtp, CPU) == estimate(plain, CPU) == estimate(plain, replace(CPU, mtp=True))
    use = estimate(with_mtp, replace(CPU, context=32_768, mtp=True)).ram
    assert [(use.dense + use.experts) // MIB, (use.kv + use.recurrent) // MIB] == [20_061, 1709]


def test_llama_cpp_offloads_the_output_first_and_ik_llama_last():
    shape = Shape("llama", dense=[1, 2, 4], input=100, token_table=100, output=8)
    assert [estimate(shape, Run(gpu_layers=count)).gpu.dense for count in range(6)] == [0, 108, 112, 114, 115, 115]
    assert [estimate(shape, Run("ik_llama", gpu_layers=count)).gpu.dense for count in range(5)] == [0, 4, 6, 7, 115]


def test_a_token_reads_the_chosen_experts_and_the_output_but_not_the_input():
    numbers = {"expert_count": 8, "expert_used_count": 2}
    shape = Shape("llama", numbers, dense=[1, 2], experts=[40, 80], input=1000, token_table=1000)
    for run, expected in (CPU, (0, 1033)), (Run(cpu_moe_layers=1), (1023, 10)), (IK, (0, 1033)):
        result = estimate(shape, run)
        assert (result.active_gpu, result.active_ram) == expected
    assert estimate(replace(shape, output=500, output_matrix=500), CPU).active_ram == 533


def test_checkpoints_hold_states_and_windows(shape_of):
    hybrid = estimate(shape_of(headers.qwen35_35b_a3b), Run())
    assert (hybrid.checkpoint * 4, hybrid.checkpoints) == (hybrid.gpu.recurrent, 32 * hybrid.gpu.recurrent)
    assert estimate(shape_of(headers.gemma3_12b), Run()).checkpoint == 320 * MIB
    assert estimate(shape_of(headers.mixtral_8x22b), Run()).checkpoints == 0


BASE = {"block_count": 4, "embedding_length": 64, "attention.head_count": 2}
SSM = {"ssm.conv_kernel": 4, "ssm.inner_size": 128, "ssm.state_size": 16, "ssm.group_count": 1}
STATE = 3 * (128 + 2 * 16) + 128 * 16
KV_HEADS = "attention.head_count_kv"


@pytest.mark.parametrize(
    ("architecture", "numbers", "arrays", "values", "floats"),
    [
        ("deci", {}, {KV_HEADS: [2, 0, 1, 1]}, 4096 * 4 * 64, 0),
        ("phi3", {"attention.sliding_window": 256}, {}, 4096 * 4 * 128, 0),
        ("gemma2", {"attention.sliding_window": 256}, {}, (2 * 4096 + 2 * 768) * 128, 0),
        (
            "gemma4",
            {"attention.sliding_window": 256, "attention.key_length_swa": 16, "attention.shared_kv_layers": 1},
            {"attention.sliding_window_pattern": [1, 1, 0, 1]},
            4096 * 128 + 2 * 768 * 96,
            0,
        ),
        ("mamba2", SSM, {}, 0, 4 * STATE),
        ("falcon-h1", SSM, {}, 4096 * 4 * 128, 4 * STATE),
        ("granitehybrid", SSM, {KV_HEADS: [0, 0, 2, 0]}, 4096 * 128, 3 * STATE),
        ("nemotron_h", SSM, {KV_HEADS: [0, 0, 2, 0], "feed_forward_length": [0, 9, 0, 9]}, 4096 * 128, STATE),
        ("lfm2", {"shortconv.l_cache": 3}, {KV_HEADS: [0, 0, 2, 0]}, 4096 * 128, 3 * 2 * 64),
        ("bert", {}, {}, 0, 0),
    ],
)
def test_what_each_architecture_remembers(architecture, numbers, arrays, values, floats):
    use = estimate(Shape(architecture, BASE | numbers, arrays), replace(CPU, context=4096, slots=1)).ram
    assert (use.kv, use.recurrent) == (2 * values, 4 * floats)


def test_every_cache_type_has_a_size_and_a_forks_counts_as_f16():
    assert {kind for engine in ENGINES.values() for kind in engine.cache_types} <= set(_CACHE_BYTES)
    shape = Shape("llama", BASE)
    assert estimate(shape, replace(CPU, cache_types=("turbo3", "turbo4"))) == estimate(shape, CPU)


KEYS = [*BASE, *SSM, KV_HEADS, "context_length", "feed_forward_length", "full_attention_interval", "shortconv.l_cache"]
KEYS += ["expert_count", "expert_used_count", "nextn_predict_layers", "vision.image_size", "vision.patch_size"]
KEYS += [f"attention.{key}" for key in ("sliding_window", "sliding_window_pattern", "shared_kv_layers", "kv_lora_rank")]
KEYS += ["attention.recurrent_layers", "attention.key_length_mla", "wkv.head_size", "kda.head_dim"]
KEYS += ["attention.compress_ratios", "attention.kv_source_layers", "attention.indexer.key_length"]
ARCHITECTURES = ["llama", "gemma3", "qwen35moe", "nemotron_h", "mamba", "deepseek2", "deepseek4", "deepseek41", "bert"]
counts = st.sampled_from([0, 1, 2, 5, 1024, 2**31, 2**32 - 1])
anything = counts | st.sampled_from([-1, 2**62, float("nan"), True, "7", ["7"], [-1], [0.5]]) | st.lists(counts)
runs = st.builds(
    Run,
    engine=st.sampled_from(["llama.cpp", "ik_llama"]),
    context=counts,
    slots=st.none() | counts,
    ubatch=counts,
    flash_attention=st.booleans(),
    gpu_layers=counts,
    cpu_moe_layers=counts,
    mtp=st.booleans(),
)


@settings(max_examples=400)
@given(
    st.sampled_from([*ARCHITECTURES, "clip", 7]),
    st.dictionaries(st.sampled_from(KEYS), anything, min_size=4),
    st.lists(st.sampled_from(["token_embd.weight", "blk.0.a", "blk.3.ffn_up_exps", "blk.1023.a", "blk.-1.a"])),
    runs,
)
def test_absurd_headers_are_refused_or_harmless(architecture, numbers, names, run):
    metadata = {"general.architecture": architecture} | {f"{architecture}.{key}": numbers[key] for key in numbers}
    content, size = headers.header_bytes(metadata, dict.fromkeys(names, (0, 64)))
    try:
        shape = read_header(io.BytesIO(content), size, "m.gguf").shape
    except BadInput:
        assert numbers["block_count"] > 1024
        return
    result = estimate(shape, run)
    figures = [*astuple(result.gpu), *astuple(result.ram), *astuple(result)[2:]]
    assert all(isinstance(figure, int) and figure >= 0 for figure in figures)
    assert result.gpu.experts + result.ram.experts <= shape.weights <= size
