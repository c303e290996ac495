"""The RAM that AMD's driver maps to a GPU: how much, for which backend, and what is kept out of it."""

import re

import pytest

from llamawright.core.sizes import GIB
from support.plans import command, used
from support.sysroots import MINI_PC, WORKSTATION, gpu, system

BOX_C = WORKSTATION | {"nvidia-smi.csv": "00000000:01:00.0, 8.6, 12288, 12288\n"}


def radeon(ram, own, device="1002:1900"):
    """Sizes are in GiB. `own` is a card's memory, or what the BIOS gives an iGPU."""
    sizes = {"vram": own * GIB, "gtt": ram * GIB // 2}
    told = {f"sys/bus/pci/devices/0000:02:00.0/mem_info_{name}_total": str(size) for name, size in sizes.items()}
    return system(gib=ram) | gpu(device, 2, "amdgpu") | told


@pytest.mark.parametrize(
    ("backend", "ram", "own", "size", "outside_ram", "raises"),
    [("vulkan", 40, 8, 44, 8, True), ("rocm", 40, 8, 36, 0, True), ("rocm", 32, 32, 32, 32, False)],
)
def test_only_vulkan_adds_the_bios_share_to_mapped_ram(plan, models, backend, ram, own, size, outside_ram, raises):
    planned = plan(radeon(ram, own), chat=models["moe"], llama_backend=backend)
    on_gpu, in_ram = planned.memory
    assert on_gpu.size == size * GIB
    assert in_ram.services["chat"]["iGPU"] == max(0, used(on_gpu) - outside_ram * GIB)
    assert bool(planned.work.tuning.wishes.gpu_memory) == raises


def test_the_limit_that_the_plan_counts_on_is_set_beside_a_large_bios_share(plan, models):
    planned = plan(radeon(15, 16), chat=models["moe"] | {"context": "256k"})
    assert used(planned.memory[0]) > (16 + 7.5) * GIB
    assert planned.work.tuning.wishes.gpu_memory == planned.memory[0].size - 16 * GIB


def test_the_cpus_weights_are_kept_out_of_amds_capped_memory(plan, models):
    def flags(files, chat, **variables):
        return re.findall(r"--no-host|--(?:no-)?repack", command(plan(files, chat=chat, **variables)))

    with_card = radeon(94, 16, "1002:747e")
    assert flags(MINI_PC, {}) == flags(with_card, models["huge"]) == ["--no-host", "--no-repack"]
    assert flags(MINI_PC, {"repack": True}) == ["--no-host", "--repack"]
    assert flags(with_card, models["moe"]) == flags(MINI_PC, {}, llama_backend="rocm") == []
    assert flags(BOX_C, models["huge"], llama_backend="vulkan") == []


def test_an_igpus_share_counts_as_ram(plan, models):
    on_gpu, in_ram = plan(MINI_PC, chat=models["huge"]).memory
    assert used(on_gpu) == in_ram.services["chat"]["iGPU"] > 69 * GIB
    assert "of RAM" in plan(system(gib=64) | gpu("1002:1900", 2, "amdgpu"), chat=models["huge"]).obstacles[0]
