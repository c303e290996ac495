"""A folder to compile in, and commands that run there without root."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..containers import TOOLS
from ..containers.base import PROXIES, ImageRecipe, bind_mount, proxies
from ..host.paths import closed_at
from ..layout import BUILD_ID, Layout

NICENESS = "15"
# Last in line for the CPU and the disk, and first when the kernel must kill for memory
_YIELDING = ["nice", "-n", NICENESS, "ionice", "-t", "-n", "7", "choom", "-n", "1000", "--"]
_PASSED_ON = {*PROXIES, "ssl_cert_file", "ssl_cert_dir"}


class Workspace:
    def __init__(self, home: Path, image: ImageRecipe | None) -> None:
        self.home, self.image = home, image
        self.tree = home / "tree"
        self.env = {
            **{name: value for name, value in os.environ.items() if name.lower() in _PASSED_ON},
            "PATH": "/usr/bin:/bin:/usr/local/bin",
            "LC_ALL": "C.UTF-8",
            "HOME": str(home),
            "TMPDIR": str(self.tree),
            "GIT_CEILING_DIRECTORIES": str(home),
            "CCACHE_DIR": str(home / "ccache"),
            "CCACHE_TEMPDIR": str(self.tree),
            "CCACHE_DEPEND": "1",  # or a miss would run the preprocessor twice
            "CCACHE_MAXSIZE": "2G",
        }

    def _in_container(self, image: ImageRecipe, argv: list[str]) -> list[str]:
        """The folder, with the compiler cache in it, is its one volume."""
        options = ["--interactive", "--network=host", bind_mount(self.home, writable=True), f"--workdir={self.home}"]
        options += [f"--env={name}={value}" for name, value in self.env.items() if name.lower() not in _PASSED_ON]
        options += [f"--env={name}" for name in proxies()]  # by name, since one may hold a password
        return TOOLS[image.tool].run_once(image.name, [f"--user={BUILD_ID}:{BUILD_ID}", *options], argv)

    @contextlib.contextmanager
    def spawn(self, argv: list[str], **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
        """Run at low priority. Whatever the command started ends with it."""
        argv = [*_YIELDING, *argv]
        if self.image:
            argv = self._in_container(self.image, argv)
        else:
            streams |= {"cwd": self.home, "env": self.env}
            streams |= {"user": BUILD_ID, "group": BUILD_ID, "extra_groups": []} if os.geteuid() == 0 else {}
        streams.setdefault("stdin", subprocess.DEVNULL)
        with subprocess.Popen(argv, start_new_session=True, **streams) as process:
            try:
                yield process
                process.wait()
            finally:
                # Ninja gives each compiler a process group of its own, and stops them all on this signal.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)

    def run(self, argv: list[str], log: IO[bytes], **streams: Any) -> None:
        with self.spawn(argv, **{"stdout": log, "stderr": log, **streams}) as process:
            pass
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, argv)

    def output(self, argv: list[str]) -> str:
        with self.spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            return process.communicate()[0].decode(errors="replace")

    def write(self, path: Path, text: str, log: IO[bytes]) -> None:
        """Root itself never writes here, where a link could lead it anywhere."""
        with tempfile.TemporaryFile(dir=self.home.parent) as content:
            content.write(text.encode())
            content.seek(0)
            self.run(["tee", str(path)], log, stdin=content, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def workspace(layout: Layout, name: str, image: ImageRecipe | None) -> Iterator[Workspace]:
    """The same folder each time, so that the compiler cache hits and a stopped build goes on."""
    is_root = os.geteuid() == 0
    with contextlib.ExitStack() as cleanup:
        home = layout.work / name
        if is_root and not image and closed_at(home):  # as under /root
            home = Path(tempfile.mkdtemp(prefix="llamawright-", dir="/var/tmp"))
            cleanup.callback(shutil.rmtree, home)
        home.mkdir(mode=0o700, exist_ok=True)
        if is_root:
            os.chown(home, BUILD_ID, BUILD_ID)
        yield Workspace(home, image)
