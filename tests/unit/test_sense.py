import contextlib

import pytest

from llamawright.core.errors import Failure
from llamawright.core.release.sense import EASY, check_long_prompts, check_sense


def asked_until_content(answer, *continuations):
    asked, replies = [], iter(continuations)
    check_sense(answer, lambda text: asked.append(text) or next(replies))
    return len(asked)


@pytest.mark.parametrize("answer", ["It is **Paris**.", "Okay, the user asks for the capital of France. Let me"])
def test_an_answer_on_the_subject_costs_no_more_requests(answer):
    assert asked_until_content(answer) == 0


def test_a_model_that_will_not_chat_passes_with_one_right_continuation():
    assert asked_until_content("safe", " 6, 7") == 1
    assert asked_until_content("Thinking Process:", " 66", " and", " a city", "\ng h") == 4


@pytest.mark.parametrize("noise", ["GGGGGGGG", "gggg", "6666", " France France France", "\x1b[2J", ""])
def test_noise_is_refused_and_quoted_as_text(noise):
    with pytest.raises(Failure, match=r"(?s)talks nonsense.*allow_nonsense") as caught:
        check_sense(noise, lambda _: noise)
    assert "\x1b" not in str(caught.value)


def knowing(short, long):
    """A model that goes on rightly with so many of the easy texts, alone and after a long prompt."""

    def go_on(prompt):
        known = list(EASY.items())[: short if prompt in EASY else long]
        return next((word for text, word in known if prompt.endswith(text)), "GGGG")

    return go_on


@pytest.mark.parametrize(("short", "long", "passes"), [(4, 4, True), (4, 1, True), (1, 0, True), (2, 0, False)])
def test_a_long_prompt_must_not_take_all_the_sense_that_a_model_has(short, long, passes):
    with contextlib.nullcontext() if passes else pytest.raises(Failure, match="after a long prompt"):
        check_long_prompts(4096, knowing(short, long))
