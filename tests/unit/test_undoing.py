import pytest

from llamawright.core.errors import BadInput
from llamawright.undoing import to_undo


def switched(second, run, *, can_go_back=True):
    return {"run": f"2027-01-01T00:00:0{second}+00:00 {run}", "can_go_back": can_go_back}


FLEET = {
    "a": {"chat": switched(4, "new"), "code": switched(1, "old")},
    "b": {"chat": switched(5, "new"), "code": switched(6, "new", can_go_back=False)},
    "c": {"chat": switched(2, "old")},
    "node": {},
}


def test_only_what_the_last_run_switched_goes_back():
    assert to_undo(FLEET, None) == to_undo(FLEET, "chat") == [("a", "chat"), ("b", "chat")]
    assert to_undo({"c": FLEET["c"]}, None) == [("c", "chat")]
    assert to_undo({"a": FLEET["a"]}, "code") == [("a", "code")]


@pytest.mark.parametrize(("service", "message"), [("code", "code on b, which has no previous"), ("chta", "chat")])
def test_nothing_older_is_undone_in_its_place(service, message):
    with pytest.raises(BadInput, match=message):
        to_undo(FLEET, service)
