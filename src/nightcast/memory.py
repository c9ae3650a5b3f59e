"""Give freed memory back to the system, so that a process is as large as what it holds."""

import ctypes

import pyarrow as pa

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
"""Only glibc has it. It keeps freed arrays for each thread, where the others cannot use them."""


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if _trim:
        _trim(0)
