"""Prune or uninstall."""

from llamawright.actions.services import Clean


class ActionModule(Clean):
    pass
