"""From a model's name to checked files, against the stand-in hub."""

import contextlib
import dataclasses
import hashlib
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from devtools.lab.machine import wait_until
from llamawright.core import http
from llamawright.core.errors import BadInput, Failure, Unavailable
from llamawright.core.host.facts import Managed, StoredModel
from llamawright.core.host.probe import Questions, probe
from llamawright.core.host.root import Root
from llamawright.core.jobs import Progress
from llamawright.core.models import store
from llamawright.core.records import dumps
from llamawright.models.hub import choose_file
from llamawright.models.resolve import download_plan, resolve_model
from llamawright.places import cache_folder
from support.samples import write_gguf
from support.sysroots import system


@pytest.fixture
def hub(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    return hub


@pytest.fixture
def host(tmp_path):
    (tmp_path / "models").mkdir()
    return probe(Root(tmp_path), Questions(None, str(tmp_path / "models"), True, [], [], []))


def resolve(name, host):
    return resolve_model(name, host, online=True, in_place=False)


def fetch(name, host):
    model = resolve(name, host)
    store.download_model(model, *download_plan(name, model), Progress())
    return model


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (None, "m-Q4_K_M.gguf"),
        ("f16", "m-F16.gguf"),
        ("Q4_K", "m-Q4_K.gguf"),
        ("UD-Q4_K_M", "m-UD-Q4_K_M.gguf"),
        ("Q8_0", "Q8_0/m-Q8_0-00001-of-00002.gguf"),
        ("m-BF16.gguf", "m-BF16.gguf"),
    ],
)
def test_a_quant_picks_its_file(wanted, expected):
    names = [f"m-{quant}.gguf" for quant in ("BF16", "F16", "Q4_K", "UD-Q4_K_M", "Q4_K_M")]
    names += ["mmproj-F16.gguf", "README.md", *(f"Q8_0/m-Q8_0-0000{part}-of-00002.gguf" for part in (2, 1))]
    assert choose_file("o/r", names, wanted) == expected


WITH_HELPERS = ["m-Q4_0.gguf", "MTP/mtp-m-Q4_0.gguf", "MTP/m-BF16-MTP.gguf", "mmproj-BF16.gguf", "m.imatrix.gguf"]
WITH_HELPERS += [f"BF16/m-BF16-0000{part}-of-00002.gguf" for part in (1, 2)]


@pytest.mark.parametrize(
    ("names", "kind", "wanted", "expected"),
    [
        (WITH_HELPERS, "model", "BF16", "BF16/m-BF16-00001-of-00002.gguf"),
        (WITH_HELPERS, "drafter", "Q4_0", "MTP/mtp-m-Q4_0.gguf"),
        (WITH_HELPERS, "projector", "BF16", "mmproj-BF16.gguf"),
        ([*WITH_HELPERS, "m-Q2_K.gguf"], "drafter", "Q2_K", "m-Q2_K.gguf"),
        (["m-Q4_0.gguf"], "drafter", None, "m-Q4_0.gguf"),
        (["m-mtp-kl-Q4_K_M.gguf", "mmproj-F16.gguf"], "model", None, "m-mtp-kl-Q4_K_M.gguf"),
    ],
)
def test_a_helper_is_told_from_its_model(names, kind, wanted, expected):
    assert choose_file("o/r", names, wanted, kind) == expected


@pytest.mark.parametrize("wanted", ["q8_0", "m.Q8_0.gguf.part1of2"])
def test_a_file_in_raw_pieces_is_refused_with_the_way_to_join_them(wanted):
    with pytest.raises(BadInput, match="join them with `cat`"):
        choose_file("o/r", ["m.Q2_K.gguf", "m.Q8_0.gguf.part1of2", "m.Q8_0.gguf.part2of2"], wanted)


def test_one_name_gives_a_model_and_its_drafter_but_another_models_drafter_is_not_taken(hub, plan, model):
    for repo in ("o/r", "o/small"):
        hub.publish(repo, dict.fromkeys(["m-Q4_0.gguf", "mtp-m-Q4_0.gguf"], model.read_bytes()))
    for draft, expected in {"o/r:Q4_0": "mtp-m-Q4_0.gguf", "o/small:Q4_0": "m-Q4_0.gguf"}.items():
        release = plan(system(), chat={"model": "o/r:Q4_0", "draft_model": draft}).services["chat"].release
        assert [each.files[0].name for each in release.models] == ["m-Q4_0.gguf", expected]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hf.co/o/r:latest", "m-Q4_K_M.gguf"),
        ("huggingface.co/o/r:Q8_0", "Q8_0/m-Q8_0.gguf"),
        ("{hub}/o/r/", "m-Q4_K_M.gguf"),
        ("{hub}/o/r/tree/main/Q8_0", "Q8_0/m-Q8_0.gguf"),
        ("{hub}/o/r?show_file_info=Q8_0%2Fm-Q8_0.gguf", "Q8_0/m-Q8_0.gguf"),
        ("{hub}/o/r/resolve/main/Q8_0/m-Q8_0.gguf?download=true", "Q8_0/m-Q8_0.gguf"),
        ("{hub}/o/r.gguf/blob/main/m-Q4_K_M.gguf", "m-Q4_K_M.gguf"),
    ],
)
def test_names_and_links_as_people_paste_them(hub, host, model, name, expected):
    for repo in ("o/r", "o/r.gguf"):
        hub.publish(repo, dict.fromkeys(["m-Q4_K_M.gguf", "Q8_0/m-Q8_0.gguf"], model.read_bytes()))
    found = resolve(name.format(hub=hub.url), host)
    assert (found.origin, found.files[0].name) == ("hub", expected)


def test_parts_that_a_new_upload_left_alone_are_not_fetched_again(hub, host, tmp_path):
    parts = {part.name: part.read_bytes() for part in write_gguf(tmp_path / "m.gguf", parts=3)}
    hub.publish("o/r", parts)
    fetch("o/r", host)
    parts[first := min(parts)] += bytes(32)
    hub.publish("o/r", parts)
    planned = resolve("o/r", host)
    hub.requests.clear()
    store.download_model(planned, *download_plan("o/r", planned), Progress())
    assert {Path(path).name for path, _ in hub.requests} == {first}
    assert [path.read_bytes() for path in planned.paths] == list(parts.values())


def test_a_model_in_the_controllers_cache_needs_no_hub(hub, host, model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    hub.publish("o/r", {"m.gguf": model.read_bytes()})
    cache_folder("models").mkdir(parents=True)
    here = dataclasses.replace(planned := resolve("o/r", host), folder=str(cache_folder("models") / "m"))
    store.download_model(here, *download_plan("o/r", here), Progress())
    hub.refusal = 503, {}
    assert resolve_model("o/r", host, online=True, in_place=False, cached=True) == planned


def test_a_dropped_link_is_not_taken_for_a_truncated_file(hub, host, model):
    hub.cut_after = 100
    with pytest.raises(Unavailable, match="closed early"):
        resolve(hub.serve("m.gguf", model.read_bytes()), host)


@pytest.mark.parametrize(
    ("has_begun", "seconds", "arrives"), [(True, 500, True), (True, 700, False), (False, 10, False)]
)
def test_a_download_that_has_begun_waits_out_an_outage(hub, model, tmp_path, monkeypatch, has_begun, seconds, arrives):
    def sleep(more):
        waited.append(more)
        hub.refusal = (503, {}) if sum(waited) < seconds else None

    url, waited, told = hub.serve("m.gguf", content := model.read_bytes()), [], []
    (partial := tmp_path / "partial").write_bytes(content[: 100 * has_begun])
    monkeypatch.setattr(http, "time", types.SimpleNamespace(sleep=sleep))
    hub.refusal = 503, {}
    with contextlib.nullcontext() if arrives else pytest.raises(Failure, match="503"):
        http.download(url, None, partial, lambda _: None, told.append)
    assert (partial.read_bytes() == content, "503" in told[0]) == (arrives, True)


def test_a_split_model_comes_from_a_private_repository(hub, host, tmp_path):
    parts = write_gguf(tmp_path / "m-Q8_0.gguf", parts=3)
    hub.token = "hf_secret"
    hub.publish("o/r", {f"Q8_0/{part.name}": part.read_bytes() for part in parts})
    model = fetch("o/r:q8_0", host)
    assert [path.read_bytes() for path in model.paths] == [part.read_bytes() for part in parts]
    assert model.trained_context == 4096
    assert resolve(f"{hub.url}/o/r/blob/main/Q8_0/{parts[0].name}", host).folder == model.folder


def test_a_name_stays_at_what_the_host_has(hub, host, model, tmp_path):
    hub.publish("o/r", {"m.gguf": model.read_bytes()})
    first = fetch("o/r", host)
    hub.publish("o/r", {"m.gguf": write_gguf(tmp_path / "newer.gguf", tensors=4)[0].read_bytes()})
    assert resolve("o/r", host) != first
    assert resolve("o/r", dataclasses.replace(host, managed=Managed(models=[StoredModel(first, 0, True)]))) == first


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("o/gone", "no repository o/gone.*HF_TOKEN"),
        ("o/r:Q2_K", "no Q2_K.*m-Q4_0.gguf"),
        ("o/r:Q5_0", "lacks the part m-Q5_0-00002-of-00002.gguf"),
        ("o/r:Q4_0", "truncated"),
        ("{cdn}/files/page.gguf", "web page"),
        ("{cdn}/files/gone.gguf", "404"),
        ("{cdn}/files/page.gguf#md5=1", "not a checksum"),
    ],
)
def test_a_bad_model_is_refused_before_any_download(hub, host, model, name, message):
    hub.publish("o/r", {"m-Q4_0.gguf": model.read_bytes()[:-100], "m-Q5_0-00001-of-00002.gguf": b""})
    hub.serve("page.gguf", b"<html>Sign in</html>")
    with pytest.raises(BadInput, match=message):
        resolve(name.format(cdn=hub.cdn), host)


@pytest.mark.parametrize(
    ("name", "status", "said", "kind", "message"),
    [
        ("o/r", 401, "Invalid credentials in Authorization header", BadInput, "refuses your token.*HF_TOKEN"),
        ("o/r", 403, "Access to this resource is disabled.", BadInput, "has disabled o/r"),
        ("o/r", 403, "The token lacks a permission.", BadInput, "refuses your token"),
        ("o/r", 503, "", Unavailable, "cannot look up.*it answers 503"),
        ("{cdn}/files/m.gguf", 402, "", BadInput, "download allowance"),
        ("{cdn}/files/m.gguf", 429, "", Unavailable, "429.*later"),
        ("{cdn}/files/m.gguf", 503, "", Unavailable, "503.*later"),
    ],
)
def test_a_refusal_is_told_from_an_outage(hub, host, name, status, said, kind, message):
    hub.refusal = status, {"X_Error_Message": said}
    with pytest.raises(BadInput, match=message) as caught:
        resolve(name.format(cdn=hub.cdn), host)
    assert caught.type is kind


@pytest.mark.parametrize("withheld", [False, True])
def test_the_token_goes_only_to_the_hub_and_only_if_it_may(hub, host, model, monkeypatch, withheld):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", withheld)
    hub.publish("o/r", {"m.gguf": model.read_bytes()})
    fetch("o/r", host)
    sent = {(path.startswith("/files/"), headers["Authorization"]) for path, headers in hub.requests}
    assert sent == {(False, None if withheld else "Bearer hf_secret"), (True, None)}


@pytest.mark.parametrize("serves_ranges", [True, False])
@pytest.mark.parametrize("share_present", [0.5, 1])
def test_a_download_resumes(hub, host, model, serves_ranges, share_present):
    content = model.read_bytes()
    url = f"{hub.serve('my m.gguf', content)}#sha256={hashlib.sha256(content).hexdigest()}"
    hub.serves_ranges = serves_ranges
    store.reserve(planned := resolve(url, host))
    store.partial_path(planned.paths[0]).write_bytes(content[: (present := int(len(content) * share_present))])
    assert fetch(url, host).paths[0].read_bytes() == content
    assert hub.requests[-1][1]["Range"] == f"bytes={present}-"


@pytest.mark.parametrize("piece", [1000, 10**9])
def test_a_file_too_large_for_one_reply_comes_in_ranges(hub, host, model, monkeypatch, piece):
    hub.publish("o/r", {"m.gguf": (content := model.read_bytes())})
    planned = resolve("o/r", host)
    hub.largest_reply = 1000
    monkeypatch.setattr("llamawright.core.http.PIECE", piece, raising=False)
    if piece > hub.largest_reply:
        with pytest.raises(Failure, match="400"):
            store.download_model(planned, *download_plan("o/r", planned), Progress())
    else:
        store.download_model(planned, *download_plan("o/r", planned), Progress())
        assert planned.paths[0].read_bytes() == content


def test_hosts_that_share_a_folder_download_a_model_once(hub, host, model):
    planned = resolve(url := hub.serve("m.gguf", model.read_bytes()), host)
    hub.halfway, second = threading.Event(), Progress()
    hub.requests.clear()
    with ThreadPoolExecutor() as pool:
        downloads = [pool.submit(store.download_model, planned, [url], None, Progress())]
        wait_until(lambda: hub.requests, "the first download")
        downloads.append(pool.submit(store.download_model, planned, [url], None, second))
        wait_until(lambda: second.label, "the second")
        hub.halfway.set()
    assert ([each.exception() for each in downloads], len(hub.requests)) == ([None, None], 1)
    assert planned.paths[0].read_bytes() == model.read_bytes()


def test_a_corrupt_download_is_discarded(hub, host, model):
    hub.publish("o/r", {"m.gguf": (content := model.read_bytes())})
    hub.files["o/r/m.gguf"] = content[:-1] + bytes([content[-1] ^ 1])
    with pytest.raises(Failure, match="SHA-256"):
        fetch("o/r", host)
    assert list(Path(host.models_folder.path).rglob("m.gguf*")) == []


def test_secrets_in_a_url_are_sent_but_not_kept(hub, host, model):
    url = hub.serve("m.gguf", model.read_bytes()).replace("://", "://me:hunter2@") + "?signature=hunter3"
    assert "hunter" not in dumps(fetch(url, host))
    assert hub.requests[-1][1]["Authorization"] == "Basic bWU6aHVudGVyMg=="


def test_removal_spares_other_files(hub, host, model):
    fetched = fetch(hub.serve("m.gguf", model.read_bytes()), host)
    Path(fetched.folder, "notes.txt").touch()
    store.remove(fetched)
    assert [path.name for path in Path(fetched.folder).iterdir()] == ["notes.txt"]
