"""The one probe."""

import dataclasses
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..containers import read_container_tools
from ..errors import concerning
from ..layout import Layout
from ..records import plain, typed
from . import network
from .apt import read_apt_sources
from .facts import Folder, Host
from .firewall import read_firewall
from .gpu_users import read_gpu_users
from .gpus import is_closed, read_device_groups, read_gpus, read_nvidia_driver
from .hardware import read_cpu, read_memory
from .kernel import read_kernel
from .managed import read_managed
from .paths import expand, read_folder, read_own_model
from .proxmox import ContainerQuestion, read_container, running_guests
from .root import THIS_MACHINE, Root
from .stack import booted_at, read_stack, started_at
from .system import read_packages, read_system, read_users
from .toolkits import read_cuda_toolkits, read_rocm_toolkits
from .tunables import read_tunables

SYSTEM_PREFIX = "/opt/llamawright"
USER_PREFIX = "~/.local/share/llamawright"


@dataclass(frozen=True)
class Questions:
    """The places that the settings make worth looking at."""

    prefix: str | None
    models_dir: str | None
    uses_systemd: bool
    model_paths: list[str]
    addresses: list[str]
    ports: list[int]
    toolkit: str | None = None
    users: list[str] = field(default_factory=list)
    guests: bool = False  # of a Proxmox node
    container: ContainerQuestion | None = None
    runtimes: list[str] = field(default_factory=list)


def answer(questions: dict[str, Any]) -> dict[str, Any]:
    """The probe of this machine, for the controller."""
    try:
        return {"host": plain(probe(THIS_MACHINE, typed(Questions, questions)))}
    except PermissionError as error:
        return {"denied": str(error)}


def probe(root: Root, questions: Questions) -> Host:
    host = read_machine(root, questions)
    return _add_live_facts(host, root, questions) if root.is_live else host


def read_machine(root: Root, questions: Questions) -> Host:
    """What a folder can tell as well as a live host."""
    prefix = questions.prefix or SYSTEM_PREFIX
    return Host(
        system=read_system(root),
        cpu=read_cpu(root),
        memory=read_memory(root),
        prefix=Folder(prefix),
        models_folder=Folder(questions.models_dir or str(Layout(prefix).default_models)),
        system_folder=Folder("/usr"),
        packages=read_packages(root),
        users=read_users(root),
        apt_sources=read_apt_sources(root),
        kernel=(kernel := read_kernel(root)),
        nvidia=(nvidia := read_nvidia_driver(root)),
        gpus=read_gpus(root, nvidia),
        cuda_toolkits=read_cuda_toolkits(root, questions.toolkit),
        rocm_toolkits=read_rocm_toolkits(root, questions.toolkit),
        tunables=read_tunables(root, kernel, questions.users),
    )


def _add_live_facts(host: Host, root: Root, questions: Questions) -> Host:
    is_root = os.geteuid() == 0
    default_prefix = SYSTEM_PREFIX if is_root or questions.uses_systemd else USER_PREFIX
    with concerning("llama_prefix"):
        prefix = read_folder(questions.prefix or default_prefix)
    layout = Layout(prefix.path)
    with concerning("llama_models_dir"):
        models_folder = read_folder(questions.models_dir or str(layout.default_models))
    managed = read_managed(layout, Path(models_folder.path))
    in_use = [model for service in managed.services.values() if service.current for model in service.current.models]
    own_models = {path: read_own_model(path, in_use) for path in questions.model_paths}
    our_ports = {service.port: name for name, service in managed.services.items() if service.port}
    interfaces = network.read_interfaces(root)
    defaults = [] if questions.prefix else [Layout(expand(name).resolve()) for name in (SYSTEM_PREFIX, USER_PREFIX)]
    others = [each.prefix for each in defaults if each.prefix != layout.prefix and os.path.isdir(each.services)]
    may_use_pct = is_root and host.system.is_proxmox
    return dataclasses.replace(
        host,
        prefix=prefix,
        models_folder=models_folder,
        system_folder=read_folder("/usr"),
        is_root=is_root,
        device_groups=(devices := read_device_groups()),
        closed_devices=list(filter(is_closed, devices)),
        addresses=list(filter(network.has_address, questions.addresses)),
        interfaces=interfaces,
        firewall=read_firewall(root, is_root=is_root) if set(questions.addresses) - {"127.0.0.1", "::1"} else None,
        gpu_users=read_gpu_users(root, host.gpus) if questions.ports else [],
        listeners=network.read_listeners(root, questions.ports, our_ports),
        own_models={path: model for path, model in own_models.items() if model},
        managed=managed,
        container=read_container(questions.container) if questions.container and may_use_pct else None,
        guests=running_guests() if questions.guests and may_use_pct else [],
        stack=read_stack(root, host.packages, host.kernel, host.nvidia),
        booted=started_at(1) or booted_at(),  # a guest shares its kernel's clock, but has its own init
        container_tools=read_container_tools(layout, questions.runtimes),
        has_cdi_tool=bool(shutil.which("nvidia-ctk")),
        controllers=root.text("/sys/fs/cgroup/cgroup.controllers").split(),
        other_prefixes=list(map(str, others)),
    )
