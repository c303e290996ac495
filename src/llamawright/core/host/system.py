"""The operating system, its packages and its accounts."""

import re
from pathlib import Path

from .facts import System
from .root import Root


def read_system(root: Root) -> System:
    text = root.text("/etc/os-release") or root.text("/usr/lib/os-release")
    release = dict(re.findall(r"""^(\w+)=["']?(.*?)["']?\s*$""", text, re.MULTILINE))
    return System(
        id=release.get("ID"),
        version=release.get("VERSION_ID", release.get("VERSION_CODENAME")),
        name=release.get("PRETTY_NAME", release.get("ID")),
        relatives=release.get("ID_LIKE", "").split(),
        has_systemd=Path("/run/systemd/system").is_dir() if root.is_live else None,
    )


def read_packages(root: Root) -> list[str] | None:
    pattern = r"^Package: (\S+)\n(?:.+\n)*?Status: \S+ ok installed$"
    status = root.text("/var/lib/dpkg/status")
    return sorted(set(re.findall(pattern, status, re.MULTILINE))) if status else None


def read_users(root: Root) -> list[str]:
    return [name for name in root.table("/etc/passwd", ":") if name.startswith("llamawright")]
