"""The results of `bench` and `autotune`, in words."""

import statistics
from typing import Any

from ..core.sizes import size_text
from .console import line, out, table

Report = dict[str, Any]
_BAR = 12
_SHOWN = 5  # of the results that are kept


def _speed(speeds: list[float], fastest: float) -> list[str]:
    median = statistics.median(speeds)
    return [f"{median:.1f} ±{statistics.stdev(speeds) / median:.0%}", "█" * max(1, round(_BAR * median / fastest))]


def _conditions(result: Report) -> str:
    cached = max(depth["cached"] for depth in result["depths"])
    parts = [
        *(result["engine"], result["model"], f"on {result['backend']}", f"offload {result['offload']}"),
        "VRAM unknown" if result["gpu_memory"] is None else f"VRAM {size_text(result['gpu_memory'])}",
        f"{result['threads']} threads" if result["threads"] else "its own threads",
        f"up to {cached} prompt tokens cached" if cached else "uncached prompts",
    ]
    return ", ".join(parts)


def _share(result: Report) -> str | None:
    if not result["bandwidth"]:
        return None
    text = f"RAM reads at {result['bandwidth'] / 1e9:.1f} GB/s"
    if per_token := result["ram_per_token"]:
        share = statistics.median(result["depths"][0]["generation"]) * per_token / result["bandwidth"]
        text += f". A token reads about {size_text(per_token)} of it, so generation uses {share:.0%} of that limit"
    return f"{text}."


def benches(host: str, report: Report) -> None:
    for name, service in report["services"].items():
        results = service["results"][-_SHOWN:]
        out.print(line((host, "bold"), f": {name}, in tokens/s, as the median and standard deviation"))
        pairs = sorted(((d, each) for each in results for d in each["depths"]), key=lambda pair: pair[0]["asked"])
        fastest = {kind: max(statistics.median(d[kind]) for d, _ in pairs) for kind in ("prompt", "generation")}
        rows = [
            [
                *(str(depth["tokens"]), each["release"]),
                *(cell for kind in fastest for cell in _speed(depth[kind], fastest[kind])),
                f"{statistics.median(depth['first_token']):.2f} s",
            ]
            for depth, each in pairs
        ]
        table(["Depth", "Release", "Prompt", "", "Generation", "", "First token"], rows)
        for each in results:
            out.print(line((f"{each['release']}: ", "dim"), _conditions(each)))
        out.print(line(next(filter(None, map(_share, reversed(results))), "")))


def _number(speed: float | None) -> str:
    return f"{speed:.1f}" if speed else ""


def tuning(host: str, report: Report) -> None:
    found = report["tuning"]
    out.print(line((host, "bold"), f": {found['service']}, in tokens/s, on prompts of {found['prompt_tokens']} tokens"))
    rows = [
        [
            *(each["subject"], each["change"], _number(each["prompt"]), _number(each["generation"])),
            *(str(each["turns"]), each["fault"] or "kept" * each["won"]),
        ]
        for each in found["trials"]
    ]
    table(["Round", "Candidate", "Prompt", "Generation", "Turns", ""], rows)
    untried = [f"The time ran out before {', '.join(found['untried'])}; give more --minutes."] * bool(found["untried"])
    for note in found["skipped"] + untried:
        out.print(line(("note: ", "yellow"), note))
    if not found["file"]:
        why = "No gain was proved in that time" if untried else "Nothing was faster by more than the noise"
        out.print(line(f"{why}, so nothing was written."))
        return
    gains = (f"{kind} from {found['before'][kind]:.1f} to {found['after'][kind]:.1f}" for kind in found["after"])
    out.print(line(f"That takes {' and '.join(gains)}. It is in {found['file']}; `up` applies it."))
