"""Look at a host, through its node if it is a container, and find out who we are there."""

import dataclasses
from pathlib import Path
from typing import Any

from ..core.errors import BadInput, Failure
from ..core.host.facts import Host
from ..core.host.probe import SYSTEM_PREFIX, USER_PREFIX, Questions, probe
from ..core.host.root import Root
from ..core.plan.node import foresee_guest
from ..core.plan.refusals import missing_disk
from ..core.plan.types import Node
from ..core.plan.wording import other_prefixes
from ..core.records import plain, typed
from ..core.settings import Lxc
from ..planning import questions_for, structured
from ..reports import places_of
from ..undoing import last_switch
from . import host_copy
from .access import probe_by_shell
from .base import HostAction, NoPython

GET_ROOT = "Connect as root or as a user with sudo, or use runtime none."


class Looker(HostAction):
    def _begin(self, arguments: dict[str, Any]) -> None:
        self.goal, self.sysroot = arguments["goal"], arguments.get("sysroot")
        self.has_python = self.logged_in_as_root = True
        self.node: Node | None = None
        self.found: dict[str, Any] = {"lacks": None, "without_root": None, "node": None, "is_node": False}
        self.facts["llamawright"] = self.found
        if self.host.startswith("\N{BYTE ORDER MARK}"):
            raise BadInput("Ansible took the inventory's byte-order mark for a part of this name. Save it without.")

    def _find_node(self, lxc: Lxc) -> bool:
        if lxc.node == self.host:
            raise BadInput(f"llama_lxc: {lxc.node} cannot be its own node. Set llama_lxc on the container alone.")
        self.found["node"] = lxc.node
        if (seen := self.variables.get("llamawright_node")) is None:
            self.found["lacks"] = "node"
            return False
        self.node = typed(Node, plain(seen["node"]))
        return True

    def _is_only_a_node(self, host: Host) -> bool:
        """A node gets nothing of its own, though what it was given earlier can be looked after and removed."""
        if not host.system.is_proxmox or (host.managed.state and self.goal in {"status", "manage"}):
            return False
        everyone = self.variables["hostvars"]
        lxcs = {
            str(name): structured("llama_lxc", everyone[name].get("llama_lxc"))
            for name in self.variables["groups"]["all"]
        }
        if guests := [name for name, lxc in lxcs.items() if isinstance(lxc, dict) and lxc.get("node") == self.host]:
            self.found["is_node"] = True
            self.report(node_of=guests)
        return bool(guests)

    def _observe(self) -> Host | None:
        questions = questions_for(
            self.settings, models=self.goal not in {"build", "manage"}, plans=self.goal != "manage"
        )
        if self.sysroot:
            return probe(Root(Path(self.sysroot)), questions)
        lxc, container = self.settings.lxc, self.node.host.container if self.node else None
        if self.node and lxc and container and not container.inside:
            if self.goal == "up" or (self.goal == "manage" and container.options is None):
                return foresee_guest(self.node.host, self.settings, lxc)
            state = "does not exist" if container.options is None else "is stopped"
            raise Failure(f"container {lxc.id} on {lxc.node} {state}. Run `up`.")
        return self._probe(dataclasses.replace(questions, guests=self.allows("reboot")))

    def _probe(self, questions: Questions) -> Host | None:
        prefixes = [questions.prefix] if questions.prefix else [SYSTEM_PREFIX, USER_PREFIX]
        try:
            answer = self.call("probe", prefixes, questions=questions)
        except NoPython:
            self.has_python = False
            host, self.logged_in_as_root = probe_by_shell(self, questions)
            return host
        if "host" in answer:
            host = typed(Host, answer["host"])
            self.logged_in_as_root = bool(host.is_root)
            return host
        if self._connection.become or not self.settings.uses_systemd:
            raise BadInput(f"{answer['denied']}. Check llama_prefix and the model's path.")
        self.found |= {"lacks": "permission", "without_root": f"{answer['denied']}. {GET_ROOT}"}
        return None

    def look_again(self) -> Host:
        """For an action that follows the plan role, and so has what access it needs."""
        questions = questions_for(self.settings, models=True)
        answer = self.call("probe", [self.known["prefix"]], questions=questions)
        if "host" not in answer:
            raise BadInput(f"{answer['denied']}. {GET_ROOT}")
        return typed(Host, answer["host"])

    def _decide_on_root(self, host: Host) -> None:
        has_units = any(each.current and each.current.runtime != "none" for each in host.managed.services.values())
        state, is_tuned = host.managed.state, host.prefix.path in host.tunables.record.wishes
        has_roots_files = bool(
            state and (not host.prefix.writable or ((state.files or is_tuned) and self.goal == "manage"))
        )
        is_roots = self.settings.uses_systemd or has_units or has_roots_files
        # Root found by sudo this time will need sudo next time too.
        needs_sudo = bool(self._connection.become) or not self.logged_in_as_root
        self.sudo = needs_sudo and (is_roots or bool(self._connection.become))
        self.found |= {
            "prefix": host.prefix.path,
            "become": self.sudo,
            "become_for_packages": needs_sudo,
            "installed": host.managed.state is not None,
            "missing_disk": missing_disk(host),
            "elsewhere": other_prefixes(host),
            "deployed": list(host.managed.services),
            "launchers": {name: each.files for name, each in host.managed.services.items()},
            "switches": {name: last_switch(each) for name, each in host.managed.services.items() if each.current},
            "places": places_of(host),
            "tuned": host.tunables.files,
            "has_core": host.managed.core == host_copy.VERSION,
        }
