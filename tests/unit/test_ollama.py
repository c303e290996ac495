"""Replies that a real Ollama gives only by chance. It leaves out a field that is zero."""

import pytest

from llamawright.core.errors import Failure
from llamawright.core.measure import ollama

STOPPED_AT_ONCE = {"prompt_eval_count": 10, "prompt_eval_duration": 10**8, "eval_count": 1}
WHOLE = STOPPED_AT_ONCE | {"eval_count": 64, "eval_duration": 2 * 10**9}


@pytest.fixture
def sample(monkeypatch):
    def given(*replies):
        asked, left = [], iter(replies)
        monkeypatch.setattr(ollama, "exchange", lambda _, body: asked.append(body["messages"][0]) or [next(left)])
        return ollama.Ollama("").sample("Hello.", 512), [message["content"] for message in asked]

    return given


def test_an_answer_that_stops_at_once_is_asked_for_again_past_the_cache(sample):
    timed, (first, second) = sample(STOPPED_AT_ONCE, WHOLE)
    assert (timed.prompt, timed.generation) == pytest.approx((100, 32))
    assert (first, second.endswith(first), second.startswith(first)) == ("Hello.", True, False)


@pytest.mark.parametrize(
    ("reply", "words"), [(STOPPED_AT_ONCE, "nothing in 5 tries"), ({"error": "no room"}, "no room")]
)
def test_what_cannot_be_timed_is_named(sample, reply, words):
    with pytest.raises(Failure, match=words):
        sample(*[reply] * 5)
