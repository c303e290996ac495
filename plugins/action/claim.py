"""Make the prefix, and record what is about to be added."""

from llamawright.actions.prepare import Claim


class ActionModule(Claim):
    pass
