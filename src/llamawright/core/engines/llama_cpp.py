"""llama.cpp, as of version 1.0.0."""

import re

from ..errors import BadInput
from ..host.facts import Cpu
from ..sizes import MIB
from . import dialect
from .base import CachePair, Engine, Shortcuts


class LlamaCpp(Engine):
    name = "llama.cpp"
    git_url = "https://github.com/ggml-org/llama.cpp"
    default_ref = "f5e6915c28f10330885fcb9243a93ae98d3115ab"
    command_prefix = ""
    backends = ("cpu", "cuda", "rocm", "vulkan")
    cache_types = ("f32", "f16", "bf16", "f8_e4m3", "q8_0", "q4_0", "q4_1", "iq4_nl", "q5_0", "q5_1")
    key_file_has_comments = True
    pins_devices = True
    reuses_address = True
    has_simple_fit = False
    spreads_experts = False
    offloads_drafts = True
    drafts_share_cache_types = False
    drafts_beside_projector = True
    mixes_latent_caches = False
    source_flags = r"--docker-repo|-dr|--(embd|fim|gpt-oss|vision)-[\w.-]+-(default|spec)"
    spellings = (
        *(dialect.FLASH_VALUE, dialect.REPACK, dialect.NO_REPACK, dialect.LOAD_MODES, dialect.FIT_TARGET),
        *(dialect.CPU_MOE, dialect.PROMPT_CACHE, dialect.CHECKPOINTS, dialect.REASONING, dialect.REASONING_BUDGET),
        *(dialect.TEMPLATE_ARGS, dialect.JINJA_BY_DEFAULT, dialect.REUSE_PORT, dialect.DRAFT_LIST),
        *(dialect.PLAIN_NGRAM, dialect.EXPERT_CACHE, dialect.LAZY_TABLES, dialect.ROTATION, dialect.TRACE_LEVEL),
        dialect.NO_HOST,
    )
    shortcuts = Shortcuts(
        light={
            # Loading and saving; graphs, caches, samplers and tokenizers keep upstream's -O3.
            "llama": r"^(llama-(arch|chat|model|model-loader|model-saver|quant)|unicode-data)",
            "mtmd": r"^mtmd(-model|-helper-gen|-subcontext)?[.]cpp",
        },
        light_targets={
            "llama-common": "^sampling",
            **dict.fromkeys(["cpp-httplib", "server-context", "llama-server-impl"], "^$"),
            **dict.fromkeys(["llama-cli-impl", "llama-bench-impl"], "^$"),
        },
        merged={
            "llama": "dsv4",
            "mtmd": "^mtmd",
            "llama-common": "^(chat|json)[.]cpp",
            **dict.fromkeys(["server-context", "llama-server-impl", "llama-cli-impl"], "^$"),
        },
    )
    memory = {"": 800 * MIB, r"^(common|src|tools/server)/.*/Unity/": 1500 * MIB}  # noqa: RUF012

    def check_hardware(self, cpu: Cpu, architectures: list[str]) -> None:
        """It runs on any."""

    def trimming_args(self, web_ui: str) -> tuple[list[str], dict[str, str]]:
        args = ["-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF", "-DLLAMA_ALL_WARNINGS=OFF"]
        # Left alone, the build asks for the UI of its own build number, and then for the latest.
        if web_ui == "none":
            return [*args, "-DLLAMA_USE_PREBUILT_UI=OFF"], {}
        return args, {} if web_ui == "auto" else {"HF_UI_VERSION": web_ui}

    def cpu_args(self, features: dict[str, bool], arm_target: str | None) -> list[str]:
        if arm_target:
            return [f"-DGGML_CPU_ARM_ARCH={arm_target}"]
        return [f"-DGGML_{name}={'ON' if present else 'OFF'}" for name, present in features.items()]

    def cache_args(self, backend: str, pairs: list[CachePair]) -> list[str]:
        if backend not in {"cuda", "rocm"}:
            return []
        if any("iq4_nl" in pair for pair in pairs):
            raise BadInput(f"kv_cache: {backend} has no attention kernel for iq4_nl. Use q4_0.")
        # The f16 kernel serves f32 too.
        names = {"-".join(pair).replace("f32", "f16") for pair in pairs}
        return [f"-DGGML_CUDA_FA_QUANTS={';'.join(sorted(names))}"]

    def version_args(self, revision: str, number: int | None) -> list[str]:
        return [f"-DLLAMA_BUILD_COMMIT={revision[:9]}", f"-DLLAMA_BUILD_NUMBER={number or 0}"]

    def web_ui_in(self, log: str) -> str | None:
        if "building without an embedded UI" in log:
            return None
        downloaded = re.search(r"UI: HF download succeeded.*resolved: (\S+)\)", log)
        return downloaded[1] if downloaded else "included"

    def device_test_args(self, devices: list[str]) -> list[str]:
        return ["--device", ",".join(devices), "--version"]
