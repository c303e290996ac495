"""Read a service's log, or the last build's."""

from llamawright.actions.services import Logs


class ActionModule(Logs):
    pass
