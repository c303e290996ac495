"""A host's report, in words. One function for each kind of task."""

import json
import shlex
from collections.abc import Callable, Iterable
from typing import Any

from ..core.sizes import size_text
from . import findings, fleet
from .bars import bar_lines
from .console import err, line, out, show_error

Report = dict[str, Any]
Describe = Callable[[str, Report], None]

_STATE_STYLES = {"serving": "green", "installed": "green", "failed": "red", "not deployed": "red"}


def show_hosts(hosts: dict[str, Report], describe: Describe, *, as_json: bool, **more: object) -> None:
    for host, report in hosts.items():
        if "error" in report:
            show_error(report["error"], host)
            findings.show(report.get("findings", []), err, with_evidence=False)
        elif "node_of" in report and not as_json:
            _heading(host, f"the Proxmox node of {', '.join(report['node_of'])}, so nothing else is put on it")
        elif not as_json:
            describe(host, report)
    if as_json:
        print(json.dumps({"hosts": hosts, **more}, indent=2))


def _heading(host: str, text: str) -> None:
    out.print(line((host, "bold"), f": {text}"))


def _rows(rows: Iterable[tuple[str, str | None]]) -> None:
    for label, text in rows:
        if text:
            out.print(line((f"  {label:<8}", "dim"), text))


def _list(title: str, items: list[str]) -> None:
    if items:
        out.print(line((f"  {title}", "bold"), *(f"\n    {item}" for item in items)))


def _notes(report: Report) -> None:
    services = report.get("services", {})
    effects = [(name, effect) for name in services for effect in services[name].get("effects", [])]
    misses = [f"{name}: {effect['seen']}." for name, effect in effects if not effect["holds"]]
    for note in misses + report.get("notes", []):
        out.print(line(("  note: ", "yellow"), note))
    for obstacle in report.get("obstacles", []):
        out.print(line(("  in the way: ", "red"), obstacle))


def nothing(host: str, report: Report) -> None:
    """For tasks whose steps say it all."""


def plan(host: str, report: Report) -> None:
    machine = report["machine"]
    cpus = f"{machine['cpus']} CPUs ({machine['cpu'] or 'unknown model'})" if machine["cpus"] else "unknown CPUs"
    memory = size_text(machine["memory"]) if machine["memory"] else "unknown memory"
    _heading(host, f"{machine['system'] or 'unknown system'}, {cpus}, {memory}")
    _list("Choices", [f"{each['subject']}: {each['choice']} ({each['reason']})" for each in report["decisions"]])
    if report["memory"]:
        out.print(line(("  Memory and speed, estimated", "bold")))
    for text in (text for bar in report["memory"] for text in bar_lines(bar)):
        out.print(text)
    for name, service in report["services"].items():
        if speed := service["estimated_tokens_per_second"]:
            out.print(line(f"    {name}: about {speed:g} tokens/s, an estimate from bandwidth and active weights"))
    for name, service in report["services"].items():
        _list(f"Command for {name}", [shlex.join(service["argv"])])
    _list("Steps", [f"{number}. {step}" for number, step in enumerate(report["steps"], 1)] or ["Nothing to do."])
    _notes(report)


def check(host: str, report: Report) -> None:
    _heading(host, "`up` would:" if report["steps"] else "nothing to change")
    for step in report["steps"]:
        out.print(line(f"  {step}"))
    for text in "".join(report.get("diffs", {}).values()).splitlines():
        out.print(line((text, {"+": "green", "-": "red", "@": "cyan"}.get(text[:1], ""))))
    _notes(report)


def up(host: str, report: Report) -> None:
    if not report["changed"]:
        _heading(host, "nothing to change")
    for name, service in report["services"].items():
        _heading(host, f"{name} {'is ready to serve' if service['script'] else 'serves'} {service['model']}")
        start = service["script"] and shlex.quote(service["script"])
        _rows([("Start", start), ("URL", service["url"]), ("Key", f"in {service['key_file']}")])
        out.print(line((f"  Try it{'' if host == 'localhost' else f' on {host}'}:\n    ", "dim"), service["curl"]))
    if report["services"]:
        _rows([("Clients", "`connect` prints what they need, on the host or on another machine")])
    _notes(report)


def driver_upgraded(host: str, report: Report) -> None:
    if report["upgrades_driver"]:
        up(host, report)
    else:
        _heading(host, "no GPU driver here came from packages. If NVIDIA's installer did it, use that, then `up`")


def tuned(host: str, report: Report) -> None:
    _heading(host, "tuned" if report["changed"] else "nothing to change")
    _list("Choices", [f"{each['subject']}: {each['choice']} ({each['reason']})" for each in report["decisions"]])
    _notes(report)


def unfinished(describe: Describe) -> Describe:
    """After a failure, only hosts that were checked or had nothing to do can be said to serve."""

    def describe_if_done(host: str, report: Report) -> None:
        services = report.get("services", {}).values()
        if services and all("answer" in service or not service["change"] for service in services):
            describe(host, report)
        elif not report["changed"]:
            _heading(host, "left as it was")

    return describe_if_done


def build(host: str, report: Report) -> None:
    for each in report["builds"]:
        _heading(host, f"{each['engine']} for {each['backend']} is in {each['path']}")
    _notes(report)


def status(host: str, report: Report, *, with_history: bool) -> None:
    for name, service in report["services"].items():
        state = service["state"]
        out.print(line((host, "bold"), f": {name} ", (state, _STATE_STYLES.get(state, "yellow"))))
        if "release" in service:
            previous = f", previous {service['previous']}" if service["previous"] else ""
            _rows(
                [
                    ("URL", service["url"]),
                    ("Model", service["model"]),
                    ("Engine", f"{service['engine'] or 'missing'}, on {service['backend']}"),
                    ("Image", service["image"] and f"{service['image']}, in {service['runtime']}"),
                    ("Release", service["release"] + previous),
                    ("Tuning", "; ".join(effect["seen"] for effect in service["effects"] if effect["holds"])),
                    ("Start", service["script"]),
                    ("Why", (service["cause"] or "see `logs`") if state == "failed" else None),
                    ("Changed", "; ".join(service["changes"])),
                    ("Needs", service["needs"] if service["changes"] else None),
                ]
            )
        if attempt := service.get("failed_attempt"):
            cause = attempt["cause"].splitlines()[0]
            _rows([("Failed", f"release {attempt['release']}, at {attempt['when']}: {cause}")])
        if with_history and service.get("history"):
            fleet.history(service["history"])
    if not report["services"]:
        _heading(host, "no services")
    _rows([("Busy", report["busy"] and f"with {report['busy']}")])
    _list("`up` would", report["pending"])
    _notes(report)


def connect(host: str, report: Report) -> None:
    for name, service in report["services"].items():
        _heading(host, f"{name} ({service['state']})")
        key = service.get("key") or f"in {service['key_file']} on the host; --show-key prints it"
        _rows([("Tunnel", service["tunnel"]), ("URL", service["url"]), ("Model", service["model"]), ("Key", key)])
        _list("Open WebUI's environment", [f"{name}={value}" for name, value in service["open_webui"].items()])
        out.print(line(("  Python, with `pip install openai`", "bold"), f"\n{service['python']}"))


def exported(host: str, report: Report) -> None:
    for path, place in report["exported"].items():
        _heading(host, f"wrote {path}, which belongs at {place}")
    _notes(report)


def captured(host: str, report: Report) -> None:
    _heading(host, f"try `plan --sysroot {shlex.quote(report['folder'])}`")


def removal(title: str) -> Describe:
    def describe(host: str, report: Report) -> None:
        _heading(host, report["prefix"] if report["removed"] else f"nothing to remove in {report['prefix']}")
        _list(title, report["removed"])
        _list("Kept", report["kept"])

    return describe
