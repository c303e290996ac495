"""ik_llama.cpp, as of spring 2026. It has no releases."""

from ..errors import BadInput
from ..gpus import TURING, capability
from ..host.facts import Cpu
from ..models.shape import Shape
from ..sizes import MIB
from . import dialect
from .base import CachePair, Engine, Shortcuts

# Its own options leave out AVX-512 VL and DQ and AVX-VNNI, without which its fastest kernels stay off.
_COMPILER_FLAGS = {
    "BMI2": "-mbmi2",
    "AVX_VNNI": "-mavxvnni",
    "AVX512": "-mavx512f -mavx512cd -mavx512vl -mavx512dq -mavx512bw",
    "AVX512_VBMI": "-mavx512vbmi",
    "AVX512_VNNI": "-mavx512vnni",
    "AVX512_BF16": "-mavx512bf16",
}
_ALWAYS_ON_CPU = {"f32", "f16", "bf16", "q8_0", "q6_0"}
_ALWAYS_ON_CUDA = {"f16-f16", "q4_0-q4_0", "q8_0-q8_0", "q8_0-iq4_nl", "iq4_nl-iq4_nl", "q6_0-q5_0", "q8_0-q6_0"}


class IkLlama(Engine):
    name = "ik_llama"
    git_url = "https://github.com/ikawrakow/ik_llama.cpp"
    default_ref = "main"
    command_prefix = "ik-"
    backends = ("cpu", "cuda")
    cache_types = ("f32", "f16", "bf16", "q8_0", "q4_0", "q4_1", "iq4_nl", "q5_0", "q5_1", "q6_0", "q8_KV")
    key_file_has_comments = False
    pins_devices = False
    reuses_address = False
    has_simple_fit = True
    spreads_experts = True
    offloads_drafts = False
    drafts_share_cache_types = True
    drafts_beside_projector = False
    mixes_latent_caches = True
    flash_attention_assumes_one_slot = True
    spellings = (
        *(dialect.FLASH_VALUE, dialect.HADAMARD, dialect.RUN_TIME_REPACK, dialect.FIT_MARGIN, dialect.CPU_MOE),
        *(dialect.PROMPT_CACHE, dialect.CHECKPOINTS, dialect.REASONING_BUDGET, dialect.TEMPLATE_ARGS),
        *(dialect.PLAIN_NGRAM, dialect.PLAIN_MTP, dialect.PLAIN_DRAFT),
    )
    later_spellings = (dialect.DRAFT_STAGES,)
    pool_args = ("--transparent-huge-pages",)  # MAP_HUGETLB, in spite of its name
    shortcuts = Shortcuts(
        light={"llama": r"^(llama-(arch|hparams|load-tensors|model|model-loader|quantize)[.]|unicode-.*data)"},
        light_targets={
            "common": "^sampling",
            **dict.fromkeys(["cpp-httplib", "llama-server", "llama-cli", "llama-bench"], "^$"),
        },
    )
    memory = {"": 1300 * MIB}  # noqa: RUF012

    def garbles(self, shape: Shape) -> bool:
        # Its `build_llama` drops the input of a MoE layer, and scales the residual of Granite, which is to stay whole.
        return shape.architecture in ({"llama", "llama4", "granitemoe"} if shape.is_moe else {"granite"})

    def check_hardware(self, cpu: Cpu, architectures: list[str]) -> None:
        if cpu.flags and not {"avx2", "asimddp"} & set(cpu.flags):
            raise BadInput("ik_llama needs a CPU with AVX2, or Arm's dot product. Use llama.cpp.")
        for each in (each for each in architectures if capability(each) < TURING):
            raise BadInput(
                f"ik_llama supports CUDA from Turing on, and this GPU is {each}. Use llama.cpp, or backend cpu."
            )

    def trimming_args(self, web_ui: str) -> tuple[list[str], dict[str, str]]:
        return ["-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_ALL_WARNINGS=OFF"], {}

    def cpu_args(self, features: dict[str, bool], arm_target: str | None) -> list[str]:
        found = [flags for name, flags in _COMPILER_FLAGS.items() if features.get(name)]
        flags = f"-march={arm_target}" if arm_target else " ".join(found)
        return [f"-DCMAKE_{language}_FLAGS={flags}" for language in ("C", "CXX") if flags]

    def cache_args(self, backend: str, pairs: list[CachePair]) -> list[str]:
        on_cpu = not _ALWAYS_ON_CPU.issuperset(name for pair in pairs for name in pair)
        on_cuda = backend == "cuda" and not _ALWAYS_ON_CUDA.issuperset(map("-".join, pairs))
        return [f"-DGGML_IQK_FA_ALL_QUANTS={'ON' if on_cpu else 'OFF'}", *["-DGGML_CUDA_FA_ALL_QUANTS=ON"] * on_cuda]

    def version_args(self, revision: str, number: int | None) -> list[str]:
        return []

    def web_ui_in(self, log: str) -> str | None:
        return "included"

    def device_test_args(self, devices: list[str]) -> list[str]:
        # Its --device falls back to the CPU, but an override must name a device that exists.
        return ["--override-tensor", ",".join(f"none={device}" for device in devices), "--version"]
