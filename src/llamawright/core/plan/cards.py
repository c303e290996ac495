"""Which of a host's GPUs a service runs on."""

import itertools
import re

from ..backends.base import Backend, cards_first
from ..engines.flags import DEVICES, SPLIT_MODE, TENSOR_SPLIT
from ..errors import BadInput
from ..host.facts import Gpu
from ..settings import Service

_BY_NAME = "name it with --device in `extra_args`, as `llama-server --list-devices` does"


def choose_cards(service: Service, backend: Backend, gpus: list[Gpu]) -> list[Gpu]:
    cards = _named_cards(service, backend, gpus) if gpus and service.gpus else cards_first(gpus)
    way = f"set `gpus`. {_listing(gpus)}" if backend.can_choose_cards else f"{_BY_NAME}."
    has_choice = len(gpus if backend.can_choose_cards else cards) > 1
    for name in (name for name in backend.hiding_variables if has_choice and name in service.env):
        raise BadInput(f"{service.setting('env')}: remove {name}, which the plan would not see. To pick a card, {way}")
    if backend.can_choose_cards and (flag := narrowing_flag(service, cards)):
        raise BadInput(f"{service.setting('extra_args')}: remove {flag}, since the plan counts each card, and {way}")
    return cards


def narrowing_flag(service: Service, cards: list[Gpu]) -> str | None:
    """One in `extra_args` that leaves some of the cards out."""
    if (names := service.argument(DEVICES)) and len(names.split(",")) < len(cards):
        return DEVICES[0]
    shares = re.split("[,/]", service.argument(TENSOR_SPLIT) or "")
    if 0 < sum(bool(re.search("[1-9]", share)) for share in shares) < len(cards):
        return TENSOR_SPLIT[0]
    return f"{SPLIT_MODE[0]} none" if service.argument(SPLIT_MODE) == "none" and len(cards) > 1 else None


def refuse_partly_shared(placed: list[tuple[Service, list[Gpu]]]) -> None:
    """Memory is planned for a set of cards as a whole."""
    for (service, cards), (other, theirs) in itertools.permutations(placed, 2):
        if service.gpus and set(cards) & set(theirs) and set(cards) != set(theirs):
            raise BadInput(
                f"{service.setting('gpus')}: {other.name} has some of these cards, but not the same. "
                "With `gpus`, give both the same cards, or none in common."
            )


def _named_cards(service: Service, backend: Backend, gpus: list[Gpu]) -> list[Gpu]:
    where, usual = service.setting("gpus"), cards_first(gpus)
    gpus = gpus if backend.can_choose_cards else usual
    if max(service.gpus) >= len(gpus):
        raise BadInput(f"{where}: {backend.name} has no GPU {max(service.gpus)} here. {_listing(gpus)}")
    cards = [gpus[number] for number in service.gpus]
    if not backend.can_choose_cards and cards != usual:
        raise BadInput(f"{where}: {backend.name} has no fixed order of GPUs. To pick a card, {_BY_NAME}.")
    if not set(cards) <= set(usual):
        raise BadInput(f"{where}: an iGPU beside a card is not used. {_listing(gpus)}")
    return cards


def _listing(gpus: list[Gpu]) -> str:
    return "; ".join(f"{number} is {gpu.label} at {gpu.address}" for number, gpu in enumerate(gpus)) + "."
