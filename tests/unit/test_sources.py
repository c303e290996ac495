import io
import shutil
import tarfile

import pytest

from llamawright.core.build.archive import unpack
from llamawright.core.errors import BadInput, Failure
from llamawright.core.settings import read_settings
from llamawright.sources.resolve import Origin, known_source, packed_source, resolve_source
from support.samples import commit_all, git, toy_engine, write_files

TREE = ["CMakeLists.txt", "ggml/CMakeLists.txt", "main.cpp"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def toy(tmp_path):
    return toy_engine(tmp_path / "wrap/toy")


def resolve(source, ref=None, in_use=()):
    origin = Origin.of(read_settings({"llama_source": str(source), "llama_ref": ref}).services[0])
    return origin, known_source(origin, in_use, is_default=ref is None) or resolve_source(origin, online=True)


def packed_names(source, ref=None):
    with tarfile.open(packed_source(*resolve(source, ref))[0]) as archive:
        return sorted(archive.getnames())


def tar_with(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = (tarfile.SYMTYPE, link) if link else (tarfile.REGTYPE, "")
            archive.addfile(info, io.BytesIO())
    return path


def test_the_default_is_upstream_at_the_tested_commit_and_needs_no_network():
    origin = Origin.of(read_settings({}).services[0])
    assert origin.location == "https://github.com/ggml-org/llama.cpp"
    assert resolve_source(origin, online=False).revision == "f5e6915c28f10330885fcb9243a93ae98d3115ab"


def test_a_working_copy_is_packed_without_its_clutter(toy):
    revision = resolve(toy)[1].revision
    write_files(toy, {"build/CMakeCache.txt": "", "models/big.gguf": "", ".git/HEAD": ""})
    assert (resolve(toy)[1].revision, packed_names(toy)) == (revision, TREE)


@pytest.mark.parametrize("kind", ["gztar", "xztar", "zip"])
def test_archives_on_disk_and_at_a_url(toy, tmp_path, hub, kind):
    archive = tmp_path / shutil.make_archive(tmp_path / "source", kind, tmp_path, "wrap")
    assert packed_names(archive) == TREE
    assert resolve(hub.serve(archive.name, archive.read_bytes()))[1].revision == resolve(archive)[1].revision


def test_git_refs_resolve_and_give_the_build_number(toy):
    first = commit_all(toy)
    git(toy, "tag", "--annotate", "--message=v1", "v1")
    second = commit_all(write_files(toy, {"new.txt": ""}))
    git(toy, "update-ref", "refs/pull/7/head", first)
    refs = {None: second, "main": second, "pull/7/head": first, "v1": first, first[:8]: first, first: first}
    assert {ref: resolve(toy.as_uri(), ref)[1].revision for ref in refs} == refs
    assert packed_names(toy, "v1") == TREE
    assert packed_source(*resolve(toy.as_uri()))[1] == 2
    with pytest.raises(BadInput, match="no tag, branch or commit v9"):
        resolve(toy.as_uri(), "v9")


def test_a_branch_stays_at_the_commit_in_use(toy):
    commit_all(toy)
    in_use = resolve(toy.as_uri(), "main")[1]
    commit_all(toy)
    assert resolve(toy.as_uri(), "main", [in_use])[1] == in_use != resolve(toy.as_uri(), "main")[1]


def test_what_is_no_engine_is_refused(toy, tmp_path):
    (page := tmp_path / "page.tar.gz").write_text("<html>")
    for source, ref, message in [
        (page, None, "not a whole tar or zip"),
        (toy / "ggml", None, "no CMakeLists.txt beside a ggml"),
        (toy, "v1", "no git repository"),
        (tar_with(tmp_path / "escape.tar.gz", ("../x", None)), None, "outside its own folder"),
    ]:
        with pytest.raises(BadInput, match=message):
            packed_names(source, ref)


def test_links_that_leave_the_tree_are_dropped(toy):
    for name, target in {"inside": "ggml", "up": "../..", "out": "/etc"}.items():
        (toy / name).symlink_to(target)
    assert packed_names(toy) == sorted([*TREE, "inside"])


@pytest.mark.parametrize("member", [("../x", None), ("/x", None), ("a/b", None), ("a", "/etc/shadow"), ("a", "..")])
def test_a_build_archive_cannot_reach_outside_its_folder(tmp_path, member):
    (folder := tmp_path / "build").mkdir()
    with pytest.raises(Failure, match="no plain file"):
        unpack(tar_with(tmp_path / "build.tar.gz", member), folder)
    assert list(folder.iterdir()) == []
