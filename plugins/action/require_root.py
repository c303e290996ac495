"""Fail with advice unless privileges can be raised."""

from llamawright.actions.access import RequireRoot


class ActionModule(RequireRoot):
    pass
