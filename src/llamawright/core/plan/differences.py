"""Whether a service differs from its planned release, and how."""

from collections import Counter
from itertools import pairwise

from ..host.facts import Deployed
from ..release.systemd import displaced_units
from ..stored import Release

_LAUNCHERS = {"systemd": "unit", "docker": "unit or Compose file", "podman": "Quadlet", "none": "script"}
_DERIVED = {"--threads", "--cache-ram", "--ctx-checkpoints"}


def why_restart(deployed: Deployed | None, release: Release) -> str | None:
    if deployed is None or (old := deployed.current) is None:
        return "it is new"
    if old.id != release.id:
        parts = {
            "build": old.build != release.build,
            "model": old.models != release.models,
            "key": old.key_mark != release.key_mark,
            "runtime": old.runtime != release.runtime,
        }
        return f"its {' and '.join(name for name, differs in parts.items() if differs) or 'settings'} changed"
    if deployed.edited:
        return f"its {_LAUNCHERS[release.runtime]} was edited or removed"
    if not deployed.has_key:
        return "its key is gone"
    if deployed.state in {"stopped", "failed"}:
        return f"it has {deployed.state}"
    if deployed.stale and release.runtime != "none":
        return "it runs something other than its current release"
    return None


def differs_only_in_tuning(deployed: Deployed | None, release: Release) -> bool:
    def untuned(each: Release) -> object:
        argv = Counter(each.argv) - Counter(each.tuning.arguments)
        # These follow the CPUs and the ceiling.
        argv -= Counter(word for pair in pairwise(each.argv) if pair[0] in _DERIVED for word in pair)
        env = {name: value for name, value in each.env.items() if name != "GLIBC_TUNABLES"}
        place = each.runtime, each.image, each.listen, each.mounts
        return argv, env, displaced_units(each.launcher), each.models, place, each.key_mark

    is_there = deployed and deployed.state not in {"stopped", "failed"} and deployed.current
    return bool(is_there and untuned(is_there) == untuned(release))


def why_switch(deployed: Deployed | None, release: Release) -> str | None:
    """The differences that are mended without a restart."""
    if deployed is None:
        return None
    if release.key_mark != deployed.key_mark:
        return "its key changed"
    if not deployed.enabled:
        return "it would not start at boot"
    return "it is not ready yet" if deployed.state == "loading" and release.runtime != "none" else None
