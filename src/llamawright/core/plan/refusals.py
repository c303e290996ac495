"""What stops a plan before anything changes. An unknown never does."""

import ipaddress
import shlex
from collections import defaultdict

from ..backends import BACKENDS
from ..errors import BadInput
from ..host.facts import Host, Listener, System
from ..layout import Layout, unit_name
from ..release.systemd import check_unmoved
from ..settings import Settings
from ..sizes import MIB, size_text
from ..stored import Release
from .drivers import how_to_pass_in
from .hardware import Hardware, usable_gpus
from .types import Work

# Proxmox VE 8 and 9 call themselves Debian 12 and 13.
SUPPORTED = {"debian": ["12", "13"], "ubuntu": ["24.04", "26.04"]}
SPARE_DISK = 100 * MIB
TOOLCHAIN_DISK = 600 * MIB
IMAGE_DISK = 100 * MIB  # at least: the layers under the build may be there already


def check_system(system: System, settings: Settings) -> None:
    if system.id is not None and system.version not in SUPPORTED.get(system.id, []):
        is_relative = bool(SUPPORTED.keys() & {system.id, *system.relatives})
        if not (is_relative and settings.allow_untested_os):
            way_out = "Set llama_allow_untested_os: true to try it anyway."
            way_out = way_out if is_relative else "llama_allow_untested_os covers only their relatives."
            raise BadInput(
                f"{system.name} is not supported. Use Debian 12 or 13, Ubuntu 24.04 or 26.04, "
                f"or Proxmox VE 8 or 9. {way_out}"
            )
    if system.has_systemd is False and settings.uses_systemd:
        raise BadInput("llama_runtime: systemd is not running on this host. Use runtime none.")


def missing_disk(host: Host) -> str | None:
    for setting, folder in {"llama_prefix": host.prefix, "llama_models_dir": host.models_folder}.items():
        if folder.unmounted:
            mount = shlex.join(["mount", folder.unmounted])
            return f"{setting}: its disk is not mounted. Run `{mount}`, or take that out of /etc/fstab."
    return None


def check_host(host: Host, settings: Settings) -> None:
    check_system(host.system, settings)
    if host.cpu.architecture not in {None, "x86_64", "aarch64"}:
        raise BadInput(f"{host.cpu.architecture} CPUs are not supported. Use an x86-64 or 64-bit Arm host.")
    if problem := missing_disk(host):  # all would be made anew, on the disk under it
        raise BadInput(problem)
    if host.prefix.noexec:
        raise BadInput(
            f"llama_prefix: the disk of {host.prefix.path} is mounted noexec, so no build could run from it. "
            "Choose another, and name this one in llama_models_dir."
        )
    if host.managed.in_the_way:
        raise BadInput(
            f"llama_prefix: {host.managed.in_the_way[0]} is there already, and llamawright did not make it. "
            "Choose a new or empty folder."
        )
    for name, deployed in host.managed.services.items():
        check_unmoved(Layout(host.prefix.path).service(name), deployed.current)


def _overlap(*addresses: str) -> bool:
    return len(set(addresses)) == 1 or any(ipaddress.ip_address(each).is_unspecified for each in addresses)


def check_place(host: Host, settings: Settings, release: Release) -> None:
    """The service's unit, address and port must be free, or its own."""
    service, address = settings.service(release.service), release.listen
    deployed = host.managed.services.get(service.name)
    if deployed and deployed.pid and deployed.current and deployed.current.runtime == "none" != service.runtime:
        raise BadInput(f"llama_runtime: you started {service.name} yourself. End process {deployed.pid} first.")
    if service.runtime != "none" and unit_name(service.name) in host.managed.foreign_units:
        raise BadInput(
            f"llama_prefix: {unit_name(service.name)} exists, but not from {host.prefix.path}. "
            "Uninstall it with the prefix that it came from, or give this service another name."
        )
    if host.addresses is not None and address == service.listen and address not in host.addresses:
        raise BadInput(f"{service.setting('listen')}: this host has no address {service.listen}. See `ip addr`.")
    listed = {each.name for each in settings.services}
    for holder in host.listeners + _listeners_at_boot(host, but=listed):
        if holder.port == service.port and _overlap(address, holder.address) and holder.service != service.name:
            name, fix = holder.program or "another program", "Stop that"
            if holder.service:
                way = "stop" if holder.service in listed else "prune"
                name, fix = f"the service {holder.service}", f"`{way}` that first"
            raise BadInput(
                f"{service.setting('port')}: port {service.port} is in use by {name}. {fix}, or choose another port."
            )


def _listeners_at_boot(host: Host, *, but: set[str]) -> list[Listener]:
    """A service that has left the inventory starts at boot until it is pruned, even if it is stopped now."""
    return [
        Listener(address=release.listen, port=release.port, program=None, service=name)
        for name, each in host.managed.services.items()
        if name not in but and each.enabled and (release := each.current) and release.runtime != "none"
    ]


def build_obstacles(host: Host, settings: Settings, work: Work) -> list[str]:
    """Swap is slow, but lets the one compiler finish that a small host can run."""
    free, wishes = host.memory.available, work.tuning.wishes
    swap = max(sum(each.size - each.used for each in host.tunables.swaps) * (not wishes.swap_off), wishes.swap_file)
    return [
        f"compiling {build.recipe.engine} for {build.recipe.backend} needs {size_text(build.jobs.memory)} of "
        f"memory, and {size_text(free)} is free. Stop something, add memory, or add swap with llama_host_swap: 4G."
        for build in work.builds
        if build.compile and free is not None and free + swap < build.jobs.memory and not settings.build_jobs
    ]


def closed_devices(host: Host, hardware: dict[str, Hardware]) -> list[str]:
    needed = {node for each in hardware.values() for node in each.toolchain.device_nodes}
    if not (closed := sorted(needed & set(host.closed_devices))):
        return []
    fix = "Give it the group render and mode 0660, with a udev rule."
    if host.kernel.container:
        fix = f"Take out the container's own entry for it. {how_to_pass_in(host, closed)}"
    return [f"no group lets the service open {', '.join(closed)}. {fix}"]


def missing_gpus(host: Host, settings: Settings, hardware: dict[str, Hardware]) -> list[str]:
    if not host.is_live or settings.vulkan_device:
        return []
    return [
        "llama_backend: there is no GPU for vulkan. Mesa's software device is slower than backend cpu; "
        "to use it all the same, set llama_vulkan_device: llvmpipe."
        for each in hardware.values()
        if each.backend == "vulkan" and not each.gpus
    ]


def lost_gpus(host: Host, settings: Settings, hardware: dict[str, Hardware]) -> list[str]:
    """`auto` would follow a card that has dropped off the bus to whatever is left."""
    vendors, obstacles = {gpu.vendor for gpu in usable_gpus(host)}, []
    has_card = any(not gpu.integrated for gpu in usable_gpus(host))
    for service in (each for each in settings.services if each.backend == "auto"):
        deployed, new = host.managed.services.get(service.name), hardware[service.name].backend
        if not (old := deployed and deployed.current):
            continue
        lost_vendor = old.backend not in {"cpu", new} and vendors.isdisjoint(BACKENDS[old.backend].vendors)
        if lost_vendor or (old.assumed.get("cards") and not has_card):
            obstacles.append(
                f"{service.setting('backend')}: it ran on {old.backend}, and this host no longer shows that GPU. "
                f"See `lspci`; or, to go on without it, set `backend: {new}`."
            )
    return obstacles


def check_disks(host: Host, settings: Settings, work: Work, hardware: list[Hardware]) -> None:
    toolkits = sum({each.toolchain.packages_disk for each in hardware if not each.built_in})
    compiles = [build.disk for build in work.builds if build.compile]
    needs = [
        ("llama_prefix", host.prefix, max(compiles, default=0) + SPARE_DISK * len(work.builds)),
        ("llama_models_dir", host.models_folder, sum(model.missing for model in work.models)),
        ("packages", host.system_folder, TOOLCHAIN_DISK * ("g++" in work.packages) + toolkits * bool(work.packages)),
    ]
    needs += [
        ("llama_runtime", tool.folder, IMAGE_DISK)
        for each in work.images
        if (tool := host.container_tools.get(each.image.tool)) and tool.folder
    ]
    on_disk: dict[int | None, int] = defaultdict(lambda: SPARE_DISK)
    more_room = "Free some space, or choose a folder on another disk."
    more_room = "Raise `disk` or `models_disk` in llama_lxc." if settings.lxc else more_room
    for setting, folder, size in needs:
        on_disk[folder.device] += size
        if size and folder.writable is False and not settings.uses_systemd and setting != "packages":
            raise BadInput(f"{setting}: you cannot write to {folder.path}. Choose a folder of your own.")
        if size and folder.free is not None and folder.free < on_disk[folder.device]:
            raise BadInput(
                f"{setting}: the disk of {folder.path} has {size_text(folder.free)} free, and needs "
                f"{size_text(on_disk[folder.device])}. {more_room}"
            )
