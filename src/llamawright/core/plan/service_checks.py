"""What a service's settings, `extra_args` and `env` may hold, on any host."""

import re

from ..engines import ENGINES
from ..engines.flags import FIT, FLAGS, GUARDED, MOVING, RECORDED, SECRET
from ..errors import BadInput
from ..secret_text import names_a_secret, without_credentials
from ..settings import Service
from .arguments import asks_for_fit, placed_by_hand
from .drafting import check_drafting
from .service_tuning import check_tuning


def check_service(service: Service) -> None:
    check_tuning(service)
    check_drafting(service)
    _refuse_secrets(service)
    _check_flags(service)
    for name in (name for name in service.env if name.startswith("LLAMA_ARG_")):
        raise BadInput(
            f"{service.setting('env')}: remove {name}. The plan must see every option, so use its setting, "
            "or `extra_args`."
        )
    if by_hand := placed_by_hand(service):
        # ik_llama refuses that, and llama.cpp gives up on its fit.
        fits = service.flags & set(FIT) and asks_for_fit(service)
        if service.fit_margin or (
            fits and (ENGINES[service.engine].has_simple_fit or any(map(service.is_set, by_hand)))
        ):
            raise BadInput(
                f"{service.setting('fit_margin' if service.fit_margin else 'extra_args')}: the engine cannot fit "
                f"a model that `{by_hand[0]}` places by hand. Keep one of the two."
            )
    if service.source is None:
        check_cache_types(service, [])


def check_cache_types(service: Service, forks_own: list[str]) -> None:
    known = ENGINES[service.engine].cache_types
    for name in unknown_cache_types(service):
        if name not in forks_own:
            raise BadInput(
                f"{service.setting('kv_cache')}: {service.engine} has no cache type {name}. "
                f"Use one of: {', '.join(known)}."
            )


def unknown_cache_types(service: Service) -> list[str]:
    return [name for name in service.kv_cache or () if name not in map(str.lower, ENGINES[service.engine].cache_types)]


def _refuse_secrets(service: Service) -> None:
    named = {"extra_args": sorted(service.flags & set(SECRET)), "env": list(filter(names_a_secret, service.env))}
    for key, texts in {"extra_args": service.extra_args, "env": list(service.env.values())}.items():
        if found := named[key] or ["the password or token" for text in texts if without_credentials(text) != text]:
            raise BadInput(
                f"{service.setting(key)}: remove {found[0]}. Any user of the host can read a unit and a command "
                "line. The service's key is in a file, and may be your own `api_key`. For another secret, "
                "use runtime systemd, and give the unit an EnvironmentFile= with `systemctl edit`."
            )


def _check_flags(service: Service) -> None:
    where = service.setting("extra_args")
    for flag in sorted(service.flags):
        if flag and re.fullmatch(ENGINES[service.engine].source_flags, flag):
            raise BadInput(f"{where}: remove {flag}, and set `model` instead.")
        if flag in MOVING:
            raise BadInput(
                f"{where}: remove {flag}, since the service is checked over plain HTTP at its usual paths. "
                "For TLS or a prefix, put a reverse proxy in front of it."
            )
        for key, flags in (RECORDED | FLAGS).items():
            if flag in flags and (key in RECORDED or service.is_set(key)):
                raise BadInput(f"{where}: remove {flag}, and set `{key}` instead.")
        for key, (flags, danger) in GUARDED.items():
            if flag in flags and not getattr(service, key):
                raise BadInput(f"{where}: {flag} {danger}. If you mean that, set `{key}: true`.")
