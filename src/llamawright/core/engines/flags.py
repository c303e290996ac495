"""The engines' flags that our settings stand for, in every spelling. The first is the one that we write."""

# Each takes one value, and is the same in every engine and version.
PLAIN = {
    "batch": ["--batch-size", "-b"],
    "ubatch": ["--ubatch-size", "-ub"],
    "slots": ["--parallel", "-np"],
    "batch_threads": ["--threads-batch", "-tb"],
    "temperature": ["--temp", "--temperature"],
    "top_p": ["--top-p"],
    "top_k": ["--top-k"],
    "min_p": ["--min-p"],
    "repeat_penalty": ["--repeat-penalty"],
    "presence_penalty": ["--presence-penalty"],
}
# These must agree with our own records, so `extra_args` may never hold them.
RECORDED = {
    "model": ["--model", "-m", "-mu", "--model-url", "-hf", "-hfr", "--hf-repo", "-hff", "--hf-file"],
    "listen": ["--host"],
    "port": ["--port"],
    "context": ["--ctx-size", "-c"],
    "threads": ["--threads", "-t"],
    "saved_slots": ["--slot-save-path"],  # the sandbox lets the server write to no other folder
}
ALL_EXPERTS = ["--cpu-moe", "-cmoe"]
PLACING = ["gpu_layers", "cpu_moe", "tensor_overrides", "fit_margin", "expert_cache"]
OFF = {"off", "disabled", "false", "0"}
FIT = ["--fit", "-fit"]
CACHE_IN_RAM = ["--no-kv-offload", "-nkvo"]
WHOLE_WINDOWS = ["--swa-full"]
LAZY_MODE = ["--lazy-mode", "-lzm"]
SHARED_CACHE = ["--kv-unified", "-kvu"]
DENSE_IN_RAM = ["--n-cpu-ffn", "-ncffn"]
DRAFT_LAYERS = ["--gpu-layers-draft", "-ngld", "--n-gpu-layers-draft", "--spec-draft-ngl"]
DRAFT_DEVICES = ["--device-draft", "-devd", "--spec-draft-device"]
DRAFT_CONTEXT = ["--ctx-size-draft", "-cd"]
DRAFT_OPTIONS = ["--draft-params", "-draft"]
# For a draft's cache, or some layers'. Each has a form with k and one with v.
MORE_CACHE_TYPES = {
    "draft": ["-ct{}d", "--cache-type-{}-draft", "--spec-draft-type-{}"],
    "first": ["-ct{}-first", "--cache-type-{}-first"],
    "last": ["-ct{}-last", "--cache-type-{}-last"],
}
LATENT_MODE = ["--mla-use", "-mla"]
ATTENTION_LIMIT = ["--attention-max-batch", "-amb"]
PROJECTOR_IN_RAM = ["--no-mmproj-offload"]
PROJECTOR_DEVICE = ["--mmproj-device", "-mmdev"]
# Each makes the server one for embeddings.
EMBEDDING = ["--embeddings", "--embedding", "--rerank", "--reranking"]
SLEEP = "--sleep-idle-seconds"
NO_SLOTS_ROUTE = "--no-slots"
# With these, no check would reach the server.
MOVING = ["--api-prefix", "--ssl-key-file", "--ssl-cert-file"]
# Each names what the server reads. The second kind takes a list, and may end each name with its scale.
READING = [
    *("--chat-template-file", "--grammar-file", "--json-schema-file", "-jf", "--ui-config-file", "--webui-config-file"),
    *("--lookup-cache-static", "-lcs", "--path", "--media-path", "--mcp-servers-config", "--mmproj", "-mm"),
    *("--model-draft", "-md", "--spec-draft-model", "--system-prompt-file", "-spf", "--banned-string-file"),
]
READING_SEVERAL = ["--lora", "--lora-scaled", "--control-vector", "--control-vector-scaled", "--ple", "--shard"]
DEVICES = ["--device", "-dev"]
TENSOR_SPLIT = ["--tensor-split", "-ts"]
SPLIT_MODE = ["--split-mode", "-sm"]
CHECKPOINTS = ["--ctx-checkpoints", "-ctxcp", "--swa-checkpoints"]
# `extra_args` may hold these while the setting is not set.
FLAGS = {
    **PLAIN,
    "kv_cache": ["--cache-type-k", "-ctk", "--cache-type-v", "-ctv"],
    "flash_attention": ["--flash-attn", "-fa", "--no-flash-attn", "-no-fa"],
    "hadamard": ["--k-cache-hadamard", "-khad", "--v-cache-hadamard", "-vhad"],
    "repack": ["--repack", "--no-repack", "-nr", "--run-time-repack", "-rtr"],
    "load_mode": ["--load-mode", "-lm", "--mlock", "--mmap", "--no-mmap", "--direct-io", "-dio"],
    "gpu_layers": ["--n-gpu-layers", "-ngl", "--gpu-layers"],
    "cpu_moe": ["--n-cpu-moe", "-ncmoe", *ALL_EXPERTS],
    "tensor_overrides": ["--override-tensor", "-ot"],
    "fit_margin": ["--fit-target", "-fitt", "--fit-margin"],
    "expert_cache": ["--moe-cache-mib"],
    "prompt_cache": ["--cache-ram", "-cram"],
    "speculative": ["--spec-type", "--spec-stage", "--spec-default", "--multi-token-prediction", "-mtp"],
    "draft_model": ["--model-draft", "-md", "--spec-draft-model"],
    "draft_tokens": ["--spec-draft-n-max", "--draft-max", "--draft", "--draft-n"],
    "ngram_match": ["--spec-ngram-mod-n-match", "--spec-ngram-size-n"],
    "ngram_min": ["--spec-ngram-mod-n-min"],
    "ngram_max": ["--spec-ngram-mod-n-max"],
    "chat_template_args": ["--chat-template-kwargs"],
    "reasoning": ["--reasoning", "-rea"],
    "vision_projector": ["--mmproj", "-mm"],
    "embeddings": ["--embeddings", "--embedding"],
    "metrics": ["--metrics"],
}
SECRET = ["--api-key", "--api-key-file", "--hf-token", "-hft", "--connect-code"]
# Each needs its setting, and what it would let a client do
GUARDED = {
    "allow_tools": (
        ["--tools", "--tools-runtime", "--agent", "-ag", "--mcp-servers-config", "--mcp-servers-json"],
        "lets clients run commands on the host",
    ),
    "allow_tunnels": (
        ["--connect", "--ui-mcp-proxy", "--webui-mcp-proxy", "--agent", "-ag"],
        "opens a way through the host's network",
    ),
}
