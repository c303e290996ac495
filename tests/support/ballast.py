"""Makes a large NVIDIA GPU a small one, by holding the rest of its memory."""

import contextlib
import ctypes


class Card:
    def __init__(self):
        self.driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self._call("cuCtxSetCurrent", context)

    def _call(self, name, *arguments):
        status = getattr(self.driver, name)(*arguments)
        assert status == 0, f"{name} gave CUDA's error {status}"

    def free(self):
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self._call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return free.value

    @contextlib.contextmanager
    def leaving(self, size):
        ballast = ctypes.c_uint64()
        self._call("cuMemAlloc_v2", ctypes.byref(ballast), ctypes.c_size_t(self.free() - size))
        try:
            yield
        finally:
            self._call("cuMemFree_v2", ballast)
