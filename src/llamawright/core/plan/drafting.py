"""Speculative decoding, which has had three spellings."""

from ..engines import dialect
from ..errors import BadInput
from ..models.shape import DRAFTERS, Shape
from ..settings import Service
from .arguments import names_method
from .speaker import Speaker

_NEEDS = {"ngram_match": {"ngram"}, "ngram_min": {"ngram"}, "ngram_max": {"ngram"}, "draft_tokens": {"mtp", "draft"}}


def methods(service: Service) -> list[str]:
    """The cheap one goes first."""
    named = {*service.speculative, *["draft"] * bool(service.draft_model)}
    return [method for method in ("ngram", "mtp", "draft") if method in named]


def check_drafting(service: Service) -> None:
    if "draft" in service.speculative and not service.draft_model:
        raise BadInput(f"{service.setting('speculative')}: draft needs a `draft_model`.")
    for key, needed in _NEEDS.items():
        if getattr(service, key) is not None and not needed & set(methods(service)):
            raise BadInput(
                f"{service.setting(key)}: has no effect without {' or '.join(sorted(needed))} in `speculative`."
            )


def check_model(service: Service, shape: Shape | None) -> None:
    """The engines would only warn, and go on without."""
    if "mtp" in service.speculative and shape and not (shape.has_mtp or service.draft_model):
        raise BadInput(
            f"{service.setting('speculative')}: this model's file has no MTP layers. Use one that has, or ngram."
        )


def _options(given: dict[str, int | None]) -> list[str]:
    return [word for flag, value in given.items() if value is not None for word in (flag, str(value))]


def drafting(speaker: Speaker, drafter: Shape | None) -> list[str]:
    service, chosen = speaker.service, methods(speaker.service)
    # With MTP, a draft model is the file that holds its layers. The engine would add our method to one named by hand.
    if "mtp" in chosen or names_method(service, "draft-"):
        chosen = [method for method in chosen if method != "draft"]
    if not (chosen or service.draft_model):
        return []
    if speaker.has(dialect.DRAFT_STAGES):
        return [word for method in chosen for word in ("--spec-type", _stage(service, method))]
    if service.vision_projector and not speaker.engine.drafts_beside_projector:
        speaker.refuse("draft_model" if service.draft_model else "speculative", "drafts beside a `vision_projector`")
    if speaker.has(dialect.DRAFT_LIST):
        kind = drafter.architecture if drafter and drafter.architecture in DRAFTERS else "simple"
        names = {"ngram": "ngram-mod", "mtp": "draft-mtp", "draft": f"draft-{kind}"}
        ngram = {"match": service.ngram_match, "min": service.ngram_min, "max": service.ngram_max}
        options = {f"--spec-ngram-mod-n-{name}": value for name, value in ngram.items()}
        options["--spec-draft-n-max"] = service.draft_tokens
        return ["--spec-type", ",".join(names[method] for method in chosen)] * bool(chosen) + _options(options)
    return _with_shared_options(speaker, chosen)


def _stage(service: Service, method: str) -> str:
    ngram = {"n_max": service.ngram_max, "n_min": service.ngram_min, "ngram_size_n": service.ngram_match}
    given = ngram if method == "ngram" else {"n_max": service.draft_tokens}
    options = ",".join(f"{key}={value}" for key, value in given.items() if value is not None)
    return {"ngram": "ngram-mod"}.get(method, method) + f":{options}" * bool(options)


def _with_shared_options(speaker: Speaker, chosen: list[str]) -> list[str]:
    service, spellings = speaker.service, {"ngram": dialect.PLAIN_NGRAM, "mtp": dialect.PLAIN_MTP}
    for method in chosen:
        if not speaker.has(spellings.get(method, dialect.PLAIN_DRAFT)):
            speaker.refuse("speculative", method)
    if len(lengths := {service.ngram_max, service.draft_tokens} - {None}) > 1:
        speaker.refuse("ngram_max", "drafts of two lengths")
    options = {
        "--draft-max": next(iter(lengths), None),
        "--draft-min": service.ngram_min,
        "--spec-ngram-size-n": service.ngram_match,
    }
    return [*(word for method in chosen for word in spellings.get(method, "").split()), *_options(options)]
