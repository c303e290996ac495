"""Start, stop, restart or roll back services."""

from llamawright.actions.services import Control


class ActionModule(Control):
    pass
