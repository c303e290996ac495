"""A service's command line, and the release that runs it."""

import dataclasses
import hashlib
from functools import partial

from ..backends.base import Decision
from ..containers.docker import SOCKET
from ..engines import ENGINES
from ..engines.flags import EMBEDDING, FLAGS, NO_SLOTS_ROUTE
from ..host.hardware import cpu_list_text
from ..layout import SERVER_IN_IMAGE, Layout, ServiceFolder, user_name
from ..settings import Service
from ..stored import Image, Release, Tuning
from ..tuning.places import BOOT_UNIT
from . import drafting, exposure, features
from .arguments import files_to_read
from .confinement import plan_confinement
from .container_tools import has_old_compose
from .cpus import choose_threads
from .devices import held_key
from .differences import why_restart, why_switch
from .drift import drift_of, restart_reason
from .fitting import Draft, Fitter
from .model_checks import check_models, model_notes
from .sandbox import plan_sandbox
from .service_tuning import tuning_env
from .speaker import Speaker
from .types import PlannedService, Render

_SECONDS_BETWEEN_TRIES = 5
_TEMPLATES = {"systemd": "service.j2", "docker": "compose.service.j2", "podman": "quadlet.j2", "none": "run.j2"}


def _embedding_arguments(draft: Draft) -> list[str]:
    service, shape = draft.service, draft.model.shape
    if service.flags & set(EMBEDDING) or not (service.embeddings or (shape and not shape.can_generate)):
        return []
    # The OpenAI route needs one vector for each input.
    lacks_pooling = shape and not shape.number("pooling_type") and "--pooling" not in service.flags
    return ["--embeddings", *["--pooling", "last" if shape and shape.can_generate else "mean"] * bool(lacks_pooling)]


def _arguments(fitter: Fitter, draft: Draft, speaker: Speaker, folder: ServiceFolder, tuning: Tuning) -> list[str]:
    service, (context, why) = draft.service, draft.context
    fitter.decisions.append(Decision(f"{service.name}: context", str(context), why))
    keys, values = service.cache_pair
    return [
        *("--api-key-file", str(folder.key)),
        *("--ctx-size", str(context)),
        *("--threads", str(choose_threads(fitter.host, service, tuning.cpus, fitter.decisions))),
        *fitter.arguments(speaker, draft),
        *(word for feature in features.ALL for word in speaker.say(feature)),
        *speaker.say(partial(drafting.drafting, drafter=draft.drafter)),
        *(word for key, each in draft.models.items() if key != "model" for word in (FLAGS[key][0], str(each.paths[0]))),
        *_embedding_arguments(draft),
        *["--metrics"] * service.metrics,
        *["--slot-save-path", str(folder.slots)] * service.saved_slots,
        *tuning.arguments,
        *["--cache-type-k", keys, "--cache-type-v", values] * bool(service.kv_cache),
        *service.extra_args,
    ]


def _key_mark(service: Service) -> str | None:
    """Slow to compute, since any user of the host can read it."""
    key = service.api_key
    return hashlib.pbkdf2_hmac("sha256", key.encode(), service.name.encode(), 100_000).hex()[:8] if key else None


def _assumed(fitter: Fitter, release: Release, draft: Draft) -> dict[str, int]:
    service = draft.service
    tenant, threads = fitter.tenants.get(service.name), release.threads
    pool = tenant and tenant.pool
    assumed = dict(zip(map(held_key, pool.gpus), pool.held, strict=True)) if pool else {}
    assumed |= {"cards": cards} if (cards := sum(not gpu.integrated for gpu in draft.hardware.cards)) else {}
    chose_threads = not (service.threads or release.tuning.cpus)
    return assumed | ({"cpus": len(fitter.host.cpu.allowed), "threads": threads} if chose_threads else {})


def _with_launcher(fitter: Fitter, draft: Draft, release: Release, render: Render) -> Release:
    host, service, toolchain = fitter.host, draft.service, draft.hardware.toolchain
    folder, server, engine = Layout(host.prefix.path).service(service.name), release.server, ENGINES[service.engine]
    device_test = [*toolchain.guard, str(server), *engine.device_test_args(toolchain.devices)]
    gpu_test = device_test if toolchain.devices else None
    values: dict[str, object] = {
        "name": service.name,
        "folder": folder,
        "release": release,
        "gpu_test": gpu_test,
        "wake": release.image.wake if release.image else toolchain.wake_commands,
        "no_comments": not engine.key_file_has_comments,
        "after": [BOOT_UNIT.name, *service.stop_units],
        "stop_units": service.stop_units,
        # Each try sees the devices and disks anew, so systemd's limit on starts is the wait.
        "tries": service.boot_wait // _SECONDS_BETWEEN_TRIES + 1,
        "between_tries": _SECONDS_BETWEEN_TRIES,
        "tries_within": max(1200, 4 * service.boot_wait),
    }
    if release.runtime != "none":
        values["sandbox"] = plan_sandbox(host, service, [server.parent, folder.key], draft.models, toolchain)
    if release.image:
        values["container"] = plan_confinement(host, service, draft.hardware, release, gpu_test)
        values |= {"project": user_name(service.name), "old_compose": has_old_compose(host), "socket": SOCKET}
    compose = render("compose.yaml.j2", values) if release.runtime == "docker" else None
    return dataclasses.replace(release, launcher=render(_TEMPLATES[release.runtime], values), compose=compose)


def plan_service(fitter: Fitter, draft: Draft, image: Image | None, render: Render) -> PlannedService:
    host, service, toolchain = fitter.host, draft.service, draft.hardware.toolchain
    layout, address = Layout(host.prefix.path), exposure.choose_address(host, service, fitter.decisions)
    check_models(draft)
    for unit in service.stop_units:
        fitter.decisions.append(Decision(f"{service.name}: stops", unit, "it is set"))
    if service.tuned:
        fitter.decisions.append(Decision(f"{service.name}: tuned", ", ".join(service.tuned), "`autotune` chose these"))
    fitter.notes += model_notes(draft) + exposure.firewall_notes(host, service, address)
    speaker = Speaker(service, host.managed.dialects.get(draft.build.id), fitter.notes)
    if NO_SLOTS_ROUTE in service.flags and service.drain_seconds:
        speaker.note("extra_args", f"with {NO_SLOTS_ROUTE}, a restart cannot see requests in flight, and cuts them.")
    tuning = fitter.tuner.tune(speaker, draft.model, fitter.ram(draft), toolchain)
    argv = [
        *(
            str(SERVER_IN_IMAGE if image else layout.server(draft.build.id)),
            "--model",
            str(draft.model.paths[0]),
            "--alias",
            service.name,
        ),
        *("--host", "0.0.0.0" if image else address, "--port", str(service.port)),
        *_arguments(fitter, draft, speaker, layout.service(service.name), tuning),
    ]
    release = Release(
        id="",
        service=service.name,
        runtime=service.runtime,
        user=user_name(service.name) if service.runtime == "systemd" else None,
        build=draft.build.id,
        engine=service.engine,
        backend=draft.build.recipe.backend,
        source=draft.source,
        model=draft.model,
        argv=argv,
        env=toolchain.service_env | tuning_env(host, tuning) | speaker.env | service.env,
        listen=address,
        port=service.port,
        launcher="",
        tuning=tuning,
        helpers=list(draft.models.values())[1:],
        embeddings=bool(set(argv) & set(EMBEDDING)),
        saves_slots=service.saved_slots,
        key_mark=_key_mark(service),
        image=image,
        mounts=files_to_read(service),
        allow_nonsense=service.allow_nonsense,
    )
    release = _with_launcher(fitter, draft, release, render)
    release = dataclasses.replace(release, id=release.fingerprint(), assumed=_assumed(fitter, release, draft))
    deployed = host.managed.services.get(service.name)
    drift, restart = (
        drift_of(host, deployed, draft.build),
        why_restart(deployed, release) or restart_reason(host, deployed),
    )
    change = restart or why_switch(deployed, release) or "; ".join(drift.changes) or None
    ram_per_token = int(tenant.need().active_ram) if (tenant := fitter.tenants.get(service.name)) else None
    cpus = tuning.cpus or cpu_list_text(host.cpu.allowed)
    return PlannedService(
        argv, release.env, cpus, release, change, fitter.speed(service), bool(restart), drift, ram_per_token
    )
