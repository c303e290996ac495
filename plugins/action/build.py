"""Compile the planned builds, or copy them from the controller."""

from llamawright.actions.prepare import BuildEngines


class ActionModule(BuildEngines):
    pass
