"""Machines with GPUs, as the files that the kernel and packages would leave. Written, not captured."""

from .samples import AVX2, machine_files

CODENAMES = {"12": "bookworm", "13": "trixie", "24.04": "noble", "26.04": "resolute"}
UBUNTU = ("ubuntu", "24.04")
ZEN4 = f"{AVX2} avx512f avx512cd avx512vl avx512dq avx512bw avx512vbmi avx512_vnni avx512_bf16"
PROXMOX = {"etc/pve/.version": "", "proc/sys/kernel/osrelease": "6.17.2-1-pve"}


def system(name=("debian", "13"), kernel="6.12.48+deb13-amd64", **hardware):
    files = machine_files(system=name, **hardware) | {"proc/sys/kernel/osrelease": kernel}
    files["etc/os-release"] += f"VERSION_CODENAME={CODENAMES[name[1]]}\n"
    files["etc/apt/sources.list.d/system.sources"] = (
        f"Types: deb\nURIs: http://mirror.example/{name[0]}\nSuites: {CODENAMES[name[1]]}\nComponents: main\n"
        "Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg\n"
    )
    return files


def gpu(pci_id, bus=1, driver=None, pci_class="0x030000"):
    folder, (vendor, device) = f"sys/bus/pci/devices/0000:{bus:02x}:00.0", pci_id.split(":")
    files = {"vendor": f"0x{vendor}", "device": f"0x{device}", "class": pci_class}
    files["uevent"] = f"DRIVER={driver}\n" if driver else ""
    if driver in {"amdgpu", "i915", "xe"}:
        files[f"drm/renderD{128 + bus}/dev"] = "226:128"
    return {f"{folder}/{name}": content for name, content in files.items()}


def nvidia_driver(loaded, libraries=None):
    banner = f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {loaded}  Release Build"
    files = {"proc/driver/nvidia/version": banner} if loaded else {}
    return files | {f"usr/lib/x86_64-linux-gnu/libcuda.so.{libraries or loaded}": ""}


def cuda(version, newest_gcc, root=None):
    (major, minor), root = map(int, version.split(".")), root or f"usr/local/cuda-{version}"
    return {
        f"{root}/bin/nvcc": "",
        f"{root}/include/cuda_runtime_api.h": f"#define CUDART_VERSION  {major * 1000 + minor * 10}",
        f"{root}/include/crt/host_config.h": f"#if __GNUC__ > {newest_gcc}",
        f"{root}/include/cublas_v2.h": "",
        f"{root}/include/nvml.h": "",
    }


def rocm(version, *kernels):
    major, minor = version.split(".")
    files = {"include/hip/hip_version.h": f"#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}"}
    files |= dict.fromkeys(["llvm/bin/clang++", "include/hipblas/hipblas.h", "include/rocblas/rocblas.h"], "")
    files |= {f"lib/rocblas/library/TensileLibrary_lazy_{name}.dat": "" for name in kernels}
    return {f"opt/rocm-{version}.0/{name}": content for name, content in files.items()}


def hybrid(performance, efficient):
    """Intel numbers each P-core's two threads first, then the E-cores."""
    threads = 2 * performance
    files = {"sys/devices/cpu_core/cpus": f"0-{threads - 1}"}
    for cpu in range(threads + efficient):
        siblings = f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}" if cpu < threads else str(cpu)
        files[f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"] = siblings
    return files


# A Proxmox LXC with a GTX 1060, beside the host's iGPU
OLD_DESKTOP = (
    system(UBUNTU, "6.17.2-1-pve", cores=4, gib=24)
    | gpu("8086:3e91", 0, "i915")
    | gpu("10de:1c03", 1, "nvidia")
    | nvidia_driver("580.196.07")
    | {"run/systemd/container": "lxc"}
)
GAMING_LAPTOP = (
    system(UBUNTU, cores=6, smt=True, gib=32)
    | gpu("8086:3e9b", 0, "i915")
    | gpu("10de:1f11", 1, "nvidia", "0x030200")
    | nvidia_driver("570.86.15")
)
WORKSTATION = (
    system(UBUNTU, cores=32, gib=32)
    | hybrid(8, 16)
    | gpu("10de:2504", 1, "nvidia")
    | nvidia_driver("580.196.07")
    | cuda("12.0", 12, "usr")
)
CPU_ONLY = system(cores=28, gib=64, flags=f"{AVX2} avx_vnni") | hybrid(8, 12)
MINI_PC = system(UBUNTU, "6.8.0-31-generic", cores=8, smt=True, gib=128, flags=ZEN4) | gpu("1002:1900", 2, "amdgpu")


def two_cards(sizes=(12288, 6144), free=None, second="8.6"):
    """The workstation with another NVIDIA card. Sizes are in MiB."""
    cards = zip((1, 2), ("8.6", second), sizes, free or sizes, strict=True)
    rows = "".join("00000000:{:02}:00.0, {}, {}, {}\n".format(*card) for card in cards)
    return WORKSTATION | gpu("10de:2504", 2, "nvidia") | {"nvidia-smi.csv": rows}
