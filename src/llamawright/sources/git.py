"""Ask a git remote for a commit, its files and its number."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..core.errors import BadInput, Unavailable
from ..core.urls import is_url, without_secrets

_HELPER = """!answer() { printf 'password=%s\\n' "$LLAMAWRIGHT_PASSWORD"; }; answer"""


def is_commit(ref: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{40}", ref))


def _login(url: str) -> dict[str, str]:
    """A URL's user and password as git's environment, since git would hand the URL on in a command line."""
    if not is_url(url) or (parts := urlsplit(url)).username is None:
        return {}
    section = f"credential.{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    # Without a password in the URL, the user's own helpers come first. With one, none of them may store it.
    settings = [("helper", "")] * (parts.password is not None)
    settings += [("username", unquote(parts.username)), ("helper", _HELPER)]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(settings)), "LLAMAWRIGHT_PASSWORD": unquote(parts.password or "")}
    for number, (key, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{number}": f"{section}.{key}", f"GIT_CONFIG_VALUE_{number}": value}
    return env


class _Remote:
    """An empty repository, with the source as its origin."""

    def __init__(self, folder: str, url: str) -> None:
        self.folder, self.url = folder, url
        self.git("init", "--bare")
        bare = without_secrets(url) if is_url(url) else Path(url).as_uri() if url.startswith("/") else url
        self.git("remote", "add", "--", "origin", bare)

    def git(self, *arguments: str) -> str:
        env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_DIR": self.folder, **_login(self.url)}
        done = subprocess.run(["git", *arguments], env=env, capture_output=True, text=True, errors="replace")
        if done.returncode:
            label = without_secrets(self.url)
            cause = re.sub(r"(?<=://)[^/\s]*@", "", done.stderr.strip().partition("\n")[0])
            raise Unavailable(f"git cannot read {label} ({cause}). Check it with `git ls-remote {label}`.")
        return done.stdout.strip()

    def fetch_history(self, *refs: str) -> None:
        """Commits without their files: a few megabytes."""
        self.git("fetch", "--filter=tree:0", "--no-tags", "origin", *refs)


@contextlib.contextmanager
def _remote(url: str) -> Iterator[_Remote]:
    if shutil.which("git") is None:
        raise Unavailable("the controller needs git to fetch the engine. Install git, or name an archive.")
    with tempfile.TemporaryDirectory(prefix="llamawright-") as folder:
        yield _Remote(folder, url)


def resolve(url: str, ref: str) -> str:
    with _remote(url) as remote:
        listing = remote.git("ls-remote", "--", "origin", ref, f"{ref}^{{}}").splitlines()
        commits = {name: commit for commit, name in map(str.split, listing)}
        tag = f"refs/tags/{ref}"
        for name in (f"{ref}^{{}}", ref, f"{tag}^{{}}", tag, f"refs/heads/{ref}", f"refs/{ref}"):
            if name in commits:
                return commits[name]
        if re.fullmatch(r"[0-9a-fA-F]{4,39}", ref):
            remote.fetch_history("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            with contextlib.suppress(Unavailable):
                return remote.git("rev-parse", "--verify", f"{ref}^{{commit}}")
    raise BadInput(f"{without_secrets(url)} has no tag, branch or commit {ref}. Correct llama_ref.")


def newer_ref(url: str, ref: str) -> str:
    """A branch itself; for a tag, the highest that is spelled like it; for a commit, the default branch."""
    with _remote(url) as remote:
        names = [
            line.split()[1] for line in remote.git("ls-remote", "--refs", "--heads", "--tags", "origin").splitlines()
        ]
    tags, tag = (
        [name.removeprefix("refs/tags/") for name in names if "refs/tags/" in name],
        ref.removeprefix("refs/tags/"),
    )
    if tag not in tags:
        return ref if {ref, f"refs/heads/{ref}"} & set(names) else "HEAD"
    alike = [each for each in tags if re.split("[0-9]+", each) == re.split("[0-9]+", tag)]
    return max(alike, key=lambda each: list(map(int, re.findall("[0-9]+", each))))


def export(url: str, commit: str, tar: Path) -> int:
    """Write a commit's files to an archive. Returns the count of commits: upstream's build number."""
    with _remote(url) as remote:
        remote.git("fetch", "--depth=1", "--no-tags", "origin", commit)
        remote.git("-c", "core.autocrlf=false", "archive", f"--output={tar}", commit)
    with _remote(url) as remote:
        remote.fetch_history(commit)
        return int(remote.git("rev-list", "--count", commit))
