"""The links to builds on the PATH. A link is ours if it leads into our builds."""

import os
from pathlib import Path

from ..layout import COMMAND_FOLDER, Layout


def commands_on_path() -> dict[str, str]:
    """Every file with a name like ours, and where it leads."""
    return {str(path): os.readlink(path) if path.is_symlink() else "" for path in COMMAND_FOLDER.glob("*llama-*")}


def our_commands(layout: Layout) -> dict[Path, Path]:
    found = {Path(link): Path(target) for link, target in commands_on_path().items()}
    return {link: target for link, target in found.items() if target.is_relative_to(layout.builds)}


def link(layout: Layout, links: dict[str, str]) -> None:
    for path in our_commands(layout):
        if str(path) in links:
            path.unlink()
    for name, target in links.items():
        Path(name).symlink_to(target)  # fails rather than replace another program's file
