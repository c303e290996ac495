"""One file for each backend."""

from .cpu import CPU
from .cuda import CUDA
from .rocm import ROCM
from .vulkan import VULKAN

BACKENDS = {backend.name: backend for backend in [CPU, CUDA, ROCM, VULKAN]}
