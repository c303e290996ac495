"""Root file systems for guests, bootstrapped once and cached."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import gguf

from llamawright.core.records import digest, sha256_of
from llamawright.places import COLLECTIONS

from .. import kit

# No Python, compiler or curl: `up` has to bring those.
PACKAGES = "systemd,systemd-sysv,dbus,openssh-server,sudo,passwd,iproute2,procps,ca-certificates"
LXC_PACKAGES = "lxc,lxcfs,uidmap,dnsmasq-base"
# Masked wherever those are installed: a Proxmox node starts what it needs itself.
LXC_UNITS = ["lxc.service", "lxc-net.service", "lxc-monitord.service", "lxcfs.service"]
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


def build_cache() -> Path:
    """Outlives a run, so that an engine is compiled once until the code that builds it changes."""
    code = sorted((COLLECTIONS / "llamawright/core/build").glob("*.py"))
    for old in sorted(lab_folder().glob("cache-*"), key=lambda path: path.stat().st_mtime)[:-3]:
        shutil.rmtree(old)
    return lab_folder() / f"cache-{digest([sha256_of(path) for path in code])}"


def _date_options() -> list[str]:
    """A machine whose mirror is a snapshot has these set, and its guests use the same mirror."""
    options = subprocess.check_output(["apt-config", "dump", "Acquire"], text=True).splitlines()
    return [option for option in options if option.startswith(("Acquire::Check-Valid-Until ", "Acquire::Check-Date "))]


def image(suite: str, packages: str = PACKAGES, hooks: Sequence[str] = (), set_up: str = SET_UP) -> Path:
    """`hooks` are more options for mmdebstrap."""

    def bootstrap(root: Path) -> None:
        subprocess.run(
            [
                *("mmdebstrap", "--quiet", "--mode=root", "--variant=apt", f"--include={packages}"),
                *(f"--aptopt={option}" for option in _date_options()),
                "--dpkgopt=path-exclude=/usr/share/doc/*",
                "--dpkgopt=path-exclude=/usr/share/locale/*",
                # This machine's keyring may be too old for a suite that is not released yet.
                *([f"--keyring={image('trixie')}/usr/share/keyrings"] if suite == "forky" else []),
                *(*hooks, suite, str(root)),
            ],
            check=True,
        )
        subprocess.run(["chroot", root, "sh", "-ec", set_up], check=True, capture_output=True)

    return kit.made_once(lab_folder() / f"{suite}-{digest(packages, set_up, *hooks)}", bootstrap)


def one_layer_model() -> Path:
    """SmolLM2 less all its layers but one: nonsense, but quick enough under emulation."""

    def cut(path: Path) -> None:
        whole, writer = gguf.GGUFReader(kit.smollm()), gguf.GGUFWriter(path, "llama")
        for name, field in whole.fields.items():
            if not name.startswith(("GGUF.", "general.")):
                writer.add_key_value(name, 1 if name == "llama.block_count" else field.contents(), *field.types[:2])
        for tensor in whole.tensors:
            if not tensor.name.startswith("blk.") or tensor.name.startswith("blk.0."):
                writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    return kit.made_once(lab_folder() / "one-layer.gguf", cut)


def small_service(**settings: object) -> dict[str, object]:
    """Left to itself, this model would answer with blanks."""
    answering = {"allow_nonsense": True, "extra_args": ["--logit-bias", "504+1000"]}
    return {"model": str(one_layer_model()), "context": 512, "threads": 1, **answering, **settings}
