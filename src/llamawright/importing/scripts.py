"""Find the servers that shell commands start, behind whatever stands in front of them."""

import dataclasses
import posixpath
import re
from collections import deque

from ..core.settings import MAX_SERVICES
from .containers import is_our_container, read_run
from .launch import Launch, Notes, Scope, Word, fault, missing_backslash
from .shell import commands_in

PROGRAM = re.compile(r"(ik[-_])?llama-(server|cli|completion)[\w.-]*|(server|main)(\.exe)?")
# llama.cpp 1.0.0 also has these as the first word of one program, `llama`.
_TOOLS = {"serve": "server", "server": "server", **dict.fromkeys(["cli", "client", "completion", "complete"], "cli")}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL | re.ASCII)
# Each with its options that take a value
_WRAPPERS = {
    "sudo": ["-u", "-g", "--user"],
    "env": ["-u"],
    "screen": ["-S", "-dmS"],
    "numactl": ["-C", "-N", "-m", "-i", "--physcpubind", "--cpunodebind", "--membind", "--interleave"],
    **{name: [] for name in ("export", "nohup", "exec", "time", "nice", "ionice", "chrt", "setsid", "stdbuf")},
    **{name: [] for name in ("taskset", "timeout", "do", "until", "then", "else", "{")},
}
_QUESTIONS = {"--version", "--help", "-h", "--list-devices"}
_MAX_NESTING = 3
_MAX_SCOPES = 10
_ROOTS_PROMPT = re.compile(r"(?m)^# (?=\S*llama(-| serve)|sudo |docker |podman |\./)")


def read_script(text: str, notes: Notes) -> list[Launch]:
    if launches := launches_in(commands_in(text), Scope(), notes):
        return launches
    # Then what looked like a comment may be root's prompt.
    notes.clear()
    return launches_in(commands_in(_ROOTS_PROMPT.sub("", text)), Scope(), notes)


def launches_in(commands: list[list[Word]], around: Scope, notes: Notes, depth: int = 0) -> list[Launch]:
    launches: list[Launch] = []
    outer: list[Scope] = []
    pushed: list[str] = []
    for index, command in enumerate(commands):
        if index and re.match("--?[A-Za-z]", command[0].text):
            raise missing_backslash(commands[index - 1][-1].line, command[0].line)
        around = _scope_of(command[0], around, outer, notes)
        words, launch = deque(command), Launch(command[0].line, cpus=around.cpus)
        _unwrap(words, launch, notes)
        match [word.text for word in words]:
            case []:
                around.env.update(launch.env)
            case ["cd" | "pushd" as how, folder]:
                pushed += [around.folder] * (how == "pushd")
                around.folder = inside(around.folder, folder)[:4096]
            case ["popd"] if pushed:
                around.folder = pushed.pop()
            case ["unset", *names]:
                around.env.update(dict.fromkeys(names))
            case _ if found := _started(words, launch, around, notes, depth):
                launches += found
            case [program, *_] if program not in {"set", "done", "fi", "(", ")"}:
                notes.append((launch.line, "a command that starts no server is left out."))
        if len(launches) > MAX_SERVICES:
            break  # enough to be refused, and each one copies the variables
    return launches


def _scope_of(first: Word, around: Scope, outer: list[Scope], notes: Notes) -> Scope:
    """What a subshell sets ends with it. So does what a branch sets, since we cannot know whether it runs."""
    if first.text in {")", "elif", "else", "fi"} and outer:
        around = outer.pop()
    if first.text not in {"(", "then", "else"}:
        return around
    if len(outer) >= _MAX_SCOPES:
        raise fault(first.line, "too many brackets or branches are open here.")
    notes += [(first.line, "a branch may not run, so what it sets holds only inside it.")] * (first.text != "(")
    outer.append(around)
    return around.inner({})


def inside(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path)) if folder and not path.startswith("~") else path


def _started(words: deque[Word], launch: Launch, around: Scope, notes: Notes, depth: int) -> list[Launch]:
    program = Word("", launch.line) if words[0].text.startswith("-") else words.popleft()
    name, rest = posixpath.basename(program.text), list(words)
    words.appendleft(program)
    launch.folder = around.folder
    if name in {"docker", "podman"}:
        container = read_run(rest, Launch(launch.line, folder=around.folder), around.inner(launch.env), notes)
        return as_server(container, notes, depth) if container and is_our_container(container) else []
    if name in {"sh", "bash"} and len(rest) > 1 and re.fullmatch("-[a-z]*c", rest[0].text) and depth < _MAX_NESTING:
        inner = dataclasses.replace(around.inner(launch.env), cpus=launch.cpus)
        return launches_in(commands_in(*rest[1]), inner, notes, depth + 1)
    if name == "llama" and rest and rest[0].text in _TOOLS:
        name = f"llama-{_TOOLS[rest.pop(0).text]}"
    if (name and not PROGRAM.fullmatch(name)) or (rest and rest[0].text in _QUESTIONS):
        return []
    if name and "server" not in name:
        notes.append((program.line, "this program chats in a terminal; the service runs llama-server in its place."))
    env = {name: value for name, value in around.inner(launch.env).env.items() if value}
    return [dataclasses.replace(launch, program=program.text, arguments=rest, env=env)]


def as_server(launch: Launch, notes: Notes, depth: int = 0) -> list[Launch]:
    """A container's command is the server's arguments, unless it names a program first."""
    if launch.arguments and launch.arguments[0].text in {"--server", "-s"}:  # the full image's choice of tool
        del launch.arguments[0]
    if not launch.arguments or launch.arguments[0].text.startswith("-") or depth >= _MAX_NESTING:
        return [launch]
    found = launches_in([launch.arguments], Scope(cpus=launch.cpus).inner(launch.env), notes, depth + 1)
    return [
        dataclasses.replace(each, name=launch.name, container=launch.container, folder=launch.folder) for each in found
    ]


def _unwrap(words: deque[Word], launch: Launch, notes: Notes) -> None:
    while words:
        if assignment := _ASSIGNMENT.fullmatch(words[0].text):
            launch.env[assignment[1]] = Word(assignment[2], words.popleft().line)
            continue
        if (name := posixpath.basename(words[0].text)) not in _WRAPPERS:
            return
        line, options = words.popleft().line, []
        while words and re.fullmatch(r"-.*|[0-9][\w,:-]*|f[0-9a-f]*", words[0].text):
            options.append(words.popleft().text)
            if options[-1] in _WRAPPERS[name] and words:
                options.append(words.popleft().text)
        if name == "taskset" and options:
            launch.cpus = Word(_taskset_cpus(options, line), line)
        elif name == "numactl" and (cpus := re.search(r"(?:-C|--physcpubind)[ =]?([0-9,-]+)", " ".join(options))):
            launch.cpus = Word(cpus[1], line)
        if name in {"numactl", "nice", "ionice", "chrt"}:
            notes.append((line, f"{name} is left out, but for any list of CPUs: no setting stands for its policy."))


def _taskset_cpus(options: list[str], line: int) -> str:
    if any(re.match("-a?c|--cpu-list", option) for option in options):
        return options[-1].lstrip("-acpulist=")
    if not re.fullmatch(r"(0x)?[0-9a-fA-F]{1,200}", options[-1]):
        raise fault(line, "taskset needs a mask, or -c and a list of CPUs.")
    mask = int(options[-1], 16)
    return ",".join(str(cpu) for cpu in range(mask.bit_length()) if mask >> cpu & 1)
