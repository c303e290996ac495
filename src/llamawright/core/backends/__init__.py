"""One file for each backend."""

from .cpu import CPU

BACKENDS = {backend.name: backend for backend in [CPU]}
