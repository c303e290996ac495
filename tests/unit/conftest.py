import tempfile
from pathlib import Path

import pytest

from llamawright.core.host.probe import probe
from llamawright.core.host.root import Root
from llamawright.planning import Purpose, make_plan, questions_for, settings_from
from support import headers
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


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    headers.qwen35_35b_a3b(folder / "moe-Q4_K_M.gguf", mtp=True)
    headers.qwen35_27b(folder / "dense-Q3_K_M.gguf")
    headers.mixtral_8x22b(folder / "huge-Q3_K_M.gguf")
    headers.gemma3_12b(folder / "gemma-Q4_K_M.gguf")
    headers.deepseek_v2_lite(folder / "latent-Q4_0.gguf")
    return {path.name.partition("-")[0]: {"model": str(path)} for path in folder.iterdir()}
