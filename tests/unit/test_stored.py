"""Records as earlier releases wrote them. Add files to stored-1, and never edit one."""

import json
from pathlib import Path

import pytest

from llamawright.core import records, stored


def holds(now, then):
    if isinstance(then, list):
        return all(map(holds, now, then, strict=True))
    return all(holds(now[key], value) for key, value in then.items()) if isinstance(then, dict) else now == then


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("stored-1").iterdir()), ids=lambda path: path.stem)
def test_a_record_opens_whole(path):
    opened = records.load(getattr(stored, path.stem.partition("-")[0]), path)
    assert holds(json.loads(records.dumps(opened)), json.loads(path.read_text()))
