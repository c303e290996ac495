"""Build llama.cpp from source and run it as a verified service."""

__version__ = "0.1.0"
