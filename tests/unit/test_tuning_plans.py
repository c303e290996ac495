"""What is tuned, on machines given as files."""

import dataclasses
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamawright.core.errors import BadInput
from llamawright.core.host.root import Root
from llamawright.core.release.effects import read_effects
from llamawright.core.sizes import GIB, MIB
from llamawright.core.stored import Replaced, TuningRecord, Wishes
from llamawright.core.tuning.gpu_memory import edit_command_line
from support import sysroots
from support.samples import sized_model, write_files
from support.sysroots import CPU_ONLY, MINI_PC, gpu, system

THP = "sys/kernel/mm/transparent_hugepage/enabled"
LXC = {"run/systemd/container": "lxc", "proc/1/limits": "Max locked memory  8388608  8388608  bytes"}
GOVERNORS = {
    "sys/devices/system/cpu/cpufreq/policy0/scaling_available_governors": "performance powersave",
    **{f"sys/devices/system/cpu/cpufreq/policy{cpu}/scaling_governor": "powersave" for cpu in range(4)},
}
SWAPPING = {"proc/swaps": "Filename Type Size Used Priority\n/dev/sda2 partition 33554432 15728640 -2\n"}


@pytest.fixture
def sized(tmp_path):
    def sized(gib, **settings):
        path = sized_model(tmp_path / f"{gib}.gguf", int(gib * GIB))
        return {"model": str(path), **settings}

    return sized


def unit(planned):
    return planned.services["chat"].release.launcher.splitlines()


def reason(planned, subject):
    return next(decision.reason for decision in planned.decisions if decision.subject == subject)


def tunables(**changes):
    return lambda host: dataclasses.replace(host, tunables=dataclasses.replace(host.tunables, **changes))


@pytest.mark.parametrize("box", ["OLD_DESKTOP", "GAMING_LAPTOP", "WORKSTATION", "CPU_ONLY", "MINI_PC"])
def test_by_default_only_the_service_is_tuned(plan, sized, box):
    planned = plan(getattr(sysroots, box), chat=sized(18.6))
    assert planned.work.tuning.steps == []
    assert {"LimitMEMLOCK=infinity", "MemorySwapMax=0"} <= set(unit(planned))
    assert "--load-mode mlock" in " ".join(planned.services["chat"].argv)


@pytest.mark.parametrize(("box", "mode"), [("CPU_ONLY", "mmap+mlock"), ("WORKSTATION", "mlock")])
def test_a_script_locks_the_mapped_file_only_where_all_of_it_stays_in_ram(plan, sized, box, mode):
    argv = plan(getattr(sysroots, box), chat=sized(18.6), llama_runtime="none").services["chat"].argv
    assert argv[argv.index("--load-mode") + 1] == mode


@pytest.mark.parametrize(
    ("files", "chat", "why"),
    [
        (system(gib=16), {}, "does not fit"),
        (system(gib=32) | {"proc/meminfo": "MemTotal: 33554432 kB\nMemAvailable: 9000000 kB"}, {}, "does not fit"),
        (system(gib=32) | LXC, {}, "lxc.prlimit.memlock: unlimited"),
        (system(gib=32), {"memlock": "no"}, "it is set"),
        (system(gib=32), {"extra_args": ["--load-mode", "mmap"]}, "extra_args"),
    ],
)
def test_a_model_is_not_locked_and_the_plan_says_why(plan, sized, files, chat, why):
    planned = plan(files, chat=sized(15, **chat))
    assert why in reason(planned, "chat: model in memory")
    assert "LimitMEMLOCK=infinity" not in unit(planned)
    assert planned.obstacles == []


@pytest.mark.parametrize("asked", [{"memlock": True}, {"extra_args": "--load-mode mmap+mlock"}])
def test_locking_that_was_asked_for_and_is_blocked_is_an_obstacle(plan, sized, asked):
    (obstacle,) = plan(system() | LXC, chat=sized(1, **asked)).obstacles
    assert "the LXC may lock only 8 MiB" in obstacle


@pytest.mark.parametrize(("uid_map", "locks"), [("0 0 4294967295", True), ("0 100000 65536", False)])
def test_a_capability_lifts_the_limit_only_outside_a_user_namespace(plan, sized, uid_map, locks):
    files = system() | LXC | {"proc/1/status": "CapEff:\t000001ffffffffff", "proc/1/uid_map": uid_map}
    assert plan(files, chat=sized(1)).services["chat"].release.tuning.lock is locks


def test_two_models_share_the_room(plan, sized):
    services = {"chat": sized(18), "code": sized(17, port=8081)}
    planned = plan(system(gib=32), llama_services=services).services
    assert [planned[name].release.tuning.lock for name in services] == [True, False]


def test_each_engine_gets_its_own_flags(plan):
    ik = plan(system(), llama_engine="ik_llama").services["chat"].argv
    assert ik[-2:] == ["--no-mmap", "--mlock"]

    def older(host):
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, dialects={build: []}))

    build = plan(system()).builds[0].id
    assert plan(system(), older).services["chat"].argv[-2:] == ["--no-mmap", "--mlock"]


@pytest.mark.parametrize(
    ("mode", "asked", "asks_malloc", "steps"),
    [
        ("always [madvise] never", "auto", True, 0),
        ("[always] madvise never", "auto", False, 0),
        ("always madvise [never]", "auto", False, 0),
        ("always madvise [never]", "transparent", True, 2),
        ("always [madvise] never", False, False, 0),
    ],
)
def test_transparent_huge_pages(plan, mode, asked, asks_malloc, steps):
    planned = plan(system() | {THP: mode}, llama_huge_pages=asked)
    assert ("GLIBC_TUNABLES" in planned.services["chat"].env, len(planned.work.tuning.steps)) == (asks_malloc, steps)


def test_an_owners_later_always_is_not_lowered(plan):
    record = TuningRecord(values={f"/{THP}": Replaced("never", "madvise")})
    planned = plan(system() | {THP: "[always] madvise never"}, tunables(record=record), llama_huge_pages="transparent")
    assert not planned.work.tuning.wishes.transparent_huge_pages


def test_a_pool_is_sized_from_the_model_and_added_to_what_others_have(plan, sized):
    files, chat = system() | {"proc/sys/vm/nr_hugepages": "100"}, sized(1.001, huge_pages="reserved")
    assert "Set vm.nr_hugepages to 613" in plan(files, chat=chat, llama_engine="ik_llama").steps
    with pytest.raises(BadInput, match=r"llama\.cpp would leave a reserved pool unused"):
        plan(files, chat=chat)


@pytest.mark.parametrize(
    ("files", "chat", "cpus", "threads"),
    [
        (CPU_ONLY, {}, "0-15", 8),
        (system(cores=20) | {"sys/devices/cpu_core/cpus": "0-1,6-9,14-15"}, {}, "0-1,6-9,14-15", 8),  # no SMT
        (CPU_ONLY | {"sys/fs/cgroup/cpuset.cpus.effective": "12-19"}, {}, "12-15", 2),
        (CPU_ONLY | {"sys/fs/cgroup/cpuset.cpus.effective": "16-19"}, {}, None, 4),
        (CPU_ONLY | {"sys/fs/cgroup/cpuset.cpus.effective": "12-19"} | LXC | sysroots.PROXMOX, {}, None, 2),
        (CPU_ONLY, {"threads": 20}, None, 20),
        (CPU_ONLY, {"cpus": "all"}, None, 8),
        (CPU_ONLY, {"cpus": [0, "1", "16-17"]}, "0-1,16-17", 3),
        (MINI_PC, {}, None, 8),
    ],
)
def test_pinning_and_threads(plan, files, chat, cpus, threads):
    planned = plan(files, chat=chat)
    argv = planned.services["chat"].argv
    assert [line for line in unit(planned) if "CPUAffinity" in line] == [f"CPUAffinity={cpus}"] * bool(cpus)
    assert argv[argv.index("--threads") + 1] == str(threads)


def test_the_ceiling_is_the_machines_and_not_the_sessions(plan):
    session = {"proc/self/cgroup": "0::/user.slice", "sys/fs/cgroup/user.slice/memory.max": str(2 * GIB)}
    assert f"MemoryMax={31424 * MIB}" in unit(plan(system(gib=32) | session))
    assert f"MemoryMax={20 * GIB}" in unit(plan(system(gib=32), llama_memory_max="20 GB"))
    assert not [line for line in unit(plan(system(), chat={"memory_max": False, "allow_swap": True})) if "Max=" in line]


def test_swap_that_memory_cannot_take_stays_on(plan):
    assert "holds 15.0 GiB" in plan(system(gib=16) | SWAPPING, llama_host_swap=False).obstacles[0]
    assert "Turn off the swap on /dev/sda2" in plan(system(gib=32) | SWAPPING, llama_host_swap="off").steps


def test_a_swap_file_lets_a_small_host_compile_but_not_on_zfs(plan):
    assert "llama_host_swap" in plan(system(gib=1)).obstacles[0]
    assert plan(system(gib=1), llama_host_swap="4G").obstacles == []
    assert "zfs" in plan(system() | {"proc/mounts": "rpool / zfs rw 0 0"}, llama_host_swap="4G").obstacles[0]


def test_the_governor_is_set_only_where_there_is_one(plan):
    tuning = plan(system() | GOVERNORS, llama_cpu_governor="performance").work.tuning
    assert tuning.steps[0] == "Set the CPU governor to performance"
    assert "policy*/scaling_governor" in "".join(tuning.files.values())
    assert plan(system(), llama_cpu_governor="performance").work.tuning.steps == []
    with pytest.raises(BadInput, match="Did you mean performance"):
        plan(system() | GOVERNORS, llama_cpu_governor="perfomance")


def test_a_large_model_raises_the_igpus_limit_without_the_bios(plan, sized):
    tuning = plan(MINI_PC, chat=sized(70)).work.tuning
    assert "options ttm pages_limit=19660800" in tuning.files["/etc/modprobe.d/zz-llamawright.conf"]
    assert tuning.risky == tuning.steps
    assert "75.0 GiB" in tuning.reboot
    raised = MINI_PC | {"sys/bus/pci/devices/0000:02:00.0/mem_info_gtt_total": str(96 * GIB)}
    for files, variables in [
        (raised, {}),
        (MINI_PC, {"llama_backend": "cpu"}),
        (MINI_PC, {"llama_igpu_memory": "keep"}),
    ]:
        assert plan(files, chat=sized(70), **variables).work.tuning.steps == []


def test_a_limit_that_we_raised_is_not_taken_for_the_usual_one(plan, sized):
    first = plan(MINI_PC, chat=sized(70)).work.tuning
    record = TuningRecord(
        {first.owner: first.wishes}, module_options=["ttm.pages_limit=19660800", "amdgpu.gttsize=76800"]
    )
    rebooted = MINI_PC | first.files | {"/sys/bus/pci/devices/0000:02:00.0/mem_info_gtt_total": str(75 * GIB)}
    rebooted = {path.lstrip("/"): text for path, text in rebooted.items()}
    again = plan(rebooted, tunables(record=record), chat=sized(70)).work.tuning
    assert (again.steps, again.reboot) == ([], None)
    smaller = partial(plan, rebooted, tunables(record=record), chat=sized(10))
    assert smaller().work.tuning.steps == []  # `rollback` may yet bring the large one back
    assert smaller(llama_igpu_memory="keep").work.tuning.steps[0].startswith("Remove")


def test_a_low_limit_that_was_set_by_hand_goes_with_its_setting(plan, sized):
    first = plan(MINI_PC, llama_igpu_memory="12G").work.tuning
    record = TuningRecord({first.owner: first.wishes}, module_options=["ttm.pages_limit=3145728"])
    assert plan(MINI_PC, tunables(record=record), chat=sized(20)).work.tuning.wishes.gpu_memory == 0


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "Set ttm.pages_limit=6291456 in"),
        ({"sys/module/amdttm/refcnt": "1"}, "Set amdttm.pages_limit=6291456 in"),
        ({"boot/vmlinuz-6.1.0-30-amd64": ""}, "amdgpu.gttsize=24576"),
        ({"etc/modprobe.d/a.conf": "options amdgpu gttsize=8192"}, "amdgpu.gttsize=24576"),
        ({"proc/cmdline": "ro ttm.pages_limit=1", "etc/default/grub": ""}, "6291456 to the kernel's arguments"),
        ({"proc/cmdline": "ro ttm.pages_limit=1"}, "neither GRUB nor proxmox-boot-tool"),
    ],
)
def test_the_limit_goes_where_it_will_count(plan, files, expected):
    planned = plan(system(gib=32) | gpu("1002:1900", 2, "amdgpu") | files, llama_igpu_memory="24G")
    assert expected in " ".join(planned.work.tuning.steps + planned.obstacles)


def test_a_full_boot_disk_is_an_obstacle(plan):
    def full(host):
        return tunables(boot=dataclasses.replace(host.tunables.boot, initramfs_size=80 * MIB, free=70 * MIB))(host)

    assert "/boot has 70 MiB free" in plan(MINI_PC, full, llama_igpu_memory="96G").obstacles[0]


@given(st.lists(st.sampled_from(["quiet", "root=ZFS=rpool", 'a="b  c"', "ttm.pages_limit=1"]), min_size=1), st.text())
def test_other_kernel_arguments_are_kept(theirs, rest):
    text, ours = f"{' '.join(theirs)}\n{rest}", ["ttm.pages_limit=1", "amdgpu.gttsize=2"]
    edited = edit_command_line(text, [], ours)
    assert edited.split("\n")[0] == " ".join(theirs + ours)
    assert edit_command_line(edited, ours, []) == text


def test_a_container_prints_the_lines_for_its_host(plan, sized):
    files = MINI_PC | LXC | GOVERNORS | {"proc/sys/vm/swappiness": "60"}
    planned = plan(files, chat=sized(70), llama_swappiness=10, llama_cpu_governor="performance")
    assert planned.work.tuning.steps == []
    for line in ["'vm.swappiness = 10'", "echo performance | tee", "'options ttm pages_limit=19660800'"]:
        assert line in "".join(planned.notes)


def test_what_another_owner_wishes_for_stays(plan):
    record = TuningRecord({"container 120": Wishes(swappiness=5)})
    files = system() | {"proc/sys/vm/swappiness": "5"}
    assert plan(files, tunables(record=record)).work.tuning.steps == []
    assert "vm.swappiness = 5" in "".join(
        plan(files, tunables(record=record), llama_swappiness=30).work.tuning.files.values()
    )


def test_groups_go_by_the_real_gid(plan):
    def live(host):
        return dataclasses.replace(host, is_root=True, device_groups={"/dev/dri/renderD130": 107, "/dev/kfd": 993})

    files = MINI_PC | {"etc/passwd": "me:x:1000:1000::/home/me:/bin/sh", "etc/group": "kvm:x:107:\nrender:x:108:"}
    planned = plan(files, live, llama_users="me", llama_backend="rocm")
    assert {"SupplementaryGroups=107", "SupplementaryGroups=993"} <= set(unit(planned))
    assert {"Add the group llamawright-gpu993", "Add me to the group kvm, from the next login"} <= set(planned.steps)
    assert plan(files, live, llama_backend="rocm").work.tuning.steps == ["Add the group llamawright-gpu993"]
    with pytest.raises(BadInput, match="no user you"):
        plan(files, live, llama_users=["you"])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"llama_memory_max": 24}, "llama_memory_max: .*such as 512M"),
        ({"llama_cpus": "0-63"}, "may use only CPUs 0-15"),
        ({"llama_cpus": "0\nUser=root"}, "not a list of CPUs"),
        ({"llama_users": ["me - nofile 1"]}, "not a user's name"),
        ({"llama_igpu_memory": "127G"}, "at most 115.0 GiB"),
        ({"llama_runtime": "none", "llama_memory_max": "8G"}, "needs runtime systemd"),
        ({"llama_memlock": True, "chat": {"extra_args": ["--no-mmap"]}}, "says otherwise"),
    ],
)
def test_bad_tuning_is_refused_by_name(plan, variables, message):
    with pytest.raises(BadInput, match=message):
        plan(MINI_PC, **variables)


@pytest.mark.parametrize(("flags", "holds"), [([], False), (["--sleep-idle-seconds", "60"], True)])
def test_only_a_server_that_sleeps_may_have_nothing_locked(plan, tmp_path, flags, holds):
    release = plan(system(), chat={"memlock": True, "extra_args": flags}).services["chat"].release
    process = {"proc/9/status": "VmLck:\t0 kB", "proc/9/limits": "Max locked memory  unlimited  unlimited  bytes"}
    locking, *_ = read_effects(9, release, Root(write_files(tmp_path, process)))
    assert (locking.setting, locking.holds) == ("memlock", holds)
