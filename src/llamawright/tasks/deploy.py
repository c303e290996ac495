"""From nothing to a running service."""

from pathlib import Path

from ..core.errors import BadInput
from ..inventory import saved_inventory, write_inventory
from ..output import results
from .hosts import finish, runner_for
from .options import HOST_OPTIONS, SETTING_FLAGS, Option, Options, chosen_flags, task


@task(inventory=Option(None, "Where to write it. Default: where the other tasks look."), **SETTING_FLAGS)
def init(options: Options) -> int:
    """Write a commented inventory."""
    path = Path(options["inventory"] or saved_inventory()).expanduser()
    write_inventory(path, chosen_flags(options))
    print(f"Wrote {path}\nEdit it, then run `plan`{f' with -i {path}' if options['inventory'] else ''}.")
    return 0


@task(sysroot=Option(None, "Plan for a folder that holds a machine's /proc, /sys and /etc."), **HOST_OPTIONS)
def plan(options: Options) -> int:
    """Show what `up` would do, and why. Changes nothing."""
    sysroot = options["sysroot"] and str(Path(options["sysroot"]).expanduser().resolve())
    if sysroot and not Path(sysroot).is_dir():
        raise BadInput(f"--sysroot: there is no folder {sysroot}.")
    return finish(runner_for(options).run("plan", sysroot=sysroot), results.plan, options)


@task(check=Option(False, "Only show what would change."), **HOST_OPTIONS)
def up(options: Options) -> int:
    """Build the engine, get the model, start the service and check it. Safe to repeat."""
    return _deploy("up", options, check=options["check"])


@task(**HOST_OPTIONS)
def build(options: Options) -> int:
    """Build the engine, and touch no service."""
    return _deploy("build", options, check=False)


def _deploy(playbook: str, options: Options, *, check: bool) -> int:
    runner = runner_for(options)
    # As soon as work starts, so that after an interruption a bare `up` or `uninstall` finds it.
    runner.on_first_change = None if check else runner.inventory.remember
    outcome = runner.run(playbook, check=check)
    if not check and not outcome.exit_status:
        runner.inventory.remember()
    describe = results.check if check else results.up if playbook == "up" else results.build
    # When one host stops the run, the others' plans were never carried out.
    return finish(outcome, results.unfinished(describe) if outcome.exit_status else describe, options)
