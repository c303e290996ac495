"""Passwords and host keys: asked for when they turn out to be needed, or given beforehand."""

import getpass
import os
import re
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

from .core.errors import BadInput


@dataclass(frozen=True)
class Password:
    name: str
    flag: str  # ours, and Ansible's
    is_wanted: re.Pattern[str]


BECOME = Password(
    "sudo", "--become-password-file", re.compile(r"(Missing|Incorrect) \w+ password|a password is required")
)
CONNECTION = Password(
    "ssh",
    "--connection-password-file",
    re.compile(r"Permission denied \([\w,-]*(password|keyboard-interactive)|incorrect password"),
)
VAULT = Password("Vault", "--vault-password-file", re.compile(r"no vault secrets|Decryption failed", re.IGNORECASE))
PASSWORDS = [BECOME, CONNECTION, VAULT]
TRIES = 3


def can_ask() -> bool:
    return sys.stdin.isatty()


def ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def agrees(question: str) -> bool:
    return ask(f"{question} [y/N] ").lower() in {"y", "yes"}


@dataclass
class Credentials:
    files: dict[Password, str] = field(default_factory=dict)
    ask_first: list[Password] = field(default_factory=list)
    accept_new_host_keys: bool = False
    _typed: dict[Password, list[str]] = field(default_factory=dict)

    def arguments(self, scratch: Path) -> list[str]:
        """Ansible's flags. A typed password goes through a pipe, and so touches neither disk nor argv."""
        while self.ask_first:
            self._ask_for(self.ask_first.pop())
        arguments = [f"{password.flag}={path}" for password, path in self.files.items()]
        for password, attempts in self._typed.items():
            os.mkfifo(pipe := scratch / password.name, 0o600)
            threading.Thread(target=pipe.write_text, args=(attempts[-1], "utf-8"), daemon=True).start()
            arguments.append(f"{password.flag}={pipe}")
        if self.accept_new_host_keys:  # a key that has changed is still refused
            arguments.append("--ssh-extra-args=-o StrictHostKeyChecking=accept-new")
        return arguments

    def _ask_for(self, password: Password) -> None:
        if not can_ask():
            raise BadInput(f"there is no terminal to ask for the {password.name} password. Use {password.flag}.")
        self._typed.setdefault(password, []).append(getpass.getpass(f"{password.name} password: ") or " ")

    def ask_after(self, errors: list[str]) -> bool:
        """Ask for a password that these errors call for. Returns whether another run is worth it."""
        for password in PASSWORDS:
            open_to_asking = password not in self.files and len(self._typed.get(password, [])) < TRIES
            if can_ask() and open_to_asking and any(map(password.is_wanted.search, errors)):
                self._ask_for(password)
                return True
        return False

    def answer_ssh(self, question: str) -> str:
        if "continue connecting" in question:
            return "yes" if self.accept_new_host_keys else ask(question) if can_ask() else "no"
        return getpass.getpass(question) if can_ask() else ""


def wants_password(error: str) -> bool:
    return any(password.is_wanted.search(error) for password in PASSWORDS)


def advice_on(error: str) -> str | None:
    for password in PASSWORDS:
        if password.is_wanted.search(error):
            return f"Give the right {password.name} password, at a terminal or with {password.flag}."
    if "IDENTIFICATION HAS CHANGED" in error:
        return "Its host key has changed. If you know why, remove the old one with `ssh-keygen -R`."
    if re.search(r"Host key verification failed|Host Key checking is enabled", error):
        return "Its host key is not known yet. Connect once with ssh, or pass --accept-new-host-keys."
    return None
