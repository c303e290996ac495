"""The one definition of every setting, and the reading of an inventory's `llama_*` variables."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from . import values
from .backends import BACKENDS
from .engines import ENGINES
from .errors import BadInput, concerning, nearest

DEFAULT_SERVICE = "chat"
DEFAULT_CONTEXT = 8192
MAX_SERVICES = 100


@dataclass(frozen=True)
class Setting:
    read: Callable[[object], Any]
    default: Any
    meaning: str


# Set for a host as llama_NAME, and overridden in a service as NAME.
INHERITED = {
    "engine": Setting(values.choice(ENGINES, {"ik_llama.cpp": "ik_llama"}), "llama.cpp", "`llama.cpp` or `ik_llama`."),
    "backend": Setting(
        values.choice(["auto", *BACKENDS]),
        "auto",
        "`cuda`, `rocm`, `vulkan` or `cpu`. `auto` is CUDA on NVIDIA, Vulkan on AMD and Intel, else the CPU.",
    ),
    "runtime": Setting(
        values.choice(["systemd", "none"]),
        "systemd",
        "`systemd`, or `none` to install, check and leave a script, without root.",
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
    "build_jobs": Setting(
        values.number(1, 4096), None, "Compilers at once. Default: what the CPUs and free memory allow."
    ),
    "cmake_args": Setting(values.cmake_options, (), "More `-DNAME=VALUE` options; `-UNAME` drops one of ours."),
    "gpu_archs": Setting(
        values.gpu_architectures, (), "What to compile for, as `[sm_86]` or `[gfx1103]`. Default: the host's GPUs."
    ),
    "toolkit": Setting(
        values.folder, None, "The folder of a CUDA or ROCm toolkit to use. Default: find or install one."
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
}
SERVICE_SETTINGS = {
    "model": Setting(values.location, "ggml-org/Qwen3.5-0.8B-GGUF", "`owner/repo:QUANT`, a URL or a path."),
    "port": Setting(values.number(1024, 65535), 8080, "The TCP port."),
    "listen": Setting(values.private_address, "127.0.0.1", "A loopback or private address of the host."),
    "context": Setting(
        values.tokens,
        None,
        f"Tokens of context; `32k` is 32768. Default: {DEFAULT_CONTEXT}, or the model's own if that is less.",
    ),
    "threads": Setting(values.number(1, 512), None, "Default: the physical performance cores that the host may use."),
    "kv_cache": Setting(values.cache_types, None, "The cache type, as `q8_0`, or `q8_0/q4_0` for K and V."),
    "extra_args": Setting(values.arguments, (), "More arguments for the server, passed as written."),
}


@dataclass(frozen=True)
class Service:
    name: str
    engine: str
    backend: str
    runtime: str
    source: str | None
    ref: str | None
    model: str
    port: int
    listen: str
    context: int | None
    threads: int | None
    kv_cache: tuple[str, str] | None
    extra_args: list[str]

    def setting(self, key: str) -> str:
        return f"llama_services.{self.name}.{key}"


@dataclass(frozen=True)
class Settings:
    prefix: str | None
    models_dir: str | None
    build_jobs: int | None
    cmake_args: list[str]
    gpu_archs: list[str]
    toolkit: str | None
    vulkan_device: str | None
    web_ui: str
    allow_untested_os: bool
    services: list[Service]
    uses_systemd: bool

    def service(self, name: str) -> Service:
        return next(service for service in self.services if service.name == name)


def read_settings(variables: Mapping[str, object]) -> Settings:
    """Check a host's `llama_*` variables, and fill in the defaults."""
    given = {name.removeprefix("llama_"): value for name, value in variables.items()}
    for name in given.keys() - {*HOST_SETTINGS, "services"}:
        hint = nearest(f"llama_{name}", [f"llama_{known}" for known in [*HOST_SETTINGS, "services"]])
        if name in SERVICE_SETTINGS:
            hint = f"Set `{name}` in a service under llama_services."
        raise BadInput(f"llama_{name}: there is no such setting. {hint}")
    host = _read_all(HOST_SETTINGS, given, "llama_")
    inherited = {name: host.pop(name) for name in INHERITED}
    services = [_read_service(*entry, inherited) for entry in _service_entries(given.get("services")).items()]
    _refuse_shared_ports(services)
    runtimes = [service.runtime for service in services] or [inherited["runtime"]]
    return Settings(**host, services=services, uses_systemd="systemd" in runtimes)


def _read_all(settings: Mapping[str, Setting], given: Mapping[str, object], path: str) -> dict[str, Any]:
    read = {}
    for name, setting in settings.items():
        with concerning(path + name):
            read[name] = setting.default if given.get(name) is None else setting.read(given[name])
    return read


def _service_entries(value: object) -> Mapping[str, object]:
    if value is None:
        return {DEFAULT_SERVICE: {}}
    if not isinstance(value, Mapping):
        raise BadInput("llama_services: must map names to settings, as in {chat: {model: owner/repo:Q4_K_M}}.")
    if len(value) > MAX_SERVICES:
        raise BadInput(f"llama_services: a host can have at most {MAX_SERVICES} services.")
    return value


def _read_service(name: str, given: object, inherited: Mapping[str, Any]) -> Service:
    path = f"llama_services.{name}"
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,47}", name):
        raise BadInput(
            f"llama_services: {name!r} cannot name a service. Use up to 48 lower-case letters, digits, "
            "'-', '_' and '.', with a letter or digit first."
        )
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise BadInput(f"{path}: must hold settings, as in {{model: owner/repo:Q4_K_M, port: 8080}}.")
    known = {**INHERITED, **SERVICE_SETTINGS}
    for key in given.keys() - known.keys():
        raise BadInput(f"{path}.{key}: there is no such setting. {nearest(key, known)}")
    read = _read_all(known, given, f"{path}.")
    read |= {key: value for key, value in inherited.items() if given.get(key) is None}
    if given.get("source") is not None and given.get("ref") is None:
        read["ref"] = None  # the host's ref belongs to the host's source
    return Service(name=name, **read)


def _refuse_shared_ports(services: list[Service]) -> None:
    owners: dict[int, Service] = {}
    for service in services:
        if (owner := owners.setdefault(service.port, service)) is not service:
            raise BadInput(
                f"{service.setting('port')}: {owner.name} has port {service.port} too. Give each service its own port."
            )
