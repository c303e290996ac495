"""From a task's options to a run on hosts, and from its outcome to output and an exit status."""

from pathlib import Path

from ..core.errors import BadInput, Failure
from ..credentials import BECOME, CONNECTION, VAULT, Credentials
from ..inventory import Inventory
from ..output import results
from ..runner import Outcome, Runner
from .options import Options, chosen_flags

_ASK_FLAGS = {BECOME: "ask_become_pass", CONNECTION: "ask_pass", VAULT: "ask_vault_pass"}


def runner_for(options: Options) -> Runner:
    credentials = Credentials(accept_new_host_keys=options["accept_new_host_keys"])
    for password, ask_flag in _ASK_FLAGS.items():
        if file := options[password.flag.removeprefix("--").replace("-", "_")]:
            if not Path(file).expanduser().exists():
                raise BadInput(f"{password.flag}: there is no file {file}.")
            credentials.files[password] = file
        elif options[ask_flag]:
            credentials.ask_first.append(password)
    inventory = Inventory(options["inventory"], chosen_flags(options))
    return Runner(inventory, credentials, options["limit"], options["verbose"], options["json"])


def finish(outcome: Outcome, describe: results.Describe, options: Options) -> int:
    if outcome.error:
        raise (BadInput if outcome.exit_status == BadInput.exit_status else Failure)(outcome.error)
    results.show_hosts(outcome.hosts, describe, as_json=options["json"])
    return outcome.exit_status
