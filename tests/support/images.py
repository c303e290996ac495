"""Root file systems for guests, bootstrapped once and cached."""

import shutil
import subprocess
from pathlib import Path

from devtools import kit
from llamawright.core.records import digest

# No Python, compiler or curl: `up` has to bring those.
PACKAGES = "systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,procps,ca-certificates"
PASSWORD = "lab pass'word"

SET_UP = f"""
useradd -m -s /bin/bash admin && useradd -m -s /bin/bash guest
echo "admin:{PASSWORD}" | chpasswd
usermod -p '*' guest
echo 'admin ALL=(ALL) ALL' > /etc/sudoers.d/admin
echo force-unsafe-io > /etc/dpkg/dpkg.cfg.d/lab
echo 'nameserver 10.0.2.3' > /etc/resolv.conf
echo lab > /etc/hostname
echo '127.0.0.1 localhost lab' > /etc/hosts
systemctl -q disable apt-daily.timer apt-daily-upgrade.timer
systemctl -q mask systemd-binfmt.service systemd-sysctl.service
"""


def lab_folder() -> Path:
    (folder := kit.folder() / "lab").mkdir(exist_ok=True)
    return folder


def image(suite: str) -> Path:
    root = lab_folder() / f"{suite}-{digest(PACKAGES, SET_UP)}"
    if not root.exists():
        draft = root.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        subprocess.run(
            [
                *("mmdebstrap", "--quiet", "--mode=root", "--variant=apt", f"--include={PACKAGES}"),
                "--dpkgopt=path-exclude=/usr/share/doc/*",
                "--dpkgopt=path-exclude=/usr/share/locale/*",
                *(suite, draft),
            ],
            check=True,
        )
        subprocess.run(["chroot", draft, "sh", "-ec", SET_UP], check=True, capture_output=True)
        draft.rename(root)
    return root
