"""Byte counts."""

KIB, MIB, GIB = 2**10, 2**20, 2**30


def size_text(size: float) -> str:
    if size >= GIB:
        return f"{size / GIB:.1f} GiB"
    return f"{size / MIB:.0f} MiB" if size >= MIB else f"{size / KIB:.0f} KiB"
