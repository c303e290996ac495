"""Ports and addresses on the live host."""

import contextlib
import errno
import os
import socket
import struct
from collections.abc import Collection, Mapping
from pathlib import Path

from .facts import Listener
from .root import Root

_LISTENING = "0A"


def read_listeners(root: Root, ports: Collection[int], ours: Mapping[int, str]) -> list[Listener]:
    """What listens on these ports. `ours` names the service that was started on each of its ports."""
    listeners = []
    for family, table in ((socket.AF_INET, "tcp"), (socket.AF_INET6, "tcp6")):
        for row in map(str.split, root.text(f"/proc/net/{table}").splitlines()[1:]):
            address, _, hex_port = row[1].partition(":")
            if row[3] == _LISTENING and (port := int(hex_port, 16)) in ports:
                # The kernel prints each 32-bit word of the address in the machine's byte order.
                words = [int(address[start : start + 8], 16) for start in range(0, len(address), 8)]
                packed = struct.pack(f"={len(words)}I", *words)
                program = None if port in ours else _owner(row[9])
                listeners.append(Listener(socket.inet_ntop(family, packed), port, program, ours.get(port)))
    return listeners


def _owner(inode: str) -> str | None:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # other users' processes are closed, and any may end
            if any(os.readlink(fd) == f"socket:[{inode}]" for fd in (process / "fd").iterdir()):
                return f"{(process / 'comm').read_text().strip()} (process {process.name})"
    return None


def bind(address: str, port: int, *, reuse: bool = True) -> int:
    """Take a port for a moment, to see that it can be had. Port 0 finds a free one."""
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, reuse)
        probe.bind((address, port))
        return int(probe.getsockname()[1])


def has_address(address: str) -> bool:
    try:
        bind(address, 0)
    except OSError as error:
        return error.errno not in {errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.EINVAL}
    return True
