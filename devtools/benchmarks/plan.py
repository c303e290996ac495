"""`./lw plan` for a small and a 75 GB model, against reading the same header with the format's own package."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from llamawright.places import CLONE

from .cost import controller_cost
from .sparse import write_sparse

ROUNDS = 5
_MODELS = {"small": (10**8, 32_000), "75_gb": (75 * 10**9, 150_000)}  # bytes, and tokens in the vocabulary


def measure() -> dict[str, Any]:
    seconds: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "XDG_CONFIG_HOME": scratch}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        for name, (size, tokens) in _MODELS.items():
            write_sparse(path := Path(scratch, f"{name}.gguf"), size, tokens)
            commands = {
                "plan": [f"{CLONE}/lw", "plan", "--runtime", "none", "--model", str(path)],
                "gguf": [sys.executable, "-c", "import gguf, sys; gguf.GGUFReader(sys.argv[1])", str(path)],
            }
            seconds[name] = {
                label: statistics.median(controller_cost(argv, env, Path(scratch)).wall_seconds for _ in range(ROUNDS))
                for label, argv in commands.items()
            }
    ratios = {name: round(each["gguf"] / each["plan"], 2) for name, each in seconds.items()}
    return {"ratios": ratios, "seconds": seconds}


def report(results: dict[str, Any], *, as_json: bool) -> None:
    lines = (
        f"{name}: plan {each['plan']:.2f} s, the gguf package's reader {each['gguf']:.2f} s"
        for name, each in results["seconds"].items()
    )
    print(json.dumps(results, indent=2) if as_json else "\n".join(lines))
