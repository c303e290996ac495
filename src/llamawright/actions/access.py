"""Reaching hosts that lack Python, and making sure of root before anything changes."""

import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from ansible.errors import AnsibleError

from ..core.errors import BadInput, Failure
from ..core.host.facts import Host
from ..core.host.probe import Questions, probe
from ..core.host.root import Root
from ..core.jobs import Result
from .base import HostAction

_FILES = [
    *("/etc/os-release", "/etc/passwd", "/var/lib/dpkg/status"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/self/status", "/proc/sys/kernel/arch"),
    *("/sys/devices/cpu_core/cpus", "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/cpu.max"),
    *(f"/sys/bus/pci/devices/*/{name}" for name in ("class", "vendor", "device", "uevent")),
    *("/proc/driver/nvidia/version", "/proc/sys/kernel/osrelease", "/run/systemd/container"),
    *("/proc/1/limits", "/proc/1/status", "/proc/1/uid_map", "/proc/swaps", "/etc/group"),
]


def probe_by_shell(action: HostAction, questions: Questions) -> tuple[Host, bool]:
    """Enough of a probe to plan with, and whether we are root there."""
    command = f"command -v python3; id -u; tail -v -n +1 {' '.join(_FILES)} 2>/dev/null || true"
    output = action.shell(command)
    user, *sections = re.split(r"^==> (\S+) <==\n", output, flags=re.MULTILINE)
    if "python3" in user:
        python = user.split()[-2]
        raise BadInput(f"the Python that Ansible was given is not there. Set ansible_python_interpreter: {python}")
    with tempfile.TemporaryDirectory(prefix="llamawright-") as folder:
        for name, content in zip(sections[::2], sections[1::2], strict=True):
            if ".." not in name and any(map(PurePosixPath(name).match, _FILES)):
                (path := Path(folder + name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, encoding="utf-8")
        return probe(Root(Path(folder)), questions), user.split()[-1:] == ["0"]


class RequireRoot(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        try:
            self.shell("true")
        except (AnsibleError, Failure) as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise BadInput(f"cannot become root ({cause}). {arguments['otherwise']}") from error
        return {}
