"""A service's stored releases, and its `current` and `previous` links."""

from pathlib import Path

from .. import records
from ..layout import Layout, ServiceFolder
from ..stored import RELEASE_RECORD, Release


def service_folders(layout: Layout) -> list[ServiceFolder]:
    return [ServiceFolder(path.parent) for path in sorted(layout.services.glob("*/releases"))]


def release_at(path: Path) -> Release | None:
    return records.load(Release, path / RELEASE_RECORD)


def store(folder: ServiceFolder, release: Release) -> None:
    (folder.releases / release.id).mkdir(parents=True, exist_ok=True)
    records.save(folder.releases / release.id / RELEASE_RECORD, release)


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
