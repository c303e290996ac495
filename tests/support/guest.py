"""A real systemd host with sshd: systemd-nspawn on an overlay, with a network of its own.

slirp4netns gives it a way out for apt, and forwards one loopback port to its sshd.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from llamawright.core.host.network import bind

from .images import image, lab_folder

TOOLS = {
    "mmdebstrap": "mmdebstrap",
    "systemd-nspawn": "systemd-container",
    "slirp4netns": "slirp4netns",
    "ssh": "openssh-client",
}

# Runs in new mount, cgroup, network and pid namespaces. nspawn exits with 133 when the guest reboots.
BOOT = """
umount -R /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=$1,upperdir=upper,workdir=work" root
for home in root home/admin home/guest; do
    install -D -m 644 key.pub root/$home/.ssh/authorized_keys
done
shift
while :; do
    SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --quiet --boot --directory=root --machine=lab \
        --register=no --keep-unit --console=passive --link-journal=no --resolv-conf=off --timezone=off "$@"
    [ $? = 133 ] || exit
done
"""


def why_no_guests():
    if os.geteuid() != 0:
        return "lab guests need root"
    if missing := [package for tool, package in TOOLS.items() if not shutil.which(tool)]:
        return f"lab guests need: apt-get install {' '.join(missing)}"
    if subprocess.run(["unshare", "-mCnpf", "true"], capture_output=True).returncode:
        return "this machine does not allow new namespaces"
    if not (_cgroup_mount() and os.access(_cgroup_mount(), os.W_OK) and os.path.exists("/dev/net/tun")):
        return "lab guests need a writable cgroup2 mount and /dev/net/tun"
    return None


def _cgroup_mount():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return next((Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"), None)


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class Guest:
    def __init__(self, suite="trixie", share=()):
        """`share` names folders of this machine that the guest sees, read-only, at the same paths."""
        self.suite, self.share = suite, share
        self.port = bind("127.0.0.1", 0)
        self.cleanup = contextlib.ExitStack()

    def __enter__(self):
        with self.cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="guest-", dir=lab_folder()))
            self.cleanup.callback(shutil.rmtree, self.folder)
            subprocess.run(
                ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / "key"], check=True
            )
            self.ssh_config = self.write_ssh_config("ssh_config", StrictHostKeyChecking="accept-new")
            self._connect(self._boot())
            wait_until(self._is_up, "the guest to boot")
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def write_ssh_config(self, name, **options):
        defaults = {"HostName": "127.0.0.1", "Port": self.port, "User": "root", "IdentitiesOnly": "yes"}
        defaults |= {"IdentityFile": self.folder / "key", "UserKnownHostsFile": self.folder / f"{name}.known"}
        (path := self.folder / name).write_text(
            "".join(f"{k} {v}\n" for k, v in (defaults | options).items())
        )
        return path

    def _start(self, argv, **options):
        log = self.cleanup.enter_context((self.folder / "log").open("ab"))
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = self.cleanup.enter_context(subprocess.Popen(argv, cwd=self.folder, **streams, **options))
        self.cleanup.callback(process.kill)
        return process

    def _boot(self):
        for name in ("upper", "work", "root"):
            (self.folder / name).mkdir()
        self.cgroup = cgroup = _cgroup_mount() / f"llamawright-{self.folder.name}"
        cgroup.mkdir()
        self.cleanup.callback(_remove_cgroup, cgroup)
        enter = 'echo $$ > "$0/cgroup.procs"; exec unshare -mCnpf --mount-proc --kill-child sh -c "$@"'
        binds = [f"--bind-ro={path}" for path in self.share]
        machine = self._start(["sh", "-c", enter, cgroup, BOOT, "boot", image(self.suite), *binds])
        ours = os.readlink("/proc/self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{machine.pid}/ns/net") != ours, "the guest's network")
        return machine.pid

    def _connect(self, pid):
        options = ["--configure", "--mtu=65520", "--disable-host-loopback", "--api-socket=slirp"]
        self._start(["slirp4netns", *options, str(pid), "tap0"])
        forward = {"proto": "tcp", "host_addr": "127.0.0.1", "host_port": self.port, "guest_port": 22}
        with socket.socket(socket.AF_UNIX) as api:
            wait_until(lambda: api.connect_ex(str(self.folder / "slirp")) == 0, "slirp4netns")
            api.sendall(json.dumps({"execute": "add_hostfwd", "arguments": forward}).encode())
            api.shutdown(socket.SHUT_WR)
            assert "return" in json.loads(api.recv(4096))

    def _ssh(self, *arguments):
        return ["ssh", "-F", self.ssh_config, "-o", "BatchMode=yes", "-o", "LogLevel=ERROR", *arguments]

    def _is_up(self):
        ready = "test -e /run/systemd/system -a ! -e /run/nologin -a ! -e /run/rebooting"
        argv = self._ssh("-o", "ConnectTimeout=2", "lab", ready)
        return subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0

    def run(self, command, user="root", check=True, stdin=b""):
        done = subprocess.run(
            self._ssh(f"{user}@lab", command), input=stdin, capture_output=True, timeout=1500
        )
        assert not (check and done.returncode), f"{command}\n{done.stdout.decode()}{done.stderr.decode()}"
        return done.stdout.decode()

    def install(self, *packages):
        self.run(f"apt-get -q update && apt-get -qy install --no-install-recommends {' '.join(packages)}")

    def reach(self, port):
        """Let the guest reach a loopback port of this machine, at the same address."""
        tunnel = self._start(self._ssh("-N", "-R", f"127.0.0.1:{port}:127.0.0.1:{port}", "lab"))
        wait_until(lambda: self.run(f"ss -Hltn sport = :{port}"), "the tunnel")
        return tunnel

    def reboot(self):
        self.run("touch /run/rebooting; systemctl reboot", check=False)
        wait_until(self._is_up, "the guest to reboot")

    def variables(self, user="root", ssh_config=None):
        """What an inventory needs to reach this guest."""
        return {
            "ansible_user": user,
            "ansible_port": self.port,
            "ansible_ssh_common_args": f"-F {ssh_config or self.ssh_config}",
        }


def _remove_cgroup(cgroup):
    (cgroup / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "the guest to end")
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)
