"""The CUDA and ROCm toolkits on a host, read from their headers."""

import re
from pathlib import PurePosixPath

from ..gpus import version
from .facts import CudaToolkit, RocmToolkit
from .root import Root


def _roots(root: Root, named: str | None, *patterns: str) -> list[PurePosixPath]:
    if named:
        return [PurePosixPath(named)]
    return [folder for pattern in patterns for folder in root.glob(pattern) if not root.link_name(folder)]


def _defined(header: str, name: str) -> int | None:
    match = re.search(rf"^#define\s+{name}\s+([0-9]+)", header, re.MULTILINE)
    return int(match[1]) if match else None


def read_cuda_toolkits(root: Root, named: str | None) -> list[CudaToolkit]:
    found = (_cuda_at(root, folder) for folder in _roots(root, named, "/usr/local/cuda*", "/opt/cuda*", "/usr"))
    return sorted(filter(None, found), key=lambda toolkit: version(toolkit.version), reverse=True)


def _cuda_at(root: Root, folder: PurePosixPath) -> CudaToolkit | None:
    for base in [folder, *root.glob(f"{root.escape(folder)}/targets/*")]:
        number = _defined(root.text(base / "include/cuda_runtime_api.h"), "CUDART_VERSION")
        if number and root.exists(folder / "bin/nvcc"):
            newest_gcc = re.search(r"#if __GNUC__ > ([0-9]+)", root.text(base / "include/crt/host_config.h"))
            return CudaToolkit(
                root=str(folder),
                version=f"{number // 1000}.{number % 1000 // 10}",
                files=str(base),
                newest_gcc=int(newest_gcc[1]) if newest_gcc else None,
                lacks=[name for name in ("cublas_v2.h", "nvml.h") if not root.exists(base / "include" / name)],
            )
    return None


def read_rocm_toolkits(root: Root, named: str | None) -> list[RocmToolkit]:
    found = (_rocm_at(root, folder) for folder in _roots(root, named, "/opt/rocm*", "/opt/rocm/core-*", "/usr"))
    return sorted(filter(None, found), key=lambda toolkit: (version(toolkit.version), toolkit.root), reverse=True)


def _rocm_at(root: Root, folder: PurePosixPath) -> RocmToolkit | None:
    header, base = root.text(folder / "include/hip/hip_version.h"), root.escape(folder)
    if (major := _defined(header, "HIP_VERSION_MAJOR")) is None:
        return None
    # Debian has many clangs; the one for HIP has the device libraries.
    debians = [each.parents[3] / "bin/clang++" for each in root.glob(f"{base}/lib/llvm-*/lib/clang/*/amdgcn")]
    compilers = [folder / "lib/llvm/bin/clang++", folder / "llvm/bin/clang++", *reversed(debians)]
    kernels = [
        re.findall(r"gfx[0-9a-f]+", path.name)
        for library in ("lib/rocblas/library", "lib/rocblas/library/*", "lib/*-linux-gnu/rocblas/*/library")
        for path in root.glob(f"{base}/{library}/TensileLibrary*gfx*.dat*")
    ]
    return RocmToolkit(
        root=str(folder),
        version=f"{major}.{_defined(header, 'HIP_VERSION_MINOR') or 0}",
        compiler=next((str(path) for path in compilers if root.exists(path)), None),
        kernels=sorted({name for names in kernels for name in names}),
        lacks=[name for name in ("hipblas", "rocblas") if not root.exists(folder / "include" / name)],
    )
