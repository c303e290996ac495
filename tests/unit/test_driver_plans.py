"""What is done about drivers. These plans have never met a real GPU."""

import dataclasses

import pytest

from llamawright.core.backends.base import Driver
from llamawright.core.host.probe import Questions, probe
from llamawright.core.host.root import Root
from llamawright.core.host.stack import FIRMWARE, driver_packages, read_stack
from llamawright.core.plan.drivers import plan_driver, why_not_reboot
from support.samples import write_files
from support.sysroots import PROXMOX, UBUNTU, gpu, nvidia_driver, system

PASCAL, AMPERE, BLACKWELL = gpu("10de:1c03"), gpu("10de:2504"), gpu("10de:2b85")
SECURE_BOOT = {"sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c": "\x06\0\0\0\x01"}
ENTERPRISE = {"etc/apt/sources.list.d/pve.list": "deb https://enterprise.proxmox.com/debian/pve trixie pve-enterprise"}


def installed(versions):
    stanzas = (f"Package: {name}\nStatus: install ok installed\nVersion: {at}\n" for name, at in versions.items())
    return {"var/lib/dpkg/status": "\n".join(stanzas)}


DEBIANS_LIBRARIES = installed({"libcuda1": "550.163.01-2"})


def live(host):
    return dataclasses.replace(host, is_root=True)


def kernel(release, *, nvidia, initramfs=True):
    files = {f"boot/vmlinuz-{release}": ""} | ({f"boot/initrd.img-{release}": ""} if initramfs else {})
    return files | {f"usr/lib/modules/{release}/modules.dep": "updates/dkms/nvidia.ko.xz: a.ko" * nvidia}


@pytest.mark.parametrize(
    ("files", "first", "then"),
    [
        (system(UBUNTU, "6.8.0-31-generic") | PASCAL, "linux-headers-6.8.0-31-generic", "nvidia-headless-580"),
        (
            system(("ubuntu", "26.04"), "7.0.0-9-generic") | AMPERE,
            "linux-headers-7.0.0-9-generic",
            "nvidia-headless-580-open",
        ),
        (system(("debian", "12")) | PASCAL, "nvidia-driver-pinning-580", "nvidia-kernel-dkms"),
        (system() | PASCAL, "linux-headers-6.12.48+deb13-amd64", "libcuda1"),
        (system() | PROXMOX | AMPERE, "proxmox-headers-6.17.2-1-pve", "nvidia-kernel-open-dkms"),
        (system() | PROXMOX | PASCAL, "proxmox-default-headers", "dkms"),
    ],
)
def test_each_system_gets_a_driver_that_runs_its_gpu(plan, files, first, then):
    work = plan(files).work
    assert (first in work.driver_packages[0], then in work.driver_packages[1]) == (True, True)
    assert (work.driver.installer is not None) == (then == "dkms")


def test_debians_other_components_come_from_the_hosts_own_mirror(plan):
    other = {"etc/apt/sources.list.d/a.list": "deb [signed-by=/a-archive-keyring.gpg] https://a.example trixie main"}
    added = plan(system() | PASCAL | other).work.files["/etc/apt/sources.list.d/llamawright-non-free.sources"]
    assert "URIs: http://mirror.example/debian\nSuites: trixie\nComponents: non-free\nSigned-By: /usr/share/" in added


def test_a_vendors_repository_is_not_added_twice(plan):
    theirs = "deb [signed-by=/k.gpg] https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2404/x86_64 /"
    assert plan(system(UBUNTU) | AMPERE | {"etc/apt/sources.list.d/cuda.list": theirs}).work.files == {}


@pytest.mark.parametrize(("mounted", "is_refused"), [("580.178.04", False), ("580.95.05", True)])
def test_a_driver_that_is_mounted_into_a_container_is_found_through_the_loader(plan, mounted, is_refused):
    files = system(UBUNTU) | AMPERE | {"run/systemd/container": "docker"}
    files |= {path: text for path, text in nvidia_driver("580.178.04").items() if path.startswith("proc")}
    files |= {"etc/ld.so.conf.d/nvidia.conf": "# driver\n/usr/local/nvidia/lib64\n"}
    files |= {f"usr/local/nvidia/lib64/libcuda.so.{mounted}": "", "usr/local/cuda/compat/libcuda.so.590.1": ""}
    obstacles = plan(files, lambda host: dataclasses.replace(live(host), device_groups={"/dev/nvidiactl": 0})).obstacles
    assert any("exactly its host's version" in obstacle for obstacle in obstacles) == is_refused


def test_a_working_driver_is_left_alone(plan):
    assert plan(system(UBUNTU) | AMPERE | nvidia_driver("535.216.03") | SECURE_BOOT, live).work.driver == Driver()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (gpu("10de:2504", driver="nouveau"), "nouveau"),
        (AMPERE | nvidia_driver("570.86.15", "580.196.07"), "570.86.15 is still loaded"),
        (AMPERE | nvidia_driver(None, "580.196.07") | kernel("6.17.0-1", nvidia=True), "only Linux 6.17.0-1"),
        (gpu("1002:15bf"), "firmware"),
    ],
)
def test_a_due_reboot_is_named(plan, files, reason):
    work = plan(system(UBUNTU) | files, live).work
    assert reason in work.driver.reboot
    assert work.driver.block_nouveau == (reason == "nouveau")


@pytest.mark.parametrize(
    ("files", "obstacle"),
    [
        (AMPERE | SECURE_BOOT, "Secure Boot"),
        (gpu("10de:2504", driver="vfio-pci"), "vfio-pci"),
        (PROXMOX | ENTERPRISE, "pve.list need(s) a Proxmox subscription"),
        (AMPERE | nvidia_driver(None, "580.196.07") | {"usr/src/nvidia-580/dkms.conf": ""}, "dkms autoinstall"),
        (gpu("1002:15bf", driver="amdgpu") | {"run/systemd/container": "lxc"}, "pct set ID --dev0 /dev/dri/renderD129"),
    ],
)
def test_an_obstacle_is_named(plan, files, obstacle):
    (found,) = plan(system() | files, live).obstacles
    assert obstacle in found


@pytest.mark.parametrize(
    ("files", "refusal"),
    [
        (kernel("6.9.0-1", nvidia=False) | kernel("6.17.0-1", nvidia=True), None),
        (kernel("6.9.0-1", nvidia=True) | kernel("6.17.0-1", nvidia=False), "6.17.0-1 has no NVIDIA module"),
        (
            kernel("6.9.0-1", nvidia=True)
            | kernel("6.17.0-1", nvidia=False)
            | {"etc/kernel/proxmox-boot-pin": "6.9.0-1"},
            None,
        ),
        (kernel("6.17.0-1", nvidia=True, initramfs=False), "no initramfs"),
    ],
)
def test_no_reboot_into_a_kernel_that_lacks_its_parts(tmp_path, files, refusal):
    host = probe(Root(write_files(tmp_path, files)), Questions(None, None, True, [], [], []))
    found = why_not_reboot(host, needs_nvidia=True)
    assert refusal in found if refusal else found is None


def nvidias_source(name):
    uri = "https://developer.download.nvidia.com/compute/cuda/repos/debian13/x86_64/"
    return {f"etc/apt/sources.list.d/{name}.sources": f"Types: deb\nURIs: {uri}\nSuites: /\n"}


@pytest.mark.parametrize("card", [PASCAL, AMPERE])
def test_proxmox_gets_the_tools_that_its_headers_do_not_bring(plan, card):
    assert {"build-essential", "libdw1t64"} <= set(plan(system() | PROXMOX | card).work.driver_packages[0])
    assert "libdw1t64" not in plan(system(("debian", "12")) | PROXMOX | card).work.driver_packages[0]


def test_an_opt_in_proxmox_kernel_gets_headers_for_its_updates(plan):
    files = system() | PROXMOX | AMPERE | installed({"proxmox-kernel-6.8": "6.8.12", "proxmox-kernel-6.17": "6.17.2"})
    first = plan(files).work.driver_packages[0]
    assert ("proxmox-headers-6.17" in first, "proxmox-headers-6.8" in first) == (True, False)


def test_a_repository_that_a_build_added_for_its_toolkit_is_opened_for_the_driver(plan):
    files = plan(system() | AMPERE | nvidias_source("llamawright-nvidia")).work.files
    assert "Pin-Priority: 500" in files["/etc/apt/preferences.d/llamawright-nvidia.pref"]
    assert not any("nvidia" in name for name in plan(system() | AMPERE | nvidias_source("cuda")).work.files)


@pytest.mark.parametrize(
    ("files", "obstacle"),
    [
        (system(UBUNTU) | PASCAL | gpu("10de:2b85", 2), "no NVIDIA module runs both"),
        (system() | BLACKWELL | DEBIANS_LIBRARIES, "Debian's libcuda1 550"),
        (system() | PROXMOX | AMPERE | DEBIANS_LIBRARIES, "Debian's libcuda1 550"),
        (system() | PASCAL | nvidias_source("cuda"), "Disable /etc/apt/sources.list.d/cuda.sources"),
    ],
)
def test_no_driver_is_installed_that_cannot_work(plan, files, obstacle):
    planned = plan(files, llama_backend="vulkan")
    (found,) = planned.obstacles
    assert (obstacle in found, planned.work.driver_packages) == (True, [])


def test_debians_libraries_get_debians_module(plan):
    assert plan(system() | AMPERE | DEBIANS_LIBRARIES).work.driver_packages[1] == ["nvidia-kernel-dkms", "nvidia-smi"]


@pytest.mark.parametrize(
    "files",
    [system() | AMPERE, system() | AMPERE | nvidia_driver("580.95.05", "570.1") | {"run/systemd/container": "lxc"}],
)
def test_an_arm_host_gets_nothing_that_is_for_x86(tmp_path, files):
    host = probe(Root(write_files(tmp_path, files)), Questions(None, None, True, [], [], []))
    host = dataclasses.replace(host, cpu=dataclasses.replace(host.cpu, architecture="aarch64"))
    driver = plan_driver(host, host.gpus, graphics=False)
    assert (driver.repositories, driver.installer, len(driver.obstacles)) == ([], None, 1)


@pytest.mark.parametrize(
    ("packages", "fix"),
    [
        (installed({"libnvidia-compute-580-server": "580.95.05"}), "Install libnvidia-gl-580-server"),
        (DEBIANS_LIBRARIES, "Install nvidia-vulkan-icd"),
        ({}, "Add its graphics libraries"),
    ],
)
def test_vulkan_on_a_driver_for_cuda_alone_is_refused_before_it_is_compiled(plan, packages, fix):
    files = system() | AMPERE | nvidia_driver("580.95.05") | packages
    (obstacle,) = plan(files, live, llama_backend="vulkan").obstacles
    assert f"without Vulkan. {fix}," in obstacle
    graphics = {"usr/lib/x86_64-linux-gnu/nvidia/current/libGLX_nvidia.so.580.95.05": ""}
    assert plan(files | graphics, live, llama_backend="vulkan").obstacles == []


def test_nova_is_blocked_under_its_newer_name(plan):
    assert plan(system() | gpu("10de:2504", driver="nova-core"), live).work.driver.block_nouveau


def test_ubuntus_firmware_is_followed_into_its_own_packages(tmp_path):
    ours = {"linux-firmware-amd-graphics": "20260319", "linux-firmware-intel-graphics": "20260320"}
    files = system(UBUNTU) | installed(ours | {"linux-firmware-realtek": "20260321"})
    host = probe(Root(write_files(tmp_path, files)), Questions(None, None, True, [], [], []))
    assert driver_packages(host.packages) == list(ours)
    assert read_stack(Root(tmp_path), host.packages, host.kernel, host.nvidia)[FIRMWARE].version == "20260319, 20260320"
