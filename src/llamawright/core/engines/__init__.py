"""One file for each engine."""

from .llama_cpp import LLAMA_CPP

ENGINES = {engine.name: engine for engine in [LLAMA_CPP]}
