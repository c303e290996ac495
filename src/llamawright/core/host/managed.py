"""The state of everything that we manage on the live host."""

import contextlib
import os
import re
from pathlib import Path

from .. import jobs, launch, records
from ..build.archive import installed_builds
from ..build.commands import commands_on_path
from ..engines import dialect
from ..errors import Failure
from ..layout import NOUVEAU_BLOCK, Layout, ServiceFolder, unit_name
from ..models import store
from ..models.on_disk import with_shape
from ..release import check, effects, history
from ..release.runtime import Running, Runtime, text_or_none
from ..release.runtimes import runtime_for
from ..release.systemd import foreign_services
from ..stored import FailedAttempt, Model, Release, State
from ..upkeep.units import UpkeepUnits
from .facts import Deployed, Libraries, Managed, StoredModel
from .stack import read_libraries, started_at


def read_managed(layout: Layout, models_folder: Path) -> Managed:
    state = records.load(State, layout.state)
    folders = {*store.folders_in(models_folder), *map(Path, state.model_folders if state else [])}
    models = [_measure(model) for model in store.stored_models(sorted(folders))]
    is_ours = state is not None and not state.uninstalled
    return Managed(
        state=state,
        builds=(builds := installed_builds(layout) if is_ours else {}),
        models=models,
        services={each.name: read_service(each) for each in history.service_folders(layout) if is_ours},
        foreign_units=list(map(unit_name, foreign_services(layout))),
        in_the_way=[str(path) for path in layout.folders if not is_ours and os.path.lexists(path)],
        commands=commands_on_path(),
        blocks_nouveau=NOUVEAU_BLOCK.exists(),
        dialects={name: dialect.ask(layout.builds / name) for name in builds},
        libraries={
            name: Libraries([], None) if build.for_image else read_libraries(layout.server(name))
            for name, build in builds.items()
        },
        replayable=[name for name in builds if layout.build_replay(name).exists()],
        core=launch.version_of(layout.core / "core") if is_ours else None,
        upkeep_files=UpkeepUnits(layout).read(),
        upkeep_mark=UpkeepUnits(layout).mark() if is_ours else None,
        busy=jobs.holder(layout) if is_ours else None,
    )


def _measure(model: Model) -> StoredModel:
    files = list(zip(model.paths, model.files, strict=True))
    missing = model.size - sum(store.bytes_present(path, file) for path, file in files)
    whole = all(store.is_whole(path, file) for path, file in files)
    return StoredModel(with_shape(model) if whole else model, missing, whole)


def _missing_model(release: Release | None) -> str | None:
    with contextlib.suppress(PermissionError):  # not ours to see
        for path in (path for model in (release.models if release else []) for path in model.paths):
            if not path.exists():
                return f"its model {path} is missing"
    return None


def _last_complaint(runtime: Runtime) -> str | None:
    with contextlib.suppress(Failure):  # the journal may be closed to this user
        lines = [line.partition("]: ")[2].rstrip(".") for line in reversed(runtime.log(40)[0])]
        for pattern in (r"Not starting: (.*)", r"(?i)(.*(?:\berror\b|OOM killer|code=(?:killed|dumped)).*)"):
            if found := next(filter(None, (re.match(pattern, line) for line in lines)), None):
                return found[1][:300]
    return None


def _lost_device(runtime: Runtime, release: Release) -> str | None:
    """The engine lives through that, calls itself healthy, and fails each request."""
    with contextlib.suppress(Failure):
        lines = runtime.log(40)[0] if release.backend == "vulkan" and release.runtime != "none" else []
        if "ErrorDeviceLost" in re.split("listening on|: Started ", "\n".join(lines))[-1]:
            return "it has lost its GPU (ErrorDeviceLost)"
    return None


def _is_stale(running: Running, current: Release, started: float) -> bool:
    # The clock that dates a process ticks only a hundred times a second.
    was_replaced = current.server.exists() and current.server.stat().st_mtime > started + 1
    return running.on_trial or was_replaced or running.argv[: len(current.argv)] != current.argv


def read_service(folder: ServiceFolder) -> Deployed:
    current = history.release_at(folder.current)
    running = (runtime := runtime_for(folder, current)).observe()
    state, started, cause = running.state, started_at(running.pid) if running.pid else None, None
    # A unit whose disk never came up is merely inactive.
    if state in {"stopped", "failed"} and (cause := _missing_model(current)):
        state = "failed"
    if state == "running" and current and (cause := _lost_device(runtime, current)):
        state = "failed"
    if state == "running":
        state = "serving" if current and check.is_ready(current.url) else "loading"
    stale = bool(current and started and _is_stale(running, current, started))
    is_current = state == "serving" and not stale
    return Deployed(
        current=current,
        previous=history.release_at(folder.previous),
        files={str(path): text for path, text in running.files.items()},
        state=state,
        pid=running.pid,
        port=running.port,
        enabled=running.enabled,
        stale=stale,
        has_key=folder.key.is_file() and folder.key.stat().st_size > 1,
        failed_attempt=records.load(FailedAttempt, folder.failed_attempt),
        key_mark=text_or_none(folder.key_mark),
        held=effects.memory_held(running.pid) if running.pid else 0,
        effects=effects.read_effects(running.pid, current) if current and running.pid and is_current else [],
        started=started,
        retrying=running.retrying,
        cause=cause or (_last_complaint(runtime) if state == "failed" else None),
        history=history.entries(folder),
        edited=bool(current and running.files != runtime.files(current)),
    )
