"""Our downloads, once their owner has moved them, shared them or named them by hand."""

import pytest

from llamawright.core.host.network import bind
from support.toy_server import toy_server

pytestmark = pytest.mark.usefixtures("local_compiler")


@pytest.fixture
def serve(lw, prefix, tmp_path, model, hub):
    chat = {"model": hub.serve("m.gguf", model.read_bytes()), "port": bind("127.0.0.1", 0)}

    def serve(changes=None, **variables):
        services = {"chat": chat | (changes or {})}
        lw.configure_here(prefix, toy_server(tmp_path / "toy"), llama_services=services, **variables)
        hub.requests.clear()
        lw("up")
        return hub.requests

    assert serve()
    return serve


@pytest.mark.parametrize("moved", ["models", "models/*", "models/*/*.gguf"])
def test_a_model_that_is_behind_a_link_now_is_still_in_use(lw, prefix, serve, moved):
    (path,) = prefix.glob(moved)
    path.symlink_to(path.rename(prefix.with_name("large disk")))
    (file,) = prefix.glob("models/*/m.gguf")
    lw("prune", "--models")
    assert file.is_file()
    assert serve() == []
    lw("prune", "--models")
    assert file.is_file()
    report = lw("uninstall", "--yes", "--models", "--json").host
    assert not file.exists()
    assert any("large disk, where you moved it" in text for text in report["kept"]) == moved.endswith(".gguf")


def test_the_owners_files_among_ours_outlast_prune_and_uninstall(lw, prefix, serve):
    names = ["builds/my-fork.tar.gz", "logs/server.log", "services/chat/.git/HEAD", "services/chat/run"]
    for name in names:
        (prefix / name).parent.mkdir(exist_ok=True)
        (prefix / name).write_text(name)
    lw("prune")
    assert [(prefix / name).read_text() for name in names] == names
    kept = lw("uninstall", "--yes", "--models", "--json").host["kept"]
    left = sorted(path for path in prefix.rglob("*") if path.is_file())
    assert left == [prefix / "yours-1" / name for name in names]
    assert [path.read_text() for path in left] == names
    assert sum("yours-1" in text for text in kept) == len(names)


def test_a_moved_folder_is_taken_up_without_the_network(prefix, serve):
    assert serve(llama_models_dir=(prefix / "models").rename(prefix.with_name("large disk"))) == []


def test_a_download_that_only_extra_args_name_is_in_use(lw, prefix, serve, model):
    (file,) = prefix.glob("models/*/m.gguf")
    for context in (256, 512):  # so that the previous release has another model too
        serve({"model": model, "context": context, "extra_args": ["--model-draft", file]})
    lw("prune", "--models")
    assert file.is_file()
    for context in (256, 512):
        serve({"model": model, "context": context})
    lw("prune", "--models")
    assert not file.exists()


def test_a_model_in_a_shared_folder_stays_until_nobody_serves_it(lw, prefix, serve, tmp_path, model):
    (file,) = prefix.glob("models/*/m.gguf")
    other = prefix.with_name("other")
    serve(llama_prefix=other, llama_models_dir=prefix / "models")
    serve()
    assert f"which {other} on " in lw("uninstall", "--yes", "--models").out
    assert file.is_file()
    for context in (256, 512):
        serve({"model": model, "context": context}, llama_prefix=other)
    lw("prune")
    lw.configure_here(prefix, tmp_path / "toy")
    lw("uninstall", "--yes", "--models")
    assert not prefix.exists()
