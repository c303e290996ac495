"""Backends, toolkits and compile jobs, for five real set-ups and for hardware beyond them."""

import dataclasses
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamawright.core.errors import BadInput
from llamawright.core.host.facts import Memory
from llamawright.core.host.gpus import parse_nvidia_smi
from llamawright.core.host.probe import Questions, probe
from llamawright.core.host.root import Root
from llamawright.core.plan.parallelism import plan_jobs
from llamawright.core.sizes import GIB, MIB
from support import sysroots
from support.sysroots import UBUNTU, cuda, gpu, nvidia_driver, rocm, system


def options(planned):
    (build,) = planned.builds
    return dict(argument[2:].split("=", 1) for argument in build.recipe.cmake_args)


def command(planned):
    return " ".join(planned.services["chat"].argv)


def test_an_old_desktop_gets_cuda_12_although_its_driver_offers_13(plan):
    planned = plan(sysroots.OLD_DESKTOP | cuda("13.0", 15), chat={"kv_cache": "q4_0"})
    assert options(planned).items() >= {
        ("CMAKE_CUDA_COMPILER", "/usr/local/cuda-12.9/bin/nvcc"),
        ("CMAKE_CUDA_ARCHITECTURES", "61-real"),
        ("GGML_CUDA_FA_QUANTS", "q4_0-q4_0"),
    }
    assert {"cuda-nvcc-12-9", "cuda-nvml-dev-12-9"} <= set(planned.work.packages)
    assert "Pin-Priority: 90" in planned.work.files["/etc/apt/preferences.d/llamawright-nvidia.pref"]
    assert "--threads 4 --device CUDA0" in command(planned)
    assert (planned.work.driver_packages, planned.obstacles) == ([], [])


def test_a_gaming_laptop_runs_ik_llama_on_its_card(plan):
    planned = plan(sysroots.GAMING_LAPTOP, llama_engine="ik_llama", chat={"kv_cache": "q8_0/q4_0"})
    assert options(planned).items() >= {("CMAKE_CUDA_ARCHITECTURES", "75-real"), ("GGML_CUDA_FA_ALL_QUANTS", "ON")}
    assert "--threads 6 --n-gpu-layers 999 --fit --fit-margin 1024 --jinja" in command(planned)
    assert "--override-tensor none=CUDA0 --version" in planned.services["chat"].release.launcher
    by_hand = plan(sysroots.GAMING_LAPTOP, llama_engine="ik_llama", chat={"extra_args": ["-cmoe"]})
    assert "--fit" not in command(by_hand)


def test_a_workstation_keeps_its_toolkit_and_does_not_run_out_of_memory(plan):
    planned = plan(sysroots.WORKSTATION)
    assert options(planned).items() >= {
        ("CMAKE_CUDA_COMPILER", "/usr/bin/nvcc"),
        ("CMAKE_CUDA_HOST_COMPILER", "/usr/bin/g++-12"),
        ("CMAKE_CUDA_ARCHITECTURES", "86-real"),
    }
    assert ("g++-12" in planned.work.packages, planned.work.files) == (True, {})
    assert 8 <= planned.builds[0].jobs.most <= 20
    assert "--threads 8" in command(planned)
    assert {f"/usr/local/bin/llama-{name}-cuda" for name in ("server", "cli", "bench")} == set(planned.work.links)


def test_a_cpu_box_gets_its_instructions_in_both_engines(plan):
    planned = plan(sysroots.CPU_ONLY)
    assert (planned.builds[0].recipe.backend, options(planned)["GGML_AVX_VNNI"]) == ("cpu", "ON")
    assert "--threads 8" in command(planned)
    assert "PrivateDevices=yes" in planned.services["chat"].release.launcher
    assert "-mavxvnni" in options(plan(sysroots.CPU_ONLY, llama_engine="ik_llama"))["CMAKE_CXX_FLAGS"]


def test_a_mini_pc_gets_vulkan_and_the_group_of_its_render_node(plan):
    planned = plan(sysroots.MINI_PC, lambda host: dataclasses.replace(host, device_groups={"/dev/dri/renderD130": 992}))
    unit = planned.services["chat"].release.launcher
    assert options(planned)["GGML_VULKAN"] == "ON"
    assert {"glslc", "spirv-headers", "libvulkan-dev", "mesa-vulkan-drivers"} <= set(planned.work.packages)
    assert ("SupplementaryGroups=992" in unit, "PrivateDevices" in unit) == (True, False)
    assert "--device Vulkan0" in command(planned)


@pytest.mark.parametrize(
    ("toolkit", "target", "override"),
    [
        (rocm("7.2", "gfx1100", "gfx1102", "gfx1103"), "gfx1103", None),
        (rocm("6.4", "gfx1100", "gfx1102"), "gfx1102", "11.0.2"),
        (rocm("7.1", "gfx1100", "gfx1151"), "gfx1100", "11.0.0"),
        (rocm("5.7", "gfx1100"), "gfx1103", None),
    ],
)
def test_rocm_matches_its_target_and_override_to_rocblas(plan, toolkit, target, override):
    planned = plan(sysroots.MINI_PC | toolkit, llama_backend="rocm")
    assert options(planned)["GPU_TARGETS"] == target
    assert planned.services["chat"].env.get("HSA_OVERRIDE_GFX_VERSION") == override
    assert ("amdrocm10.1-gfx1103" in planned.work.packages) == ("5.7" in str(toolkit))


@pytest.mark.parametrize(
    ("gpus", "backend", "targets", "devices"),
    [
        (gpu("10de:1380"), "cuda", "50-real", "CUDA0"),
        (gpu("10de:2b85"), "cuda", "120-real", "CUDA0"),
        (gpu("10de:1b38", pci_class="0x030200") | gpu("10de:2684", 2), "cuda", "61-real;89-real", "CUDA0,CUDA1"),
        (gpu("1002:164e") | gpu("10de:2204", 2), "cuda", "86-real", "CUDA0"),
        (gpu("10de:2204", driver="vfio-pci") | gpu("1002:15bf", 2), "vulkan", None, "Vulkan0"),
        (gpu("1002:1586", pci_class="0x038000"), "vulkan", None, "Vulkan0"),
        (gpu("1002:150e") | gpu("8086:e20b", 2), "vulkan", None, "Vulkan0"),
        (gpu("1002:164e") | gpu("1002:744c", 2), "vulkan", None, None),
        (gpu("8086:4680"), "vulkan", None, "Vulkan0"),
        (gpu("8086:0412"), "cpu", None, None),
        (gpu("1a03:2000") | gpu("102b:0536", 2) | gpu("1002:515e", 3), "cpu", None, None),
        (gpu("10de:128b") | gpu("10de:0e0f", 2, pci_class="0x040300"), "cpu", None, None),
    ],
)
def test_auto_from_pci_ids_alone(plan, gpus, backend, targets, devices):
    planned = plan(system(UBUNTU) | gpus)
    argv = planned.services["chat"].argv
    assert (planned.builds[0].recipe.backend, options(planned).get("CMAKE_CUDA_ARCHITECTURES")) == (backend, targets)
    assert (argv[argv.index("--device") + 1] if "--device" in argv else None) == devices


def test_cuda_12_is_packed_for_old_drivers_if_the_source_has_that_option(plan):
    planned = plan(system(UBUNTU) | gpu("10de:1c03"))
    assert options(planned)["GGML_CUDA_COMPRESSION_MODE"] == "default"
    assert "GGML_CUDA_COMPRESSION_MODE" not in planned.builds[0].required_options
    assert "GGML_CUDA_COMPRESSION_MODE" not in options(plan(system() | gpu("10de:2504")))  # CUDA 13


@pytest.mark.parametrize(
    ("device", "words"), [("10de:21c4", "tensor cores"), ("10de:1f82", "tensor cores"), ("8086:4680", "backend: cpu")]
)
def test_a_gpu_on_which_the_default_is_slow_gets_a_note(plan, device, words):
    assert any(words in note for note in plan(system(UBUNTU) | gpu(device)).notes)
    assert not any(words in note for note in plan(system(UBUNTU) | gpu("10de:1f08")).notes)


def test_services_that_share_a_card_of_unknown_size_get_a_note(plan, model):
    services = {"a": {"model": str(model)}, "b": {"model": str(model), "port": 8081}}
    arc = partial(plan, system() | gpu("8086:56a0"), llama_services=services)
    assert sum("each may take it all" in note for note in arc().notes) == 1
    assert not any("each may take it all" in note for note in arc(llama_gpu_memory="16G").notes)


def test_the_drivers_word_names_a_gpu_that_we_do_not_know(plan):
    files = system() | gpu("1002:7fff", 0xC5, "amdgpu")
    with pytest.raises(BadInput, match=r"1002:7fff.*llama_gpu_archs"):
        plan(files, llama_backend="rocm")
    files["sys/class/kfd/kfd/topology/nodes/1/properties"] = "gfx_target_version 90010\nlocation_id 50432\ndomain 0"
    assert options(plan(files, llama_backend="rocm"))["GPU_TARGETS"] == "gfx90a"
    rows = "00000000:0A:00.0, 12.0\n00000000:0B:00.0, [N/A]\n"
    assert parse_nvidia_smi(rows) == {"0000:0a:00.0": "sm_120"}


@pytest.mark.parametrize(
    ("files", "nvcc", "compiler"),
    [
        (system() | gpu("10de:2504"), "/usr/local/cuda-13.1", "g++"),
        (system() | gpu("10de:1c03"), "/usr", "g++-13"),
        (system(("debian", "12")) | gpu("10de:2b85") | cuda("12.4", 13), "/usr/local/cuda-12.9", "g++"),
        (
            system(UBUNTU) | gpu("10de:2504") | nvidia_driver("550.54") | cuda("13.0", 15) | cuda("12.6", 13),
            "/usr/local/cuda-12.6",
            "g++",
        ),
        (system(("ubuntu", "26.04")) | gpu("10de:2504"), "/usr/local/cuda-13.3", "g++"),
    ],
)
def test_the_toolkit_suits_the_gpu_the_driver_and_the_system(plan, files, nvcc, compiler):
    chosen = options(plan(files))
    assert (chosen["CMAKE_CUDA_COMPILER"], chosen["CMAKE_CUDA_HOST_COMPILER"]) == (
        f"{nvcc}/bin/nvcc",
        f"/usr/bin/{compiler}",
    )


@pytest.mark.parametrize("backend", ["cuda", "rocm", "vulkan"])
def test_an_empty_sysroot_is_no_reason_to_refuse(plan, backend):
    planned = plan({}, llama_backend=backend)
    assert (planned.builds[0].recipe.backend, planned.obstacles) == (backend, [])


def test_services_share_one_build_with_their_cache_types(plan, model):
    services = {
        name: {"model": str(model), "port": port, "kv_cache": name} for port, name in enumerate(["q8_0", "q4_0"], 8080)
    }
    assert options(plan(sysroots.WORKSTATION, llama_services=services))["GGML_CUDA_FA_QUANTS"] == "q4_0-q4_0;q8_0-q8_0"


def test_the_users_cmake_options_replace_or_drop_ours(plan):
    chosen = options(plan(sysroots.CPU_ONLY, llama_cmake_args="-DGGML_AVX2:BOOL=OFF -UGGML_BMI2 -DGGML_RPC=ON"))
    assert ({"GGML_AVX2", "GGML_BMI2"} & chosen.keys(), chosen["GGML_RPC"]) == (set(), "ON")


@pytest.mark.parametrize(
    ("files", "variables", "message"),
    [
        (sysroots.OLD_DESKTOP, {"llama_engine": "ik_llama"}, "from Turing on.*sm_61"),
        (sysroots.MINI_PC, {"llama_engine": "ik_llama", "llama_backend": "vulkan"}, "only cpu and cuda"),
        (system(flags="sse4_2 avx"), {"llama_engine": "ik_llama"}, "AVX2"),
        (sysroots.MINI_PC, {"llama_backend": "cuda"}, "no GPU for cuda.*llama_gpu_archs"),
        (sysroots.WORKSTATION, {"chat": {"kv_cache": "iq4_nl"}}, "no attention kernel"),
        (sysroots.CPU_ONLY, {"llama_gpu_archs": "sm_35"}, "llama_gpu_archs"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(plan, files, variables, message):
    with pytest.raises(BadInput, match=message):
        plan(files, **variables)


def test_what_is_too_old_for_the_fast_path_is_named(plan):
    notes = " ".join(plan(system(("debian", "12"), "6.1.0-37-amd64") | gpu("1002:15bf", driver="amdgpu")).notes)
    for words in ("Mesa 22.3", "-t bookworm-backports mesa-vulkan-drivers", "Linux 6.1", "glslc 2023.2"):
        assert words in notes
    assert plan(system() | gpu("1002:15bf", driver="amdgpu")).notes == []


def test_the_largest_vulkan_files_are_compiled_alone_where_memory_is_short(plan):
    jobs = plan(system(cores=4, gib=3) | gpu("1002:15bf")).builds[0].jobs
    assert (jobs.most, jobs.heavy[r"ggml-vulkan[^/]*\.cpp"]) == (3, 1)


@given(st.integers(1, 256), st.integers(4, 512), st.lists(st.integers(100, 3500), min_size=1, max_size=4))
def test_planned_jobs_never_take_more_than_is_free(tmp_path_factory, cpus, gib, sizes):
    host = probe(Root(tmp_path_factory.getbasetemp()), Questions(None, None, True, [], [], []))
    cpu = dataclasses.replace(host.cpu, allowed=list(range(cpus)))
    host = dataclasses.replace(host, cpu=cpu, memory=Memory(gib * GIB, gib * GIB, limited_by_cgroup=False))
    memory = {"x" * index: size * MIB for index, size in enumerate(sizes)}
    jobs = plan_jobs(host, None, memory, [])
    assert all(1 <= jobs.heavy.get(name, jobs.most) <= min(cpus, gib * GIB // size) for name, size in memory.items())


@pytest.mark.parametrize(("pci_id", "target"), [("1002:1638", "gfx90c"), ("1002:66a1", "gfx906")])
@pytest.mark.parametrize("runtime", ["systemd", "podman"])
def test_amds_repository_is_not_asked_for_a_gpu_that_it_leaves_out(plan, pci_id, target, runtime):
    planned = plan(system() | gpu(pci_id, driver="amdgpu"), llama_backend="rocm", llama_runtime=runtime)
    assert any(f"no packages for {target}" in obstacle for obstacle in planned.obstacles)
    assert not any("amdrocm" in name for name in planned.work.packages)


def test_an_installed_rocm_serves_a_gpu_that_amds_repository_leaves_out(plan):
    planned = plan(system() | gpu("1002:66a1", driver="amdgpu") | rocm("6.3", "gfx906"), llama_backend="rocm")
    assert (options(planned)["GPU_TARGETS"], planned.obstacles) == ("gfx906", [])
