"""What is said to mend a service after its host has changed. No real driver has been upgraded under one."""

import dataclasses

import pytest

from llamawright import rollout
from llamawright.core.host.facts import Deployed, Libraries, Managed, NvidiaDriver, Part
from llamawright.core.plan.drift import drift_of
from llamawright.core.stored import Build, HistoryEntry
from support.sysroots import CPU_ONLY, GAMING_LAPTOP, MINI_PC, OLD_DESKTOP, gpu, system


@pytest.fixture
def drift(plan):
    """For a service that was checked on `then`, and started at time 10."""

    def drift(files, then, state="serving", missing=(), variables=None, **facts):
        hosts = []
        planned = plan(files, lambda host: hosts.append(host) or host, **variables or {})
        release, (build,) = planned.services["chat"].release, planned.builds
        checked = HistoryEntry("then", "me", release.id, build.id, release.source, "model", then)
        deployed = Deployed(release, None, {}, state, 5, 8080, True, False, True, None, started=10, history=[checked])
        managed = Managed(
            builds={build.id: Build(build.id, build.recipe, "1", None, [])},
            libraries={build.id: Libraries(list(missing), None)},
        )
        return drift_of(dataclasses.replace(hosts[0], managed=managed, booted=5, **facts), deployed)

    return drift


@pytest.mark.parametrize(
    ("files", "loaded", "libraries", "mend"),
    [
        (GAMING_LAPTOP, "570.1", "570.1", "nothing"),
        (GAMING_LAPTOP, "570.1", "580.2", "reboot"),
        (GAMING_LAPTOP, None, "580.2", "driver"),
        (OLD_DESKTOP, "580.2", "570.1", "libraries"),
    ],
)
def test_nvidias_module_and_libraries_must_match(drift, files, loaded, libraries, mend):
    assert drift(files, {}, nvidia=NvidiaDriver(loaded, libraries, True)).mend == mend


def test_a_failed_container_with_an_old_cdi_file_needs_a_new_one(drift):
    nvidia = NvidiaDriver("580.2", "580.2", True, in_cdi_file="570.1")
    assert drift(OLD_DESKTOP, {}, "failed", variables={"llama_runtime": "docker"}, nvidia=nvidia).mend == "cdi"


@pytest.mark.parametrize(
    ("files", "runtime", "part", "since", "mend"),
    [
        (MINI_PC, "systemd", "Mesa", 20, "restart"),
        (MINI_PC, "systemd", "Mesa", 7, "nothing"),
        (MINI_PC, "docker", "Mesa", 20, "nothing"),
        (CPU_ONLY, "systemd", "Mesa", 20, "nothing"),
        (MINI_PC, "systemd", "firmware", 7, "reboot"),
        (MINI_PC, "systemd", "firmware", 1, "nothing"),
        (MINI_PC, "systemd", "kernel", 0, "nothing"),
    ],
)
def test_a_newer_part_needs_the_least_that_loads_it(drift, files, runtime, part, since, mend):
    found = drift(files, {part: "1"}, variables={"llama_runtime": runtime}, stack={part: Part("2", since)})
    assert (found.changes, found.mend) == ([f"{part} from 1 to 2"], mend)


def test_a_lost_library_needs_a_rebuild(drift):
    assert drift(CPU_ONLY, {}, missing=["libssl.so.3"]).mend == "rebuild"


def test_a_native_build_is_not_shared_with_another_cpu(plan):
    def ids(*options):
        flags = ("avx avx2 sse4_2", "avx avx2 sse4_2 sha_ni")
        return {plan(system(flags=each), llama_cmake_args=list(options)).builds[0].id for each in flags}

    assert (len(ids()), len(ids("-DGGML_NATIVE=ON")), len(ids("-DCMAKE_C_FLAGS=-march=native"))) == (1, 2, 2)


@pytest.mark.parametrize(("sizes", "batch"), [(["25%"] * 3, 1), (["25%"] * 20, 5), (["4", "2", "100%"], 2)])
def test_the_smallest_batch_counts(sizes, batch):
    plans = ({"ansible_facts": {"llamawright": {"stages": ["switch"], "batch": size}}} for size in sizes)
    assert rollout.batches(dict(enumerate(plans))) == [1, batch]


@pytest.mark.parametrize(
    ("before", "now", "backend"),
    [
        (OLD_DESKTOP, CPU_ONLY, "cpu"),
        (OLD_DESKTOP, MINI_PC, "vulkan"),
        (MINI_PC, CPU_ONLY, "cpu"),
        (MINI_PC | gpu("1002:744c", 3, "amdgpu"), MINI_PC, "vulkan"),
    ],
)
def test_a_service_whose_gpu_has_gone_moves_only_when_told_to(plan, before, now, backend):
    def failed(host):
        deployed = Deployed(release, None, {}, "failed", None, 8080, True, False, True, None)
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, services={"chat": deployed}))

    release = plan(before).services["chat"].release
    (obstacle,) = plan(now, failed).obstacles
    assert f"set `backend: {backend}`" in obstacle
    assert plan(now, failed, chat={"backend": backend}).obstacles == plan(before, failed).obstacles == []


def test_leaving_a_card_that_is_still_there_is_no_loss(plan):
    def serving(host):
        deployed = Deployed(release, None, {}, "serving", None, 8080, True, False, True, None)
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, services={"chat": deployed}))

    release = plan(radeon := CPU_ONLY | gpu("1002:744c", 3, "amdgpu")).services["chat"].release
    assert plan(radeon, serving, chat={"engine": "ik_llama"}).obstacles == []
