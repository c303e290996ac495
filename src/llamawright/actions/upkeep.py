"""Actions for life after the first `up`: self-mending, and the driver's upgrade."""

from typing import Any

from ..core.errors import Failure
from ..core.jobs import Result
from ..core.layout import NODE_PREFIX, Layout
from ..core.plan.types import PlannedBuild
from ..core.plan.upkeep import wanted_upkeep
from ..core.plan.wording import upkeep_step
from ..core.records import typed
from ..core.stored import Replay, State
from .base import HostAction
from .prepare import source_of


class KeepSources(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        for build in [] if self.check_mode else typed(list[PlannedBuild], arguments["builds"]):
            archive, version_args = source_of(self, build)
            replay = Replay(version_args, build.memory, self.settings.build_jobs)
            self.operate("keep_source", build=build.id, upload=self.send(archive, "Copying the source"), replay=replay)
            self.tell("done", f"Kept the source of build {build.id}")
        return {"changed": True}


class SetUpkeep(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        if not self.check_mode:
            self.operate("set_upkeep", upkeep=wanted_upkeep(self.settings), units=arguments["units"])
            self.tell_done(upkeep_step(arguments["units"]))
        return {"changed": True}


class UpgradeDriver(HostAction):
    @property
    def layout(self) -> Layout:
        return Layout(NODE_PREFIX) if self._task.delegate_to else super().layout

    def perform(self, arguments: dict[str, Any]) -> Result:
        if self.check_mode:
            return {"changed": True}
        self.operate("claim", additions=State())
        result = self.operate("upgrade_driver", packages=arguments["packages"])
        where = self._task.delegate_to or self.host
        if result["way_back"]:
            self.report(way_back={where: result["way_back"]})
        if result["error"]:
            raise Failure(result["error"])
        self.tell(
            "done", f"Upgraded {', '.join(result['moved'])}" if result["moved"] else f"{where} has the newest driver"
        )
        return {"changed": result["changed"]}
