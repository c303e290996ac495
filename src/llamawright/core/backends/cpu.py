"""Computing on the CPU."""

from .base import Backend, Toolchain

CPU = Backend("cpu", vendors=[], architecture_prefix=None, plan=lambda _: Toolchain())
