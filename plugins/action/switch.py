"""Put the planned releases into service."""

from llamawright.actions.services import Switch


class ActionModule(Switch):
    pass
