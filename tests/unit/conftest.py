import tempfile
from pathlib import Path

import pytest

from llamawright.core.host.probe import probe
from llamawright.core.host.root import Root
from llamawright.planning import Purpose, make_plan, questions_for, settings_from
from support.samples import write_files


@pytest.fixture
def plan(tmp_path, model, monkeypatch):
    """Plans for a machine given as files. `change` supplies facts that only a live host has."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def plan(files, change=lambda host: host, chat=None, **variables):
        settings = settings_from(
            {"llama_services": {"chat": {"model": str(model), **(chat or {})}}, **variables}, tmp_path
        )
        machine = write_files(Path(tempfile.mkdtemp(dir=tmp_path)), files)
        host = probe(Root(machine), questions_for(settings, models=True))
        return make_plan(change(host), settings, Purpose(preview=True, sysroot=True))

    return plan
