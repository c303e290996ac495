"""Tell the llamawright command how its playbook is going."""

from llamawright.actions.callback import EventsCallback

DOCUMENTATION = """
name: events
type: notification
short_description: Progress for the llamawright command
description: Enabled by the llamawright command for the playbooks that it runs.
"""


class CallbackModule(EventsCallback):
    pass
