"""The ways into core on a host. Each imports only what it needs, since a probe must be quick."""

import json
from typing import Any

from .jobs import outcome_of


def answer_call(entry: str, arguments: dict[str, Any]) -> None:
    if entry == "probe":
        from .host.probe import answer

        print(json.dumps(outcome_of(lambda: answer(**arguments))))
    else:
        from .operations import perform

        print(json.dumps(outcome_of(lambda: perform(**arguments))))
