"""A service's stored releases, its `current` and `previous` links, and the record of its checks."""

from pathlib import Path

from .. import records
from ..layout import Layout, ServiceFolder
from ..stored import RELEASE_RECORD, History, HistoryEntry, Release

ENTRIES_KEPT = 50


def service_folders(layout: Layout) -> list[ServiceFolder]:
    return [ServiceFolder(path.parent) for path in sorted(layout.services.glob("*/releases"))]


def release_at(path: Path) -> Release | None:
    return records.load(Release, path / RELEASE_RECORD)


def store(folder: ServiceFolder, release: Release) -> None:
    (folder.releases / release.id).mkdir(parents=True, exist_ok=True)
    records.save(folder.releases / release.id / RELEASE_RECORD, release)


def entries(folder: ServiceFolder) -> list[HistoryEntry]:
    return (records.load(History, folder.history) or History()).entries


def add(folder: ServiceFolder, entry: HistoryEntry) -> None:
    """However many failures follow it, the last pass stays, for drift; and the last switch, for `rollback`."""
    every = [*entries(folder), entry]
    needed = [each for each in every if not each.cause][-1:] + [each for each in every if each.run][-1:]
    older = [each for each in every[:-ENTRIES_KEPT] if each in needed]
    records.save(folder.history, History(older + every[-ENTRIES_KEPT:]))


def promote(folder: ServiceFolder, release: Release) -> None:
    old = release_at(folder.current)
    if old and old.id != release.id:
        _point(folder.previous, old)
    _point(folder.current, release)


def _point(link: Path, release: Release) -> None:
    draft = link.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(Path("releases", release.id))
    draft.replace(link)
