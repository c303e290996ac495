import os
import tempfile
from pathlib import Path

import pytest

from devtools import kit
from devtools.lab.guest import Guest, why_no_guests
from devtools.lab.images import build_cache, lab_folder
from llamawright.core.host.root import Root
from llamawright.core.host.system import read_packages
from support.command import Command
from support.runtimes import ContainerGuest, base_root, import_base
from support.samples import commit_all, git


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker("lab")


@pytest.fixture(scope="session")
def new_guest():
    if reason := why_no_guests():
        pytest.skip(reason)
    return Guest


@pytest.fixture(scope="session")
def local_compiler():
    """Tests install nothing on the machine that runs them."""
    needed = {"g++", "cmake", "ninja-build", "libssl-dev", "ccache", "curl", "ca-certificates"}
    if missing := needed - set(read_packages(Root(Path("/"))) or []):
        pytest.skip(f"building here needs: apt-get install {' '.join(sorted(missing))}")


@pytest.fixture
def prefix():
    """Unlike tmp_path, open to the build's user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder, "a préfix")


@pytest.fixture(scope="session")
def shared_cache():
    return build_cache()


@pytest.fixture(scope="session")
def engine_git():
    """llama.cpp as a git remote, with the tag v1. A guest can see this machine's GPU, but not use it."""

    def publish(repository):
        commit_all(tree := kit.unpacked(kit.llama_cpp_source(), repository.with_name("tree")))
        git(tree, "tag", "--annotate", "--message=v1", "v1")
        git(tree, "clone", "--bare", ".", repository)

    repository = kit.made_once(lab_folder() / f"{kit.llama_cpp_source().name}.git", publish)
    return {"llama_source": repository.as_uri(), "llama_ref": "v1", "llama_backend": "cpu"}


@pytest.fixture(scope="session")
def build_for(new_guest, shared_cache, tmp_path_factory):
    """Leaves a build in the controller's cache, for a machine that cannot compile: it is emulated, or has no apt."""

    def build_for(machine, variables):
        lw = Command(tmp_path_factory.mktemp("build"), shared_cache)
        in_image = "llama_base_image" in variables
        with ContainerGuest(share=[base_root()]) if in_image else new_guest() as guest:
            if in_image:
                guest.install("podman", "crun")
                import_base(guest, "podman", base_root())
                variables = variables | {"llama_runtime": "podman"}
            cpus = machine.run("cat /proc/cpuinfo").encode()
            guest.run("cat > /run/cpuinfo && mount --bind /run/cpuinfo /proc/cpuinfo", stdin=cpus)
            lw.configure({**guest.variables(), **variables})
            if any(step.startswith("Compile") for step in lw("plan", "--json").host["steps"]):
                lw("build")

    return build_for
