"""What a GPU is, from its PCI ids alone. The ranges follow the chip names in the PCI ID repository."""

import re

VENDORS = {0x10DE: "nvidia", 0x1002: "amd", 0x8086: "intel"}

TOO_OLD = "too old"
TURING = 75  # where CUDA 13, the open kernel module and ik_llama all begin

_NVIDIA = [
    (0x0000, 0x133F, TOO_OLD),
    (0x1340, 0x13BD, "sm_50"), (0x1740, 0x17BF, "sm_50"),
    (0x13BE, 0x143F, "sm_52"), (0x1600, 0x167F, "sm_52"), (0x17C0, 0x17FF, "sm_52"),
    (0x15C0, 0x15FF, "sm_60"), (0x1700, 0x173F, "sm_60"),
    (0x1B00, 0x1D7F, "sm_61"),
    (0x1D80, 0x1DFF, "sm_70"),
    (0x1E00, 0x1FFF, "sm_75"), (0x2180, 0x21FF, "sm_75"),
    (0x2080, 0x20FF, "sm_80"),
    (0x2200, 0x223F, "sm_86"), (0x2400, 0x25FF, "sm_86"),
    (0x2680, 0x28FF, "sm_89"),
    (0x2300, 0x23FF, "sm_90"),
    (0x2900, 0x29FF, "sm_100"),
    (0x3180, 0x31FF, "sm_103"),
    (0x2B80, 0x2DFF, "sm_120"), (0x2F00, 0x2F7F, "sm_120"),
    (0x2E00, 0x2E3F, "sm_121"),
]  # fmt: skip

_AMD_APUS = {
    "gfx902": [0x15D8, 0x15DD],
    "gfx90c": [0x15E7, 0x1636, 0x1638, 0x164C],
    "gfx1013": [0x13DB, 0x13F9, 0x13FA, 0x13FB, 0x13FC, 0x13FE, 0x143F],
    "gfx1033": [0x163F, 0x1435],
    "gfx1035": [0x164D, 0x1681],
    "gfx1036": [0x164E, 0x13C0, 0x1506],
    "gfx1103": [0x15BF, 0x15C8, 0x164F, 0x1900, 0x1901],
    "gfx1150": [0x150E],
    "gfx1151": [0x1586],
    "gfx1152": [0x1114],
    "gfx1153": [0x1902],
    # Known only by the name that the driver gives them
    "gfx1154": [],
    "gfx1170": [],
    "gfx1171": [],
}

# The first match counts: 73f0 is a Navi 33 among the Navi 23s.
_AMD = [
    *((device, device, name) for name, devices in _AMD_APUS.items() for device in devices),
    (0x3000, 0x5FFF, TOO_OLD),  # among them the ES1000 and Rage XL of servers
    (0x6860, 0x687F, "gfx900"), (0x66A0, 0x66AF, "gfx906"),
    (0x7388, 0x7390, "gfx908"), (0x7408, 0x7410, "gfx90a"), (0x74A0, 0x74BD, "gfx942"), (0x75A0, 0x75A8, "gfx950"),
    (0x7310, 0x731F, "gfx1010"), (0x7360, 0x7362, "gfx1011"), (0x7340, 0x734F, "gfx1012"),
    (0x73F0, 0x73F0, "gfx1102"),
    (0x73A0, 0x73BF, "gfx1030"), (0x73C0, 0x73DF, "gfx1031"), (0x73E0, 0x73FF, "gfx1032"),
    (0x7420, 0x743F, "gfx1034"),
    (0x7448, 0x745E, "gfx1100"), (0x7460, 0x747E, "gfx1101"), (0x7480, 0x749F, "gfx1102"),
    (0x7590, 0x7590, "gfx1200"), (0x7550, 0x7551, "gfx1201"),
]  # fmt: skip

# Before Skylake, Mesa has another Vulkan driver or none, and the engine cannot use that.
_INTEL = [(0x0000, 0x0A2E, TOO_OLD), (0x0C00, 0x163E, TOO_OLD), (0x22B0, 0x2E92, TOO_OLD), (0xA001, 0xA011, TOO_OLD)]

_INTEL_CARDS = [
    (0x0B69, 0x0BDB), (0x4905, 0x4909), (0x4F80, 0x4F88), (0x5690, 0x56C2), (0x674C, 0x6750), (0xE202, 0xE223),
]  # fmt: skip


def architecture_of(vendor: str, device: int) -> str | None:
    ranges = {"nvidia": _NVIDIA, "amd": _AMD, "intel": _INTEL}.get(vendor, [])
    return next((name for first, last, name in ranges if first <= device <= last), None)


def is_integrated(vendor: str, device: int, architecture: str | None) -> bool:
    if vendor == "intel":
        return not any(first <= device <= last for first, last in _INTEL_CARDS)
    return architecture in _AMD_APUS


def capability(architecture: str) -> int:
    """sm_86 is 86."""
    return int(architecture.removeprefix("sm_"))


def version(text: str | None) -> tuple[int, ...]:
    """The leading numbers of a kernel's, driver's or Debian package's version."""
    match = re.match(r"(?:[0-9]+:)?([0-9]+(?:\.[0-9]+)*)", text or "")
    return tuple(map(int, match[1].split("."))) if match else ()
