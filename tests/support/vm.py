"""An emulated machine with a kernel of its own, for what needs real cgroup limits. It is slow."""

import base64
import subprocess

from .images import PACKAGES, image
from .machine import Machine

# Installed beforehand, since apt takes minutes under emulation.
CONTENTS = f"{PACKAGES},udev,libpam-systemd,linux-image-cloud-amd64,python3,python3-apt,curl"
CONTENTS += ",g++,cmake,ninja-build,libssl-dev,ccache"
NETWORK = "[Match]\nName=en* eth*\n[Network]\nAddress=10.0.2.15/24\n"


def _disk(root):
    if not (disk := root.with_suffix(".img")).exists():
        (root / "etc/systemd/network/lab.network").write_text(NETWORK)
        subprocess.run(["systemctl", "-q", f"--root={root}", "enable", "systemd-networkd"], check=True)
        subprocess.run(["mke2fs", "-qF", "-t", "ext4", "-d", root, root.with_suffix(".new"), "6G"], check=True)
        root.with_suffix(".new").rename(disk)
    return disk


class VirtualMachine(Machine):
    seconds_to_boot = 600

    def _boot(self):
        root = image("trixie", CONTENTS)
        key = base64.b64encode((self.folder / "key.pub").read_bytes()).decode()
        arguments = f"root=/dev/vda rw mitigations=off systemd.set_credential_binary=ssh.authorized_keys.root:{key}"
        self._start(
            [
                *("qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "max", "-smp", "2", "-m", "3G"),
                *("-nodefaults", "-display", "none", "-device", "virtio-rng-pci", "-append", arguments),
                *("-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd.img-*"))),
                *("-drive", f"file={_disk(root)},format=raw,if=virtio,snapshot=on"),
                *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            ]
        )
