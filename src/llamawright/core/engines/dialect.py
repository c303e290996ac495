"""How one build spells its options. We try them on it, since `--help` also lists some that it rejects."""

import contextlib
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import records
from ..containers.images import command_in
from ..errors import Failure
from ..layout import BUILD_ID, SERVER_IN_IMAGE
from ..stored import Image

FLASH_VALUE = "--flash-attn on"
HADAMARD = "--k-cache-hadamard --v-cache-hadamard"
REPACK, NO_REPACK, RUN_TIME_REPACK = "--repack", "--no-repack", "--run-time-repack"
LOAD_MODES, DIRECT_IO = "--load-mode mmap+mlock", "--direct-io"  # before that mode, `mlock` meant something else
LAZY_TABLES, NO_HOST = "--lazy-mode auto", "--no-host"
FIT_TARGET, FIT_MARGIN, CPU_MOE = "--fit-target 1024", "--fit-margin 1024", "--n-cpu-moe 1"
PROMPT_CACHE, CHECKPOINTS, EXPERT_CACHE = "--cache-ram 1", "--ctx-checkpoints 1", "--moe-cache-mib 1"
REASONING, REASONING_BUDGET = "--reasoning on", "--reasoning-budget 0"
TEMPLATE_ARGS, JINJA_BY_DEFAULT, REUSE_PORT = "--chat-template-kwargs {}", "--no-jinja", "--reuse-port"
DRAFT_LIST, DRAFT_STAGES = "--spec-type ngram-mod,draft-mtp", "--spec-type ngram-mod:n_max=4"
PLAIN_NGRAM, PLAIN_MTP, PLAIN_DRAFT = "--spec-type ngram-mod", "--multi-token-prediction", "--draft-max 4"
_TRIALS = [
    *(FLASH_VALUE, HADAMARD, REPACK, NO_REPACK, RUN_TIME_REPACK, LOAD_MODES, DIRECT_IO, LAZY_TABLES, NO_HOST),
    *(FIT_TARGET, FIT_MARGIN, CPU_MOE, EXPERT_CACHE, PROMPT_CACHE, CHECKPOINTS, REASONING, REASONING_BUDGET),
    *(TEMPLATE_ARGS, JINJA_BY_DEFAULT, REUSE_PORT, DRAFT_LIST, DRAFT_STAGES, PLAIN_NGRAM, PLAIN_MTP, PLAIN_DRAFT),
]
# No flag shows these, but their text is in the build's files.
ROTATION, TRACE_LEVEL = "LLAMA_ATTN_ROT_DISABLE", "4: trace"
_TEXTS = [ROTATION, TRACE_LEVEL]

# Finding the GPUs would take each trial a second.
_NO_GPUS = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "", "VK_LOADER_DRIVERS_SELECT": "none"}
_RECORD = "dialect.json"
_SECONDS = 60
# A last flag that lacks its one or two values takes these for them.
_ENDING = "--version --version --version"


@dataclass(frozen=True)
class Answers:
    asked: str  # digest of the questions
    has: list[str]


def try_arguments(argv: list[str], **how: Any) -> str | None:
    """What the server says against its arguments, if anything. It exits at `--version`, having read those before."""
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run([*argv, *_ENDING.split()], timeout=_SECONDS, **streams, **how)
    return (done.stdout.decode(errors="replace") or f"it exits with {done.returncode}") if done.returncode else None


def _accepted(build: Path, image: Image | None) -> list[str]:
    """In one shell, since each container takes most of a second to start."""
    trials = ["", *_TRIALS]
    script = "".join(
        f'"$0" {shlex.join(trial.split())} {_ENDING} >/dev/null 2>&1 && echo {number}{" || exit" * (not trial)}\n'
        for number, trial in enumerate(trials)
    )
    how: dict[str, Any] = {}
    if image:
        argv = command_in(image, ["/bin/sh", "-c", script, str(SERVER_IN_IMAGE)], _NO_GPUS)
    else:  # by a relative path, since the folders above may be closed to that user
        argv, how = ["/bin/sh", "-c", script, "./llama-server"], {"cwd": build}
        how |= {"env": {**_NO_GPUS, "LD_LIBRARY_PATH": "."}}
        how |= {"user": BUILD_ID, "group": BUILD_ID, "extra_groups": []} if os.geteuid() == 0 else {}
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=5 * _SECONDS, **how)
    return [trials[int(number)] for number in done.stdout.split()]


def ask(build: Path, image: Image | None = None) -> list[str] | None:
    """None if the server cannot start yet, as before its driver is installed."""
    questions = records.digest(_TRIALS, _TEXTS)
    if (known := records.load(Answers, build / _RECORD)) and known.asked == questions:
        return known.has
    try:
        if not (accepted := _accepted(build, image)):
            return None
    except (OSError, Failure, subprocess.TimeoutExpired):
        return None
    files = [build / "llama-server", *build.glob("libllama.so"), *build.glob("libllama-common.so")]
    contents = [file.read_bytes() for file in files]
    return accepted[1:] + [text for text in _TEXTS if any(text.encode() in content for content in contents)]


def remember(build: Path, image: Image | None = None) -> None:
    """Spares each later probe the asking."""
    if (has := ask(build, image)) is not None:
        with contextlib.suppress(OSError):
            records.write_file(build / _RECORD, records.dumps(Answers(records.digest(_TRIALS, _TEXTS), has)), 0o444)
