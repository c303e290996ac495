"""Slowness that no machine here can show, from files as the kernel would have them."""

import dataclasses
import struct

import pytest

from llamawright.core.host.examination import Server, examine, is_server
from llamawright.core.host.probe import Questions, probe
from llamawright.core.host.root import Root
from llamawright.core.layout import Layout
from llamawright.core.sizes import GIB
from llamawright.diagnose.machine import of_machine
from llamawright.diagnose.servers import of_server
from support.samples import write_files
from support.sysroots import CPU_ONLY, MINI_PC, WORKSTATION, nvidia_driver

POLICY, CARD = "sys/devices/system/cpu/cpufreq/policy0", "sys/bus/pci/devices/0000:01:00.0"
SERVER = Server(7, ["--threads", "8"], list(range(16)), None, 0, 0, GIB, "", [], [], [], [], {})


def host_of(tmp_path, files):
    return probe(Root(write_files(tmp_path, files)), Questions(None, None, True, [], [], []))


def kinds(tmp_path, files, modules=()):
    host = host_of(tmp_path, files)
    for number, (size, rated, configured) in enumerate(modules):
        (entry := tmp_path / f"sys/firmware/dmi/entries/17-{number}").mkdir(parents=True)
        (entry / "raw").write_bytes(struct.pack("<BB10xH7xH9xH", 17, 34, size, rated, configured) + b"DIMM\0\0")
    found = examine(Root(tmp_path), Layout(tmp_path), [gpu.address for gpu in host.gpus])
    return {each.kind: each.severity for each in of_machine(host, found, wants_gpu=True)}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, {}),
        ({f"{POLICY}/scaling_governor": "powersave"}, {"governor": "slow"}),
        (
            {
                f"{POLICY}/scaling_governor": "powersave",
                f"{POLICY}/energy_performance_preference": "balance_performance",
            },
            {},
        ),
        (
            {f"{POLICY}/scaling_governor": "powersave", f"{POLICY}/energy_performance_preference": "power"},
            {"governor": "slow"},
        ),
        ({f"{CARD}/current_link_width": "4", f"{CARD}/max_link_width": "16"}, {"pcie-link": "slow"}),
        ({f"{CARD}/current_link_width": "8", f"{CARD}/max_link_width": "16"}, {"pcie-link": "note"}),
        (nvidia_driver("580.196.07", "590.48.01"), {"driver": "fault"}),
    ],
)
def test_the_machines_state(tmp_path, files, expected):
    assert kinds(tmp_path, WORKSTATION | files) == expected


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ([(16384, 5600, 5600)] * 2, set()),
        ([(16384, 5600, 4800)] * 2, {"memory-speed"}),
        ([(16384, 5600, 5600), (0, 0, 0)], {"memory-channels"}),
        ([(16384, 0, 0)], set()),
    ],
)
def test_the_memory_is_only_reported(tmp_path, modules, expected):
    assert kinds(tmp_path, CPU_ONLY, modules) == dict.fromkeys(expected, "note")


@pytest.mark.parametrize(
    ("files", "state", "expected"),
    [
        (CPU_ONLY, {}, []),
        (CPU_ONLY, {"cpus": list(range(28))}, ["e-cores"]),
        (CPU_ONLY, {"quota": 4.0, "argv": []}, ["threads"]),
        (CPU_ONLY, {"swapped": GIB}, ["swapping"]),
        (MINI_PC, {}, ["no-gpu-in-use"]),
        (MINI_PC, {"devices": None}, []),
        (MINI_PC, {"libraries": ["libvulkan_lvp.so"]}, ["software-gpu"]),
        (MINI_PC, {"devices": ["/dev/dri/renderD130"], "libraries": ["libvulkan_lvp.so"]}, []),
        (MINI_PC, {"devices": ["/dev/dri/renderD130"], "model_size": 75 * GIB}, ["gtt-too-small"]),
        (MINI_PC, {"devices": ["/dev/kfd"], "replaced": ["libvulkan_radeon.so"]}, ["library-stale"]),
    ],
)
def test_a_servers_state(tmp_path, files, state, expected):
    host = host_of(tmp_path, files | {"sys/bus/pci/devices/0000:02:00.0/mem_info_gtt_total": str(64 * GIB)})
    found = of_server(host, dataclasses.replace(SERVER, **state), "It", wants_gpu=True)
    assert [each.kind for each in found] == expected


def test_a_server_is_known_under_either_of_upstreams_names():
    commands = ["./llama-server -m a", "/home/me/.local/bin/llama serve -hf a/b", "llama cli -hf a/b", "ollama serve"]
    assert [is_server(command.split()) for command in commands] == [True, True, False, False]
