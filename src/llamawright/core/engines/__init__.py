"""One file for each engine."""

from .ik_llama import IkLlama
from .llama_cpp import LlamaCpp

ENGINES = {engine.name: engine for engine in [LlamaCpp(), IkLlama()]}
