"""What a plan makes of files that draft, embed or cannot chat."""

import pytest
from gguf import GGMLQuantizationType as Type
from test_fitting import BOX_C, command

from llamawright.core.errors import BadInput
from llamawright.core.sizes import GIB, MIB
from support import headers
from support.sysroots import CPU_ONLY


@pytest.fixture
def file(tmp_path):
    def file(architecture, tensors=None, **numbers):
        metadata = {f"{architecture}.{key}": value for key, value in ({"block_count": 2} | numbers).items()}
        metadata["general.architecture"] = architecture
        return str(headers.write_sparse(tmp_path / f"{architecture}.gguf", metadata, tensors or {}))

    return file


def parts(planned):
    return planned.memory[0].services["chat"]


def test_a_file_of_mtp_layers_drafts_as_such_and_is_counted(plan, tmp_path):
    model = str(headers.qwen35_35b_a3b(tmp_path / "model.gguf"))
    mtp = str(headers.qwen35_35b_a3b(tmp_path / "mtp.gguf", mtp="only"))
    planned = plan(CPU_ONLY, chat={"model": model, "draft_model": mtp, "context": "32k", "kv_cache": "q8_0"})
    assert "--spec-type draft-mtp " in command(planned)
    use = parts(planned)
    assert (use["weights"] + use["experts"] + use["cache"] + use["compute"]) / MIB == pytest.approx(22_486, rel=0.005)
    with pytest.raises(BadInput, match="Name it as `draft_model`"):
        plan(CPU_ONLY, chat={"model": mtp})


@pytest.mark.parametrize("architecture", ["dflash", "eagle3"])
def test_a_drafter_gets_its_own_method_and_no_other(plan, file, architecture):
    chat = {"draft_model": file(architecture), "draft_tokens": 7}
    for flags in ([], ["--spec-type", f"draft-{architecture}"]):
        line = command(plan(CPU_ONLY, chat=chat | {"extra_args": flags}))
        assert (line.count("--spec-type"), f"--spec-type draft-{architecture}" in line) == (1, True)
        assert "--spec-draft-n-max 7" in line


def test_a_drafts_cache_is_not_quantised_with_the_models(plan, models):
    def weights(**chat):
        chat |= models["moe"] | {"draft_model": models["gemma"]["model"], "context": "32k"}
        return parts(plan(CPU_ONLY, chat=chat))["weights"]

    assert weights() == weights(kv_cache="q4_0") > weights(extra_args="-ctkd q4_0 -ctvd q4_0") + 2 * GIB


def test_a_pattern_that_misses_fused_experts_leaves_them_on_the_card(plan, file):
    sizes = {"gate_up": 8, "down": 4}
    tensors = {f"blk.{n}.ffn_{k}_exps.weight": (Type.I8, MIB, 128 * v) for n in range(3) for k, v in sizes.items()}
    chat = {"model": file("gemma4", tensors, block_count=3), "gpu_layers": "all"}
    for pattern, on_card in {"ffn_(up|down|gate)_exps=CPU": 3 * GIB, "exps=CPU": 0}.items():
        assert parts(plan(BOX_C, chat=chat | {"tensor_overrides": [pattern]}))["experts"] == on_card


def test_a_model_without_causal_attention_serves_whole_inputs_as_embeddings(plan, file):
    line = command(plan(CPU_ONLY, chat={"model": file("lfm2", **{"attention.causal": False}), "context": 4096}))
    assert ("--embeddings --pooling mean" in line, "--ubatch-size 4096" in line) == (True, True)


def test_a_diffusion_model_is_refused_before_it_is_fetched(plan, file):
    with pytest.raises(BadInput, match="cannot chat with llada"):
        plan(CPU_ONLY, chat={"model": file("llada")})


def test_minimax_m3_keeps_its_sparse_attention(plan, file):
    assert "--parallel 1" in command(plan(CPU_ONLY, chat={"model": file("minimax-m3")}))
