"""The settings that each engine and version spells in its own way."""

from ..engines import dialect
from ..engines.flags import FLAGS, PLAIN
from ..errors import BadInput
from ..memory.run import is_quantised
from .speaker import Speaker


def plain(speaker: Speaker) -> list[str]:
    given = {flags[0]: getattr(speaker.service, key) for key, flags in PLAIN.items()}
    return [word for flag, value in given.items() if value is not None for word in (flag, str(value))]


def flash_attention(speaker: Speaker) -> list[str]:
    service = speaker.service
    wanted, needed = service.flash_attention, is_quantised(service.cache_pair[1])
    if wanted is False and needed:
        raise BadInput(f"{service.setting('flash_attention')}: a quantised V cache needs it. Remove one of the two.")
    if speaker.has(dialect.FLASH_VALUE):
        return [] if wanted is None else ["--flash-attn", "on" if wanted else "off"]
    # Where the flag is bare, it is off by default.
    return ["--flash-attn"] * bool(wanted or (needed and not service.flags & set(FLAGS["flash_attention"])))


def hadamard(speaker: Speaker) -> list[str]:
    wanted = speaker.service.hadamard
    if speaker.has(dialect.HADAMARD):
        return dialect.HADAMARD.split() * bool(wanted)
    if wanted and not speaker.has(dialect.ROTATION):
        speaker.refuse("hadamard")
    if wanted and not any(map(is_quantised, speaker.service.cache_pair)):
        speaker.note("hadamard", "has no effect, since this engine rotates only a quantised kv_cache.")
    if wanted is False and speaker.has(dialect.ROTATION):
        speaker.env[dialect.ROTATION] = "1"
    return []


def repack(speaker: Speaker) -> list[str]:
    if (wanted := speaker.service.repack) is None:
        return []
    if speaker.has(dialect.RUN_TIME_REPACK):
        return [dialect.RUN_TIME_REPACK] * wanted
    spelling = dialect.REPACK if wanted else dialect.NO_REPACK
    if not speaker.has(dialect.NO_REPACK):
        speaker.refuse("repack")
    return [spelling] * speaker.has(spelling)  # it is on by default


def loading(speaker: Speaker, mode: str | None, *, lock: bool) -> list[str]:
    if mode == "direct" and not (speaker.has(dialect.LOAD_MODES) or speaker.has(dialect.DIRECT_IO)):
        speaker.refuse("load_mode", "direct I/O")
    if speaker.has(dialect.LOAD_MODES):
        names = {"mmap": "mmap+mlock", "read": "mlock"} if lock else {"mmap": "mmap", "read": "none", "direct": "dio"}
        return ["--load-mode", names[mode]] if mode else []
    return {"read": ["--no-mmap"], "direct": [dialect.DIRECT_IO]}.get(mode or "", []) + ["--mlock"] * lock


def chat(speaker: Speaker) -> list[str]:
    """Tool calls need the model's own template."""
    service = speaker.service
    words = [] if speaker.has(dialect.JINJA_BY_DEFAULT) or "--jinja" in service.flags else ["--jinja"]
    if service.chat_template_args:
        if not speaker.has(dialect.TEMPLATE_ARGS):
            speaker.refuse("chat_template_args")
        words += ["--chat-template-kwargs", service.chat_template_args]
    return words


def reasoning(speaker: Speaker) -> list[str]:
    if (wanted := speaker.service.reasoning) is None:
        return []
    if speaker.has(dialect.REASONING):
        return ["--reasoning", "on" if wanted else "off"]
    if not speaker.has(dialect.REASONING_BUDGET):
        speaker.refuse("reasoning")
    return ["--reasoning-budget", "-1" if wanted else "0"]


def port_sharing(speaker: Speaker) -> list[str]:
    """ik_llama binds with SO_REUSEPORT alone. Unless both have it, one's closing connections lock the other out.

    Only the same user could share the port, and a unit has a user of its own.
    """
    return [dialect.REUSE_PORT] * (speaker.has(dialect.REUSE_PORT) and speaker.service.runtime != "none")


ALL = [plain, flash_attention, hadamard, repack, chat, reasoning, port_sharing]
