"""What a node is asked to do, for hardware that the lab lacks."""

import dataclasses
import os

import pytest

from llamawright.core.errors import BadInput, Failure
from llamawright.core.host.facts import Container, Inside
from llamawright.core.host.probe import probe
from llamawright.core.host.proxmox import running_guests
from llamawright.core.host.root import Root
from llamawright.core.plan.node import foresee_guest
from llamawright.core.plan.types import Node
from llamawright.core.proxmox import config
from llamawright.core.proxmox.converge import work_out
from llamawright.core.stored import ContainerRecord
from llamawright.planning import Purpose, make_plan, questions_for, settings_from
from support.samples import write_files
from support.sysroots import OLD_DESKTOP, PROXMOX, gpu, hybrid, nvidia_driver, system

KEY = "ssh-ed25519 AAAA"
NODE = system(gib=32) | PROXMOX
PASCAL = NODE | gpu("10de:1c03", 1, "nvidia") | nvidia_driver("580.95.05")
ABSENT = Container(None, None, {}, {}, None, ContainerRecord(), ["vmbr0"], {"rootdir": ["zfs"], "vztmpl": ["local"]})
OPTIONS = {"hostname": "llm", "tags": "ai;llamawright", "features": "keyctl=1,nesting=1", "memory": "8192"}
OPTIONS |= {
    "net0": "name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:01,ip=dhcp",
    "rootfs": "zfs:subvol-120-disk-0,size=1T",
}
INSIDE = Inside("10.0.0.5", [KEY], [KEY], {"render": 144}, [], has_ssh=True, has_models=True)
RUNNING = dataclasses.replace(ABSENT, options=OPTIONS, raw={"lxc.prlimit.memlock": "64G"}, inside=INSIDE)


@pytest.fixture
def plan_on(tmp_path, model, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def plan_on(files, container=ABSENT, variables=None, **lxc):
        given = {"llama_services": {"chat": {"model": str(model)}}, "llama_lxc": {"node": "pve", "id": 120, **lxc}}
        settings = settings_from(given | (variables or {}), tmp_path, "llm")
        node = probe(Root(write_files(tmp_path / "node", files)), questions_for(settings, models=False))
        node = dataclasses.replace(node, container=container, is_root=True)
        return make_plan(
            foresee_guest(node, settings, settings.lxc), settings, Purpose(preview=True), Node(node, [KEY])
        )

    return plan_on


@pytest.fixture
def add_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def add_command(name, script):
        (write_files(tmp_path / "bin", {name: f"#!/bin/sh\n{script}\n"}) / name).chmod(0o755)

    return add_command


def test_pascal_gets_a_template_with_its_toolkit_and_the_nodes_own_libraries(plan_on):
    planned = plan_on(PASCAL)
    assert planned.obstacles == []
    assert "from ubuntu-24.04" in " ".join(planned.node.steps)
    assert planned.node.work.container.devices == [f"/dev/nvidia{end}" for end in ("0", "ctl", "-uvm", "-uvm-tools")]
    assert (planned.node.work.packages, planned.node.work.driver_packages) == ([], [])
    assert "cuda-nvcc-12-9" in planned.work.packages
    installer = planned.work.driver.installer
    assert ("580.95.05.run" in installer.url, installer.sha256) == (True, f"{installer.url}.sha256sum")
    assert "--no-kernel-modules" in installer.arguments
    (unit,) = planned.node.work.tuning.files.values()
    assert "Before=pve-guests.service" in unit
    assert "nvidia-modprobe -c 0 -u" in unit


def test_a_node_without_a_driver_gets_that_and_no_toolkit(plan_on):
    work = plan_on(NODE | gpu("10de:1c03", 1, "nouveau")).node.work
    assert (work.driver.installer is not None, work.driver.block_nouveau) == (True, True)
    assert not [name for names in work.driver_packages for name in names if "cuda" in name]


def test_libraries_that_match_the_node_are_left_alone(plan):
    assert plan(OLD_DESKTOP).work.driver.installer is None


def test_rocm_needs_kfd_too_and_the_cpu_needs_nothing(plan_on):
    files = NODE | gpu("1002:1900", 0, "amdgpu")
    assert plan_on(files, variables={"llama_backend": "rocm"}).node.work.container.devices == [
        "/dev/kfd",
        "/dev/dri/renderD128",
    ]
    assert plan_on(files, variables={"llama_backend": "cpu"}).node.work.container.devices == []


def test_a_few_cores_of_a_hybrid_cpu_are_performance_cores(plan_on):
    files = system(cores=28) | hybrid(8, 12) | PROXMOX
    assert plan_on(files, cores=6).node.work.container.raw["lxc.cgroup2.cpuset.cpus"] == "0,2,4,6,8,10"
    assert "lxc.cgroup2.cpuset.cpus" not in " ".join(plan_on(files, RUNNING, cores=6).node.steps)


def test_pending_changes_are_built_on(plan_on):
    options = OPTIONS | {"dev3": "/dev/dri/renderD128,gid=144", "features": "keyctl=1"}
    inside = dataclasses.replace(INSIDE, devices=["/dev/dri/renderD128"])
    container = dataclasses.replace(
        RUNNING, options=options, inside=inside, pending={"dev3": None, "features": "fuse=1"}
    )
    wanted = plan_on(NODE | gpu("1002:1900", 0, "amdgpu"), container).node.work.container
    assert [change.make.args for change in work_out(container, wanted).items[:2]] == [
        ("dev3", "/dev/dri/renderD128,gid=144"),
        ("features", "fuse=1,nesting=1"),
    ]


@pytest.mark.parametrize(
    ("version", "runtime", "container", "is_refused"),
    [
        ("6.0.5-1", "docker", ABSENT, True),
        ("6.0.5-2", "docker", ABSENT, False),
        ("6.0.5-1", "systemd", ABSENT, False),
        ("6.0.5-1", "docker", RUNNING, False),
    ],
)
def test_no_container_is_made_for_a_docker_that_could_not_start(plan_on, version, runtime, container, is_refused):
    status = {"var/lib/dpkg/status": f"Package: lxc-pve\nStatus: install ok installed\nVersion: {version}\n"}
    obstacles = plan_on(NODE | status, container, {"llama_runtime": runtime}).obstacles
    assert any("lxc-pve 6.0.5-1" in obstacle for obstacle in obstacles) == is_refused


def test_host_settings_go_to_the_node(plan_on):
    planned = plan_on(NODE, RUNNING, {"llama_swappiness": 1})
    assert ("Set vm.swappiness to 1" in planned.node.steps, planned.work.tuning.steps) == (True, [])


def test_an_existing_container_keeps_what_the_settings_do_not_name(plan_on):
    assert plan_on(NODE, RUNNING).node.steps == []
    planned = plan_on(NODE, RUNNING, memory=4096, disk="500G", cores=2, vlan=7)
    assert planned.node.steps == ["Set net0 to name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:01,ip=dhcp,tag=7"]
    assert sum("nothing is shrunk" in note for note in planned.notes) == 3


def test_a_disk_that_did_not_grow_is_a_failure_though_pct_exits_with_0(plan_on, add_command, tmp_path, monkeypatch):
    (file := tmp_path / "120.conf").write_text(f"rootfs: {OPTIONS['rootfs']}\n")
    monkeypatch.setattr(config, "config_file", lambda _: file)
    (grow,) = work_out(RUNNING, plan_on(NODE, RUNNING, disk="2T").node.work.container).items
    add_command("pct", "echo 'error resizing volume: Insufficient free space' >&2")
    with pytest.raises(Failure, match=r"rootfs of container 120.*Insufficient free space"):
        grow.make()
    add_command("pct", f'test "$*" = "resize 120 rootfs 2048G" && sed -i s/1T/2T/ {file}')
    grow.make()
    assert file.read_text().endswith("size=2T\n")


def test_the_guests_that_a_reboot_would_stop_include_a_machine_without_a_name(add_command):
    machines = "VMID NAME STATUS  100 router running  101 'VM 101' running  102 'VM 102' stopped"
    add_command("qm", f"printf '%10s %-20s %-10s 512 32.00 0\\n' {machines}")
    add_command("pct", "printf '%-10s %-10s %-12s %-20s\\n' VMID Status Lock Name  120 running backup llm")
    assert running_guests() == ["100 (router)", "101 (VM 101)", "120 (llm)"]


@pytest.mark.parametrize(
    ("container", "lxc", "expected"),
    [
        (dataclasses.replace(ABSENT, taken_by="a virtual machine on pve2"), {}, "belongs to a virtual machine"),
        (ABSENT, {"storage": "zsf"}, "no storage zsf"),
        (ABSENT, {"bridge": "vmbr1"}, "no bridge vmbr1"),
        (ABSENT, {"ip": "10.0.0.5/24"}, "llama_lxc.gateway"),
        (RUNNING, {"models_disk": 64}, "would hide"),
        (dataclasses.replace(RUNNING, options=OPTIONS | {"lock": "backup"}), {"memory": "16G"}, "locked (backup)"),
    ],
)
def test_an_obstacle_on_the_node_is_named(plan_on, container, lxc, expected):
    assert expected in plan_on(NODE, container, **lxc).obstacles[0]


@pytest.mark.parametrize(
    ("lxc", "message"),
    [
        ({"id": 5}, r"llama_lxc\.id"),
        ({"node": None}, "must name a node"),
        ({"memroy": 1}, "Did you mean memory"),
        ({"memory": 16}, "less than 256M"),
        ({"ip": "10.0.0.5"}, "as in 10.0.0.5/24"),
        ({"bridge": "vmbr0,firewall=0"}, r"llama_lxc\.bridge"),
        ({"unprivileged": True}, "cannot change"),
        ({"hostname": "db", "adopt": True}, "is llm, not db"),
    ],
)
def test_a_bad_container_setting_is_refused(plan_on, lxc, message):
    with pytest.raises(BadInput, match=message):
        plan_on(NODE, RUNNING, **lxc)
