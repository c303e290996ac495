"""Look a model up on the Hugging Face hub. HF_ENDPOINT and HF_TOKEN apply."""

import os
import re
from typing import Literal
from urllib.parse import parse_qs, unquote, urlsplit

import huggingface_hub

from ..core.errors import BadInput, Unavailable
from ..core.models.names import part_names
from ..core.stored import ModelFile

# As llama.cpp's own -hf: these are helpers beside a model, and this is its order without a quant.
_HELPERS = {"projector": r"mmproj[^/]*$", "drafter": r"(mtp|dflash|eagle3|dspark)-[^/]*$|^MTP/"}
_DEFAULT_QUANTS = ("Q4_K_M", "Q8_0")
_PIECE = re.compile(r"\.gguf\.part[0-9]+of[0-9]+$")  # unlike a part, no GGUF file by itself

type Kind = Literal["model", "projector", "drafter"]


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def token() -> str | None:
    """The one that the look-up sends."""
    from huggingface_hub import constants

    return None if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else huggingface_hub.get_token()


def file_url(repo: str, commit: str, name: str) -> str:
    return huggingface_hub.hf_hub_url(repo, name, revision=commit, endpoint=_endpoint())


def parse_link(url: str) -> tuple[str, str | None, str | None] | None:
    """The repository, the file or folder, and the revision, in a link to any of those on the hub."""
    parts = urlsplit(url.replace("://hf.co/", "://huggingface.co/", 1))
    path = parts._replace(query="", fragment="").geturl().removesuffix("/")
    match = re.fullmatch(rf"{re.escape(_endpoint())}/([^/]+/[^/]+)(?:/(?:blob|resolve|tree)/([^/]+)(?:/(.+))?)?", path)
    if match is None or (match[1].endswith(".gguf") and not match[2]):
        return None
    shown = parse_qs(parts.query).get("show_file_info", [None])[0]
    return match[1], shown or (match[3] and unquote(match[3])), match[2] and unquote(match[2])


def look_up(repo: str, wanted: str | None, revision: str | None, kind: Kind) -> tuple[str, list[ModelFile]]:
    """The commit, and the parts of the model that a quant or file name picks."""
    from huggingface_hub import errors  # only now, since it loads an HTTP client

    try:
        info = huggingface_hub.HfApi(_endpoint()).model_info(repo, revision=revision, files_metadata=True, timeout=30)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise BadInput(
            f"the hub has no repository {repo} that you may read. Check the name; for a private or gated "
            "one, set HF_TOKEN. For a file, give a path that ends in .gguf."
        ) from error
    except errors.DisabledRepoError as error:
        raise BadInput(f"the hub has disabled {repo}. Name another repository.") from error
    except Exception as error:  # the library's HTTP client, and so its errors, differ between versions
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if status in {401, 403} and token():
            raise BadInput(
                f"the hub refuses your token for {repo}. Set HF_TOKEN to one that is valid and may read it."
            ) from error
        cause = f"it answers {status}" if status else str(error).strip().partition("\n")[0]
        raise Unavailable(f"cannot look up {repo} on the hub ({cause}). Check HF_ENDPOINT, or name a file.") from error
    files = {
        file.rfilename: ModelFile(file.rfilename, file.size or 0, file.lfs.sha256 if file.lfs else None, file.blob_id)
        for file in info.siblings or []
    }
    parts = part_names(choose_file(repo, sorted(files), wanted, kind))
    for part in set(parts) - files.keys():
        raise BadInput(f"{repo} lacks the part {part}. Choose another quant.")
    return info.sha or "main", [files[part] for part in parts]


def _files_by_kind(kind: Kind, names: list[str]) -> list[list[str]]:
    """First parts, those of that kind first. A name may only look like another kind's."""
    firsts = sorted({part_names(name)[0] for name in names if re.fullmatch(r"(.*/)?((?!imatrix)[^/])*\.gguf", name)})
    kinds = {name: next((each for each, sign in _HELPERS.items() if re.search(sign, name)), "model") for name in firsts}
    by_kind = [[name for name in firsts if kinds[name] == each] for each in (kind, "model", "drafter")]
    # A quant that only a drafter has is a mistake for the model, and a model is never a projector.
    return list(filter(None, by_kind))[: 2 if kind == "drafter" else 1]


def choose_file(repo: str, names: list[str], wanted: str | None, kind: Kind = "model") -> str:
    if wanted in names and not _PIECE.search(str(wanted)):
        return str(wanted)
    for files in (choices := _files_by_kind(kind, names)):
        for quant in [wanted] if wanted else _DEFAULT_QUANTS:
            # A whole word, so that F16 is not BF16, and Q4_K is not Q4_K_M
            word = re.compile(rf"(^|[-./]){re.escape(quant)}[.-]", re.IGNORECASE)
            if found := list(filter(word.search, files)):
                return min(found, key=len)  # Q4_K_M before UD-Q4_K_M
        if wanted is None:
            return files[0]
    for piece in (name for name in names if _PIECE.search(name) and (wanted or "").lower() in name.lower()):
        raise BadInput(f"{repo} has {piece} cut into pieces. Download them, join them with `cat`, and name that path.")
    if not choices:
        raise BadInput(f"{repo} has no GGUF model. Name a repository that has; most end in -GGUF.")
    raise BadInput(f"{repo} has no {wanted}. Name a quant or file among: {', '.join(choices[0][:40])}.")
