"""Builds the container template. Unlike its neighbours, this runs on the machine that runs the tests."""

import os
import stat
import subprocess

from devtools.kit import made_once
from devtools.lab.images import LXC_PACKAGES, PACKAGES, image
from llamawright.core.records import digest

from .storage import FIRST_MAPPED_ID

RENDER_GID = 144  # A node's is near 999, so a gid taken from the wrong side shows.

SET_UP = f"""
dpkg --purge {LXC_PACKAGES.replace(",", " ")}
groupadd --force --system render && groupmod --gid {RENDER_GID} render
rm /etc/ssh/ssh_host_*
: > /etc/machine-id
rm -f /var/lib/dbus/machine-id
install -d -m 700 /root/.ssh
systemctl -q enable systemd-networkd
systemctl -q mask systemd-networkd-wait-online systemd-modules-load console-getty sys-fs-fuse-connections.mount
systemctl -q mask sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
"""


def node_image(more=""):
    """The template is cut from the same image, which saves a bootstrap."""
    return image("trixie", f"{PACKAGES},python3,python3-apt,curl,libgomp1,libssl3t64,{LXC_PACKAGES}{more}")


def template(more=""):
    """A folder of two roots, each named for the id that its root user has on the node."""
    source = node_image(more)

    def cut(draft):
        draft.mkdir()
        subprocess.run(["cp", "-a", source, draft / "0"], check=True)
        subprocess.run(["chroot", draft / "0", "sh", "-ec", SET_UP], check=True, capture_output=True)
        subprocess.run(["cp", "-a", draft / "0", shifted := draft / str(FIRST_MAPPED_ID)], check=True)
        for path in (shifted, *shifted.rglob("*")):
            _shift_owner(path)

    return made_once(source.with_name(f"template-{digest(source.name, SET_UP)}"), cut)


def _shift_owner(path):
    before = path.lstat()
    if before.st_uid < FIRST_MAPPED_ID:  # a hard link is met twice
        os.lchown(path, before.st_uid + FIRST_MAPPED_ID, before.st_gid + FIRST_MAPPED_ID)
        if stat.S_ISREG(before.st_mode):
            path.chmod(before.st_mode)  # chown clears setuid
