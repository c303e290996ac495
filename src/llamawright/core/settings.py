"""A host's settings, read from an inventory's `llama_*` variables."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .engines import ENGINES
from .errors import BadInput, concerning, nearest
from .layout import DEFAULT_SERVICE
from .stored import Gate
from .tuned import left_to_tuning, model_mark, read_tuned
from .vocabulary import HOST_SETTINGS, INHERITED, LXC_SETTINGS, SERVICE_SETTINGS, Setting

MAX_SERVICES = 100
SERVICE_NAME = "[a-z0-9][a-z0-9_.-]{0,47}"


@dataclass(frozen=True)
class Lxc:
    """None leaves an existing container's value alone, and gives a new one the default."""

    node: str
    id: int
    hostname: str | None
    adopt: bool
    template: str | None
    storage: str | None
    disk: int | None
    models_disk: int | str | None
    cores: int | None
    memory: int | None
    swap: int | None
    bridge: str | None
    ip: str | None
    gateway: str | None
    vlan: int | None
    ssh_key: str | None
    unprivileged: bool | None
    onboot: bool | None
    nesting: bool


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
    allow_public: bool
    api_key: str | None = field(repr=False)
    batch_threads: int | None
    batch: int | None
    ubatch: int | None
    slots: int | None
    flash_attention: bool | None
    hadamard: bool | None
    repack: bool | None
    load_mode: str | None
    stream_from_disk: bool
    gpus: list[int]
    gpu_layers: int | str | None
    cpu_moe: int | str | None
    tensor_overrides: list[str]
    fit_margin: int | None
    expert_cache: int | None
    prompt_cache: int | None
    speculative: list[str]
    draft_model: str | None
    draft_tokens: int | None
    ngram_match: int | None
    ngram_min: int | None
    ngram_max: int | None
    temperature: float | None
    top_p: float | None
    top_k: int | None
    min_p: float | None
    repeat_penalty: float | None
    presence_penalty: float | None
    chat_template_args: str | None
    reasoning: bool | None
    saved_slots: bool
    vision_projector: str | None
    embeddings: bool | None
    metrics: bool
    mounts: list[str]
    stop_units: list[str]
    allow_tools: bool
    allow_tunnels: bool
    allow_nonsense: bool
    env: dict[str, str]
    extra_args: list[str]
    memlock: bool | str
    huge_pages: str
    allow_swap: bool
    memory_max: int | str
    cpus: str
    drain_seconds: int
    max_slowdown: int
    boot_wait: int
    tuned: list[str] = field(default_factory=list)  # the settings that came from `autotune`
    variant_of: str | None = None  # the service that `autotune` may try this in place of

    @property
    def gate(self) -> Gate:
        return Gate(self.drain_seconds, self.max_slowdown)

    @property
    def flags(self) -> set[str]:
        """Those in `extra_args`. The engine reads --top_p as --top-p."""
        return {argument.partition("=")[0].replace("_", "-") for argument in self.extra_args}

    @property
    def argument_pairs(self) -> list[tuple[str, str]]:
        return [(flag.replace("_", "-"), value) for flag, value in itertools.pairwise(self.extra_args)]

    def argument(self, flags: list[str]) -> str | None:
        """What follows the last of these flags in `extra_args`."""
        return next((value for flag, value in reversed(self.argument_pairs) if flag in flags), None)

    @property
    def cache_pair(self) -> tuple[str, str]:
        known = {name.lower(): name for name in ENGINES[self.engine].cache_types}
        by_hand = (self.argument([f"-ct{part}", f"--cache-type-{part}"]) or "f16" for part in "kv")
        keys, values = (known.get(name, name) for name in self.kv_cache or by_hand)
        return keys, values

    @property
    def model_names(self) -> dict[str, str]:
        """By their settings."""
        return {key: name for key in ("model", "draft_model", "vision_projector") if (name := getattr(self, key))}

    def is_set(self, key: str) -> bool:
        value = getattr(self, key)
        return value is not SERVICE_SETTINGS[key].default and value != []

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
    base_image: str | None
    vulkan_device: str | None
    web_ui: str
    allow_untested_os: bool
    gpu_memory: int | None
    memory_bandwidth: float | None
    users: list[str]
    host_swap: int | str
    swappiness: int | None
    cpu_governor: str | None
    igpu_memory: int | str
    rollout_batch: str
    build_host: str | None
    download_on: str
    notify_command: str | None = field(repr=False)
    self_mend: bool
    hold_driver: bool
    lxc: Lxc | None
    services: list[Service]
    uses_systemd: bool
    notes: list[str] = field(default_factory=list)

    @property
    def rebuilds_itself(self) -> bool:
        """A host that others compile for is too weak to."""
        return self.self_mend and not self.build_host

    def service(self, name: str) -> Service:
        return next(service for service in self.services if service.name == name)


def read_settings(variables: Mapping[str, object]) -> Settings:
    """Check a host's `llama_*` variables, and fill in the defaults."""
    for name in (name for name in variables if name != name.lower()):
        raise BadInput(f"{name}: Ansible's names are case-sensitive. Write {name.lower()}.")
    given = {name.removeprefix("llama_"): value for name, value in variables.items()}
    known = [*HOST_SETTINGS, "services", "lxc", "tuned"]
    for name in given.keys() - known:
        hint = nearest(f"llama_{name}", [f"llama_{each}" for each in known])
        if name in SERVICE_SETTINGS:
            hint = f"Set `{name}` in a service under llama_services."
        raise BadInput(f"llama_{name}: there is no such setting. {hint}")
    host = _read_all(HOST_SETTINGS, given, "llama_")
    inherited = {name: host.pop(name) for name in INHERITED}
    tuned, services, notes = read_tuned(given.get("tuned")), [], []
    for name, own in _service_entries(given.get("services")).items():
        service = _read_service(name, own, inherited)
        own = own if isinstance(own, Mapping) else {}
        if name in tuned and tuned[name].get("model") != model_mark(own):
            notes.append(f"{name} was tuned for another model, so that is left out. Run `autotune` again.")
        elif name in tuned and (found := left_to_tuning(tuned[name]["settings"], own, given)):
            with concerning("llama_tuned"):
                service = replace(_read_service(name, {**own, **found}, inherited), tuned=sorted(found))
        services.append(service)
    _refuse_shared_ports(services)
    runtimes = [service.runtime for service in services] or [inherited["runtime"]]
    return Settings(
        **host, lxc=_read_lxc(given.get("lxc")), services=services, notes=notes, uses_systemd=set(runtimes) != {"none"}
    )


def _read_all(settings: Mapping[str, Setting], given: Mapping[str, object], path: str) -> dict[str, Any]:
    read = {}
    for name, setting in settings.items():
        with concerning(path + name):
            read[name] = setting.default if given.get(name) is None else setting.read(given[name])
    return read


def _read_keys(known: Mapping[str, Setting], given: Mapping[str, object], path: str) -> dict[str, Any]:
    for key in given.keys() - known.keys():
        raise BadInput(f"{path}.{key}: there is no such setting. {nearest(key, known)}")
    return _read_all(known, given, f"{path}.")


def _read_lxc(given: object) -> Lxc | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        lxc = Lxc(**_read_keys(LXC_SETTINGS, given, "llama_lxc"))
        if lxc.gateway and lxc.ip in {None, "dhcp"}:
            raise BadInput("llama_lxc.gateway: goes with a fixed `ip`. DHCP brings its own.")
        if lxc.node and lxc.id:
            return lxc
    raise BadInput("llama_lxc: must name a node and an id, as in {node: pve, id: 120}.")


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
    if not re.fullmatch(SERVICE_NAME, name):
        raise BadInput(
            f"llama_services: {name!r} cannot name a service. Use up to 48 lower-case letters, digits, "
            "'-', '_' and '.', with a letter or digit first."
        )
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise BadInput(f"{path}: must hold settings, as in {{model: owner/repo:Q4_K_M, port: 8080}}.")
    read = _read_keys({**INHERITED, **SERVICE_SETTINGS}, given, path)
    read |= {key: value for key, value in inherited.items() if given.get(key) is None}
    if given.get("source") is not None and given.get("ref") is None:
        read["ref"] = None  # the host's ref belongs to the host's source
    read["env"] = read["env"] or {}
    return Service(name=name, **read)


def _refuse_shared_ports(services: list[Service]) -> None:
    owners: dict[int, Service] = {}
    for service in services:
        if (owner := owners.setdefault(service.port, service)) is not service:
            raise BadInput(
                f"{service.setting('port')}: {owner.name} has port {service.port} too. Give each service its own port."
            )
