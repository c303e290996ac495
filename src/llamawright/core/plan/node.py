"""A container's Proxmox node: its driver, its tuning, and the container itself. Nothing else goes there."""

import dataclasses
import math
import re

from ..backends.base import Decision, Driver, cards_first
from ..host.facts import Folder, Host, Managed, System
from ..host.limits import RAW_MEMLOCK
from ..host.probe import SYSTEM_PREFIX
from ..layout import Layout
from ..proxmox import converge
from ..proxmox.wanted import Defaults, WantedContainer
from ..settings import Lxc, Settings
from ..sizes import GIB
from ..stored import Model, TuningRecord
from . import packages, wording
from .cpus import fixed_cpuset
from .drivers import plan_driver
from .hardware import Hardware, plan_hardware
from .system_files import driver_work
from .types import Node, Order, Plan, Render
from .wishes import plan_tuning

_RAW_CPUSET = "lxc.cgroup2.cpuset.cpus"
_SYSTEMS = {
    "debian-12": ("debian", "12", "Debian 12", "bookworm"),
    "debian-13": ("debian", "13", "Debian 13", "trixie"),
    "ubuntu-24.04": ("ubuntu", "24.04", "Ubuntu 24.04", "noble"),
    "ubuntu-26.04": ("ubuntu", "26.04", "Ubuntu 26.04", "resolute"),
}


def models_dir(settings: Settings) -> str:
    return settings.models_dir or str(Layout(settings.prefix or SYSTEM_PREFIX).default_models)


def _template(hardware: list[Hardware]) -> str:
    """Ubuntu 24.04 has a CUDA for every GPU from Maxwell on. Debian 13 has the newer glslc, and AMD's ROCm."""
    return "ubuntu-24.04" if any(each.backend == "cuda" for each in hardware) else "debian-13"


def _hardware(guest: Host, settings: Settings) -> list[Hardware]:
    return [plan_hardware(guest, settings, service, []) for service in settings.services]


def foresee_guest(node: Host, settings: Settings, lxc: Lxc) -> Host:
    """A container that is not there yet, well enough to find bad input before it is made."""
    memory = lxc.memory or node.tunables.memory
    guest = dataclasses.replace(
        node,
        memory=dataclasses.replace(node.memory, total=memory, available=memory),
        tunables=dataclasses.replace(
            node.tunables, memory=memory, available=memory, unit_memlock=None, files={}, record=TuningRecord()
        ),
        kernel=dataclasses.replace(node.kernel, container="lxc"),
        nvidia=dataclasses.replace(node.nvidia, libraries=None),
        prefix=Folder(settings.prefix or SYSTEM_PREFIX),
        models_folder=Folder(models_dir(settings)),
        system_folder=Folder("/usr"),
        managed=Managed(),
        gpus=[dataclasses.replace(gpu, used_memory=None) for gpu in node.gpus],
        packages=None,
        is_root=None,
        addresses=None,
        container=None,
        users=[],
        apt_sources=[],
        cuda_toolkits=[],
        rocm_toolkits=[],
        listeners=[],
        interfaces={},
        firewall=None,
        closed_devices=[],
        container_tools={},
        has_cdi_tool=False,
    )
    template = lxc.template or _template(_hardware(guest, settings))
    unknown = (None, None, None, None)
    family, release, name, codename = next((each for key, each in _SYSTEMS.items() if key in template), unknown)
    return dataclasses.replace(guest, system=System(family, release, name, [], codename, True, False, False))


def choose_defaults(node: Host, hardware: list[Hardware], models: list[Model], ram: int) -> Defaults:
    weights = sum(model.size for model in models) / GIB
    most = max(1, (node.tunables.memory or 2**60) // GIB - 2)
    return Defaults(
        template=_template(hardware),
        disk=(32 if any(each.backend in {"cuda", "rocm"} for each in hardware) else 16) * GIB,
        models_disk=max(16, math.ceil(weights * 2.2)) * GIB,  # an upgrade keeps the old model for `rollback`
        memory=min(most, max(8, math.ceil(ram * 1.1 / GIB + 3))) * GIB,
    )


def _wanted(node: Node, settings: Settings, lxc: Lxc, order: Order, hardware: list[Hardware]) -> WantedContainer:
    raw = {RAW_MEMLOCK: "unlimited"} if any(each.memlock is not False for each in settings.services) else {}
    options = node.host.container.options if node.host.container else None
    has = options.get("cores", "") if options else "0"  # without a number, it has them all
    if lxc.cores and has.isdecimal() and (cpuset := fixed_cpuset(node.host.cpu, max(lxc.cores, int(has)))):
        raw[_RAW_CPUSET] = cpuset
    return WantedContainer(
        lxc=lxc,
        defaults=order.defaults,
        architecture="arm64" if node.host.cpu.architecture == "aarch64" else "amd64",
        models_dir=models_dir(settings),
        keys=node.keys,
        devices=list(dict.fromkeys(device for each in hardware if each.gpus for device in each.toolchain.device_nodes)),
        raw=raw,
        features=["nesting"] * lxc.nesting + ["keyctl"] * any(each.built_in for each in hardware),
    )


def _docker_obstacles(node: Host, hardware: list[Hardware]) -> list[str]:
    """Older AppArmor profiles stop today's runc. A container that is there may have an older one, which works."""
    has, needs = (node.packages or {}).get("lxc-pve"), "6.0.0-2" if node.system.version == "12" else "6.0.5-2"
    if not has or (node.container and node.container.options) or all(each.built_in != "docker" for each in hardware):
        return []
    found, needed = ([*map(int, re.findall("[0-9]+", text))] for text in (has, needs))
    problem = f"Docker cannot start in a container under lxc-pve {has}. Upgrade the node, to get at least {needs}."
    return [problem] * (found < needed)


def plan_node(node: Node, settings: Settings, lxc: Lxc, order: Order, render: Render) -> Plan:
    host, hardware = node.host, _hardware(foresee_guest(node.host, settings, lxc), settings)
    assert host.container
    gpus = list(dict.fromkeys(gpu for each in hardware for gpu in cards_first(each.gpus)))
    driver = plan_driver(host, gpus, graphics=False) if gpus else Driver()
    nvidia = any(gpu.vendor == "nvidia" for gpu in gpus)
    wishes = dataclasses.replace(order.wishes, nvidia_nodes=nvidia, hold_driver=nvidia and settings.hold_driver)
    tuning, tuning_obstacles = plan_tuning(host, converge.owner_name(lxc), wishes)
    wanted = _wanted(node, settings, lxc, order, hardware)
    changes = converge.work_out(host.container, wanted)
    work = dataclasses.replace(
        driver_work(host, driver, [], render),
        tuning=tuning,
        container=wanted if changes.items else None,
        container_steps=changes.texts,
    )
    reasons = {
        RAW_MEMLOCK: "nothing inside an unprivileged container can raise this limit",
        _RAW_CPUSET: "performance cores first; Proxmox would pick any, and move them",
    }
    return Plan(
        prefix=host.prefix.path,
        builds=[],
        services={},
        work=work,
        steps=wording.steps(work, {}),
        decisions=[Decision(key, value, reasons[key]) for key, value in wanted.raw.items()],
        notes=changes.notes + wording.reboot_notes(tuning.reboot, f"--reboot-node {lxc.node}"),
        obstacles=[
            *driver.obstacles,
            *(packages.subscription_obstacles(host) if work.driver_packages else []),
            *tuning_obstacles,
            *changes.obstacles,
            *_docker_obstacles(host, hardware),
        ],
    )
