"""Looking after services that are there."""

from pathlib import Path

from ..core.errors import BadInput
from .options import HOST_OPTIONS, Option, Options, task
lazy from ..credentials import agrees, can_ask
lazy from ..output import results
lazy from .hosts import finish, runner_for

_SERVICE = Option(None, "Only this service.")
_MODELS = Option(False, "Also remove the models that llamawright downloaded or copied.")
_CHECK = Option(False, "Only list what would go.")


@task(history=Option(False, "List each service's past checks too."), **HOST_OPTIONS)
def status(options: Options) -> int:
    """Show what runs, what has changed under it, and what differs from the inventory."""

    def show_at_once(host: str, report: results.Report) -> None:
        if "healthy" in report:
            results.status(host, report, with_history=options["history"])

    runner = runner_for(options)
    runner.on_report = None if options["json"] else show_at_once
    outcome = runner.run("status")
    for host, report in outcome.hosts.items():
        if report.get("unreachable") or report.get("healthy") is False:
            outcome.statuses[host] = 1
    return finish(outcome, results.nothing, options)


@task(
    service=_SERVICE,
    lines=Option(None, "How many lines. Default: 50."),
    follow=Option(False, "Keep showing new lines."),
    build=Option(False, "Show the last build's log."),
    **HOST_OPTIONS,
)
def logs(options: Options) -> int:
    """Show the services' logs."""
    if options["follow"] and options["json"]:
        raise BadInput("--follow never ends, so it cannot go with --json.")
    lines = options["lines"] or 50
    return _run("logs", options, lines=lines, follow=options["follow"], build_log=options["build"])


@task(service=_SERVICE, **HOST_OPTIONS)
def start(options: Options) -> int:
    """Start services, and check them."""
    return _run("start", options)


@task(service=_SERVICE, **HOST_OPTIONS)
def stop(options: Options) -> int:
    """Stop services until `start`, `up` or the next boot."""
    return _run("stop", options)


@task(service=_SERVICE, **HOST_OPTIONS)
def restart(options: Options) -> int:
    """Restart services, and check them."""
    return _run("restart", options)


@task(service=_SERVICE, **HOST_OPTIONS)
def rollback(options: Options) -> int:
    """Undo the last run that switched releases, until the next `up`."""
    return _run("rollback", options)


@task(
    service=_SERVICE,
    show_key=Option(False, "Print the key too."),
    rotate=Option(False, "Replace the key, and restart the service."),
    **HOST_OPTIONS,
)
def connect(options: Options) -> int:
    """Print what a client needs: the URL, the model's name, and snippets."""
    chosen = {name: options[name] for name in ("service", "show_key", "rotate")}
    return finish(runner_for(options).run("connect", check=False, **chosen), results.connect, options)


@task(to=Option(None, "The folder, which gets one for each host. Default: llamawright-report."), **HOST_OPTIONS)
def report(options: Options) -> int:
    """Capture hosts, without secrets, as folders that `plan --sysroot` reads."""
    folder = Path(options["to"] or "llamawright-report").expanduser().resolve()
    return finish(runner_for(options).run("report", folder=str(folder)), results.captured, options)


def _run(playbook: str, options: Options, **variables: object) -> int:
    outcome = runner_for(options).run(playbook, check=False, service=options["service"], **variables)
    return finish(outcome, results.nothing, options)


@task(models=_MODELS, check=_CHECK, **HOST_OPTIONS)
def prune(options: Options) -> int:
    """Remove old releases and builds, and services that are gone from the inventory."""
    runner = runner_for(options)
    # Without an inventory, nothing says that a service is gone.
    keep_services = runner.inventory.source is None
    outcome = runner.run("prune", check=options["check"], remove_models=options["models"], keep_services=keep_services)
    return finish(outcome, results.removal("Would remove" if options["check"] else "Removed"), options)


@task(models=_MODELS, check=_CHECK, yes=Option(False, "Do not ask first."), **HOST_OPTIONS)
def uninstall(options: Options) -> int:
    """Remove all that llamawright made. Keeps models, unless told."""
    runner = runner_for(options)
    if options["check"] or not options["yes"]:
        preview = runner.run("uninstall", check=True, remove_models=options["models"])
        hosts = ", ".join(host for host, report in preview.hosts.items() if report.get("removed"))
        if options["check"] or preview.exit_status or not hosts:
            return finish(preview, results.removal("Would remove"), options)
        if not options["json"]:
            finish(preview, results.removal("Would remove"), options)
        if not can_ask():
            raise BadInput(f"nothing was removed from {hosts}. Pass --yes to go ahead.")
        if not agrees(f"Uninstall from {hosts}?"):
            return 1
    outcome = runner.run("uninstall", remove_models=options["models"], confirmed=True)
    return finish(outcome, results.removal("Removed"), options)
