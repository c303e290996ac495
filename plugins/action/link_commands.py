"""Put the builds' programs on the PATH."""

from llamawright.actions.prepare import LinkCommands


class ActionModule(LinkCommands):
    pass
