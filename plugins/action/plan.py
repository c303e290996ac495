"""Check the settings, probe the host and plan."""

from llamawright.actions.plan import PlanAction


class ActionModule(PlanAction):
    pass
