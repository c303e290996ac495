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


def continuing(text: str) -> dict[str, object]:
    """A request to /completion."""
    return {"prompt": text, "n_predict": 6, "temperature": 0, "cache_prompt": False}


def check_sense(answer: str, go_on: Callable[[str], str]) -> None:
    """One right answer is enough, so that a weak or wilful model passes."""
    if _ON_THE_SUBJECT.search(answer) or any(re.match(rf"\W*{word}\b", go_on(text)) for text, word in EASY.items()):
        return
    raise Failure(
        f"the model talks nonsense. To {json.dumps(QUESTION)} it said {json.dumps(answer[:60])}, and it cannot count.\n"
        "Try another engine or backend, flash_attention: false, kv_cache: f16, or a new copy of the model. "
        "If it is not made for text, set allow_nonsense: true"
    )
