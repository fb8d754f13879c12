"""The C library, and the hooks through which it calls Python."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import _abi as abi
from ._nvidia import announce_libraries

__all__ = [
    "PACKAGE",
    "Hook",
    "HookFunction",
    "KeptException",
    "abi",
    "c",
    "c_text",
    "c_texts",
    "hook_address",
    "raise_kept",
    "sized",
]

PACKAGE = Path(__file__).parent


class _Library(ctypes.CDLL):
    """Gives each function its prototype on first use. Every call releases the GIL."""

    def __getattr__(self, name: str) -> Any:
        if name not in abi.PROTOTYPES:
            raise AttributeError(name)
        function = super().__getattr__(name)
        function.restype, function.argtypes = abi.PROTOTYPES[name]
        return function


announce_libraries()
c = _Library(str(PACKAGE / abi.SONAME))
_hooks = ctypes.PyDLL(str(PACKAGE / "libcorrie_hooks.so"))

# GNU OpenMP would wait for ever in a forked process for the threads that stayed behind, so they are ended first. The
# next parallel loop starts new ones.
_OPENMP_SOFT_PAUSE = 1
with contextlib.suppress(AttributeError):  # before OpenMP 5
    os.register_at_fork(before=functools.partial(c["omp_pause_resource_all"], _OPENMP_SOFT_PAUSE))


def sized(struct: Any) -> Any:
    """A zeroed struct with its size set."""
    return struct(ctypes.sizeof(struct))


def c_text(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected text, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"the text has a null character at position {text.index(chr(0))}")
    return text.encode()


def c_texts(texts: Iterable[str]) -> Any:
    encoded = [c_text(text) for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


class KeptException(ctypes.Structure):
    """The first exception that a callback or a signal handler raised during a call. See hooks.c."""

    _fields_ = (("type", ctypes.c_void_p), ("value", ctypes.c_void_p), ("traceback", ctypes.c_void_p))


HookFunction = Callable[[int, int, int, int], int]


class Hook(ctypes.Structure):
    """The `data` of up to two callbacks. It must outlive their use."""

    _fields_ = (
        ("kept", ctypes.POINTER(KeptException)),
        ("first", ctypes.py_object),
        ("second", ctypes.py_object),
        ("next_signal_check", ctypes.c_double),
    )

    def __init__(self, kept: KeptException, first: HookFunction | None, second: HookFunction | None = None) -> None:
        super().__init__(ctypes.pointer(kept))
        if first is not None:
            self.first = first
        if second is not None:
            self.second = second
        self.address = ctypes.addressof(self)


def hook_address(name: str) -> int | None:
    return ctypes.cast(getattr(_hooks, f"corrie_hook_{name}"), ctypes.c_void_p).value


def raise_kept(kept: KeptException) -> None:
    _hooks.corrie_hook_raise(ctypes.byref(kept))
