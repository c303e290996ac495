"""Download or copy the planned models."""

from llamawright.actions.prepare import FetchModels


class ActionModule(FetchModels):
    pass
