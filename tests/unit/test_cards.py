"""Hosts with several cards, and services that keep to some of them."""

import dataclasses

import pytest

from llamawright.core.errors import BadInput
from llamawright.core.host.facts import Deployed, GpuUser
from llamawright.core.sizes import GIB
from support import headers
from support.sysroots import MINI_PC, WORKSTATION, gpu, rocm, system, two_cards

TWO_RADEONS = system() | gpu("1002:744c", 1, "amdgpu") | gpu("1002:744c", 2, "amdgpu") | rocm("7.1", "gfx1100")


@pytest.fixture(scope="module")
def moe(tmp_path_factory):
    headers.qwen35_35b_a3b(path := tmp_path_factory.mktemp("models") / "moe-Q4_K_M.gguf")
    return str(path)


def one_on_each(model):
    return {name: {"model": model, "gpus": n, "port": 8080 + n} for n, name in enumerate(["chat", "code"])}


def test_each_service_has_its_own_card_to_itself(plan, moe):
    planned = plan(two_cards(), llama_services=one_on_each(moe))
    assert [(bar.size, list(bar.services)) for bar in planned.memory[:2]] == [(12 * GIB, ["chat"]), (6 * GIB, ["code"])]
    code = planned.services["code"]
    assert code.env.items() >= {("CUDA_DEVICE_ORDER", "PCI_BUS_ID"), ("CUDA_VISIBLE_DEVICES", "1")}
    assert ("--device CUDA0 " in " ".join(code.argv), "CUDA1" in code.release.launcher) == (True, False)
    assert ("--fit on" in " ".join(code.argv), len(planned.builds), planned.obstacles) == (True, 1, [])


def test_an_old_card_that_is_left_out_is_not_compiled_for(plan):
    (build,) = plan(two_cards(second="6.1"), chat={"gpus": [0], "engine": "ik_llama"}).builds
    assert "-DCMAKE_CUDA_ARCHITECTURES=86-real" in build.recipe.cmake_args


def test_rocm_takes_the_cards_in_the_order_given(plan):
    chat = plan(TWO_RADEONS, llama_backend="rocm", chat={"gpus": "1, 0"}).services["chat"]
    assert chat.env["ROCR_VISIBLE_DEVICES"] == "1,0"


def test_what_a_service_frees_on_one_card_is_not_taken_off_the_other(plan, moe):
    def serving(host):
        deployed = Deployed(release, None, {}, "serving", 5, 8080, True, False, True, None)
        user = GpuUser(5, "llama-server", "llamawright-chat.service", {"0000:01:00.0": 10 * GIB})
        managed = dataclasses.replace(host.managed, services={"chat": deployed})
        return dataclasses.replace(host, managed=managed, gpu_users=[user])

    release = plan(two_cards(), llama_services=one_on_each(moe)).services["chat"].release
    planned = plan(two_cards(free=(2048, 4096)), serving, llama_services=one_on_each(moe))
    assert [bar.others for bar in planned.memory[:2]] == [0, 2 * GIB]


@pytest.mark.parametrize(
    ("machine", "settings", "message"),
    [
        (two_cards(), {"gpus": [2]}, "no GPU 2 here. 0 is .* at 0000:01:00.0; 1 is "),
        (two_cards(), {"env": {"CUDA_VISIBLE_DEVICES": "1"}}, "remove CUDA_VISIBLE_DEVICES.* set `gpus`"),
        (two_cards(), {"extra_args": "-dev CUDA1"}, "remove --device.* set `gpus`"),
        (two_cards(), {"extra_args": "-sm none -mg 1"}, "remove --split-mode none.* set `gpus`"),
        (two_cards(), {"extra_args": "-ts 1,0"}, "remove --tensor-split.* set `gpus`"),
        (TWO_RADEONS, {"gpus": [1]}, "vulkan has no fixed order.* --device"),
        (TWO_RADEONS, {"env": {"GGML_VK_VISIBLE_DEVICES": "1"}}, "remove GGML_VK_VISIBLE_DEVICES.* --device"),
        (TWO_RADEONS | gpu("1002:15bf", 3, "amdgpu"), {"gpus": [2], "backend": "rocm"}, "an iGPU beside a card"),
    ],
)
def test_a_choice_that_the_plan_cannot_follow_is_refused(plan, machine, settings, message):
    with pytest.raises(BadInput, match=message):
        plan(machine, chat=settings)


def test_services_cannot_share_some_of_their_cards(plan, moe):
    with pytest.raises(BadInput, match=r"code\.gpus: chat has some of these cards"):
        plan(two_cards(), llama_services=one_on_each(moe) | {"chat": {"model": moe}})


def test_vulkan_takes_a_device_by_name_with_a_warning(plan):
    planned = plan(TWO_RADEONS, chat={"extra_args": "--device Vulkan1"})
    assert any("counts the memory of them all" in note for note in planned.notes)


@pytest.mark.parametrize(
    "machine", [WORKSTATION, MINI_PC, system() | gpu("8086:4680", 0, "i915") | gpu("1002:744c", 3, "amdgpu")]
)
def test_naming_the_only_gpu_changes_nothing(plan, machine):
    assert plan(machine, chat={"gpus": 0}).services["chat"].release.id == plan(machine).services["chat"].release.id


def test_a_split_by_hand_is_fitted_by_the_plan_since_the_engine_would_give_up(plan, moe):
    command = " ".join(plan(two_cards(), chat={"model": moe, "extra_args": "-ts 2,1"}).services["chat"].argv)
    assert ("--fit off" in command, "--n-cpu-moe" in command, "--tensor-split" in command) == (True, True, False)


def test_a_split_of_ours_fixes_the_order_of_the_cards(plan, moe):
    chat = plan(two_cards(), chat={"model": moe, "cpu_moe": 20}).services["chat"]
    assert ("--tensor-split" in chat.argv, chat.env["CUDA_DEVICE_ORDER"]) == (True, "PCI_BUS_ID")


def test_a_card_that_another_program_holds_gets_less(plan, moe):
    def first_share(free):
        argv = plan(two_cards((12288, 12288), free), chat={"model": moe, "cpu_moe": 16}).services["chat"].argv
        return int(argv[argv.index("--tensor-split") + 1].split(",")[0])

    assert first_share((4096, 12288)) < first_share(None) - 5


def test_unlike_cards_in_no_known_order_need_a_split_by_hand(plan, moe):
    chat = {"model": moe, "cpu_moe": 16, "backend": "vulkan"}
    assert "--tensor-split" in plan(two_cards((8192, 8192)), chat=chat).services["chat"].argv
    with pytest.raises(BadInput, match="Give a --tensor-split"):
        plan(two_cards(), chat=chat)


def test_a_container_uses_only_the_card_that_was_passed_in(plan):
    def in_lxc(host):
        return dataclasses.replace(host, kernel=dataclasses.replace(host.kernel, container="lxc"))

    planned = plan(two_cards() | {"nvidia-smi.csv": "00000000:02:00.0, 8.6, 6144, 6144"}, in_lxc)
    chat = planned.services["chat"]
    assert ("CUDA1" in chat.release.launcher, "CUDA_VISIBLE_DEVICES" in chat.env) == (False, False)


def test_our_own_memory_is_not_taken_for_anothers_once_the_card_has_a_new_address(plan, moe):
    def serving(host):
        deployed = Deployed(release, None, {}, "serving", 5, 8080, True, False, True, None)
        return dataclasses.replace(host, managed=dataclasses.replace(host.managed, services={"chat": deployed}))

    release = plan(two_cards(free=(10240, 6144)), chat={"model": moe}).services["chat"].release
    moved = system() | gpu("10de:2504", 5, "nvidia") | {"nvidia-smi.csv": "00000000:05:00.0, 8.6, 12288, 1000"}
    assert plan(moved, serving, chat={"model": moe}).memory[0].others == 2 * GIB
