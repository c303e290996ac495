import pytest

from llamawright.inventory import Inventory

BEFORE = {"source": "https://example.org/fork.git", "ref": "v1"}


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ({"engine": "LLaMA.cpp"}, {"engine", "source", "ref"}),
        ({"engine": "ik_llama"}, {"engine"}),
        ({"ref": ""}, {"source"}),
        ({"source": ""}, set()),
    ],
)
def test_what_a_later_run_keeps(tmp_path, monkeypatch, flags, kept):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for each in (BEFORE, flags):
        Inventory(None, each).remember()
    assert set(Inventory(None, {}).flags) == kept
