"""The owner's files in folders of ours. They are moved aside before such a folder goes."""

import itertools
import re
import shutil
from pathlib import Path

from .layout import Layout, ServiceFolder

_OF_A_BUILD = re.compile(r"\.?([0-9a-f]{12})(\..*)?")


def build_of(path: Path) -> str | None:
    """For one in `builds` or `logs`."""
    return found[1] if (found := _OF_A_BUILD.fullmatch(path.name)) else None


def in_service(folder: ServiceFolder) -> list[Path]:
    parts = (getattr(folder, name) for name, member in vars(ServiceFolder).items() if isinstance(member, property))
    ours = "|".join(re.escape(part.name) for part in parts if isinstance(part, Path) and part.parent == folder.path)
    # With their drafts, and the caches that drivers leave in a check's home
    known = re.compile(rf"({ours})(\.draft)?|\.({ours})\.[0-9]+|\.cache|\.nv")
    return [path for path in sorted(folder.path.iterdir()) if not known.fullmatch(path.name)]


def in_prefix(layout: Layout) -> list[Path]:
    found = [path for path in sorted([*layout.builds.glob("*"), *layout.logs.glob("*")]) if not build_of(path)]
    for path in sorted(layout.services.glob("*")):
        found += in_service(ServiceFolder(path)) if path.is_dir() and not path.is_symlink() else [path]
    return found


def new_home(layout: Layout) -> Path:
    names = (f"yours-{number}" for number in itertools.count(1))
    return next(path for name in names if not (path := layout.prefix / name).exists())


def move(path: Path, home: Path, target: Path) -> None:
    home.mkdir(mode=0o700, exist_ok=True)  # the folder that it leaves may have been closed to others
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, target)
