"""The plan role's action: validate, probe, plan."""

import dataclasses
from pathlib import Path
from typing import Any

from ..core.errors import BadInput, Failure
from ..core.host.facts import Host
from ..core.host.probe import Questions, probe
from ..core.host.root import Root
from ..core.jobs import Result
from ..core.plan.drivers import why_not_reboot
from ..core.plan.types import Plan
from ..core.plan.wording import driver_steps
from ..core.records import plain, typed
from ..core.values import switch
from ..planning import Purpose, make_plan, questions_for
from ..reports import plan_report, status_report
from .access import probe_by_shell
from .base import HostAction, NoPython

_GET_ROOT = "Connect as root or as a user with sudo, or use runtime none."


class PlanAction(HostAction):
    """Goals: `up` and `build` plan, `status` compares with a plan made offline, `manage` only looks."""

    def perform(self, arguments: dict[str, Any]) -> Result:
        self.goal, self.sysroot = arguments["goal"], arguments.get("sysroot")
        self.has_python = True
        self.found: dict[str, Any] = {"lacks": None, "without_root": None}
        self.facts["llamawright"] = self.found
        if host := self._observe(questions_for(self.settings, models=self.goal in {"up", "status"})):
            self._decide_on_root(host)
            if self.goal == "status":
                self._report_status(host)
            elif self.goal != "manage":
                self._plan(host, arguments.get("just_installed", []))
        return {}

    def _observe(self, questions: Questions) -> Host | None:
        self.logged_in_as_root = True
        if self.sysroot:
            return probe(Root(Path(self.sysroot)), questions)
        try:
            answer = self.call("probe", questions=questions)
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
        self.found |= {"lacks": "permission", "without_root": f"{answer['denied']}. {_GET_ROOT}"}
        return None

    def _decide_on_root(self, host: Host) -> None:
        has_units = any(each.current and each.current.user for each in host.managed.services.values())
        state = host.managed.state
        has_roots_files = bool(state and (not host.prefix.writable or (state.files and self.goal == "manage")))
        is_roots = self.settings.uses_systemd or has_units or has_roots_files
        # Root found by sudo this time will need sudo next time too.
        needs_sudo = bool(self._connection.become) or not self.logged_in_as_root
        self.sudo = needs_sudo and (is_roots or bool(self._connection.become))
        self.found |= {
            "prefix": host.prefix.path,
            "become": self.sudo,
            "become_for_packages": needs_sudo,
            "installed": host.managed.state is not None,
            "deployed": list(host.managed.services),
            "launchers": {name: each.launcher for name, each in host.managed.services.items()},
        }

    def _report_status(self, host: Host) -> None:
        try:
            plan = make_plan(host, self.settings, Purpose(preview=True, online=False))
            pending, notes = plan.steps, plan.notes + plan.obstacles
        except Failure as error:
            pending, notes = [], [f"`up` would be refused: {error}"]
        self.found["status"] = status_report(host, self.settings, pending, notes, sudo=self.sudo)
        self.report(**self.found["status"])

    def _plan(self, host: Host, just_installed: list[str]) -> None:
        preview = self.check_mode or not self.has_python
        purpose = Purpose(build_only=self.goal == "build", preview=preview, sysroot=bool(self.sysroot))
        plan = make_plan(host, self.settings, purpose)
        work = plain(plan.work)
        if not self.has_python:
            plan = dataclasses.replace(plan, steps=["Install python3", *plan.steps])
            work["users"] = []  # not even a dry run of Ansible's module is possible
        work["additions"]["packages"] += just_installed
        self.found |= {
            "work": work,
            "has_work": bool(plan.steps),
            "needs_preparing": len(plan.steps) > len(plan.work.switches) + len(plan.work.users),
            "needs_driver": bool(driver_steps(plan.work) or plan.work.driver.load or plan.work.driver.reboot),
        }
        if not self.check_mode:
            self._ask_for_access(plan)
            self._ask_for_consent(host, plan)
        self.report(**plan_report(host, plan, sudo=self.sudo))

    def _ask_for_access(self, plan: Plan) -> None:
        packages = plan.work.packages if self.has_python else ["python3", *plan.work.packages]
        changes_system = self.sudo or plan.work.files or self.found["needs_driver"]
        if not self.logged_in_as_root and plan.steps and (changes_system or packages):
            by_hand = f"Have root run this first:\n  apt-get update && apt-get install -y {' '.join(packages)}"
            self.found |= {"lacks": "root", "without_root": _GET_ROOT if changes_system else by_hand}
        if not self.has_python:
            self.found["lacks"] = "python"

    def _ask_for_consent(self, host: Host, plan: Plan) -> None:
        """Drivers and reboots can cost a machine its display or its guests, so they are never a surprise."""
        driver, may_reboot = plan.work.driver, switch(self.variables.get("llamawright_reboot", False))
        risky = driver_steps(plan.work) + [f"Reboot: {driver.reboot}"] * bool(driver.reboot and may_reboot)
        if risky and not switch(self.variables.get("llamawright_confirmed", False)):
            self.report(needs_consent=risky)
            raise BadInput(f"nothing was changed, since this needs your consent: {'; '.join(risky)}. Pass --yes.")
        needs_nvidia = any(gpu.vendor == "nvidia" for gpu in host.gpus) and bool(host.nvidia.libraries)
        refusal = why_not_reboot(host, needs_nvidia=needs_nvidia)
        if self._connection.transport == "local":
            refusal = "this is the controller; reboot it yourself, and run `up` again"
        self.found["no_reboot"] = refusal if may_reboot else "run `up --reboot`, or reboot and run `up` again"
