"""AMD GPUs through ROCm's HIP."""

import dataclasses

from ..gpus import version
from ..host.facts import RocmToolkit
from ..sizes import GIB, MIB
from . import repositories
from .base import Backend, Decision, Request, Toolchain, Trial

OLDEST_HIP = (6, 3)
_AMD_RELEASE = "10.1"
_IN_AMDS_REPOSITORY = {"debian13", "ubuntu2404", "ubuntu2604"}
_LEFT_OUT_BY_AMD = {"gfx900", "gfx902", "gfx906", "gfx90c", "gfx1013"}
_DEBIANS_OWN = ["hipcc", "libhipblas-dev", "librocblas-dev"]
_VISIBLE = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")

# Whose kernels a GPU can run when rocBLAS has none of its own, the nearest first
_STAND_INS = {
    "gfx11": ["gfx1102", "gfx1100"],
    "gfx103": ["gfx1030"],
    "gfx101": ["gfx1010"],
    "gfx90c": ["gfx900"],
    "gfx902": ["gfx900"],
}
_TRIAL_CODE = """\
#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>
__global__ void trial(float * x) { x[threadIdx.x] = sqrtf(x[0]); }
"""


def _choose_toolkit(request: Request) -> tuple[RocmToolkit, Toolchain]:
    host = request.host
    for toolkit in host.rocm_toolkits:
        if version(toolkit.version) >= OLDEST_HIP and toolkit.compiler and not toolkit.lacks:
            request.decisions.append(Decision("ROCm", f"HIP {toolkit.version} in {toolkit.root}", "it is installed"))
            return toolkit, Toolchain()
    root, tag = f"/opt/rocm/core-{_AMD_RELEASE}", repositories.release_tag(host)
    expected = RocmToolkit(root, _AMD_RELEASE, f"{root}/lib/llvm/bin/clang++", request.architectures, [])
    if request.toolkit:
        problem = f"llama_toolkit: {request.toolkit} lacks HIP 6.3 or newer, its clang, hipBLAS or rocBLAS."
        return expected, Toolchain(obstacles=[problem])
    if tag in _IN_AMDS_REPOSITORY or host.system.id is None:
        if left_out := sorted(_LEFT_OUT_BY_AMD.intersection(request.architectures)):
            problem = f"llama_backend: AMD's ROCm {_AMD_RELEASE} has no packages for {left_out[0]}. Use vulkan."
            return expected, Toolchain(obstacles=[problem])
        request.decisions.append(Decision("ROCm", f"{_AMD_RELEASE} from AMD", "no HIP 6.3 or newer is installed"))
        names = [f"amdrocm{part}{_AMD_RELEASE}-{each}" for each in request.architectures for part in ("", "-core-dev")]
        sources = repositories.amd(host) if host.system.id else []
        return expected, Toolchain(repositories=sources, run_packages=names, packages_disk=8 * GIB)
    if tag == "debian12" or set(_DEBIANS_OWN) <= set(host.packages or {}):
        problem = f"llama_backend: {host.system.name} has no HIP 6.3 or newer. Use vulkan, or a newer system."
        return expected, Toolchain(obstacles=[problem])
    request.decisions.append(Decision("ROCm", "the system's packages", "AMD has none for this system"))
    return dataclasses.replace(expected, root="/usr"), Toolchain(run_packages=_DEBIANS_OWN, packages_disk=7 * GIB)


def _choose_targets(request: Request, toolkit: RocmToolkit) -> tuple[list[str], dict[str, str], list[str]]:
    """The targets, the override that must go with them, and any obstacle."""
    wanted = request.architectures
    if not (missing := [each for each in wanted if each not in toolkit.kernels]):
        return wanted, {}, []
    family = next((names for prefix, names in _STAND_INS.items() if missing[0].startswith(prefix)), [])
    stand_in = next((name for name in family if name in toolkit.kernels), None)
    if stand_in is None or len(wanted) > 1:  # an override applies to every GPU
        return (wanted, {}, [f"llama_backend: rocBLAS in {toolkit.root} has no kernels for {missing[0]}. Use vulkan."])
    override = f"{stand_in[3:-2]}.{int(stand_in[-2], 16)}.{int(stand_in[-1], 16)}"
    reason = f"rocBLAS has no kernels for {missing[0]}"
    request.decisions.append(Decision("GPU target", f"{stand_in}, with HSA_OVERRIDE_GFX_VERSION={override}", reason))
    return [stand_in], {"HSA_OVERRIDE_GFX_VERSION": override}, []


def _plan(request: Request) -> Toolchain:
    toolkit, needs = _choose_toolkit(request)
    targets, env, obstacles = _choose_targets(request, toolkit)
    if request.card_numbers:  # HIP would otherwise meet a GPU that it has no code for
        env["ROCR_VISIBLE_DEVICES"] = request.card_numbers
    is_systems = toolkit.root == "/usr"
    argv = [str(toolkit.compiler), "-x", "hip", *(f"--offload-arch={each}" for each in targets), "-c"]
    argv += [] if is_systems else [f"--rocm-path={toolkit.root}", f"-I{toolkit.root}/include"]
    return dataclasses.replace(
        needs,
        version=f"hip {toolkit.version}",
        cmake_args=[
            "-DGGML_HIP=ON",
            f"-DCMAKE_PREFIX_PATH={toolkit.root}",
            f"-DCMAKE_HIP_COMPILER={toolkit.compiler}",
            f"-DGPU_TARGETS={';'.join(targets)}",
        ],
        # Debian's clang would look for its device libraries there, and not find them.
        build_env={} if is_systems else {"ROCM_PATH": toolkit.root},
        library_folders=[] if is_systems else [f"{toolkit.root}/lib"],
        build_disk=3 * GIB,
        trial=Trial("trial.hip", _TRIAL_CODE, argv, {}, f"HIP {toolkit.version} does not work here. Use vulkan."),
        memory={"": 1000 * MIB},
        devices=[f"ROCm{index}" for index in range(len(request.cards) or 1)],
        device_nodes=["/dev/kfd", *(gpu.render_node for gpu in request.gpus if gpu.render_node)],
        pci_order={},
        service_env=env,
        obstacles=needs.obstacles + obstacles,
    )


ROCM = Backend("rocm", vendors=["amd"], architecture_prefix="gfx", plan=_plan, hiding_variables=_VISIBLE)
