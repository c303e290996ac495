"""Several guests in one inventory."""

import contextlib
import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

from devtools.lab.images import small_service
from devtools.lab.machine import wait_until

UNIT = "llamawright-chat.service"
ENDLESS = {"drain_seconds": 600, "extra_args": ["--logit-bias", "504+1000", "--context-shift"]}


def pid_on(guest):
    return int(guest.run(f"systemctl show --value -p MainPID {UNIT}"))


def argv_on(guest):
    return guest.run(f"cat /proc/{pid_on(guest)}/cmdline", check=False).split("\0")[:-1]


def answers(guest):
    """Without llamawright, and without writing to the disk."""
    key = '"Authorization: Bearer $(cat /opt/llamawright/services/chat/api-key)"'
    question = json.dumps({"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 2})
    return '"content"' in guest.run(
        f"curl -sm 20 -H {key} --json '{question}' 127.0.0.1:8080/v1/chat/completions", check=False
    )


@contextlib.contextmanager
def held_at_start(guest):
    """With a drop-in of the user's own. Yields a function that says whether a start is waiting."""
    hold = "[Service]\nExecStartPre=/bin/sh -c 'while test -e /run/hold; do sleep 0.1; done'\n"
    folder = f"/etc/systemd/system/{UNIT}.d"
    guest.run(
        f"mkdir -p {folder}; cat > {folder}/mine.conf; touch /run/hold; systemctl daemon-reload", stdin=hold.encode()
    )
    yield lambda: guest.run(f"systemctl show --value -p SubState {UNIT}") == "start-pre\n"
    guest.run(f"rm -f /run/hold; test -s {folder}/mine.conf")


@contextlib.contextmanager
def holding_up(lw, arguments, run):
    """Keeps a request in flight, and yields once the command waits for it. `run` runs a shell line on the host."""
    curl = 'curl -s -H "Authorization: Bearer $(cat /opt/llamawright/services/chat/api-key)" 127.0.0.1:8080'
    body = json.dumps({"prompt": "Hi", "n_predict": 10**6, "ignore_eos": True})
    run(f"systemd-run --unit=asking {curl}/completion --json {shlex.quote(body)}")
    wait_until(lambda: '"is_processing":true' in run(f"{curl}/slots"), "the request")
    with ThreadPoolExecutor() as pool:
        command = pool.submit(lw.attempt, *arguments)
        try:
            wait_until(lambda: command.done() or "drain" in run("cat /opt/llamawright/llamawright.lock"), "it", 300)
            assert not command.done(), command.result()
            yield command
        finally:
            run("systemctl stop asking", check=False)


class Fleet:
    def __init__(self, lw, guests, variables):
        self.lw, self.variables = lw, variables
        self.guests = dict(zip("abcdefgh", guests, strict=False))

    def configure(self, chat=None, own=None, **variables):
        """`own` has more variables for single hosts."""
        shared = self.variables | {"llama_services": {"chat": small_service(**(chat or {}))}} | variables
        hosts = {name: guest.variables() | shared | (own or {}).get(name, {}) for name, guest in self.guests.items()}
        self.lw.configure(hosts.pop("a"), "a", **hosts)

    def pids(self):
        return [pid_on(guest) for guest in self.guests.values()]

    def json(self, *arguments):
        return json.loads(self.lw(*arguments, "--json").out)["hosts"]

    def status(self, host="a"):
        return self.lw.attempt("status", "--json", "--limit", host).host["services"]["chat"]

    def start(self, *arguments):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(self.lw.argv(*arguments), env=self.lw.env, start_new_session=True, **streams)

    def wait_until_idle(self, host="a"):
        is_free = "flock --nonblock /opt/llamawright/llamawright.lock echo free"
        wait_until(lambda: self.guests[host].run(is_free, check=False), "the host's work", 120)
