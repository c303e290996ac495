"""The one definition of every setting: how it is read, its default, and what the manual says of it."""

from dataclasses import dataclass
from typing import Any

from . import values
from .backends import BACKENDS
from .engines import ENGINES
from .readers import Reader
from .stored import Gate

DEFAULT_CONTEXT = 8192


@dataclass(frozen=True)
class Setting:
    read: Reader[Any]
    default: Any
    meaning: str


_SWITCH = values.unless_auto(values.switch)


def _count(highest: int) -> Reader[int | None]:
    return values.unless_auto(values.number(1, highest))


def _layers(fewest: int) -> Reader[object]:
    return values.unless_auto(values.word_or(["all"], values.number(fewest, 10**6)))


# Set for a host as llama_NAME, and overridden in a service as NAME.
INHERITED = {
    "engine": Setting(values.choice(ENGINES, {"ik_llama.cpp": "ik_llama"}), "llama.cpp", "`llama.cpp` or `ik_llama`."),
    "backend": Setting(
        values.choice(["auto", *BACKENDS]),
        "auto",
        "`cuda`, `rocm`, `vulkan` or `cpu`. `auto` is CUDA on NVIDIA, Vulkan on AMD and Intel, else the CPU.",
    ),
    "runtime": Setting(
        values.choice(["systemd", "docker", "podman", "none"]),
        "systemd",
        "`systemd`, `docker`, `podman`, or `none` to install, check and leave a script, without root.",
    ),
    "source": Setting(
        values.location,
        None,
        "A git URL, an archive's URL, or a folder or archive on the controller. Default: upstream git.",
    ),
    "ref": Setting(
        values.text,
        None,
        "A commit, tag or branch of a git source. Default: llama.cpp's tested commit, ik_llama's `main`, else `HEAD`.",
    ),
    "memlock": Setting(
        values.word_or(["auto"], values.switch),
        "auto",
        "Lock the model in memory. `auto` does if it fits and may be locked; with `true`, not locking is a failure.",
    ),
    "huge_pages": Setting(
        values.choice(["auto", "transparent", "reserved", "off"], {"false": "off", "true": "transparent"}),
        "auto",
        "`auto` uses transparent ones if the host allows; `transparent` makes it allow; `reserved` (ik_llama); `off`.",
    ),
    "allow_swap": Setting(values.switch, False, "Let the service be swapped out."),
    "memory_max": Setting(
        values.word_or(["auto", "off"], values.size_from("64M")),
        "auto",
        "The service's memory ceiling, as `24G`, or `off`. `auto` leaves 4% to the system, and at least 512 MiB.",
    ),
    "cpus": Setting(
        values.word_or(["auto", "all"], values.cpu_list),
        "auto",
        "The CPUs to run on, as `0-7`, or `all`. `auto` is the performance cores of a hybrid CPU.",
    ),
    "drain_seconds": Setting(
        values.number(0, 86_400),
        Gate.drain_seconds,
        "How long requests in flight hold up a restart, stop or reboot.",
    ),
    "max_slowdown": Setting(
        values.percent,
        Gate.max_slowdown,
        "By how many percent a new build may be slower with the same model and settings. `100` allows any.",
    ),
    "boot_wait": Setting(
        values.number(20, 86_400), 120, "About how many seconds a service waits for its GPU and its model's disk."
    ),
}
HOST_SETTINGS = {
    **INHERITED,
    "prefix": Setting(
        values.folder,
        None,
        "Where everything goes. Default: `/opt/llamawright`, or `~/.local/share/llamawright` "
        "for runtime `none` without root.",
    ),
    "models_dir": Setting(values.folder, None, "Where fetched models go. Default: `models` in the prefix."),
    "build_jobs": Setting(_count(4096), None, "Compilers at once. Default: what the CPUs and free memory allow."),
    "cmake_args": Setting(values.cmake_options, (), "More `-DNAME=VALUE` options; `-UNAME` drops one of ours."),
    "gpu_archs": Setting(
        values.gpu_architectures, (), "What to compile for, as `[sm_86]` or `[gfx1103]`. Default: the host's GPUs."
    ),
    "toolkit": Setting(
        values.folder, None, "The folder of a CUDA or ROCm toolkit to use. Default: find or install one."
    ),
    "base_image": Setting(
        values.matching(r"[a-zA-Z0-9][\w.:/@-]{0,300}", "an image's name, such as registry.lan/debian:13"),
        None,
        "The base of the toolchain and runtime images. Default: Debian 13, or Ubuntu 24.04 for CUDA.",
    ),
    "vulkan_device": Setting(
        values.choice(["llvmpipe"]), None, "`llvmpipe` allows Mesa's software device, for testing."
    ),
    "web_ui": Setting(
        values.web_ui,
        "auto",
        "The engine's web UI: `auto` (the one for the source's commit), `none`, `latest` or an upstream tag.",
    ),
    "allow_untested_os": Setting(values.switch, False, "Allow other relatives of Debian and Ubuntu."),
    "gpu_memory": Setting(
        values.unless_auto(values.size_from("256M")),
        None,
        "Each card's memory, as `6G`, for the plan. Default: what its driver says.",
    ),
    "memory_bandwidth": Setting(
        values.bandwidth, None, "The RAM's, in GB/s, for estimates of speed. Default: 35 with DDR5, else 20."
    ),
    "users": Setting(values.user_names, (), "People who run the tools by hand. They get the GPU's groups and memlock."),
    "host_swap": Setting(
        values.word_or(["keep", "off"], values.size_from("64M")),
        "keep",
        "`off` turns off all of the host's swap. A size, as `8G`, adds a swap file.",
    ),
    "swappiness": Setting(values.number(0, 200), None, "The host's `vm.swappiness`. Default: leave it."),
    "cpu_governor": Setting(
        values.matching("[a-z_]{1,15}", "a governor, such as performance"),
        None,
        "The host's CPU governor, as `performance`. Default: leave it.",
    ),
    "igpu_memory": Setting(
        values.word_or(["auto", "keep"], values.size_from("1G")),
        "auto",
        "How much RAM an AMD iGPU may use, as `96G`, or `keep`. `auto` raises the limit if the models need it.",
    ),
    "rollout_batch": Setting(
        values.matching("[1-9][0-9]{0,3}|([1-9][0-9]?|100)%", "a number of hosts, or a share such as 25%"),
        "25%",
        "How many hosts switch at once after the first, as `3` or `25%`. Of different values the smallest counts.",
    ),
    "build_host": Setting(values.text, None, "A host of the inventory that compiles for this one."),
    "download_on": Setting(
        values.choice(["host", "controller"]), "host", "`controller` downloads each model once, and copies it to hosts."
    ),
    "notify_command": Setting(
        values.script, None, "A shell command that root runs on the host when a service fails or a reboot is due."
    ),
    "self_mend": Setting(values.switch, False, "Let the host restart or rebuild a service after a package upgrade."),
    "hold_driver": Setting(values.switch, False, "Hold the GPU driver's packages, for `upgrade --driver` to move."),
}
SERVICE_SETTINGS = {
    "model": Setting(values.location, "ggml-org/Qwen3.5-0.8B-GGUF", "`owner/repo:QUANT`, a URL or a path."),
    "port": Setting(values.number(1024, 65535), 8080, "The TCP port."),
    "listen": Setting(values.listen_address, "127.0.0.1", "An address of the host, an interface as `eth0`, or `all`."),
    "allow_public": Setting(values.switch, False, "Let `listen` include a public address."),
    "api_key": Setting(values.api_key, None, "Your own key, best from Ansible Vault. Default: one made on the host."),
    "context": Setting(
        values.unless_auto(values.tokens),
        None,
        f"Tokens of context; `32k` is 32768. Default: {DEFAULT_CONTEXT}, or the model's own if that is less.",
    ),
    "threads": Setting(_count(512), None, "Default: the physical performance cores that the host may use."),
    "kv_cache": Setting(
        values.unless_auto(values.cache_types), None, "The cache type, as `q8_0`, or `q8_0/q4_0` for K and V."
    ),
    "batch_threads": Setting(_count(512), None, "Threads for prompts. Default: as `threads`."),
    "batch": Setting(_count(2**20), None, "Prompt tokens taken at once."),
    "ubatch": Setting(_count(2**20), None, "Prompt tokens computed at once. More is faster, and takes memory."),
    "slots": Setting(_count(256), None, "Requests served at once. When set, they divide the context."),
    "flash_attention": Setting(_SWITCH, None, "`true` or `false`."),
    "hadamard": Setting(_SWITCH, None, "Rotate the cache before it is quantised, which keeps more of its quality."),
    "repack": Setting(_SWITCH, None, "Rearrange weights in RAM for this CPU, at load."),
    "load_mode": Setting(
        values.unless_auto(values.choice(["mmap", "read", "direct"], {"none": "read", "dio": "direct"})),
        None,
        "`mmap` maps the file, `read` copies it into memory, `direct` does so past the page cache.",
    ),
    "stream_from_disk": Setting(values.switch, False, "Serve a model that RAM cannot hold, slowly, from its file."),
    "gpus": Setting(values.gpu_numbers, (), "The cards to use, as `[1]`, from 0 in PCI order. Default: all."),
    "gpu_layers": Setting(_layers(1), None, "Layers on the GPU, or `all`. Default: as many as fit."),
    "cpu_moe": Setting(_layers(0), None, "Keep the experts of this many layers on the CPU, or `all`."),
    "tensor_overrides": Setting(values.tensor_overrides, (), "A list of `PATTERN=DEVICE`. The first match counts."),
    "fit_margin": Setting(values.size_from("1M", "m"), None, "What fitting leaves free on each GPU. Default: 1G."),
    "expert_cache": Setting(values.size_from("64M"), None, "GPU memory for the most used of the experts in RAM."),
    "prompt_cache": Setting(
        values.unless_auto(values.size_or_off),
        None,
        "RAM for earlier prompts, or `off`. Default: what is left, up to 8G.",
    ),
    "speculative": Setting(values.choices(["ngram", "mtp", "draft"]), (), "Draft ahead with `ngram`, `mtp` or both."),
    "draft_model": Setting(values.location, None, "A small model that drafts, named as `model` is."),
    "draft_tokens": Setting(values.number(1, 1024), None, "The most that MTP or the draft model drafts at once."),
    "ngram_match": Setting(values.number(1, 1024), None, "Tokens that must match before `ngram` drafts."),
    "ngram_min": Setting(values.number(0, 1024), None, "Its shortest draft."),
    "ngram_max": Setting(values.number(1, 1024), None, "Its longest draft."),
    "temperature": Setting(values.decimal(0, 100), None, "For requests that give none, as are the next five."),
    "top_p": Setting(values.decimal(0, 1), None, "From 0 to 1."),
    "top_k": Setting(values.number(0, 10**6), None, "0 turns it off."),
    "min_p": Setting(values.decimal(0, 1), None, "From 0 to 1."),
    "repeat_penalty": Setting(values.decimal(0, 100), None, "1 turns it off."),
    "presence_penalty": Setting(values.decimal(-100, 100), None, "0 turns it off."),
    "chat_template_args": Setting(values.json_object, None, "A mapping for the model's chat template."),
    "reasoning": Setting(_SWITCH, None, "Whether a model that can think does."),
    "saved_slots": Setting(values.switch, False, "Let clients save a slot's cache to disk, and restore it."),
    "vision_projector": Setting(
        values.location, None, "The model's mmproj file, as `owner/repo:FILE`, a URL or a path."
    ),
    "embeddings": Setting(_SWITCH, None, "Serve embeddings in place of chat. Default: if the model can do no other."),
    "metrics": Setting(values.switch, False, "Serve `/metrics`, which needs the key."),
    "mounts": Setting(values.paths, (), "More files or folders that the sandbox or container shows, read-only."),
    "stop_units": Setting(values.unit_names, (), "Units that stop when this starts, as `[ollama]`, to free the GPU."),
    "allow_tools": Setting(values.switch, False, "Allow `extra_args` that let clients run commands on the host."),
    "allow_tunnels": Setting(values.switch, False, "Allow `extra_args` that open a tunnel or a proxy."),
    "allow_nonsense": Setting(values.switch, False, "Pass a model whose answers make no sense, as one for speech."),
    "env": Setting(values.environment, None, "More variables for the server, but no secrets."),
    "extra_args": Setting(values.arguments, (), "More arguments for the server, passed as written."),
}


_NAME = values.matching(r"[A-Za-z0-9][\w.-]{0,62}", "a name of letters, digits, '.', '_' and '-'")
_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
read_hostname = values.matching(rf"{_LABEL}(\.{_LABEL}){{0,9}}", "a hostname of letters, digits, '.' and '-'")
LXC_SETTINGS = {
    "node": Setting(values.text, None, "Required: the Proxmox node, as a host of the inventory or a name for ssh."),
    "id": Setting(values.number(100, 999_999_999), None, "Required: the container's id."),
    "hostname": Setting(read_hostname, None, "Default: the host's name in the inventory."),
    "adopt": Setting(values.switch, False, "Take over a container that llamawright did not create."),
    "template": Setting(
        values.matching(r"\w[\w.:/+~-]{0,200}", "a template, such as debian-13"),
        None,
        "As `debian-12`, or a volume. Default: `ubuntu-24.04` for CUDA, else `debian-13`.",
    ),
    "storage": Setting(_NAME, None, "For new disks. Default: the one with the most room."),
    "disk": Setting(values.size_from("2G", "g"), None, "The root disk. Default: 16G, or 32G with CUDA or ROCm."),
    "models_disk": Setting(
        values.word_or(["off"], values.size_from("1G", "g")),
        None,
        "A disk for models, which backups skip, or `off`. Default: twice the models, and at least 16G.",
    ),
    "cores": Setting(values.number(1, 8192), None, "Default: all of the node's."),
    "memory": Setting(values.size_from("256M", "m"), None, "Default: enough to lock the models, and at least 8G."),
    "swap": Setting(values.size_from("0M", "m"), None, "Default: 512M."),
    "bridge": Setting(_NAME, None, "Default: `vmbr0`."),
    "ip": Setting(values.word_or(["dhcp"], values.network_address), None, "As `192.168.1.50/24`. Default: `dhcp`."),
    "gateway": Setting(values.plain_address, None, "For a fixed `ip`."),
    "vlan": Setting(values.number(1, 4094), None, "The VLAN tag."),
    "ssh_key": Setting(
        values.text, None, "A public key for root, or its file. Default: the host's private key's, else your own."
    ),
    "unprivileged": Setting(values.switch, None, "Default: true. It cannot change later."),
    "onboot": Setting(values.switch, None, "Start with the node. Default: true."),
    "nesting": Setting(values.switch, True, "The service's sandbox needs it, and so do containers."),
}
