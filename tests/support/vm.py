"""An emulated machine with a kernel of its own, for what needs real limits and kernel settings. It is slow."""

import base64
import subprocess

from devtools.kit import made_once
from devtools.lab.images import LXC_PACKAGES, LXC_UNITS, PACKAGES, image
from devtools.lab.machine import Machine
from llamawright.core.records import digest

# Installed beforehand, since apt takes minutes under emulation.
CONTENTS = f"{PACKAGES},udev,libpam-systemd,linux-image-amd64,kmod,grub2-common,python3,python3-apt,curl"
CONTENTS += f",g++,cmake,ninja-build,libssl-dev,ccache,libgomp1,zstd,{LXC_PACKAGES}"
DOCKER = "docker.io,docker-cli,docker-compose,python3-docker"
CONTENTS += f",{DOCKER},apparmor,podman,crun,netavark,nftables,catatonit"

# With only the modules that find the disk, update-initramfs is bearable under emulation.
SMALL_INITRAMFS = """--setup-hook=mkdir -p "$1/etc/initramfs-tools/conf.d" && cd "$1/etc/initramfs-tools"
printf '%s\\n' MODULES=list RESUME=none COMPRESSLEVEL=1 > conf.d/lab
mkdir -p "$1/usr/share/initramfs-tools/modules.d"
printf '%s\\n' virtio_pci virtio_blk ext4 > "$1/usr/share/initramfs-tools/modules.d/lab"
"""

# Unlike a guest, it has its own kernel for systemd-sysctl to set.
SET_UP = f"""
printf '%s\\n' [Match] 'Name=en* eth*' [Network] Address=10.0.2.15/24 > /etc/systemd/network/lab.network
echo '/dev/vda / ext4 defaults 0 0' > /etc/fstab
mkdir -p /boot/grub && cp /usr/share/grub/default/grub /etc/default/grub
systemctl -q enable systemd-networkd
systemctl -q disable docker.socket docker containerd apparmor netavark-dhcp-proxy
systemctl -q unmask systemd-sysctl.service
systemctl -q mask systemd-networkd-wait-online.service {" ".join(LXC_UNITS)}
"""


def disk_of(folder, size, set_up=""):
    def write(disk):
        if set_up:
            subprocess.run(["chroot", folder, "sh", "-ec", set_up], check=True, capture_output=True)
        subprocess.run(["mke2fs", "-qF", "-t", "ext4", "-d", folder, disk, size], check=True)

    return made_once(folder.with_name(f"{folder.name}-{digest(size, set_up)}.img"), write)


def _root():
    return image("trixie", CONTENTS, [SMALL_INITRAMFS, "--dpkgopt=force-unsafe-io"])


class VirtualMachine(Machine):
    """Its disk keeps changes across reboots. Its kernel, initramfs and arguments always come from outside."""

    seconds_to_boot = 600
    seconds_to_connect = 10

    def __init__(self, kernel_arguments=""):
        self.kernel_arguments = kernel_arguments
        super().__init__()

    def _drives(self):
        return [disk_of(_root(), "6G", SET_UP)]

    def _boot(self):
        root = _root()
        key = base64.b64encode((self.folder / "key.pub").read_bytes()).decode()
        arguments = f"root=/dev/vda rw mitigations=off systemd.set_credential_binary=ssh.authorized_keys.root:{key}"
        drives = [f"file={disk},format=raw,if=virtio,snapshot=on" for disk in self._drives()]
        self._start(
            [
                *("qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "max", "-smp", "2", "-m", "3G"),
                *("-nodefaults", "-display", "none", "-device", "virtio-rng-pci"),
                *("-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd.img-*"))),
                *("-append", f"{arguments} {self.kernel_arguments}"),
                *(word for drive in drives for word in ("-drive", drive)),
                *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            ]
        )
