"""The plan role's action: validate, probe, plan."""

import dataclasses
from pathlib import Path
from typing import Any

from ansible import constants

from ..core.errors import BadInput, Failure, concerning
from ..core.host.facts import Host
from ..core.jobs import Result
from ..core.plan.node import plan_node
from ..core.plan.types import Commission, Order, Plan, Stage, Work
from ..core.plan.wording import driver_steps
from ..core.records import plain, typed
from ..core.settings import Lxc
from ..planning import Purpose, make_plan
from ..reports import compiles_of, plan_report, status_report
from ..templates import render
from . import build_host, consent, host_copy
from .containers import look_at_node
from .look import GET_ROOT, Looker


class PlanAction(Looker):
    """Goals: `up`, `build` and `tune` plan, `status` compares with a plan made offline, `manage` only looks."""

    def perform(self, arguments: dict[str, Any]) -> Result:
        self._begin(arguments)
        self._set_work(None)
        self.settings = build_host.check_named(self, self.settings)
        if self.allows("on_build_host"):
            return self._plan_build_host()
        if (lxc := None if self.sysroot else self.settings.lxc) and not self._find_node(lxc):
            return {}
        if lxc and self.allows("on_node"):
            self._plan_node(lxc)
        elif host := self._observe():
            self._decide_on_root(host)
            if self._is_only_a_node(host):
                return {}
            if self.allows("root_if_easy") and not host.managed.state:
                self.found["become"] = not host.is_root and (self.allows("has_password") or self._sudo_is_free())
            if self.goal == "status":
                self._report_status(host)
            elif self.goal != "manage":
                self._plan(host, arguments.get("just_installed", []))
        return {}

    def _sudo_is_free(self) -> bool:
        return "yes" in self.shell("if sudo -n true 2>/dev/null; then echo yes; fi")

    def _purpose(self, stage: Stage, **known: Any) -> Purpose:
        return Purpose(
            stage,
            core=host_copy.VERSION,
            run_folder=Path(constants.DEFAULT_LOCAL_TMP),
            rebuild=self.allows("rebuild"),
            upgrade=self.allows("upgrade"),
            ref=self.variable("llamawright_ref"),
            service=self.variable("llamawright_service"),
            **known,
        )

    def _plan_build_host(self) -> Result:
        """This host's own facts make way for the build host's, but for what the later stages go by."""
        kept = {key: self.known[key] for key in ("commission", "build_host", "batch", "stages")}
        self.found |= kept
        self.goal, self.settings = "build", build_host.settings_there(self, self.settings)
        with concerning(kept["build_host"]):
            if host := self._observe():
                self._decide_on_root(host)
                commission = typed(Commission, kept["commission"])
                purpose = self._purpose("build", commission=commission, preview=not self.has_python)
                self._set_work(
                    plan := make_plan(build_host.dressed_as_client(host, commission), self.settings, purpose)
                )
                self._ask_for_access(plan)
        self.found |= kept
        return {}

    def _report_status(self, host: Host) -> None:
        plan = None
        try:
            plan = make_plan(host, self.settings, self._purpose("up", preview=True, online=False), self.node)
            pending, notes = (
                self._on_node(plan.node.steps if plan.node else []) + plan.steps,
                plan.notes + plan.obstacles,
            )
        except Failure as error:
            pending, notes = [], [f"`up` would be refused: {error}"]
        self.found["status"] = status_report(host, self.settings, plan, pending, notes, sudo=self.sudo)
        self.report(**self.found["status"])

    def _on_node(self, steps: list[str]) -> list[str]:
        return [f"On {self.found['node']}: {step}" for step in steps]

    def _set_work(self, plan: Plan | None, *, reboots: bool = False) -> None:
        work, steps = (plan.work, plan.steps) if plan else (Work(), [])
        is_slow = len(steps) > len(work.switches) + len(work.users) + (work.upkeep is not None) or reboots
        self.found |= {
            "work": plain(work),
            "has_work": bool(steps) or reboots,
            "stages": ["prepare"] * is_slow + ["switch"] * (bool(steps) or reboots),
            "batch": self.settings.rollout_batch,
            "compiles": compiles_of(work) if not self.check_mode else {},
            "build_host": self.settings.build_host if plan and plan.commission and not self.check_mode else None,
            "commission": plain(plan and plan.commission),
            "needs_upkeep": bool(work.kept_sources) or work.upkeep is not None,
            "needs_driver": bool(driver_steps(work) or work.driver.load or work.driver.reboot),
            "needs_node": False,
            "reboot": plan and consent.reboot_reason(plan),
            "reboots": reboots,
        }

    def _decide_on_reboot(self, host: Host, plan: Plan, option: str, *, allowed: bool) -> None:
        is_controller = self._connection.transport == "local"
        refusal = consent.why_no_reboot(host, option, allowed=allowed, is_controller=is_controller)
        self._set_work(plan, reboots=allowed and bool(consent.reboot_reason(plan)) and not self.check_mode)
        self.found["no_reboot"] = refusal

    def _plan_node(self, lxc: Lxc) -> None:
        """From a fresh look, since a driver brings device nodes, and other containers may have come first."""
        node, order = look_at_node(self, lxc), self.known["order"]
        plan = plan_node(node, self.settings, lxc, typed(Order, order), render)
        if plan.obstacles:
            raise BadInput("\n".join(plan.obstacles))
        self._decide_on_root(node.host)
        self._decide_on_reboot(node.host, plan, f"--reboot-node {lxc.node}", allowed=self._may_reboot_node())
        self.found["order"] = order

    def _may_reboot_node(self) -> bool:
        return bool(self.variables.get("llamawright_reboot_node") == self.found["node"])

    def _plan(self, host: Host, just_installed: list[str]) -> None:
        purpose = self._purpose(self.goal, preview=self.check_mode or not self.has_python, sysroot=bool(self.sysroot))
        exists = bool(self.node and self.node.host.container and self.node.host.container.options)
        is_foreseen = bool(self.node and self.has_python and not host.is_live)
        plan = make_plan(host, self.settings, dataclasses.replace(purpose, stopped=is_foreseen and exists), self.node)
        if not self.has_python:
            plan = dataclasses.replace(plan, steps=["Install python3", *plan.steps])
        self._decide_on_reboot(host, plan, "--reboot", allowed=self.allows("reboot"))
        if not self.has_python:
            self.found["work"]["users"] = []  # not even a dry run of Ansible's module is possible
        self.found["work"]["additions"]["packages"] += just_installed
        on_node = plan.node.steps if plan.node else []
        if self.node and plan.node and self._may_reboot_node():
            on_node = on_node + consent.reboot_steps(self.node.host, plan.node)
        if is_foreseen:  # nothing can be done there, not even a dry run, until the node has done its part
            self._set_work(None)
        self.found |= {"needs_node": bool(on_node) and not self.check_mode, "order": plain(plan.order)}
        self.found["stages"] += ["node"] * self.found["needs_node"]
        if upgrades := self._plan_driver_upgrade(host) if self.allows("upgrade_driver") else []:
            plan = dataclasses.replace(plan, steps=upgrades + plan.steps)
        if not self.check_mode:
            self._ask_for_access(plan)
            reboot = consent.reboot_steps(host, plan) if self.found["reboots"] else []
            # One who asks for a new driver may not expect the inventory's other changes with it.
            own = plan.steps if upgrades else consent.risky_steps(plan)
            self._ask_for_consent(self._on_node(on_node) + own + reboot)
        plan = dataclasses.replace(plan, steps=self._on_node(on_node) + plan.steps)
        self.report(**plan_report(host, plan, sudo=self.sudo))

    def _plan_driver_upgrade(self, host: Host) -> list[str]:
        packages = consent.driver_upgrades(host, self.node.host if self.node else None)
        if packages["node"] and not self._may_reboot_node():
            node = self.found["node"]
            raise BadInput(f"NVIDIA's driver is on {node}, which a new one must reboot. Pass --reboot-node {node}.")
        steps = self._on_node(consent.upgrade_steps(packages["node"])) + consent.upgrade_steps(packages["host"])
        self.found |= {"upgrades": packages, "stages": ["driver"] * (bool(steps) and not self.check_mode)}
        self.report(upgrades_driver=bool(steps))
        return steps

    def _ask_for_access(self, plan: Plan) -> None:
        packages = plan.work.packages if self.has_python else ["python3", *plan.work.packages]
        changes_system = self.sudo or plan.work.files or plan.work.tuning.steps or self.found["needs_driver"]
        changes_system = changes_system or plan.work.clashing or self.found.get("upgrades", {}).get("host")
        if not self.logged_in_as_root and plan.steps and (changes_system or packages):
            by_hand = f"Have root run this first:\n  apt-get update && apt-get install -y {' '.join(packages)}"
            self.found |= {"lacks": "root", "without_root": GET_ROOT if changes_system else by_hand}
        if not self.has_python:
            self.found["lacks"] = "python"

    def _ask_for_consent(self, risky: list[str]) -> None:
        if risky and not self.allows("confirmed"):
            self.report(needs_consent=risky)
            raise BadInput(f"nothing was changed, since this needs your consent: {'; '.join(risky)}. Pass --yes.")
