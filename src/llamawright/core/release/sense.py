"""Tell a model that works from one that a kernel, a driver or the engine garbles."""

import json
import re
from collections.abc import Callable

from ..errors import Failure

QUESTION = "What is the capital of France?"
_ON_THE_SUBJECT = re.compile("Paris|capital of France")  # a model that thinks first repeats the question
# Any sound model goes on with these in one way.
EASY = {
    "1, 2, 3, 4, 5,": "6",
    "Monday, Tuesday, Wednesday,": "Thursday",
    "The capital of France is": "Paris",
    "a b c d e f": "g",
}
_FILLER = "The baker sold nine lamps near the river. "
_WAYS_OUT = (
    "Try another engine or backend, flash_attention: false, kv_cache: f16, or a new copy of the model. "
    "If it is not made for text, set allow_nonsense: true"
)


def continuing(text: str) -> dict[str, object]:
    """A request to /completion."""
    return {"prompt": text, "n_predict": 6, "temperature": 0, "cache_prompt": False}


def _is_right(text: str, continuation: str) -> bool:
    return bool(re.match(rf"\W*{EASY[text]}\b", continuation))


def check_long_prompts(context: int, go_on: Callable[[str], str]) -> None:
    """A GPU reads many tokens at once with other kernels, and only then takes over the weights that are in RAM."""
    filler = _FILLER * min(50, (context - 32) // 16) + "\n\n"  # about 500 tokens
    if any(_is_right(text, go_on(filler + text)) for text in EASY):
        return
    if sum(_is_right(text, go_on(text)) for text in EASY) > 1:
        raise Failure(f"the model talks nonsense after a long prompt, though not after a short one.\n{_WAYS_OUT}")


def check_sense(answer: str, go_on: Callable[[str], str]) -> None:
    """One right answer is enough, so that a weak or wilful model passes."""
    if _ON_THE_SUBJECT.search(answer) or any(_is_right(text, go_on(text)) for text in EASY):
        return
    raise Failure(
        f"the model talks nonsense. To {json.dumps(QUESTION)} it said {json.dumps(answer[:60])}, and it cannot count.\n"
        + _WAYS_OUT
    )
