"""Any GPU through Vulkan."""

from ..gpus import version
from ..host.facts import Gpu, Host
from ..sizes import GIB, MIB
from . import repositories
from .base import Backend, Request, Toolchain
from .cuda import WAKE_COMMANDS, device_nodes
from .vulkan_cmake import LAYER_SETTINGS, SHADER_WRAPPER

# The manifests of Vulkan drivers, as the loader's VK_LOADER_DRIVERS_SELECT matches them
_MANIFESTS = {"amd": "*radeon*", "intel": "intel_icd*", "nvidia": "*nvidia*"}

# The first Mesa with cooperative matrices for each family, and about the first kernel that runs it well.
# The first prefix that matches counts, in the firmware's table too.
_FAST_PATH = {
    "gfx12": ((25, 1), (6, 12)),
    "gfx1153": ((25, 0), (6, 13)),  # a lower bound: Linux 6.12 does not know it
    "gfx1152": ((24, 1, 4), (6, 10)),
    "gfx1151": ((24, 1), (6, 10)),
    "gfx115": ((23, 3), (6, 10)),
    "gfx11": ((23, 3), (6, 4)),
    "Battlemage": ((24, 2, 2), (6, 12)),
    "intel card": ((24, 0), (6, 2)),  # for Alchemist; Battlemage needs Mesa 24.2.2 and a later kernel
}
# The first firmware-amd-graphics in Debian that has every chip of the family
_FIRST_FIRMWARE = {
    "gfx12": 20241210,
    "gfx1153": 20250708,
    "gfx1152": 20241210,
    "gfx115": 20240610,
    "gfx1103": 20230404,
}
_GLSLC_WITH_INTEGER_DOT = (2025, 1)

# What each system would install
_MESA = {"debian12": "22.3", "debian13": "25.0", "ubuntu2404": "25.2", "ubuntu2604": "26.0"}
_GLSLC = {"debian12": "2023.2", "debian13": "2025.2", "ubuntu2404": "2023.8", "ubuntu2604": "2026.1"}


def _upgrade(host: Host, package: str) -> str:
    if host.system.id == "debian":
        return f"With backports enabled: apt-get install -t {host.system.codename or 'CODENAME'}-backports {package}"
    return f"Run: apt-get install {package}"


def _slow_paths(host: Host, gpu: Gpu) -> list[str]:
    name = gpu.architecture or f"{gpu.vendor} {'iGPU' if gpu.integrated else 'card'}"
    name = "Battlemage" if gpu.pci_id.startswith("8086:e2") else name
    packages = host.packages or {}
    mesa = version(packages.get("mesa-vulkan-drivers") or _MESA.get(repositories.release_tag(host)))
    kernel, firmware = version(host.kernel.release), version(packages.get("firmware-amd-graphics"))
    first_mesa, first_kernel = next((v for family, v in _FAST_PATH.items() if name.startswith(family)), ((), ()))
    first_firmware = next((v for family, v in _FIRST_FIRMWARE.items() if name.startswith(family)), 0)
    newer_kernel = "linux-image-amd64" if host.system.id == "debian" else "linux-generic-hwe-24.04"
    parts = [
        ("Mesa", mesa, first_mesa, _upgrade(host, "mesa-vulkan-drivers")),
        (
            "Linux",
            kernel,
            first_kernel,
            "Use a newer Proxmox kernel." if host.system.is_proxmox else _upgrade(host, newer_kernel),
        ),
        ("The firmware of", firmware, (first_firmware,), _upgrade(host, "firmware-amd-graphics")),
    ]
    return [
        f"{part} {_dotted(found)} is too old for {name}'s fast path, which needs {_dotted(needed)}. {fix}"
        for part, found, needed, fix in parts
        if found and found < needed
    ]


def _dotted(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))


def _while_a_card_is_there(igpus: list[Gpu]) -> list[str]:
    """Without one, as before its driver is ready, the engine would take the iGPU. Any of that vendor's will do."""
    makers = "|".join(sorted({gpu.pci_id.partition(":")[0] for gpu in igpus}))
    with_driver = f'grep -Eihs "^PCI_ID=({makers}):" /sys/bus/pci/devices/*/drm/renderD*/../../uevent'
    return ["/bin/sh", "-c", f'{with_driver} | grep -Eiqv "{"|".join(gpu.pci_id for gpu in igpus)}" && exec "$@"', "sh"]


def _plan(request: Request) -> Toolchain:
    host, used = request.host, request.cards
    vendors = sorted({gpu.vendor for gpu in used})
    seen = [gpu for gpu in request.gpus if gpu.vendor in vendors]
    unused = [gpu for gpu in seen if gpu not in used]
    notes = [note for gpu in used for note in _slow_paths(host, gpu)]
    if any(gpu.vendor == "intel" and gpu.integrated for gpu in used):
        notes.append("Intel's small iGPUs often generate more slowly than `backend: cpu`. `autotune` compares the two.")
    glslc = version((host.packages or {}).get("glslc") or _GLSLC.get(repositories.release_tag(host)))
    if glslc and glslc < _GLSLC_WITH_INTEGER_DOT:
        notes.append(
            f"glslc {_dotted(glslc)} leaves out the fastest shaders. Debian 13 and Ubuntu 26.04 have a newer one."
        )
    env = {"VK_LOADER_DRIVERS_SELECT": ",".join(_MANIFESTS[vendor] for vendor in vendors)} if vendors else {}
    if request.software_device:  # the engine skips it unless it is picked by number
        env = {"VK_LOADER_DRIVERS_SELECT": "*lvp*", "GGML_VK_VISIBLE_DEVICES": "0"}
    return Toolchain(
        cmake_args=["-DGGML_VULKAN=ON"],
        cmake_code=SHADER_WRAPPER + LAYER_SETTINGS,
        build_packages=["libvulkan-dev", "glslc", "spirv-headers"],
        run_packages=["libvulkan1", *(["libegl1"] if vendors == ["nvidia"] else ["mesa-vulkan-drivers"])],
        packages_disk=GIB // 2,
        build_disk=2 * GIB,
        memory={
            # Each job that makes shaders runs a glslc for every CPU, up to 16.
            "": 100 * MIB * min(16, len(host.cpu.allowed) or 16),
            r"ggml-vulkan[^/]*\.cpp": 1600 * MIB,
        },
        devices=[f"Vulkan{index}" for index in range(len(used) or 1)],
        # Which number an iGPU gets beside a card is unknown, but the engine leaves it out by itself.
        guard=_while_a_card_is_there(unused) if unused else [],
        device_nodes=[gpu.render_node for gpu in seen if gpu.render_node] + device_nodes(host) * ("nvidia" in vendors),
        wake_commands=WAKE_COMMANDS * ("nvidia" in vendors),
        service_env=env,
        notes=notes,
    )


VULKAN = Backend(
    "vulkan",
    vendors=["amd", "intel", "nvidia"],
    architecture_prefix=None,
    plan=_plan,
    hiding_variables=("GGML_VK_VISIBLE_DEVICES",),
    can_choose_cards=False,  # its loader and layers decide their order
)
