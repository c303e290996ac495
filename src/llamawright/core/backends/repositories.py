"""Signed apt repositories to add. One that the host has already is left as it is."""

import re
from pathlib import PurePosixPath

from ..host.facts import AptSource, Host
from .base import Repository

# Below that of installed packages, so that a repository added for its toolkit never replaces a driver.
ONLY_WHAT_IS_ASKED_FOR = 90
_LIKE_ANY_OTHER = 500

_NVIDIA_KEYS = {"debian12": "3bf863cc", "ubuntu2404": "3bf863cc", "debian13": "8793F200", "ubuntu2604": "60DF8A40"}


def release_tag(host: Host) -> str:
    """As both vendors write it: debian13, ubuntu2404."""
    return f"{host.system.id}{host.system.version}".replace(".", "")


def is_ours(source: AptSource) -> bool:
    return "/llamawright-" in source.file


def _sources_at(host: Host, uri: str) -> list[AptSource]:
    def place(uri: str) -> str:
        return uri.partition("://")[2].rstrip("/")

    return [each for each in host.apt_sources if place(each.uri) == place(uri)]


def clashing(host: Host) -> list[str]:
    """Ours that the owner has added since, with another copy of the key. apt refuses all work while it has both."""
    return [
        PurePosixPath(ours.file).stem.removeprefix("llamawright-")
        for ours in filter(is_ours, host.apt_sources)
        for theirs in _sources_at(host, ours.uri)
        if not is_ours(theirs)
        and (theirs.suite == ours.suite and theirs.signed_by != ours.signed_by)
        and set(ours.components) <= set(theirs.components)
    ]


def _nvidia_uri(host: Host) -> str:
    return f"https://developer.download.nvidia.com/compute/cuda/repos/{release_tag(host)}/x86_64/"


def nvidia_sources(host: Host) -> list[AptSource]:
    return _sources_at(host, _nvidia_uri(host))


def nvidia(host: Host, *, for_driver: bool) -> list[Repository]:
    uri, present = _nvidia_uri(host), nvidia_sources(host)
    if not present:
        priority = None if for_driver else ONLY_WHAT_IS_ASKED_FOR
    elif for_driver and all(map(is_ours, present)):
        # Under a toolkit's pin, Debian's packages of the same names would win over the driver's own parts.
        priority = _LIKE_ANY_OTHER
    else:
        return []
    return [Repository("nvidia", uri, "/", [], f"{uri}{_NVIDIA_KEYS[release_tag(host)]}.pub", None, priority)]


def nvidia_containers(host: Host) -> list[Repository]:
    """apt fills in $(ARCH)."""
    base = "https://nvidia.github.io/libnvidia-container"
    if any(each.uri.startswith(base) for each in host.apt_sources):
        return []
    return [Repository("nvidia-containers", f"{base}/stable/deb/$(ARCH)", "/", [], f"{base}/gpgkey")]


def amd(host: Host) -> list[Repository]:
    base = "https://stable.repo.amd.com/rocm"
    uri, key = f"{base}/core/packages/{release_tag(host)}/", f"{base}/gpg/packages.gpg"
    return [] if _sources_at(host, uri) else [Repository("rocm", uri, "stable", ["main"], key)]


def _is_systems(source: AptSource) -> bool:
    """Third parties use the same suite and component names."""
    if source.signed_by:
        return bool(re.search(r"/(debian|ubuntu)-archive-", source.signed_by))
    return source.file.endswith(("/sources.list", "/debian.sources", "/ubuntu.sources")) or is_ours(source)


def components(host: Host, *wanted: str) -> list[Repository]:
    """More of the distribution, from the mirror and with the key that the host uses."""
    ours = [source for source in host.apt_sources if source.suite == host.system.codename and _is_systems(source)]
    if (main := next((source for source in ours if "main" in source.components), None)) is None:
        return []
    return [
        Repository(name, main.uri, main.suite, [name], signed_by=main.signed_by)
        for name in wanted
        if not any(name in source.components for source in ours)
    ]
