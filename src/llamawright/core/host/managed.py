"""The state of everything that we manage on the live host."""

from pathlib import Path

from .. import records
from ..build.archive import installed_builds
from ..layout import UNIT_FOLDER, Layout, ServiceFolder, unit_name
from ..models import store
from ..release import check, history
from ..release.runtimes import runtime_for
from ..stored import FailedAttempt, Model, State
from .facts import Deployed, Managed, StoredModel


def read_managed(layout: Layout, models_folder: Path) -> Managed:
    state = records.load(State, layout.state)
    folders = {models_folder, *map(Path, state.model_folders if state else [])}
    models = [_measure(model) for model in store.stored_models(sorted(folders))]
    units = sorted(path.name for path in UNIT_FOLDER.glob(unit_name("*")))
    if state is None:
        in_the_way = [str(path) for path in layout.folders if path.exists() or path.is_symlink()]
        return Managed(models=models, units=units, in_the_way=in_the_way)
    services = {folder.name: read_service(folder) for folder in history.service_folders(layout)}
    return Managed(state, installed_builds(layout), models, services, units)


def _measure(model: Model) -> StoredModel:
    files = list(zip(model.paths, model.files, strict=True))
    missing = model.size - sum(store.bytes_present(path, file) for path, file in files)
    return StoredModel(model, missing, whole=all(store.is_whole(path, file) for path, file in files))


def read_service(folder: ServiceFolder) -> Deployed:
    current = history.release_at(folder.current)
    running = runtime_for(folder, current).observe()
    state = running.state
    if state == "running":
        state = "serving" if current and check.is_ready(current.url) else "loading"
    return Deployed(
        current=current,
        previous=history.release_at(folder.previous),
        launcher=running.launcher,
        state=state,
        pid=running.pid,
        port=running.port,
        enabled=running.enabled,
        stale=bool(current and running.pid and running.argv[: len(current.argv)] != current.argv),
        has_key=folder.key.is_file() and folder.key.stat().st_size > 1,
        failed_attempt=records.load(FailedAttempt, folder.failed_attempt),
    )
