"""What a GPU's driver still needs. One that works is left alone."""

import dataclasses

from ..backends import cuda, repositories
from ..backends.base import Driver, Installer
from ..gpus import TURING, capability, version
from ..host.facts import Gpu, Host

# 580 is the last branch for Maxwell, Pascal and Volta, and runs everything since.
_VERSION = "580.196.07"
_SHA256 = "0aab0518db53cf73c412dc7f32bbc850ca95e839d8923d0de4bff42c1c9169ce"
_WITH_MODULE = ["--dkms", "--kernel-module-type=proprietary", "--skip-module-load"]
_WITHOUT_MODULE = ["--no-kernel-modules", "--no-install-compat32-libs"]
_OR_CPU = "or set llama_backend: cpu."
_BLACKWELL = 100


def _installer(release: str, arguments: list[str]) -> Installer:
    url = f"https://download.nvidia.com/XFree86/Linux-x86_64/{release}/NVIDIA-Linux-x86_64-{release}.run"
    # We block nouveau ourselves.
    arguments = ["--silent", "--no-x-check", "--no-nouveau-check", *arguments]
    return Installer(url, _SHA256 if release == _VERSION else f"{url}.sha256sum", arguments)


def plan_driver(host: Host, gpus: list[Gpu], *, graphics: bool) -> Driver:
    """`graphics` asks for NVIDIA's Vulkan driver as well."""
    if held := next((gpu for gpu in gpus if gpu.driver == "vfio-pci"), None):
        problem = f"{held.label} is held by vfio-pci, for a virtual machine. Take it out of passthrough, {_OR_CPU}"
        return Driver(obstacles=[problem])
    nvidia = [gpu for gpu in gpus if gpu.vendor == "nvidia"]
    if graphics and nvidia and host.is_live and host.nvidia.is_compute_only:
        return Driver(obstacles=[_without_vulkan(host)])
    if host.kernel.container:
        return _in_container(host, gpus)
    if host.system.id is None:  # a sysroot that does not say
        return Driver()
    if nvidia:
        return _nvidia(host, nvidia, graphics=graphics)
    # A sysroot need not show drivers, and a GPU that has one has its firmware.
    idle = [gpu for gpu in gpus if gpu.driver is None and host.is_live]
    return _in_kernel(host, idle[0]) if idle else Driver()


def _without_vulkan(host: Host) -> str:
    """Adding it may bring a newer driver along, which is for the owner to decide."""
    packages = host.packages or {}
    if ubuntus := next((name for name in packages if name.startswith("libnvidia-compute-")), None):
        fix = f"Install {ubuntus.replace('compute', 'gl')}"
    else:
        fix = "Install nvidia-vulkan-icd" if "libcuda1" in packages else "Add its graphics libraries"
    return f"NVIDIA's driver {host.nvidia.libraries} is here without Vulkan. {fix}, or set llama_backend: cuda."


def _in_container(host: Host, gpus: list[Gpu]) -> Driver:
    for gpu in gpus if host.is_live else []:
        if ("/dev/nvidiactl" if gpu.vendor == "nvidia" else gpu.render_node) not in host.device_groups:
            nodes = cuda.device_nodes(host) if gpu.vendor == "nvidia" else [gpu.render_node or "/dev/dri/renderD128"]
            return Driver(obstacles=[f"this container cannot reach {gpu.label}. {how_to_pass_in(host, nodes)}"])
    loaded = host.nvidia.loaded
    if not (loaded and any(gpu.vendor == "nvidia" for gpu in gpus)) or host.nvidia.libraries == loaded:
        return Driver()
    packaged = [name for name in host.packages or {} if name.startswith(("libcuda1", "libnvidia-compute"))]
    is_lxc = host.kernel.container == "lxc"
    if is_lxc and not packaged and host.cpu.architecture != "aarch64":
        return Driver(packages=["kmod", "xz-utils"], installer=_installer(loaded, _WITHOUT_MODULE))
    fix = "Install them first." if is_lxc else "Start it with the GPU."
    fix = f"Remove {' and '.join(packaged)}, and run `up` again." if packaged else fix
    return Driver(obstacles=[f"this container needs NVIDIA's libraries of exactly its host's version, {loaded}. {fix}"])


def how_to_pass_in(host: Host, nodes: list[str]) -> str:
    gid = host.tunables.groups.get("render", host.tunables.groups.get("video", "GID"))
    options = " ".join(f"--dev{number} {node},gid={gid}" for number, node in enumerate(nodes))
    return f"Name its Proxmox node in llama_lxc, or run there: pct set ID {options} && pct reboot ID"


def _in_kernel(host: Host, gpu: Gpu) -> Driver:
    intel = "firmware-misc-nonfree" if host.system.version == "12" else "firmware-intel-graphics"
    package = (
        "linux-firmware" if host.system.id == "ubuntu" else "firmware-amd-graphics" if gpu.vendor == "amd" else intel
    )
    reason = f"{gpu.label} has no driver; if a reboot does not bring one, see `dmesg` and try a newer kernel"
    if host.system.is_proxmox or package in (host.packages or {}):  # Proxmox brings its own firmware
        return Driver(reboot=reason)
    sources = repositories.components(host, "non-free-firmware") if host.system.id == "debian" else []
    return Driver(repositories=sources, packages=[package], reboot=f"{gpu.label} needs its firmware loaded")


def _nvidia(host: Host, gpus: list[Gpu], *, graphics: bool) -> Driver:
    loaded, libraries, kernel = host.nvidia.loaded, host.nvidia.libraries, host.kernel
    if loaded and libraries not in {None, loaded}:
        return Driver(reboot=f"NVIDIA's driver {libraries} is installed, and {loaded} is still loaded")
    if loaded or any(gpu.driver == "nvidia" for gpu in gpus):
        return Driver()
    has_nouveau = any(gpu.driver in {"nouveau", "nova", "nova-core", "NovaCore"} for gpu in gpus)
    driver = Driver(
        block_nouveau=has_nouveau and not host.managed.blocks_nouveau,
        load=not has_nouveau,
        reboot="nouveau holds the GPU" if has_nouveau else None,
    )
    if libraries and kernel.release in kernel.with_nvidia:
        return driver
    if libraries and kernel.next_release in kernel.with_nvidia:
        return dataclasses.replace(driver, load=False, reboot=f"only Linux {kernel.next_release} has NVIDIA's module")
    if libraries and host.nvidia.has_module_source:
        problem = (
            f"NVIDIA's driver {libraries} has no module for Linux {kernel.release}. Install "
            f"{' '.join(_headers(host))}, and run `dkms autoinstall`."
        )
        return Driver(obstacles=[problem])
    if kernel.secure_boot:
        problem = (
            "Secure Boot is on, so the kernel would refuse a driver that is built here. Install NVIDIA's driver "
            "with a key that you enrol by `mokutil --import`, or turn Secure Boot off."
        )
        return Driver(obstacles=[problem])
    return _install_nvidia(host, gpus, driver, graphics=graphics)


def _headers(host: Host) -> list[str]:
    """For the running kernel, and for those to come."""
    running = host.kernel.release
    if host.system.is_proxmox:
        series = ".".join(map(str, version(running)[:2]))  # an opt-in one is not the default's
        followed = [series] * (f"proxmox-kernel-{series}" in (host.packages or {}))
        return ["proxmox-default-headers", *(f"proxmox-headers-{name}" for name in [*followed, running] if name)]
    images = ["linux-image-amd64", "linux-image-cloud-amd64", "linux-image-generic"]
    images = [name for name in host.packages or {} if name.startswith(tuple(images))]
    return [*(name.replace("image", "headers") for name in images), *([f"linux-headers-{running}"] if running else [])]


def _to_build_modules(host: Host) -> list[str]:
    """Proxmox's headers depend on nothing, and Debian 13's dkms only recommends a compiler.

    NVIDIA's installer wants libc's headers too, and a tool among the kernel's loads libdw.
    """
    is_proxmox_9 = host.system.is_proxmox and repositories.release_tag(host) == "debian13"
    return _headers(host) + ["build-essential", "libdw1t64"] * is_proxmox_9


def _install_nvidia(host: Host, gpus: list[Gpu], driver: Driver, *, graphics: bool) -> Driver:
    # The repository and the installer that we use on Debian are for x86.
    tag = None if host.cpu.architecture == "aarch64" else repositories.release_tag(host)
    headers = _to_build_modules(host)
    # Only the open module runs Blackwell, and only the closed one runs what came before Turing.
    capabilities = [(gpu, capability(gpu.architecture)) for gpu in gpus if gpu.architecture]
    old = next((gpu for gpu, number in capabilities if number < TURING), None)
    new = next((gpu for gpu, number in capabilities if number >= _BLACKWELL), None)
    if old and new:
        problem = f"no NVIDIA module runs both {old.label} and {new.label}. Take one out, or give it to vfio-pci."
        return Driver(obstacles=[problem])
    is_old = old is not None
    if host.system.id == "ubuntu":
        packages = [f"nvidia-headless-580{'' if is_old else '-open'}", "nvidia-utils-580"]
        packages += ["libnvidia-gl-580"] * graphics
        return dataclasses.replace(driver, first_packages=headers, packages=packages)
    has_debians_libraries = version((host.packages or {}).get("libcuda1"))[:1] == (550,)  # from its toolkit
    if tag == "debian13" and has_debians_libraries and (new or host.system.is_proxmox):
        problem = (
            f"Debian's libcuda1 550 is in the way: that driver cannot run {new.label if new else 'on Proxmox 9'}. "
            "Run `apt-get purge libcuda1 nvidia-installer-cleanup`, which takes Debian's CUDA toolkit along."
        )
        return Driver(obstacles=[problem])
    if tag == "debian12" or (tag == "debian13" and not is_old and not has_debians_libraries):
        packages = ["nvidia-driver-cuda", f"nvidia-kernel{'' if is_old else '-open'}-dkms"]
        return dataclasses.replace(
            driver,
            repositories=repositories.nvidia(host, for_driver=True) + repositories.components(host, "contrib"),
            first_packages=headers + ["nvidia-driver-pinning-580"] * (tag == "debian12"),
            packages=packages + ["nvidia-vulkan-icd"] * graphics,
        )
    if tag == "debian13" and host.system.is_proxmox:  # Debian's 550 does not build for its kernel
        installer = _installer(_VERSION, _WITH_MODULE)
        return dataclasses.replace(driver, first_packages=headers, packages=["dkms", "xz-utils"], installer=installer)
    theirs = sorted({source.file for source in repositories.nvidia_sources(host) if not repositories.is_ours(source)})
    if tag == "debian13" and old and theirs:  # its packages have the names of Debian's, and higher versions
        problem = (
            f"apt would take the driver from NVIDIA's repository, which has none for {old.label}. "
            f"Disable {' and '.join(theirs)}."
        )
        return Driver(obstacles=[problem])
    if tag == "debian13":
        return dataclasses.replace(
            driver,
            repositories=repositories.components(host, "contrib", "non-free", "non-free-firmware"),
            first_packages=headers,
            packages=["nvidia-kernel-dkms", "nvidia-smi", "libcuda1", *["nvidia-vulkan-icd"] * graphics],
        )
    return Driver(obstacles=[f"llamawright cannot install NVIDIA's driver on {host.system.name}. Install it first."])


def why_not_reboot(host: Host, *, needs_nvidia: bool) -> str | None:
    kernel = host.kernel
    if kernel.next_release is None:
        return "there is no kernel in /boot"
    if not kernel.next_has_initramfs:
        return f"Linux {kernel.next_release} has no initramfs; run `update-initramfs -c -k {kernel.next_release}`"
    if needs_nvidia and kernel.next_release not in kernel.with_nvidia:
        return f"Linux {kernel.next_release} has no NVIDIA module; run `dkms autoinstall -k {kernel.next_release}`"
    return None
