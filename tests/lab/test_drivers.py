"""The driver and toolchain roles, with real packages. The GPU is a stand-in: files in place of sysfs."""

import shutil

import pytest

from devtools import kit
from support.samples import toy_engine, write_files

pytestmark = pytest.mark.full

# At each boot: a 780M whose driver binds if its firmware is there, on what passes for bare metal
STAND_IN = r"""
cat > /usr/local/sbin/stand-in <<'END'
#!/bin/sh -e
rm /run/systemd/container
mount -t tmpfs tmpfs /sys/bus
mkdir -p /sys/bus/pci/devices/0000:c5:00.0 && cd /sys/bus/pci/devices/0000:c5:00.0
echo 0x030000 > class; echo 0x1002 > vendor; echo 0x15bf > device
if [ -d /usr/lib/firmware/amdgpu ]; then echo DRIVER=amdgpu > uevent; fi
END
chmod +x /usr/local/sbin/stand-in && /usr/local/sbin/stand-in
mkdir /etc/systemd/system/ssh.service.d
printf '[Service]\nExecStartPre=/usr/local/sbin/stand-in\n' > /etc/systemd/system/ssh.service.d/stand-in.conf
touch /boot/vmlinuz-6.12.0
"""


def test_a_driver_needs_consent_and_a_reboot_needs_a_whole_kernel(new_guest, lw, tmp_path, model):
    with new_guest() as guest:
        guest.install("python3")
        guest.run(STAND_IN)
        services = {"chat": {"model": model}}
        lw.configure({**guest.variables(), "llama_source": toy_engine(tmp_path / "toy"), "llama_services": services})
        boot = guest.run("cat /proc/sys/kernel/random/boot_id")

        lw.attempt("up").assert_refused("firmware-amd-graphics", "--yes")
        assert guest.run("ls -A /opt /etc/apt/sources.list.d | grep llama", check=False) == ""
        lw.attempt("up", "--yes").assert_refused("up --reboot", status=1)
        guest.run("test -d /usr/lib/firmware/amdgpu")
        lw.attempt("up", "--yes", "--reboot").assert_refused("no initramfs", status=1)
        assert guest.run("cat /proc/sys/kernel/random/boot_id") == boot

        guest.run("touch /boot/initrd.img-6.12.0")
        run = lw.attempt("up", "--yes", "--reboot")
        run.assert_refused("Rebooted the host", "Compiled llama.cpp for vulkan", "failed its check", status=1)
        assert guest.run("cat /proc/sys/kernel/random/boot_id") != boot

        assert "firmware-amd-graphics" in lw("uninstall", "--yes", "--models").out
        assert guest.run("find /etc /opt /usr/local /var/cache -name '*llama*'") == ""


def test_cuda_12_compiles_for_pascal_against_a_glibc_that_it_clashes_with(new_guest, lw, tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("the CUDA toolkit comes from conda-forge, through micromamba")
    kernel = "enable_language(CUDA)\nfind_package(CUDAToolkit)\ntarget_sources(llama-cli PRIVATE kernel.cu)"
    source = write_files(toy_engine(tmp_path / "toy", cmake=kernel), {"kernel.cu": "__global__ void kernel() {}"})
    with new_guest(share=[toolkit := kit.cuda_toolkit()]) as guest:
        variables = {**guest.variables(), "llama_toolkit": toolkit, "llama_source": source}
        lw.configure({**variables, "llama_gpu_archs": "sm_99"})
        lw.attempt("build").assert_refused("CUDA 12.9 cannot compile for this GPU", status=1)
        assert "cmake" not in guest.run("grep '^[$] ' /opt/llamawright/logs/*")

        assert "exception specification" in guest.run(f"touch a.cu; {toolkit}/bin/nvcc -c a.cu 2>&1", check=False)
        lw.configure({**variables, "llama_gpu_archs": "sm_61"})
        assert "Compiled llama.cpp for cuda" in lw("build").err
