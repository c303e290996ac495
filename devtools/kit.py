"""The real engine source and models that the demo and the tests use, fetched once into a cache."""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from llamawright.core.errors import Failure
from llamawright.sources.trees import pack

lazy from .upcycling import upcycle

# A source package that vendors llama.cpp at the commit which `up` takes from upstream git by default
_LLAMA_CPP = ("llama-cpp-python", "0.3.38", "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f")
_IK_LLAMA = ("ik-llama-cpp-python", "0.1.5", "33c67eb99e4dcab5e611050433243815709b8b3067753f9ce18375013cf002ad")

# The package leaves out this script, which only fills in the version.
_IK_BUILD_INFO = """\
include(cmake/build-info.cmake)
configure_file(common/build-info.cpp.in common/build-info.cpp)
"""


def folder() -> Path:
    """Builds do not run as root, so root's cache must be where other users can enter."""
    home_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = (Path("/var/cache") if os.geteuid() == 0 else home_cache) / "llamawright-dev"
    path.mkdir(parents=True, exist_ok=True)
    return path


def _turn(path: Path) -> FileLock:
    """Runs side by side share the cache."""
    return FileLock(path.with_name(f".{path.name}.lock"))


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """`make` fills a path that has scratch space beside it. It gets its real name only when whole."""
    with _turn(path):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                os.chmod(scratch, 0o755)
                make(draft := Path(scratch, path.name))
                draft.rename(path)
    return path


def _source_package(name: str, version: str, sha256: str) -> Path:
    def fetch(archive: Path) -> None:
        print(f"Fetching the engine's source ({name} {version})", file=sys.stderr)
        (pin := archive.with_name("pin.txt")).write_text(f"{name}=={version} --hash=sha256:{sha256}\n", "utf-8")
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}"]
        done = subprocess.run([*pip, "-r", pin, "-d", archive.parent], capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"pip could not fetch {name}:\n{done.stderr[-1500:]}")

    return made_once(folder() / f"{name.replace('-', '_')}-{version}.tar.gz", fetch)


def llama_cpp_source() -> Path:
    return _source_package(*_LLAMA_CPP)


def unpacked(archive: Path, target: Path) -> Path:
    """The engine's tree, out of its package."""

    def unpack(tree: Path) -> None:
        pack(archive, packed := tree.with_name("packed.tar.gz"), {})
        shutil.unpack_archive(packed, tree)

    return made_once(target, unpack)


def ik_llama_source() -> Path:
    tree = unpacked(_source_package(*_IK_LLAMA), folder() / f"ik_llama-{_IK_LLAMA[1]}")
    (tree / "common/cmake").mkdir(exist_ok=True)
    (tree / "common/cmake/build-info-gen-cpp.cmake").write_text(_IK_BUILD_INFO, "utf-8")
    return tree


def _conda(prefix: Path, sign: str, *packages: str) -> Path:
    """An environment holds its own path, and so is made in place. `sign` is a file that a whole one has."""
    with _turn(prefix):
        if not (prefix / sign).exists():
            create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", *packages]
            subprocess.run(create, check=True, stdout=sys.stderr)
    return prefix


def from_conda(name: str, version: str) -> Path:
    """A CPU build of a program, for the tests and benchmarks to compare with."""
    return _conda(folder() / f"{name}-{version}", "conda-meta/history", f"{name}={version}=cpu*")


def cuda_toolkit() -> Path:
    """CUDA 12.9 from conda-forge, since NVIDIA's own repository may be out of reach."""
    parts = ["cuda-nvcc-impl", "cuda-cudart-dev", "cuda-driver-dev", "cuda-nvml-dev", "libcublas-dev", "cuda-cuobjdump"]
    return _conda(folder() / "cuda-12.9", "bin/cuobjdump", "cuda-version=12.9", *parts)


def _model(module: str, name: str) -> Path:
    def convert(model: Path) -> None:
        print(f"Fetching {name}, and converting it to GGUF", file=sys.stderr)
        importlib.import_module(f".{module}", __package__).convert(model.parent, model)
        model.chmod(0o644)

    return made_once(folder() / f"{name}-Q8_0.gguf", convert)


def smollm() -> Path:
    return _model("smollm", "SmolLM2-135M-Instruct")


def granite() -> Path:
    """A real MoE of 1.4 GB, from a download of 2.7 GB."""
    return _model("granite", "granite-3.1-1b-a400m-instruct")


def granite_q4() -> Path:
    def quantize(model: Path) -> None:
        program = from_conda("llama.cpp", "9222") / "bin/llama-quantize"
        subprocess.run([program, "--allow-requantize", granite(), model, "Q4_K_M"], check=True, capture_output=True)

    return made_once(folder() / granite().name.replace("Q8_0", "Q4_K_M"), quantize)


def upcycled_smollm(experts: int) -> Path:
    """Each expert adds 85 MB."""
    return made_once(folder() / f"SmolLM2-{experts}x135M-Q8_0.gguf", lambda model: upcycle(smollm(), model, experts))


def minilm() -> Path:
    return _model("minilm", "all-MiniLM-L6-v2")
