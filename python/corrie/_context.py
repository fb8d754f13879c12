"""Contexts, the one way into the library's calls, and the lives of its objects."""

import contextlib
import ctypes
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from ._arrays import PER_THREAD_STREAM, Array, Kind, View, kind_of
from ._errors import bad_argument, error_of
from ._library import Hook, KeptException, abi, c, hook_address, raise_kept, sized
from ._options import OptionTable, Reader, Record

_OPTIONS = OptionTable(abi.corrie_context_options, c.corrie_context_options_init, c.corrie_context_option_table())
_read_info = Reader(abi.corrie_context_info, backend=_OPTIONS.choices("backend"))
_read_device = Reader(abi.corrie_device_info)

OwnerType = TypeVar("OwnerType", bound="Owner")


class Gate(ctypes.c_void_p):
    """A corrie_context. The library allows one thread at a time, so every call on it or its objects passes here."""

    gpu: int | None = None
    stream = 0
    device = ""

    def __init__(self) -> None:
        super().__init__()
        self.kept = KeptException()
        self.borrowed: list[object] = []
        self._lock = threading.Lock()
        self._caller: int | None = None
        self._doomed: list[tuple[Any, int, object]] = []
        self._destroy = c.corrie_context_destroy

    def __del__(self) -> None:
        self._destroy(self)

    def view(self, values: Any, name: str) -> View:
        return kind_of(values).view(values, name, self.gpu, self.stream)

    def optional_view(self, values: Any, name: str) -> View | None:
        return None if values is None else self.view(values, name)

    def output(self, kind: Kind, shape: tuple[int, ...], dtype: str) -> tuple[Array, View]:
        array, view = kind.new(shape, dtype)
        view.on_other_stream = kind.hand_over("the result", self.gpu, self.stream)
        return array, view

    def message(self) -> str:
        return str(c.corrie_context_message(self).decode(errors="replace"))

    def _run(self, function: Any, arguments: tuple[Any, ...], waits: bool = False) -> tuple[int, str]:
        status = function(*arguments) or 0  # some return nothing
        message = self.message() if status else ""
        # Another stream knows nothing of ours: it must neither read a result nor reuse an input too soon.
        if self.gpu is not None and (
            status or (not waits and any(getattr(a, "on_other_stream", 0) for a in arguments))
        ):
            waited = c.corrie_context_wait(self)
            if waited and not status:
                status, message = waited, self.message()
        if self.kept.type:
            raise_kept(self.kept)
        return status, message

    def attempt(
        self, function: Any, *arguments: Any, waits: bool = False, after: Callable[[], None] | None = None
    ) -> tuple[int, str]:
        """Calls the library, and raises unless it solved or ran without solving. Returns the status and the message.
        `waits` says that the call leaves no work queued when it succeeds.
        `after` runs before another thread can call, and so may read text that the object owns."""
        thread = threading.get_ident()
        if self._caller == thread:
            raise RuntimeError("a callback used the context that called it: give it objects of another context")
        try:
            with self._lock:
                try:
                    self._caller = thread
                    status, message = self._run(function, arguments, waits)
                    if status >= abi.CORRIE_INVALID_ARGUMENT:
                        raise error_of(status, message)
                    if after:
                        after()
                finally:
                    self._caller = None
        finally:
            if self._doomed:
                self._sweep()
        return status, message

    def call(self, function: Any, *arguments: Any) -> None:
        """Calls the library, and raises after any status but OK."""
        status, message = self.attempt(function, *arguments)
        if status:
            raise error_of(status, message)

    def peek(self, function: Any, *arguments: Any) -> None:
        """The same, for the calls that a progress callback may make too."""
        if self._caller != threading.get_ident():
            self.call(function, *arguments)
            return
        status, message = self._run(function, arguments)
        if status:
            raise error_of(status, message)

    def destroy(self, function: Any, address: int, parents: object) -> None:
        """The collector may run in the middle of a call, on any thread. Then the end of that call does the work."""
        self._doomed.append((function, address, parents))
        self._sweep()

    def _sweep(self) -> None:
        while self._doomed and self._lock.acquire(blocking=False):
            try:
                while self._doomed:
                    function, address, _parents = self._doomed.pop(0)
                    function(address)
                    del _parents
            finally:
                self._lock.release()


_COUNTER = ctypes.PYFUNCTYPE(None, ctypes.py_object)


class Handle(ctypes.c_void_p):
    """A place for an object of the library. The object goes with the last reference, and before its parents."""

    _pin, _unpin = _COUNTER(("Py_IncRef", ctypes.pythonapi)), _COUNTER(("Py_DecRef", ctypes.pythonapi))

    def __init__(self, gate: Gate, destroy: Any, *parents: object) -> None:
        super().__init__()
        # The frames of a kept exception can leave a handle in a garbage cycle, which is finalised in any order. A
        # reference that the collector cannot see keeps the parents out of it.
        self.gate, self._destroy, self._parents = gate, destroy, (gate, *parents)
        self._pin(self._parents)
        self._is_pinned = True

    def __del__(self) -> None:
        if self.value:
            self.gate.destroy(self._destroy, self.value, self._parents)
        if vars(self).pop("_is_pinned", False):
            self._unpin(self._parents)


class Owner:
    """Holds an object of the library until it is closed or collected."""

    _held: list[Any]

    def _own(self, handle: Handle | Gate) -> None:
        # The finaliser's own reference keeps handles out of garbage cycles, which are finalised in any order.
        self._held = [handle]
        weakref.finalize(self, self._held.clear)

    @property
    def _handle(self) -> Any:
        try:
            return self._held[0]
        except IndexError:
            raise ValueError(f"the {type(self).__name__} is closed") from None

    def close(self) -> None:
        """Frees the memory now, or once the objects that depend on this one are gone."""
        self._held.clear()
        for parent in ("context", "matrix"):  # a context keeps the memory that it has used
            vars(self).pop(parent, None)

    def __enter__(self: OwnerType) -> OwnerType:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} can be neither copied nor pickled")


class Allocator(Protocol):
    """The caller's allocator. Host memory must be aligned to 64 bytes, and several threads may ask for it at once.
    Device memory must be aligned to 256, and is used in the order of `stream`."""

    def allocate(self, size: int, on_device: bool, stream: int) -> int:
        """The address of `size` bytes, or 0 to refuse."""

    def release(self, address: int, size: int, on_device: bool, stream: int) -> None:
        """Takes back what `allocate` gave."""


class ContextInfo(Record):
    """Where a context works, and the bytes that its objects hold there."""

    backend: str
    threads: int
    device: str
    reason: str
    stream: int | None
    memory_in_use: int
    memory_peak: int


class DeviceInfo(Record):
    """A GPU. `memory` is in bytes."""

    name: str
    compute_major: int
    compute_minor: int
    multiprocessors: int
    memory: int


def _stream_address(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    return int(getattr(stream, "ptr", getattr(stream, "cuda_stream", stream)))


def _device_name(device: Any) -> str:
    """A GPU may also be given as CuPy and PyTorch give it: by its number, or as their own object."""
    number = getattr(device, "id", device)
    return f"cuda:{number}" if type(number) is int else str(device)


def _use_allocator(gate: Gate, allocator: Allocator, options: Any) -> None:
    def allocate(_: int, size: int, location: int, stream: int) -> int:
        return int(allocator.allocate(size, location == abi.CORRIE_DEVICE, stream))

    def release(address: int, size: int, location: int, stream: int) -> int:
        allocator.release(address, size, location == abi.CORRIE_DEVICE, stream)
        return 0

    hook = Hook(gate.kept, allocate, release)
    gate.borrowed.append(hook)
    options.allocate, options.release = hook_address("allocate"), hook_address("release")
    options.allocator_data = hook.address


class Context(Owner):
    """Where work runs, and what it may use. Objects that are given no context make their own.

    device: "auto", "cpu", "cuda" or "cuda:N"; a GPU's number; or a CuPy or PyTorch device. "auto" takes the GPU if
        there is one and `expected_cpu_seconds`, when given, repays starting it. "cuda" never falls back.
    threads: CPU threads; by default OpenMP's.
    memory_limit: the most that may be held on the device, in bytes or as text such as "4G".
    stream: a CuPy or PyTorch stream, or the address of one. By default the context makes its own.

    Threads that share a context take turns.
    """

    def __init__(
        self,
        device: Any = "auto",
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        stream: Any = None,
        allocator: Allocator | None = None,
        expected_cpu_seconds: float | None = None,
    ) -> None:
        named = re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", _device_name(device))
        if not named:
            raise bad_argument(f"device must be auto, cpu, cuda or cuda:N, not '{device}'")
        options = _OPTIONS.make(
            {
                "backend": named[0].partition(":")[0],
                "device_index": named[1],
                "threads": threads,
                "memory_limit": memory_limit,
                "expected_cpu_seconds": expected_cpu_seconds,
            }
        )
        gate = Gate()
        if stream is not None:
            options.use_stream, options.stream = 1, _stream_address(stream)
            gate.borrowed.append(stream)
        if allocator is not None:
            _use_allocator(gate, allocator, options)
        gate.call(c.corrie_context_create, options, gate)
        self._own(gate)
        info = self.info
        gate.device, gate.stream = info.device, info.stream or 0
        gate.gpu = int(info.device.partition(":")[2]) if info.backend == "cuda" else None

    @property
    def info(self) -> ContextInfo:
        """The device, why it was taken, and the memory in use."""
        info = sized(abi.corrie_context_info)
        c.corrie_context_describe(self._handle, info)
        return ContextInfo(_read_info(info))

    def wait(self) -> None:
        """Waits for the work on the context's stream."""
        self._handle.call(c.corrie_context_wait, self._handle)


def devices() -> list[DeviceInfo]:
    """The GPUs, in the order of "cuda:N". If there is none, `Context().info.reason` says why."""
    found = []
    for index in range(c.corrie_device_count(None)):
        info = sized(abi.corrie_device_info)
        if status := c.corrie_device_describe(index, info):
            raise error_of(status, f"cuda:{index} cannot be described")
        found.append(DeviceInfo(_read_device(info) | {"name": info.name.decode()}))
    return found


# Opening a GPU context takes milliseconds, so that of a finished solve() or fit() serves the next one like it. A
# context keeps the memory that it has used, so only a small one is kept.
_spare: dict[object, Context] = {}
_MOST_SPARE_BYTES = 256 << 20


class Placement:
    """Chooses a context from the keywords `context`, `device`, `threads` and `memory_limit`, which it takes out of
    `keywords`. Arrays on a GPU draw the work there, and onto their library's current stream."""

    def __init__(self, keywords: dict[str, Any], kinds: Iterable[Kind], expected_cpu_seconds: float) -> None:
        self._given: Context | None = keywords.pop("context", None)
        settings = {name: keywords.pop(name, None) for name in ("device", "threads", "memory_limit")}
        self._settings = {name: value for name, value in settings.items() if value is not None}
        if "device" in self._settings:
            self._settings["device"] = _device_name(self._settings["device"])
        if self._given is not None and self._settings:
            raise TypeError(f"'{next(iter(self._settings))}' belongs to the context, so it cannot be given beside one")
        self._seconds = expected_cpu_seconds
        self._kind = next((kind for kind in kinds if kind.gpu is not None), None)
        if self._kind and str(self._settings.get("device", "auto")) in ("auto", "cuda", f"cuda:{self._kind.gpu}"):
            self._settings["device"] = f"cuda:{self._kind.gpu}"
            if self._kind.stream() not in (None, PER_THREAD_STREAM):
                self._settings["stream"] = self._kind.stream()

    def context(self) -> Context:
        if self._given is not None:
            return self._given
        context = Context(**self._settings, expected_cpu_seconds=self._seconds)
        if self._kind:
            context._handle.borrowed.append(self._kind.stream_owner())
        return context

    @contextlib.contextmanager
    def for_one_call(self) -> Iterator[Context]:
        key = tuple(map(str, self._settings.items()))
        may_keep = self._given is None and str(self._settings.get("device")).startswith("cuda")
        context = (_spare.pop(key, None) if may_keep else None) or self.context()
        yield context
        if may_keep and context.info.memory_peak <= _MOST_SPARE_BYTES:
            _spare.clear()
            _spare[key] = context
