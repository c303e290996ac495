"""Whether a release's tuning holds, read from its process. The kernel and systemd drop much of it in silence."""

from collections.abc import Iterator

from ..engines.flags import SLEEP
from ..errors import Failure
from ..host.facts import Effect
from ..host.hardware import parse_cpu_list, read_sizes
from ..host.kernel import read_container_kind
from ..host.limits import memlock_blocker, memlock_ceiling, memlock_limits
from ..host.root import THIS_MACHINE, Root
from ..layout import unit_name
from ..sizes import size_text
from ..stored import Release, Tuning


def memory_held(pid: int) -> int:
    sizes = read_sizes(THIS_MACHINE, f"/proc/{pid}/status")
    return max(sizes.get("RssAnon", 0), sizes.get("VmLck", 0))


def check_effects(pid: int, release: Release) -> list[Effect]:
    effects = read_effects(pid, release)
    for effect in effects:
        if not effect.holds and effect.setting in release.tuning.required:
            raise Failure(f"`{effect.setting}` is set, but {effect.seen}")
    return effects


def read_effects(pid: int, release: Release, root: Root = THIS_MACHINE) -> list[Effect]:
    tuning, status = release.tuning, root.table(f"/proc/{pid}/status", ":")
    effects = [_locking(root, pid, release)] if tuning.lock else []
    effects += [*_huge_pages(root, pid, tuning), *_memory_limits(root, pid, tuning)]
    if tuning.cpus:
        cpus = status.get("Cpus_allowed_list", "")
        effects.append(Effect("cpus", parse_cpu_list(cpus) == parse_cpu_list(tuning.cpus), f"it runs on CPUs {cpus}"))
    if tuning.groups:
        groups = status.get("Groups", "").split()
        holds = set(map(str, tuning.groups)) <= set(groups)
        effects.append(Effect("groups", holds, f"it is in the groups {', '.join(groups)}"))
    return effects


def _locking(root: Root, pid: int, release: Release) -> Effect:
    locked, size = read_sizes(root, f"/proc/{pid}/status").get("VmLck", 0), release.model.size
    limit = memlock_limits(root, pid)[0]
    # Only the weights in plain RAM are locked, so less than the file is no sign of failure.
    # A process that got past its limit has CAP_IPC_LOCK.
    if limit is None or limit >= size or locked > limit:
        if locked:
            return Effect("memlock", True, f"{size_text(locked)} is locked")
        if release.backend != "cpu":  # mlock skips what a driver has mapped
            return Effect("memlock", True, "the GPU's driver holds all of the model")
        if SLEEP in release.argv:
            return Effect("memlock", True, "it may lock the model, which it lets go of while it sleeps")
        return Effect("memlock", False, "the engine locked nothing, though it may. Check extra_args, and LLAMA_ARG_*")
    login = limit if release.runtime == "none" else None
    blocker = memlock_blocker(size, memlock_ceiling(root, 1), login, read_container_kind(root)) or (
        f"the unit may lock only {size_text(limit)}. See LimitMEMLOCK in `systemctl cat {unit_name(release.service)}`"
    )
    return Effect("memlock", False, f"the model is not locked (VmLck is {size_text(locked)}): {blocker}")


def _huge_pages(root: Root, pid: int, tuning: Tuning) -> Iterator[Effect]:
    if tuning.huge_pages == "reserved":
        used = read_sizes(root, f"/proc/{pid}/status").get("HugetlbPages", 0)
        fault = "the engine did not use the pool. See HugePages_Free in /proc/meminfo"
        yield Effect("huge_pages", used > 0, f"{size_text(used)} is in reserved huge pages" if used else fault)
    # Only root and the process's own user may read this.
    elif tuning.huge_pages == "transparent" and (sizes := read_sizes(root, f"/proc/{pid}/smaps_rollup")):
        used = sizes.get("AnonHugePages", 0)
        seen = f"{size_text(used)} is in transparent huge pages" if used else "the kernel gave it no huge pages"
        yield Effect("huge_pages", used > 0, seen)


def _memory_limits(root: Root, pid: int, tuning: Tuning) -> Iterator[Effect]:
    group = "/sys/fs/cgroup" + root.text(f"/proc/{pid}/cgroup").rpartition("0::")[2]
    lacking = "this system's cgroups cannot limit"
    if tuning.memory_max:
        found = root.number(f"{group}/memory.max")
        seen = f"its memory ceiling is {size_text(found) if found else 'lifted'}"
        is_known = root.exists(f"{group}/memory.max")
        yield Effect("memory_max", found == tuning.memory_max, seen if is_known else f"{lacking} its memory")
    if tuning.no_swap:
        found_text = root.text(f"{group}/memory.swap.max")
        seen = {"0": "it cannot be swapped out", "": f"{lacking} its swap"}.get(found_text, "it may be swapped out")
        yield Effect("allow_swap", found_text == "0", seen)
