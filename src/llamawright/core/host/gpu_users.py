"""The programs that hold GPU memory."""

import contextlib
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from ..commands import run
from ..sizes import KIB, MIB
from .facts import Gpu, GpuUser
from .gpus import PCI_ADDRESS
from .root import Root

_IDLERS = {"ollama"}  # it holds nothing until its next request, and then takes what it likes
_UNITS = {"": 1, "KiB": KIB, "MiB": MIB}


def _on_nvidia() -> dict[int, dict[str, int]]:
    if not shutil.which("nvidia-smi"):
        return {}
    query = "--query-compute-apps=gpu_bus_id,pid,used_memory"
    rows = run("nvidia-smi", query, "--format=csv,noheader,nounits", check=False)
    sizes: dict[int, dict[str, int]] = {}
    for address, pid, size in re.findall(rf"({PCI_ADDRESS}), (\d+), (\d+)", rows):
        sizes.setdefault(int(pid), Counter())[address.lower()] += int(size) * MIB
    return sizes


def drm_memory(root: Root, pid: int, descriptors: list[str]) -> dict[str, int]:
    """From the kernel's DRM usage statistics. Several descriptors may lead to one client."""
    clients: dict[str, dict[str, int]] = {}
    for descriptor in descriptors:
        table = root.table(f"/proc/{pid}/fdinfo/{descriptor}", ":")
        sizes = {
            region[1]: int(size[1]) * _UNITS[size[2]]
            for key, value in table.items()
            if (region := re.fullmatch(r"drm-(?:memory|resident)-(vram|gtt)\d*", key))
            and (size := re.match(r"(\d+) ?(KiB|MiB|)", value))
        }
        clients.setdefault(table.get("drm-pdev", ""), {})[table.get("drm-client-id", "")] = sum(sizes.values())
    return {address: sum(sizes.values()) for address, sizes in clients.items()}


def _on_drm(root: Root, pid: int) -> dict[str, int]:
    with contextlib.suppress(OSError):  # other users' processes are closed, and any may end
        links = list(Path(f"/proc/{pid}/fd").iterdir())
        return drm_memory(root, pid, [link.name for link in links if os.readlink(link).startswith("/dev/dri/")])
    return {}


def read_gpu_users(root: Root, gpus: list[Gpu]) -> list[GpuUser]:
    vendors, users = {gpu.vendor for gpu in gpus}, []
    on_nvidia = _on_nvidia() if "nvidia" in vendors else {}
    for pid in (int(path.name) for path in root.glob("/proc/[0-9]*") if gpus):
        sizes = on_nvidia.get(pid) or (_on_drm(root, pid) if vendors - {"nvidia"} else {})
        if (name := root.text(f"/proc/{pid}/comm")) in _IDLERS or any(sizes.values()):
            unit = re.search(r"/system\.slice/([^/\n]+\.service)", root.text(f"/proc/{pid}/cgroup"))
            users.append(GpuUser(pid, name, unit[1] if unit else None, dict(sizes)))
    return users
