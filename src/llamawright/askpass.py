"""ssh's SSH_ASKPASS program. Ansible gives ssh no terminal, so its questions go to our command instead."""

import os
import sys
from pathlib import Path

from . import events

if __name__ == "__main__":
    reply = Path(os.environ[events.VARIABLE]).with_name(f"reply-{os.getpid()}")
    os.mkfifo(reply, 0o600)
    events.emit("question", "", text=sys.argv[1], reply=str(reply))
    print(reply.read_text(encoding="utf-8"))
