"""A Radeon card beside an iGPU, under real systemd. The engine is a toy, and both GPUs are written files."""

from devtools.lab.machine import wait_until
from support.fleet import UNIT, Fleet, answers
from support.runtimes import RADEON
from support.toy_server import toy_server

CARD = "/sys/bus/pci/devices/0000:03:00.0"
BOTH = f"""{RADEON}
echo PCI_ID=1002:1900 >> uevent
mknod -m 666 /dev/dri/renderD129 c 1 5; mkdir -p {CARD}/drm/renderD129; cd {CARD}
echo 0x030000 > class; echo 0x1002 > vendor; echo 0x744c > device; printf 'DRIVER=amdgpu\\nPCI_ID=1002:744C\\n' > uevent
"""


def test_a_service_waits_for_its_card_and_does_not_take_the_igpu(new_guest, lw, tmp_path):
    with new_guest(with_python=True) as guest:
        guest.run(BOTH)
        Fleet(lw, [guest], {"llama_source": toy_server(tmp_path / "toy")}).configure()
        assert lw("up", "--json").host["services"]["chat"]["backend"] == "vulkan"

        guest.run(f"rm -r {CARD}/drm; ! systemctl restart {UNIT}")
        assert not answers(guest)
        assert "Not starting: the engine cannot use its vulkan device" in guest.run(f"journalctl -u {UNIT}")

        guest.run(f"mkdir -p {CARD}/drm/renderD129")
        wait_until(lambda: answers(guest), "the next try")
