"""A service's command line, and the release that runs it."""

import dataclasses
import math

from ..engines import ENGINES
from ..errors import BadInput
from ..host.facts import Cpu, Host
from ..host.hardware import cpu_list_text
from ..layout import Layout
from ..records import digest
from ..settings import DEFAULT_CONTEXT, Service
from ..stored import Model, Release, Source
from .changes import why_switch
from .sandbox import plan_sandbox
from .types import Decision, PlannedBuild, PlannedService, Render

_LONGEST_USER_NAME = 31

# Flags that must agree with our own records, and the setting to use instead
_OURS = {
    "model": ["-m", "--model", "-mu", "--model-url", "-hf", "-hfr", "--hf-repo", "-hff", "--hf-file"],
    "listen": ["--host"],
    "port": ["--port"],
    "context": ["-c", "--ctx-size"],
    "threads": ["-t", "--threads"],
    "kv_cache": ["-ctk", "--cache-type-k", "-ctv", "--cache-type-v"],
}
_SECRET_FLAGS = ["--api-key", "--api-key-file", "-hft", "--hf-token"]


def user_name(service: str) -> str:
    name = f"llamawright-{service}"
    return name if len(name) <= _LONGEST_USER_NAME and "." not in name else f"llamawright-{digest(service)}"


def check_service(service: Service) -> None:
    """The refusals that need no host."""
    known = ENGINES[service.engine].cache_types
    for cache_type in service.kv_cache or ():
        if cache_type not in known:
            raise BadInput(
                f"{service.setting('kv_cache')}: {service.engine} has no cache type {cache_type}. "
                f"Use one of: {', '.join(known)}."
            )
    # The engine reads --top_p as --top-p.
    for flag in (argument.partition("=")[0].replace("_", "-") for argument in service.extra_args):
        if flag in _SECRET_FLAGS:
            raise BadInput(
                f"{service.setting('extra_args')}: remove {flag}. Every service gets a key in a file, "
                "and any user of the host can read a command line."
            )
        for setting, flags in _OURS.items():
            if flag in flags and (setting != "kv_cache" or service.kv_cache):
                raise BadInput(
                    f"{service.setting('extra_args')}: remove {flag}, and set `{setting}` instead."
                )


def plan_service(
    host: Host,
    service: Service,
    build: PlannedBuild,
    source: Source,
    model: Model,
    render: Render,
    decisions: list[Decision],
) -> PlannedService:
    layout = Layout(host.prefix.path)
    folder = layout.service(service.name)
    argv = [
        str(layout.server(build.id)),
        *("--model", str(model.paths[0])),
        *("--alias", service.name),
        *("--host", service.listen),
        *("--port", str(service.port)),
        *("--api-key-file", str(folder.key)),
        *("--ctx-size", str(_choose_context(service, model, decisions))),
        *("--threads", str(_choose_threads(service, host.cpu, decisions))),
    ]
    if service.kv_cache:
        argv += ["--cache-type-k", service.kv_cache[0], "--cache-type-v", service.kv_cache[1]]
    argv += service.extra_args
    user = user_name(service.name) if service.runtime == "systemd" else None
    env: dict[str, str] = {}
    values: dict[str, object] = {
        "name": service.name,
        "argv": argv,
        "env": env,
        "folder": folder,
        "user": user,
    }
    if user:
        values["sandbox"] = plan_sandbox(host, service, [layout.builds / build.id, folder.key], model)
    launcher = render("service.j2" if user else "run.j2", values)
    release = Release(
        "", service.name, service.runtime, user, build.id, build.backend, source, model,
        argv, env, service.listen, service.port, launcher,
    )  # fmt: skip
    release = dataclasses.replace(release, id=digest(release))
    change = why_switch(host.managed.services.get(service.name), release)
    return PlannedService(argv, env, cpu_list_text(host.cpu.allowed), release, change)


def _choose_context(service: Service, model: Model, decisions: list[Decision]) -> int:
    trained = model.trained_context
    if service.context:
        context, reason = service.context, "it is set"
    elif trained and trained <= DEFAULT_CONTEXT:
        context, reason = trained, "the model was trained for that much"
    else:
        context, reason = DEFAULT_CONTEXT, f"the default{f'; the model allows {trained}' if trained else ''}"
    decisions.append(Decision(f"{service.name}: context", str(context), reason))
    return context


def _choose_threads(service: Service, cpu: Cpu, decisions: list[Decision]) -> int:
    quota = max(1, math.floor(cpu.quota)) if cpu.quota else None
    if service.threads:
        threads, reason = service.threads, "it is set"
    elif quota and quota < (cpu.cores or math.inf):
        threads, reason = quota, f"the cgroup allows {cpu.quota:g} CPUs"
    elif cpu.cores:
        threads, reason = cpu.cores, "one for each physical performance core; more only contend for memory"
    else:
        threads, reason = 1, "the CPUs are unknown"
    decisions.append(Decision(f"{service.name}: threads", str(threads), reason))
    return threads
