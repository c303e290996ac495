"""NVIDIA GPUs through CUDA."""

import dataclasses
import re
import shlex

from ..gpus import TURING, capability, version
from ..host.facts import CudaToolkit, Host
from ..sizes import GIB, MIB
from . import repositories
from .base import Backend, Decision, Request, Toolchain, Trial

# The oldest toolkit for each new architecture. CUDA 13 dropped all before Turing.
_FIRST_TOOLKIT = {100: (12, 8), 103: (12, 9), 120: (12, 8), 121: (12, 9)}
_OLDEST_DRIVER = {12: 525, 13: 580}
_SYSTEM_GCC = {"debian12": 12, "debian13": 14, "ubuntu2404": 13, "ubuntu2604": 15}
_SYSTEM_GLIBC = {"debian13": (2, 41), "ubuntu2604": (2, 43)}

# What NVIDIA's repository has that compiles against each system's glibc, and the newest gcc that it takes
_FROM_NVIDIA = {
    "debian12": ("12.9", 14),
    "ubuntu2404": ("12.9", 14),
    "debian13": ("13.1", 15),
    "ubuntu2604": ("13.3", 15),
}
_PARTS = ["cuda-nvcc", "cuda-cudart-dev", "cuda-driver-dev", "cuda-nvml-dev", "libcublas-dev"]
_LIBRARIES = ["cudart", "cublas", "cublasLt"]
_DEBIANS_OWN = CudaToolkit("/usr", "12.4", "/usr", 13, [])
_TU116_AND_TU117 = "10de:(21|1f)[89a-f]."  # GTX 16 and its relatives
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_PCI_ORDER = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}  # or else it goes by a guess at their speed

_WAY_OUT = "Name a toolkit in llama_toolkit, use an Ubuntu 24.04 or Debian 12 guest, or use vulkan."
_TRIAL_CODE = """\
#include <cmath>
#include <string>
#include <cublas_v2.h>
#include <nvml.h>
__global__ void trial(float * x) { x[threadIdx.x] = sqrtf(x[0]); }
"""

# The device nodes appear on first use by root, and the sandbox would not let the server make them.
WAKE_COMMANDS = [["/usr/bin/nvidia-smi", "-L"], ["/usr/bin/nvidia-modprobe", "-c", "0", "-u"]]
# A suspend can leave CUDA dead until this module is loaded anew. The kernel keeps one that is in use.
_AFTER_SUSPEND = "grep -qsvx 0 /sys/power/suspend_stats/success && rmmod nvidia_uvm && modprobe nvidia_uvm || true"


def device_nodes(host: Host) -> list[str]:
    """The driver numbers the GPUs that it holds from 0."""
    count = sum(gpu.vendor == "nvidia" and gpu.driver != "vfio-pci" for gpu in host.gpus)
    return [f"/dev/nvidia{name}" for name in [*range(count), "ctl", "-uvm", "-uvm-tools"]]


def _why_unfit(toolkit: CudaToolkit, capabilities: list[int], driver: str | None) -> str | None:
    number = version(toolkit.version)
    if toolkit.lacks:
        return f"it lacks {' and '.join(toolkit.lacks)}"
    if number < (12, 0):
        return "it is older than 12.0"
    for each in capabilities:
        if number < _FIRST_TOOLKIT.get(each, ()) or (each < TURING and number >= (13, 0)):
            return f"it cannot compile for sm_{each}"
    if driver and version(driver)[0] < (oldest := _OLDEST_DRIVER.get(number[0], 0)):
        return f"it needs driver {oldest}, and the host has {driver}"
    return None


def _installable(host: Host) -> list[tuple[CudaToolkit, Toolchain]]:
    tag = repositories.release_tag(host) if host.system.id else "ubuntu2404"
    offers = []
    if tag in _FROM_NVIDIA and host.cpu.architecture != "aarch64":
        number, gcc = _FROM_NVIDIA[tag]
        root = f"/usr/local/cuda-{number}"
        needs = Toolchain(
            repositories=repositories.nvidia(host, for_driver=False) if host.system.id else [],
            # The libraries that a copied build needs come with these.
            run_packages=[f"{part}-{number.replace('.', '-')}" for part in _PARTS],
            packages_disk=4 * GIB,
        )
        offers.append((CudaToolkit(root, number, root, gcc, []), needs))
    # Debian's toolkit pulls in Debian's driver libraries, which would break any other driver.
    has_other_driver = (host.nvidia.loaded or host.nvidia.libraries) and "libcuda1" not in (host.packages or {})
    if tag == "debian13" and not (has_other_driver or host.system.is_proxmox):
        sources = repositories.components(host, "contrib", "non-free")
        needs = Toolchain(repositories=sources, run_packages=["nvidia-cuda-toolkit"], packages_disk=6 * GIB)
        offers.append((_DEBIANS_OWN, needs))
    return offers


def _choose_toolkit(request: Request, capabilities: list[int]) -> tuple[CudaToolkit, Toolchain]:
    host, driver = request.host, request.host.nvidia.libraries or request.host.nvidia.loaded
    present = [(toolkit, Toolchain()) for toolkit in host.cuda_toolkits]
    offers = present if request.toolkit else present + _installable(host)
    objections: list[str] = []
    for toolkit, needs in offers:
        if (objection := _why_unfit(toolkit, capabilities, driver)) is None:
            why = (
                "it can be installed, and suits the GPU" if needs.run_packages else "it is installed, and suits the GPU"
            )
            request.decisions.append(
                Decision("CUDA", f"{toolkit.version} in {toolkit.root}", "; ".join([why, *objections]))
            )
            return toolkit, needs
        objections.append(f"not {toolkit.version}, as {objection}")
    if request.toolkit:
        problem = f"llama_toolkit: no usable CUDA in {request.toolkit} ({'; '.join(objections) or 'no bin/nvcc'})."
    else:
        problem = f"llama_backend: {host.system.name} has no CUDA for this GPU ({'; '.join(objections)}). {_WAY_OUT}"
    root = request.toolkit or "/usr/local/cuda-12.9"
    return CudaToolkit(root, "12.9", root, 14, []), Toolchain(obstacles=[problem])


def _host_compiler(request: Request, toolkit: CudaToolkit) -> str:
    installed = version((request.host.packages or {}).get("g++"))
    usual = installed[0] if installed else _SYSTEM_GCC.get(repositories.release_tag(request.host), 0)
    if toolkit.newest_gcc is None or usual <= toolkit.newest_gcc:
        return "g++"
    reason = f"CUDA {toolkit.version} refuses the system's gcc {usual}"
    request.decisions.append(Decision("host compiler", f"g++-{toolkit.newest_gcc}", reason))
    return f"g++-{toolkit.newest_gcc}"


def _glibc_flags(request: Request, toolkit: CudaToolkit) -> list[str]:
    """glibc 2.41 and 2.42 declare functions that older CUDA declares too, but as noexcept.

    nvcc lets that pass between system headers, so no header has to be edited.
    """
    host = request.host
    glibc = version((host.packages or {}).get("libc6")) or _SYSTEM_GLIBC.get(repositories.release_tag(host), ())
    first_clash = (2, 41) if version(toolkit.version) < (13, 0) else (2, 42)
    if toolkit.root == "/usr" or glibc < first_clash or version(toolkit.version) >= (13, 2):
        return []
    reason = f"those of CUDA {toolkit.version} clash with this glibc otherwise"
    request.decisions.append(Decision("CUDA headers", "as system headers", reason))
    return ["-isystem", f"{toolkit.files}/include"]


def _plan(request: Request) -> Toolchain:
    capabilities = sorted(map(capability, request.architectures))
    toolkit, needs = _choose_toolkit(request, capabilities)
    nvcc, compiler = f"{toolkit.root}/bin/nvcc", _host_compiler(request, toolkit)
    libraries = f"{toolkit.files}/{'lib64' if toolkit.files == toolkit.root else 'lib'}"
    targets = [f"--generate-code=arch=compute_{each},code=sm_{each}" for each in capabilities]
    advice = {
        r"exception\s+specification is incompatible": f"CUDA {toolkit.version} clashes with this glibc. {_WAY_OUT}",
        r"unsupported GNU version": f"CUDA {toolkit.version} refuses {compiler}. Name a newer one in llama_toolkit.",
        r"Unsupported gpu architecture": f"CUDA {toolkit.version} cannot compile for this GPU. Check llama_gpu_archs.",
    }
    flags = _glibc_flags(request, toolkit)
    argv = [nvcc, f"--compiler-bindir=/usr/bin/{compiler}", *flags, *targets, "--compile"]
    return dataclasses.replace(
        needs,
        version=f"cuda {toolkit.version}",
        cmake_args=[
            "-DGGML_CUDA=ON",
            f"-DCUDAToolkit_ROOT={toolkit.files}",
            f"-DCMAKE_CUDA_COMPILER={nvcc}",
            f"-DCMAKE_CUDA_HOST_COMPILER=/usr/bin/{compiler}",
            # Machine code alone: a driver cannot compile the PTX of a toolkit that is newer than itself.
            f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(f'{each}-real' for each in capabilities)}",
            *([f"-DCMAKE_CUDA_FLAGS={shlex.join(flags)}"] if flags else []),
            # The engines ask these toolkits for a packing that drivers before 550 cannot read.
            *["-DGGML_CUDA_COMPRESSION_MODE=default"] * ((12, 8) <= version(toolkit.version) < (13, 0)),
            # libcuda comes with the driver, which a host that only builds need not have.
            "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
        ],
        library_folders=[] if toolkit.root == "/usr" else [libraries],
        libraries=[f"{libraries}/lib{name}.so.{version(toolkit.version)[0]}" for name in _LIBRARIES],
        build_packages=[compiler],
        build_disk=3 * GIB,
        trial=Trial("trial.cu", _TRIAL_CODE, argv, advice, f"CUDA {toolkit.version} does not work here. {_WAY_OUT}"),
        # Well above what was measured, since 32 jobs are known to have been too many for 32 GB.
        memory={"": 1500 * MIB},
        devices=[f"CUDA{index}" for index in range(len(request.cards) or 1)],
        device_nodes=device_nodes(request.host),
        wake_commands=[["/bin/sh", "-c", _AFTER_SUSPEND], *WAKE_COMMANDS],
        notes=[
            f"{gpu.label} lacks the tensor cores that CUDA counts on. `backend: vulkan` may read prompts faster."
            for gpu in request.cards
            if re.fullmatch(_TU116_AND_TU117, gpu.pci_id)
        ],
        pci_order=_PCI_ORDER,
        service_env=_PCI_ORDER | {_VISIBLE: cards} if (cards := request.card_numbers) else {},
    )


CUDA = Backend("cuda", vendors=["nvidia"], architecture_prefix="sm_", plan=_plan, hiding_variables=(_VISIBLE,))
