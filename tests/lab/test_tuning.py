"""Tuning on a kernel of its own, read back from that kernel. The tests run in order."""

import shutil
from dataclasses import dataclass

import pytest

from devtools import kit
from devtools.lab.images import small_service
from devtools.lab.machine import wait_until
from llamawright.core.sizes import MIB
from support.command import Command
from support.containers import Site
from support.fleet import UNIT
from support.memory import covers_the_model, kilobytes
from support.node import ProxmoxMachine
from support.vm import VirtualMachine

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("qemu-system-x86_64"), reason="needs: apt-get install qemu-system-x86"),
]

PROCESS = f"/proc/$(systemctl show --value -p MainPID {UNIT})"
KERNEL = (
    "cat /proc/sys/vm/swappiness /proc/sys/vm/nr_hugepages /sys/kernel/mm/transparent_hugepage/enabled; "
    "swapon --noheadings --show=NAME | sort"
)
THEIR_SWAP = "fallocate -l 64M /swap; chmod 600 /swap; mkswap /swap; echo '/swap none swap sw' >> /etc/fstab"


@dataclass
class Box:
    vm: VirtualMachine
    lw: Command
    engine: dict

    def configure(self, **variables):
        services = {"chat": small_service()}
        self.lw.configure(
            {**self.vm.variables(), "ansible_timeout": 120, **self.engine, "llama_services": services, **variables}
        )

    def kernel(self):
        return self.vm.run(KERNEL).splitlines()

    def process(self):
        return self.vm.run(f"cat {PROCESS}/status {PROCESS}/smaps_rollup")

    def limits(self):
        return self.vm.run(f"cd /sys/fs/cgroup/system.slice/{UNIT}; cat memory.max memory.swap.max").split()

    def reboot(self):
        self.vm.reboot()
        wait_until(lambda: "ok" in self.vm.run("curl -s 127.0.0.1:8080/health", check=False), "the service", 600)


@pytest.fixture(scope="class")
def box(build_for, engine_git, shared_cache, tmp_path_factory):
    with VirtualMachine("transparent_hugepage=never") as vm:
        build_for(vm, engine_git)
        vm.run(f"{THEIR_SWAP}; swapon -a")
        box = Box(vm, Command(tmp_path_factory.mktemp("tuning"), shared_cache), engine_git)
        box.untuned = box.kernel()
        yield box


class TestOneMachine:
    def test_by_default_the_service_is_tuned_and_the_host_is_not(self, box):
        box.configure()
        assert "MiB is locked" in box.lw("up").err
        assert covers_the_model(box.process())
        ceiling, swap = box.limits()
        assert (2000 * MIB < int(ceiling) < 2600 * MIB, swap) == (True, "0")
        assert box.kernel() == box.untuned == ["60", "0", "always madvise [never]", "/swap"]

    def test_host_settings_hold_before_and_after_a_reboot(self, box):
        box.configure(
            llama_swappiness=7,
            llama_host_swap="off",
            llama_huge_pages="transparent",
            llama_memory_max="1G",
            llama_cpus="1",
            llama_users=["guest"],
        )
        assert "+vm.swappiness = 7" in box.lw("tune-os", "--check").out
        assert box.kernel() == box.untuned
        box.lw("tune-os")
        for reboot in (box.reboot, None):
            assert box.kernel() == ["7", "0", "always [madvise] never"]
            assert box.limits() == [str(1024 * MIB), "0"]
            assert covers_the_model(process := box.process())
            assert kilobytes(process, "AnonHugePages") > 20_000
            assert "Cpus_allowed_list:\t1\n" in process
            assert box.vm.run("runuser -u guest -- sh -c 'ulimit -l'") == "unlimited\n"
            if reboot:
                reboot()
        assert box.lw("up", "--json").host["changed"] is False

    def test_the_layer_that_blocks_locking_is_named(self, box):
        drop_in = f"/etc/systemd/system/{UNIT}.d"
        box.vm.run(f"mkdir {drop_in}; printf '[Service]\\nLimitMEMLOCK=64K\\n' > {drop_in}/mine.conf")
        box.configure(llama_memlock=True)
        box.lw.attempt("up").assert_refused("the unit may lock only 64 KiB", "was restored", status=1)
        assert "note: chat: the model is not locked" in box.lw("status").out
        box.vm.run(f"rm -r {drop_in}")
        assert box.kernel() == box.untuned

    def test_a_pool_and_a_swap_file_hold_before_and_after_a_reboot(self, box, build_for):
        ik = {
            "llama_engine": "ik_llama",
            "llama_source": kit.ik_llama_source(),
            "llama_ref": None,
            "llama_backend": "cpu",
        }
        build_for(box.vm, ik)
        box.configure(**ik, llama_huge_pages="reserved", llama_host_swap="100M", llama_swappiness=7)
        box.lw("up")
        for reboot in (box.reboot, None):
            assert box.kernel() == ["7", "17", "always madvise [never]", "/swap", "/var/lib/llamawright/swap"]
            assert covers_the_model(box.process(), "HugetlbPages")
            if reboot:
                reboot()

    def test_uninstall_restores_what_is_still_ours(self, box):
        box.vm.run("sysctl vm.swappiness=33")
        box.lw("uninstall", "--yes", "--models")
        assert box.kernel() == ["33", *box.untuned[1:]]
        assert box.vm.run("find /etc /opt /var/lib -iname '*llama*'") == ""


def test_locking_in_an_unprivileged_lxc(build_for, engine_git, shared_cache, tmp_path):
    with ProxmoxMachine() as node:
        build_for(node, engine_git)
        site, chat = (
            Site(node, Command(tmp_path, shared_cache), engine_git),
            small_service(),
        )
        address = node.add_container(120, "--hostname llm --unprivileged 1 --features nesting=1 --memory 2048")
        locking = {"llama_services": {"chat": chat}, "llama_memlock": True, "llama_swappiness": 7}

        site.configure({**locking, "llama_lxc": None, "ansible_host": address})
        run = site.lw.attempt("up", "--limit", "llm", "--accept-new-host-keys")
        run.assert_refused("the LXC may lock only 8 MiB", "lxc.prlimit.memlock: unlimited")

        site.configure(locking, adopt=True)
        site.lw("up", "--yes")
        assert covers_the_model(site.inside(f"cat {PROCESS}/status"))
        assert node.run("cat /proc/sys/vm/swappiness") == "7\n"

        node.run("sed -i /prlimit/d /etc/pve/lxc/120.conf; pct reboot 120")
        node.address_of(120)
        site.lw.attempt("restart").assert_refused("VmLck is 0", "the LXC may lock only 8 MiB", status=1)

        site.lw("uninstall", "--yes")
        assert (
            node.run("cat /proc/sys/vm/swappiness; find /etc /var/lib/llama* -iname '*llama*'", check=False) == "60\n"
        )
