"""What `doctor` reads beyond the probe: any llama-server that runs, logs, and the hardware's state."""

import contextlib
import itertools
import os
import re
import shutil
import stat
import struct
import time
from dataclasses import dataclass
from pathlib import Path

from ..commands import run
from ..layout import Layout
from ..release.runtime import command_line
from ..sizes import MIB
from . import cgroups
from .hardware import parse_cpu_list, read_sizes
from .root import Root
from .stack import started_at

_SERVER = re.compile(r"(ik[-_])?llama-server(-\w+)?")
_LINES = 5000


@dataclass(frozen=True)
class Server:
    pid: int
    argv: list[str]  # flags and numbers alone, since a value may be a key
    cpus: list[int]
    quota: float | None
    swapped: int
    locked: int
    model_size: int | None
    log: str
    # Only root and the process's own user can see these.
    devices: list[str] | None  # GPUs' nodes that it has open
    libraries: list[str]
    replaced: list[str]  # libraries that it has loaded, and that are gone from the disk
    visible: list[str]  # GPUs' nodes in its /dev
    closed: dict[str, int]  # those whose group it lacks


@dataclass(frozen=True)
class MemoryModule:
    rated: int  # MT/s
    configured: int


@dataclass(frozen=True)
class Examination:
    servers: list[Server]
    logs: dict[str, str]  # by where each is from
    governors: dict[str, str]  # with the energy preference, where the CPU scales itself
    links: dict[str, list[int]]  # each GPU's PCIe lanes, and the most that it takes
    memory_slots: list[MemoryModule | None]


def is_server(argv: list[str]) -> bool:
    """llama.cpp 1.0.0 also has all of its tools in one program."""
    name = Path(argv[0]).name
    return bool(_SERVER.fullmatch(name)) or (name == "llama" and argv[1:2] in (["serve"], ["server"]))


def _journal(*options: str) -> str:
    if not shutil.which("journalctl"):
        return ""
    return run("journalctl", "--quiet", "--no-pager", "--output=cat", f"--lines={_LINES}", *options, check=False)


def _ends_of(path: Path) -> str:
    """Its start names the devices, and its end the trouble."""
    with path.open("rb") as file:
        start = file.read(MIB)
        file.seek(max(len(start), path.stat().st_size - MIB))
        return (start + file.read(MIB)).decode(errors="replace")


def _log_of(root: Root, pid: int) -> str:
    with contextlib.suppress(OSError):
        if (stream := Path(f"/proc/{pid}/fd/2")).is_file():
            return _ends_of(stream)
    unit = re.search(r"/system\.slice/([^/\n]+\.service)", root.text(f"/proc/{pid}/cgroup"))
    since = f"--since=@{(started_at(pid) or 0) - 1:.0f}"
    return _journal(f"--unit={unit[1]}" if unit and "llama" in unit[1] else f"_PID={pid}", since)


def _gpu_nodes(paths: list[str]) -> list[str]:
    return sorted({path for path in paths if re.fullmatch(r"/dev/(dri/renderD\d+|kfd|nvidia\d+)", path)})


def _model_size(pid: int, argv: list[str]) -> int | None:
    for flag, path in itertools.pairwise(argv):
        if flag in {"-m", "--model"}:
            with contextlib.suppress(OSError):
                file = Path(f"/proc/{pid}", "root" if path.startswith("/") else "cwd", path.lstrip("/"))
                pattern = re.sub(r"-\d{5}-of-", "-*-of-", Root.escape(file.name))
                return sum(part.stat().st_size for part in file.parent.glob(pattern)) or None
    return None


def _group_lacked(node: Path, status: dict[str, str]) -> int | None:
    """A desktop's login gets in by an ACL."""
    found, gids = node.stat(), f"{status.get('Gid', '')} {status.get('Groups', '')}".split()
    is_open = found.st_mode & stat.S_IWOTH or "system.posix_acl_access" in os.listxattr(node)
    return None if is_open or status.get("Uid", "").startswith("0\t") or str(found.st_gid) in gids else found.st_gid


def _read_server(root: Root, pid: int, argv: list[str]) -> Server:
    status, sizes = root.table(f"/proc/{pid}/status", ":"), read_sizes(root, f"/proc/{pid}/status")
    mapped = set(re.findall(r"/([^/\n]+\.so[\d.]*)( \(deleted\))?$", root.text(f"/proc/{pid}/maps"), re.MULTILINE))
    devices, visible, inside = None, [], Path(f"/proc/{pid}/root")
    with contextlib.suppress(OSError):
        devices = _gpu_nodes([os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()])
        nodes = [*inside.glob("dev/*"), *inside.glob("dev/dri/*")]
        visible = _gpu_nodes([f"/{path.relative_to(inside)}" for path in nodes])
    groups = {node: _group_lacked(inside / node[1:], status) for node in visible}
    return Server(
        pid=pid,
        argv=[
            word if re.fullmatch(r"-{1,2}[\w-]{1,30}|\d{1,7}|(mmap\+)?mlock|none", word) else "" for word in argv[1:]
        ],
        cpus=sorted(parse_cpu_list(status.get("Cpus_allowed_list", ""))),
        quota=cgroups.cpu_quota(root, pid),
        swapped=sizes.get("VmSwap", 0),
        locked=sizes.get("VmLck", 0),
        model_size=_model_size(pid, argv),
        log=_log_of(root, pid),
        devices=devices,
        libraries=sorted({name for name, _ in mapped}),
        replaced=sorted({name for name, is_gone in mapped if is_gone}),
        visible=visible,
        closed={node: gid for node, gid in groups.items() if gid is not None},
    )


def _failed_units() -> list[str]:
    if not Path("/run/systemd/system").exists():
        return []
    listing = run(
        "systemctl", "list-units", "--plain", "--no-legend", "--state=failed,auto-restart", "*llama*", check=False
    )
    return [row.split()[0] for row in listing.splitlines() if not row.startswith("ollama")]


def _last_start(unit: str) -> int:
    """Earlier failures may have had other causes."""
    ticks = run("systemctl", "show", "--value", "--property=InactiveExitTimestampMonotonic", unit, check=False)
    return int(time.time() - time.monotonic() + int(ticks.strip() or 0) / 1e6)


def read_memory_slots(root: Root) -> list[MemoryModule | None]:
    """SMBIOS's type 17: the size is at 0x0C, the rated speed at 0x15 and the configured one at 0x20."""
    slots: list[MemoryModule | None] = []
    for entry in root.glob("/sys/firmware/dmi/entries/17-*/raw"):
        with contextlib.suppress(OSError, struct.error):  # only root may read these
            raw = (root.folder / entry.relative_to("/")).read_bytes()
            size, rated, configured = struct.unpack_from("<12xH7xH9xH", raw[: raw[1]])
            slots.append(MemoryModule(rated, configured) if size else None)
    return slots


def examine(root: Root, layout: Layout, gpus: list[str]) -> Examination:
    """`gpus` are PCI addresses."""
    commands = {pid: command_line(pid) for pid in (int(path.name) for path in root.glob("/proc/[0-9]*"))}
    servers = [_read_server(root, pid, argv) for pid, argv in commands.items() if argv and is_server(argv)]
    logs = {"the kernel's log": _journal("--dmesg")}
    logs |= {
        f"the log of {unit}": _journal(f"--unit={unit}", f"--since=@{_last_start(unit)}") for unit in _failed_units()
    }
    with contextlib.suppress(OSError):
        for log in sorted(layout.logs.glob("*.log"), key=lambda path: path.stat().st_mtime)[-1:]:
            logs |= {} if (layout.builds / log.name.partition(".")[0]).exists() else {str(log): _ends_of(log)}
    lanes = {
        gpu: [root.number(f"/sys/bus/pci/devices/{gpu}/{kind}_link_width") or 0 for kind in ("current", "max")]
        for gpu in gpus
    }
    governors = {
        root.text(path): root.text(path.with_name("energy_performance_preference"))
        for path in root.glob("/sys/devices/system/cpu/cpufreq/policy*/scaling_governor")
    }
    return Examination(servers, logs, governors, lanes, read_memory_slots(root))
