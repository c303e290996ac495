"""The GPUs on the PCI bus, with their drivers' word where there is a driver."""

import dataclasses
import re
import shutil
import stat
from pathlib import Path, PurePosixPath
from typing import Any

from .. import gpus
from ..commands import run
from ..sizes import MIB
from .facts import Gpu, NvidiaDriver
from .root import Root

_DISPLAY_CLASS = "0x03"
NVIDIA_ANSWERS = "/nvidia-smi.csv"  # in a captured folder
UNMAPPED_GROUP = 65534
CDI_FILE = "/var/run/cdi/nvidia.yaml"  # where NVIDIA's own service keeps it
PCI_ADDRESS = r"\w{4}:\w\w:\w\w\.\w"  # nvidia-smi puts four more digits in front
_NVIDIA_VERSION = r"([0-9]{3,}\.[0-9]+(?:\.[0-9]+)?)"
_WITH_VULKAN = ("libGLX_nvidia", "libEGL_nvidia")  # either serves as the Vulkan driver


def read_gpus(root: Root, nvidia: NvidiaDriver) -> list[Gpu]:
    rows = ask_nvidia_smi() if root.is_live and nvidia.loaded else root.text(NVIDIA_ANSWERS)
    told, memory = _ask_amdkfd(root) | parse_nvidia_smi(rows), _nvidia_memory(rows)
    found = (_read_gpu(root, folder, told) for folder in root.glob("/sys/bus/pci/devices/*"))
    return [dataclasses.replace(gpu, **memory.get(gpu.address, {})) for gpu in found if gpu]


def _read_gpu(root: Root, folder: PurePosixPath, told: dict[str, str]) -> Gpu | None:
    if not root.text(folder / "class").startswith(_DISPLAY_CLASS):
        return None
    try:
        vendor_id, device = (int(root.text(folder / name), 16) for name in ("vendor", "device"))
    except ValueError:
        return None
    if (vendor := gpus.VENDORS.get(vendor_id)) is None:  # a server's BMC, or a virtual machine's display
        return None
    architecture = told.get(folder.name) or gpus.architecture_of(vendor, device)
    integrated = gpus.is_integrated(vendor, device, architecture)
    regions = ["vram", "gtt"] if integrated else ["vram"]
    return Gpu(
        address=folder.name,
        vendor=vendor,
        pci_id=f"{vendor_id:04x}:{device:04x}",
        architecture=architecture,
        integrated=integrated,
        driver=root.link_name(folder / "driver") or root.table(folder / "uevent", "=").get("DRIVER"),
        render_node=next((f"/dev/dri/{node.name}" for node in root.glob(f"{folder}/drm/renderD*")), None),
        own_memory=root.number(folder / "mem_info_vram_total"),
        shared_memory=root.number(folder / "mem_info_gtt_total"),
        used_memory=sum(root.number(folder / f"mem_info_{region}_used") or 0 for region in regions),
    )


def _ask_amdkfd(root: Root) -> dict[str, str]:
    architectures = {}
    for path in root.glob("/sys/class/kfd/kfd/topology/nodes/*/properties"):
        numbers = {key: int(value) for key, value in root.table(path, " ").items() if value.isdecimal()}
        if target := numbers.get("gfx_target_version"):
            bus, slot = divmod(numbers.get("location_id", 0), 256)
            address = f"{numbers.get('domain', 0):04x}:{bus:02x}:{slot >> 3:02x}.{slot & 7}"
            architectures[address] = f"gfx{target // 10000}{target // 100 % 100:x}{target % 100:x}"
    return architectures


def ask_nvidia_smi() -> str:
    """Says nothing where the driver is too old for a field, or differs from its libraries."""
    if not shutil.which("nvidia-smi"):
        return ""
    fields = "pci.bus_id,compute_cap,memory.total,memory.free"
    return run("nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", check=False)


def _nvidia_memory(rows: str) -> dict[str, dict[str, Any]]:
    found = re.findall(rf"({PCI_ADDRESS}), [^,]*, ([0-9]+), ([0-9]+)", rows)
    return {
        bus.lower(): {"own_memory": int(total) * MIB, "used_memory": (int(total) - int(free)) * MIB}
        for bus, total, free in found
    }


def parse_nvidia_smi(rows: str) -> dict[str, str]:
    found = re.findall(rf"({PCI_ADDRESS}), ([0-9]+)\.([0-9])", rows)
    return {bus.lower(): f"sm_{major}{minor}" if int(major) >= 5 else gpus.TOO_OLD for bus, major, minor in found}


def _library_versions(root: Root, library: str) -> list[str]:
    """In the distributions' folders, or else in one that the loader was told of, as where a driver is mounted in."""
    told = [line.strip() for file in root.glob("/etc/ld.so.conf.d/*.conf") for line in root.text(file).splitlines()]
    others = [root.escape(line) for line in told if line.startswith("/")]
    for folders in (["/usr/lib/*-linux-gnu", "/usr/lib/*-linux-gnu/nvidia/*"], others):
        names = " ".join(path.name for folder in folders for path in root.glob(f"{folder}/{library}.so.*"))
        if versions := re.findall(rf"so\.{_NVIDIA_VERSION}", names):
            return versions
    return []


def read_nvidia_driver(root: Root) -> NvidiaDriver:
    loaded = re.search(rf"NVRM version:.*?\s{_NVIDIA_VERSION}\s", root.text("/proc/driver/nvidia/version") + " ")
    libraries = max(_library_versions(root, "libcuda"), key=gpus.version, default=None)
    return NvidiaDriver(
        loaded and loaded[1],
        libraries,
        bool(root.glob("/usr/src/nvidia*/dkms.conf")),
        next(iter(re.findall(rf"libcuda\.so\.{_NVIDIA_VERSION}", root.text(CDI_FILE))), None),
        is_compute_only=bool(libraries) and not any(_library_versions(root, each) for each in _WITH_VULKAN),
    )


def read_device_groups() -> dict[str, int]:
    """The GPUs' device nodes, and the group that owns each."""
    nodes = [*Path("/dev").glob("dri/renderD*"), *Path("/dev").glob("kfd"), *Path("/dev").glob("nvidia?*")]
    return {str(node): node.stat().st_gid for node in nodes if node.is_char_device()}


def is_closed(node: str) -> bool:
    """Root's group is no way in, and nor is one that a container has no number for."""
    status = Path(node).stat()
    by_group = status.st_mode & stat.S_IWGRP and status.st_gid not in {0, UNMAPPED_GROUP}
    return not (by_group or status.st_mode & stat.S_IWOTH)
