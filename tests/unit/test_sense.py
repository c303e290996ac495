import pytest

from llamawright.core.errors import Failure
from llamawright.core.release.sense import check_sense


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
