"""A driver's packages, and the files that we add under /etc for repositories. Each has llamawright in its name."""

from urllib.parse import urlsplit

from ..backends.base import Driver, Repository
from ..backends.repositories import clashing
from ..host.facts import Host
from ..stored import State
from .packages import distinct
from .types import Render, Work

_KEY = "/etc/apt/keyrings/llamawright-{}.asc"
_SOURCE = "/etc/apt/sources.list.d/llamawright-{}.sources"
_PIN = "/etc/apt/preferences.d/llamawright-{}.pref"


def driver_work(host: Host, driver: Driver, more_repositories: list[Repository], render: Render) -> Work:
    installed = host.packages or {}
    rounds = [[name for name in names if name not in installed] for names in (driver.first_packages, driver.packages)]
    keys, files = _system_files(distinct([*driver.repositories, *more_repositories]), render)
    additions = State(packages=[*rounds[0], *rounds[1]], files=[*keys, *files])
    gone = [path.format(name) for name in sorted(set(clashing(host))) for path in (_PIN, _KEY, _SOURCE)]
    return Work(additions, keys, files, gone, driver=driver, driver_packages=list(filter(None, rounds)))


def _system_files(repositories: list[Repository], render: Render) -> tuple[dict[str, str], dict[str, str]]:
    """Signing keys with their URLs, and other files with their content."""
    keys, files = {}, {}
    for repository in repositories:
        name, signed_by = repository.name, repository.signed_by
        if repository.key_url:
            keys[signed_by := _KEY.format(name)] = repository.key_url
        values: dict[str, object] = {"repository": repository, "signed_by": signed_by}
        files[_SOURCE.format(name)] = render("apt.sources.j2", values)
        if repository.priority:
            values["origin"] = urlsplit(repository.uri).hostname
            files[_PIN.format(name)] = render("apt.pref.j2", values)
    return keys, files
