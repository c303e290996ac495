"""Who serves a fetched model, so that none of those who share its folder removes it from under another."""

import contextlib
import socket
from collections.abc import Iterable
from pathlib import Path

from .. import records
from ..host.root import THIS_MACHINE
from ..layout import Layout
from ..stored import MODEL_RECORD, Claim, Release

_NAME = ".used-by-{}.json"


def folders_of(releases: Iterable[Release]) -> set[Path]:
    paths: list[Path] = []
    for release in releases:
        paths += [path for model in release.models for path in model.paths]
        paths += [Path(word) for word in release.argv if word.startswith("/")]  # from extra_args
    # A link may lead into one of our folders, or out of one.
    return {path.resolve().parent for path in paths} | {path.parent.resolve() for path in paths}


def _ours(layout: Layout, folder: Path) -> Path:
    return folder / _NAME.format(records.digest(THIS_MACHINE.text("/etc/machine-id"), str(layout.prefix)))


def stake(layout: Layout, release: Release) -> None:
    for folder in folders_of([release]):
        with contextlib.suppress(OSError):  # a share may be read-only
            if (folder / MODEL_RECORD).exists() and not _ours(layout, folder).exists():
                records.save(_ours(layout, folder), Claim(socket.gethostname(), str(layout.prefix)))


def give_up(layout: Layout, folders: Iterable[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            _ours(layout, folder).unlink()


def of_others(layout: Layout, folder: Path) -> dict[Path, Claim]:
    paths = sorted(set(folder.glob(_NAME.format("*"))) - {_ours(layout, folder)})
    return {path: claim for path in paths if (claim := records.load(Claim, path))}
