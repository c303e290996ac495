"""Let requests in flight finish, before the machine under the services restarts."""

from llamawright.actions.services import Drain


class ActionModule(Drain):
    pass
