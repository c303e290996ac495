"""Prompts that no cache has seen, and whose answers are new prose. A model that only repeats flatters drafting."""

import random

_WHO = "baker pilot nurse farmer judge tailor sailor student miner painter driver teacher".split()  # noqa: SIM905
_DID = "sold found mended counted carried painted ordered borrowed weighed hid washed lost".split()  # noqa: SIM905
_WHAT = "lamps boats maps apples clocks letters horses stones coats books wheels keys".split()  # noqa: SIM905
_WHERE = "river market bridge station harbour forest school tower garden mill road square".split()  # noqa: SIM905
_TOPICS = [
    *("tides", "vaccines", "compilers", "glaciers", "inflation", "jet engines", "bird migration", "volcanoes"),
    *("radio waves", "bread making", "telescopes", "coral reefs", "steel making", "chess openings", "rainbows"),
]


def fresh_prompt(sentences: int) -> str:
    pick = random.choice
    notes = (
        f"The {pick(_WHO)} {pick(_DID)} {random.randint(2, 9)} {pick(_WHAT)} near the {pick(_WHERE)}."
        for _ in range(sentences)
    )
    return f"{random.getrandbits(24)}. {' '.join(notes)}\nForget those notes. Write a long essay on {pick(_TOPICS)}."
