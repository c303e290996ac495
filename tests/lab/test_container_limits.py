"""Containers on a kernel of their own, where every limit is real."""

import shutil

import pytest

from devtools.lab.images import small_service
from llamawright.core.sizes import GIB
from support.command import Command
from support.containers import Site
from support.memory import covers_the_model
from support.node import ProxmoxMachine
from support.runtimes import BASE, SERVER, send_base
from support.vm import VirtualMachine

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("qemu-system-x86_64"), reason="needs: apt-get install qemu-system-x86"),
]

LIMITS = f"cd /sys/fs/cgroup$(cut -d: -f3 {SERVER}/cgroup); cat memory.max memory.swap.max cpuset.cpus"


@pytest.fixture
def variables(engine_git):
    tuning = {"llama_memlock": True, "llama_memory_max": "1G", "llama_services": {"chat": small_service()}}
    return engine_git | tuning | {"llama_base_image": BASE, "ansible_timeout": 120}


def test_the_model_is_locked_and_the_cgroup_has_the_limits(build_for, variables, shared_cache, tmp_path):
    with VirtualMachine() as vm:
        build_for(vm, variables)
        lw = Command(tmp_path, shared_cache)
        vm.run("systemctl start docker")
        for tool in ("docker", "podman"):
            send_base(vm, tool)
            lw.configure(vm.variables() | variables | {"llama_runtime": tool, "llama_cpus": "1"})
            assert "MiB is locked" in lw("up").err
            assert covers_the_model(vm.run(f"cat {SERVER}/status"))
            assert vm.run(LIMITS).split() == [str(GIB), "0", "1"]
        assert vm.run("docker ps --all --quiet") == ""


def test_docker_in_an_unprivileged_lxc_locks_through_every_layer(build_for, variables, shared_cache, tmp_path):
    with ProxmoxMachine(with_docker=True) as node:
        build_for(node, variables)
        site = Site(node, Command(tmp_path, shared_cache), variables | {"llama_runtime": "docker"})
        # An overlay cannot keep its changes on the overlay that is the container's root here.
        options = (
            "--hostname llm --unprivileged 1 --features nesting=1 --memory 2048 --mp0 local-lvm:8,mp=/var/lib/docker"
        )
        address = node.add_container(120, options)
        send_base(node, "pct exec 120 -- docker")

        site.configure({"llama_lxc": None, "ansible_host": address})
        run = site.lw.attempt("up", "--limit", "llm", "--accept-new-host-keys")
        run.assert_refused("the LXC may lock only 8 MiB", "lxc.prlimit.memlock: unlimited")

        site.configure(adopt=True)
        site.lw("up", "--yes")
        assert site.config().live.options["features"] == "nesting=1,keyctl=1"
        assert covers_the_model(site.inside(f"cat {SERVER}/status"))
        assert site.inside(LIMITS).split()[:2] == [str(GIB), "0"]
