"""What `rollback` undoes: the last run that switched a release, wherever it did so."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .core import records
from .core.errors import BadInput, nearest
from .core.host.facts import Deployed

Switches = Mapping[str, Mapping[str, Any]]  # by service


def run_mark(run_folder: Path) -> str:
    """Ordered by the controller's clock, since the hosts' may differ."""
    return f"{records.now()} {records.digest(str(run_folder))}"


def last_switch(deployed: Deployed) -> dict[str, Any]:
    runs = [entry.run for entry in deployed.history if entry.run]
    return {"run": runs[-1] if runs else "", "can_go_back": deployed.previous is not None}


def to_undo(hosts: Mapping[str, Switches], service: str | None) -> list[tuple[str, str]]:
    """Each as a host and its service."""
    found = {(host, name): each for host, switches in hosts.items() for name, each in switches.items()}
    if not found:
        raise BadInput("there is no service to roll back. Run `up`, or check llama_prefix.")
    if service and service not in (names := [name for _, name in found]):
        raise BadInput(f"--service: there is no service {service}. {nearest(service, names)}")
    runs = {place: each["run"] for place, each in found.items() if service in {None, place[1]}}
    newest = max(runs.values()).partition(" ")[2]
    last = [place for place, run in runs.items() if run.partition(" ")[2] == newest]
    if not (undone := [place for place in last if found[place]["can_go_back"]]):
        host, name = last[0]
        raise BadInput(
            f"the last run made {name} on {host}, which has no previous release. "
            "To go back elsewhere, say where with --service or --limit."
        )
    return undone
