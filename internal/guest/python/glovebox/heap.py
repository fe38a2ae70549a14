"""Arranges a template's memory so that its forks copy few of its pages."""

import ctypes
import gc
import sys
from collections.abc import Callable
from types import CodeType

# Loading the libraries leaves thousands of holes. A new allocation would go in one of them,
# and cost a fork a whole page for a few bytes, so they are plugged for good.
_MALLOC_SIZES = (4096, 1024, 512, 128, 24)
_MALLOC_STRETCH = 128 << 10
_OBJECT_SIZES = range(16, 513, 16)
_OBJECT_STRETCH = 12_000  # most of one of CPython's pools
_MOST_PLUGS = 100_000  # of one size

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it
_Allocator = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)
_malloc = _Allocator(("PyMem_RawMalloc", ctypes.pythonapi))
_object_malloc = _Allocator(("PyObject_Malloc", ctypes.pythonapi))


def seal(*, plug_holes: bool) -> None:
    """Call this last before forking."""
    gc.collect()
    _make_immortal()
    gc.freeze()  # a collection would write to every object
    if plug_holes:
        trim()  # which merges neighbouring holes, or each session's first trim() would
        for size in _MALLOC_SIZES:
            _plug(_malloc, size, _MALLOC_STRETCH)
        for size in _OBJECT_SIZES:
            _plug(_object_malloc, size, _OBJECT_STRETCH)


def _make_immortal() -> None:
    """Give every object the reference count of None, which Python 3.12 and later never write to."""
    count_at = ctypes.c_uint32.from_address
    immortal = count_at(id(None)).value
    # The second test fails where objects begin otherwise, as in a build without the GIL.
    if not (3, 12) <= sys.version_info < (3, 15) or immortal != sys.getrefcount(None):
        return
    found = gc.get_objects()
    while found:
        fresh = []
        for each in found:
            if (count := count_at(id(each))).value < 1 << 31:
                count.value = immortal
                fresh.append(each)
        found = gc.get_referents(*fresh)
        for each in fresh:  # the collector leaves out what can't be part of a cycle
            if type(each) is CodeType:
                found += each.co_consts, each.co_names
            elif type(each) is dict:
                found += each


def trim() -> None:
    """Give the kernel back the pages that hold only freed memory."""
    if _malloc_trim:
        _malloc_trim(0)


def _plug(allocate: Callable[[int], int], size: int, stretch: int) -> None:
    """Allocate until the addresses have followed one another for a stretch: that is new memory."""
    start = last = 0
    for _ in range(_MOST_PLUGS):
        address = allocate(size)
        if not 0 < address - last <= size + 32:
            start = address
        elif address - start >= stretch:
            return
        last = address
