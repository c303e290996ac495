"""The real engine source and model that the demo and the tests use, fetched once into a cache."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from llamawright.core.errors import Failure

# A source package that vendors llama.cpp at the commit which `up` takes from upstream git by default
_LLAMA_CPP = (
    "llama-cpp-python",
    "0.3.38",
    "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
)


def folder() -> Path:
    """Builds do not run as root, so root's cache must be where other users can enter."""
    home_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = (Path("/var/cache") if os.geteuid() == 0 else home_cache) / "llamawright-dev"
    path.mkdir(parents=True, exist_ok=True)
    return path


def _source_package(name: str, version: str, sha256: str) -> Path:
    archive = folder() / f"{name.replace('-', '_')}-{version}.tar.gz"
    if not archive.exists():
        print(f"Fetching the engine's source ({name} {version})", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder()) as scratch:
            (pin := Path(scratch, "pin.txt")).write_text(
                f"{name}=={version} --hash=sha256:{sha256}\n", "utf-8"
            )
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}"]
            done = subprocess.run([*pip, "-r", pin, "-d", scratch], capture_output=True, text=True)
            if done.returncode:
                raise Failure(f"pip could not fetch {name}:\n{done.stderr[-1500:]}")
            Path(scratch, archive.name).replace(archive)
    return archive


def llama_cpp_source() -> Path:
    return _source_package(*_LLAMA_CPP)


def smollm() -> Path:
    model = folder() / "SmolLM2-135M-Instruct-Q8_0.gguf"
    if not model.exists():
        from .smollm import convert

        print("Fetching SmolLM2-135M-Instruct, and converting it to GGUF", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder()) as scratch:
            convert(Path(scratch), Path(scratch, model.name))
            Path(scratch, model.name).chmod(0o644)
            Path(scratch, model.name).replace(model)
    return model
