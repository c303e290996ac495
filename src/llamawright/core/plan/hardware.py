"""Which backend a service gets, and on which GPUs."""

from dataclasses import dataclass, replace

from ..backends import BACKENDS
from ..backends.base import Backend, Decision, Request, Toolchain, cards_first
from ..containers import TOOLS
from ..engines import ENGINES
from ..errors import BadInput, concerning
from ..gpus import TOO_OLD
from ..host.facts import Gpu, Host, System
from ..settings import Service, Settings
from .cards import choose_cards

_COMMON = {"cuda": "sm_86", "rocm": "gfx1103"}
# Of the base images. Ubuntu 24.04 has a CUDA for every GPU from Maxwell on.
_DEBIAN = System("debian", "13", "the Debian 13 image", [], "trixie", None, False, False)
_UBUNTU = System("ubuntu", "24.04", "the Ubuntu 24.04 image", [], "noble", None, False, False)


@dataclass(frozen=True)
class Hardware:
    backend: str
    gpus: list[Gpu]  # all that the backend can see, and so that its driver must serve
    cards: list[Gpu]  # those that the service runs on
    toolchain: Toolchain
    architectures: list[str]
    built_in: str | None = None  # docker or podman
    runs_in: str | None = None


def usable_gpus(host: Host) -> list[Gpu]:
    """Those in passthrough count only if there is no other, so that they are named as the obstacle."""
    gpus = [gpu for gpu in host.gpus if gpu.architecture != TOO_OLD and gpu.driver != "radeon"]
    # A container's sysfs shows all of its host's cards, and NVIDIA's driver only those that were passed in.
    if host.kernel.container and any(gpu.vendor == "nvidia" and gpu.own_memory for gpu in gpus):
        gpus = [gpu for gpu in gpus if gpu.vendor != "nvidia" or gpu.own_memory]
    return [gpu for gpu in gpus if gpu.driver != "vfio-pci"] or gpus


def _choose_backend(host: Host, settings: Settings, service: Service) -> tuple[Backend, str]:
    gpus, supported = usable_gpus(host), ENGINES[service.engine].backends
    if service.backend != "auto":
        return BACKENDS[service.backend], "it is set"
    if settings.vulkan_device:
        return BACKENDS["vulkan"], "llama_vulkan_device is set"
    if settings.gpu_archs:
        return BACKENDS["cuda" if settings.gpu_archs[0].startswith("sm_") else "rocm"], "llama_gpu_archs is set"
    if nvidia := [gpu for gpu in gpus if gpu.vendor == "nvidia"]:
        return BACKENDS["cuda"], f"found {', '.join(gpu.label for gpu in nvidia)}"
    found = ", ".join(gpu.label for gpu in cards_first(gpus or host.gpus))
    if gpus and "vulkan" in supported:
        return BACKENDS["vulkan"], f"found {found}"
    return BACKENDS["cpu"], f"{service.engine} cannot use {found}" if found else "there is no GPU"


def _architectures(
    host: Host, settings: Settings, backend: Backend, cards: list[Gpu], decisions: list[Decision]
) -> list[str]:
    if (prefix := backend.architecture_prefix) is None:
        return []
    if named := [each for each in settings.gpu_archs if each.startswith(prefix)]:
        return named
    for gpu in (gpu for gpu in cards if gpu.architecture is None):
        raise BadInput(f"the architecture of {gpu.label} is unknown. Name it in llama_gpu_archs.")
    if not host.gpus and not host.is_live:  # a sysroot need not show the PCI bus
        decisions.append(Decision("GPU", assumed := _COMMON[backend.name], "it is unknown, so this is assumed"))
        return [assumed]
    if not cards:
        raise BadInput(
            f"there is no GPU for {backend.name}. To build for another host, name its GPU in llama_gpu_archs."
        )
    return sorted({str(gpu.architecture) for gpu in cards})


def plan_hardware(host: Host, settings: Settings, service: Service, decisions: list[Decision]) -> Hardware:
    backend, reason = _choose_backend(host, settings, service)
    decisions.append(Decision("backend", backend.name, reason))
    software = backend.name == "vulkan" and settings.vulkan_device is not None
    gpus = [] if software else [gpu for gpu in usable_gpus(host) if gpu.vendor in backend.vendors]
    cards = choose_cards(service, backend, gpus)
    with concerning("llama_backend"):
        ENGINES[service.engine].check_backend(backend.name)
        architectures = _architectures(host, settings, backend, cards, decisions)
    with concerning("llama_engine"):
        ENGINES[service.engine].check_hardware(host.cpu, architectures)
    request = Request(host, gpus, cards, architectures, settings.toolkit, software, [])
    if service.runtime in TOOLS:
        toolchain = _in_image(backend, request, decisions)
        return Hardware(backend.name, gpus, cards, toolchain, architectures, service.runtime, service.runtime)
    toolchain = backend.plan(request)
    has_way_out = toolchain.obstacles and toolchain.libraries and not settings.toolkit and service.runtime != "none"
    if has_way_out and not (contained := _in_image(backend, request, there := list[Decision]())).obstacles:
        # Podman has no daemon, and leaves the firewall alone.
        tool = "docker" if list(host.container_tools) == ["docker"] else "podman"
        reason = f"{host.system.name} has no toolkit for this GPU. The build runs natively, with its libraries"
        decisions += [Decision("compile in", f"a {tool} container", reason), *there]
        return Hardware(backend.name, gpus, cards, contained, architectures, built_in=tool)
    decisions += request.decisions
    return Hardware(backend.name, gpus, cards, toolchain, architectures)


def _in_image(backend: Backend, request: Request, decisions: list[Decision]) -> Toolchain:
    """The backend plans for the image's system, whose Containerfile installs what it asks for."""
    host = request.host
    firmware = {name: version for name, version in (host.packages or {}).items() if name.startswith("firmware-")}
    system = _UBUNTU if backend.name == "cuda" else _DEBIAN
    image = replace(host, system=system, packages=firmware, cuda_toolkits=[], rocm_toolkits=[])
    toolchain = backend.plan(replace(request, host=image, toolkit=None, decisions=decisions))
    unused = ["llama_toolkit has no effect in a container, whose image has its own."] * bool(request.toolkit)
    return replace(toolchain, repositories=[], build_packages=[], run_packages=[], notes=toolchain.notes + unused)
