"""Views of NumPy, CuPy, PyTorch and other DLPack arrays, and new arrays of the same kinds. Nothing here imports CuPy or
PyTorch: whoever holds one of their arrays has done so."""

import contextlib
import ctypes
import functools
import importlib
import struct
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from ._errors import UnsupportedError, bad_argument
from ._library import abi

Array: TypeAlias = Any
"""A NumPy, CuPy or PyTorch array; as an input, also any DLPack array and whatever numpy.asarray() takes."""
Shape: TypeAlias = tuple[int, ...]

_HOST, _DEVICE = abi.CORRIE_HOST, abi.CORRIE_DEVICE
TYPE_NAMES = {
    abi.CORRIE_FLOAT64: "float64",
    abi.CORRIE_FLOAT32: "float32",
    abi.CORRIE_INT32: "int32",
    abi.CORRIE_INT64: "int64",
    abi.CORRIE_UINT8: "uint8",
}
REAL_TYPES = {abi.CORRIE_DOUBLE: "float64", abi.CORRIE_SINGLE: "float32"}
_TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
_NUMPY_TYPES = {np.dtype(name): code for code, name in TYPE_NAMES.items()} | {np.dtype(bool): abi.CORRIE_UINT8}

# DLPack's numbers for (type code, bits), and for the device types that are CUDA memory.
_DLPACK_TYPES = {
    (2, 64): abi.CORRIE_FLOAT64,
    (2, 32): abi.CORRIE_FLOAT32,
    (0, 32): abi.CORRIE_INT32,
    (0, 64): abi.CORRIE_INT64,
    (1, 8): abi.CORRIE_UINT8,
    (6, 8): abi.CORRIE_UINT8,
}
_DLPACK_COMPLEX = 5
_DLPACK_HOST, _DLPACK_CUDA = (1, 3), (2, 13)
_NO_WAIT, LEGACY_STREAM, PER_THREAD_STREAM = -1, 1, 2
_NO_BYTES = ctypes.c_char * 0


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class View(abi.corrie_array):  # type: ignore[misc]
    """A corrie_array that keeps its memory alive."""

    __slots__ = ("on_other_stream", "owner", "shape")
    owner: object
    shape: Shape
    on_other_stream: bool  # whether its library works on a stream that is not the context's

    def pointer(self) -> Any:
        """For a struct's field, which then keeps this view."""
        return ctypes.POINTER(abi.corrie_array)(self)


# This way to fill a corrie_array takes half the time of its constructor.
_pack = struct.Struct("".join(kind._type_ for _, kind in abi.corrie_array._fields_)).pack
_unpack: Callable[[bytes], View] = View.from_buffer_copy


def _make_view(address: int, code: int, location: int, shape: Shape, row_step: int, col_step: int, name: str) -> View:
    if len(shape) == 1:
        view = _unpack(_pack(address, code, location, shape[0], 1, row_step, 1))
    elif len(shape) == 2:
        view = _unpack(_pack(address, code, location, shape[0], shape[1], row_step, col_step))
    elif not shape:
        view = _unpack(_pack(address, code, location, 1, 1, 1, 1))
    else:
        raise bad_argument(f"{name} has {len(shape)} dimensions, and may have at most 2")
    view.shape = shape
    return view


def _refuse_complex(name: str) -> Exception:
    return UnsupportedError(f"{name} is complex, and Corrie solves real systems only")


def is_sparse(values: Any) -> bool:
    return hasattr(values, "tocoo") or str(getattr(values, "layout", "")).startswith("torch.sparse")


def _refuse_sparse(name: str) -> Exception:
    return TypeError(f"{name} must be a dense array, and is sparse")


def _plain(values: Any, name: str = "an array") -> Array:
    """As np.asarray(), which would drop a mask and wrap a sparse matrix as one object."""
    if type(values) is not np.ndarray:
        if is_sparse(values):
            raise _refuse_sparse(name)
        if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
            raise bad_argument(f"{name} has masked elements: fill them, or leave them out")
    return np.asarray(values)


def _is_list_of(values: Any, array_type: type) -> bool:
    """Whether it is a list, perhaps of lists, that holds such an array."""
    is_list = isinstance(values, (list, tuple))
    return is_list and any(isinstance(value, array_type) or _is_list_of(value, array_type) for value in values)


class Kind:
    """An array library and a place. This class itself is NumPy."""

    gpu: int | None = None
    makes_results = True  # or else they are NumPy's

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.gpu == self.gpu

    def __hash__(self) -> int:
        return hash((type(self), self.gpu))

    def for_results(self) -> "Kind":
        return self if self.makes_results else NUMPY

    def stream(self) -> int | None:
        """The CUDA stream on which the library would queue work now, if that is known."""
        return None

    def stream_owner(self) -> object:
        """What keeps that stream alive."""
        return None

    def using(self, stream: int) -> contextlib.AbstractContextManager[Any]:
        """Makes the library queue its work on `stream`, after what it has queued so far."""
        return contextlib.nullcontext()

    def asarray(self, values: Any) -> Array:
        return _plain(values)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, dtype)

    def copy(self, array: Array) -> Array:
        return array.copy()

    def sparse(self, offsets: Array, cols: Array, values: Array, shape: tuple[int, int]) -> Any:
        return importlib.import_module("scipy.sparse").csr_matrix((values, cols, offsets), shape)

    def nonzero(self, array: Array) -> tuple[Array, ...]:
        return tuple(array.nonzero())

    def borrow(self, address: int, shape: Shape, dtype: str) -> Array:
        """An array over the library's memory, stored row after row."""
        if 0 in shape:
            return self.empty(shape, dtype)
        return self._borrow({"data": (address, False), "shape": shape, "typestr": np.dtype(dtype).str, "version": 3})

    def _borrow(self, interface: dict[str, Any]) -> Array:
        return np.asarray(SimpleNamespace(__array_interface__=interface))

    def layout(self, array: Array) -> object:
        """Two of the library's arrays for which this is equal have views that differ only in their address."""
        return array.dtype, array.shape, array.strides, array.flags.aligned

    def maker(self, shape: Shape, dtype: str) -> Callable[[], Array]:
        """The quickest way to call empty() again and again."""
        return functools.partial(np.empty, shape, np.dtype(dtype))

    def address(self, array: Array) -> int:
        try:  # the quicker way needs a writable array without gaps
            return ctypes.addressof(_NO_BYTES.from_buffer(array))
        except (TypeError, ValueError):
            return int(array.ctypes.data)

    def claim(self, out: Array) -> bool:
        """Whether a result can go straight into the caller's array, which counts as changed from now on."""
        return isinstance(out, np.ndarray) and out.flags.writeable and out.flags.aligned

    def hand_over(self, name: str, gpu: int | None, stream: int) -> bool:
        """Makes the library's arrays ready for `stream` of `gpu`, and says whether that is not its own stream."""
        return False

    def new(self, shape: Shape, dtype: str) -> tuple[Array, View]:
        """A new array and its view, which is not yet handed over."""
        array, location = self.empty(shape, dtype), _HOST if self.gpu is None else _DEVICE
        row_step = shape[1] if len(shape) > 1 else 1
        view = _make_view(self.address(array), _TYPE_CODES[dtype], location, shape, row_step, 1, "the result")
        view.owner, view.on_other_stream = array, False
        return array, view

    def view(self, values: Any, name: str, gpu: int | None, stream: int) -> View:
        """A view that is ready for work on `stream` of `gpu`, which is None for the CPU."""
        array = _plain(values, name)
        code, size = _NUMPY_TYPES.get(array.dtype), array.itemsize
        if code is None and array.dtype.kind == "c":
            raise _refuse_complex(name)
        if code is None and array.dtype.kind not in "iuf":
            given = f"of {array.dtype}" if array.ndim else f"a {type(array.item()).__name__}"
            raise TypeError(f"{name} must be an array of numbers, not {given}")
        if code is None or not array.flags.aligned:
            array, code, size = array.astype(np.float64), abi.CORRIE_FLOAT64, 8
        strides = array.strides or (0,)
        view = _make_view(self.address(array), code, _HOST, array.shape, strides[0] // size, strides[-1] // size, name)
        view.owner, view.on_other_stream = array, False
        return view


class _DLPack(Kind):
    """Any other producer of DLPack on a GPU. It offers no way to make an array, so results are NumPy's."""

    makes_results = False

    def __init__(self, gpu: int | None) -> None:
        self.gpu = gpu

    def asarray(self, values: Any) -> Array:
        return values

    def _export(self, array: Array, stream: int) -> object:
        return array.__dlpack__(stream=stream or LEGACY_STREAM)

    def _as_double(self, array: Array) -> Array:
        return array.astype("float64")

    def _finish_work(self, stream: int) -> bool:
        """Whether the library's current stream is not `stream`. If so it waits for it, unless exporting an array sees
        to that: such a call blocks in any case, and this costs far less than an event made in Python."""
        return True

    def _type_and_steps(self, array: Array) -> tuple[int, Shape] | None:
        """The type and the strides in elements, if the array tells them more quickly than its DLPack capsule does."""
        return None

    def hand_over(self, name: str, gpu: int | None, stream: int) -> bool:
        if self.gpu is None:
            return False
        if self.gpu != gpu:
            place, remedy = "the CPU" if gpu is None else f"cuda:{gpu}", f"set device='cuda:{self.gpu}'"
            raise bad_argument(f"{name} is on cuda:{self.gpu}, but the work is on {place}: {remedy}")
        return self._finish_work(stream)

    def view(self, values: Any, name: str, gpu: int | None, stream: int) -> View:
        layout = self._type_and_steps(values)
        if layout is None:
            return self._view_capsule(values, name, gpu, stream)
        code, steps = layout
        location = _HOST if self.gpu is None else _DEVICE
        view = _make_view(self.address(values), code, location, tuple(values.shape), steps[0], steps[-1], name)
        view.owner, view.on_other_stream = values, self.hand_over(name, gpu, stream)
        return view

    def _view_capsule(self, values: Any, name: str, gpu: int | None, stream: int) -> View:
        capsule = self._export(values, stream)
        on_other_stream = self.hand_over(name, gpu, stream)
        tensor = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
        code = _DLPACK_TYPES.get((tensor.code, tensor.bits))
        if code is None:
            if tensor.code == _DLPACK_COMPLEX:
                raise _refuse_complex(name)
            return self.view(self._as_double(values), name, gpu, stream)
        ndim, strides = tensor.ndim, tensor.strides
        shape = tuple(tensor.shape[:ndim])
        steps = strides[:ndim] if strides and ndim else (*shape[1:], 1)
        location = _HOST if self.gpu is None else _DEVICE
        view = _make_view(tensor.data + tensor.byte_offset, code, location, shape, steps[0], steps[-1], name)
        view.owner, view.on_other_stream = capsule, on_other_stream  # a capsule that is not consumed frees itself
        return view


class _CuPy(_DLPack):
    makes_results = True

    def __init__(self, gpu: int) -> None:
        self.gpu, self._cupy = gpu, sys.modules["cupy"]

    def stream(self) -> int:
        return int(self._cupy.cuda.get_current_stream(self.gpu).ptr)

    def stream_owner(self) -> object:
        return self._cupy.cuda.get_current_stream(self.gpu)

    def _stream_at(self, stream: int) -> Any:
        cuda = self._cupy.cuda
        if hasattr(cuda.Stream, "from_external"):  # from CuPy 14, which deprecates the other way
            return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, stream)))
        return cuda.ExternalStream(stream)

    def using(self, stream: int) -> contextlib.AbstractContextManager[Any]:
        cuda, stack = self._cupy.cuda, contextlib.ExitStack()
        stack.enter_context(cuda.Device(self.gpu))
        if stream != self.stream():
            ours = self._stream_at(stream)
            ours.wait_event(cuda.get_current_stream().record())
            stack.enter_context(ours)
        return stack

    def _on_device(self, function: Any, *arguments: Any) -> Any:
        if self._cupy.cuda.runtime.getDevice() == self.gpu:
            return function(*arguments)
        with self._cupy.cuda.Device(self.gpu):
            return function(*arguments)

    def _finish_work(self, stream: int) -> bool:
        current = self._cupy.cuda.get_current_stream(self.gpu)
        if current.ptr == stream:
            return False
        self._on_device(current.synchronize)
        return True

    def _type_and_steps(self, array: Array) -> tuple[int, Shape] | None:
        code, strides, size = _NUMPY_TYPES.get(array.dtype), array.strides, array.itemsize
        return None if code is None or not strides else (code, (strides[0] // size, strides[-1] // size))

    def _export(self, array: Array, stream: int) -> object:
        return array.__dlpack__(stream=_NO_WAIT)

    def claim(self, out: Array) -> bool:
        return True

    def layout(self, array: Array) -> object:
        return array.dtype, array.shape, array.strides, array.data.device_id

    def maker(self, shape: Shape, dtype: str) -> Callable[[], Array]:
        return functools.partial(self._on_device, self._cupy.ndarray, shape, np.dtype(dtype))

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def asarray(self, values: Any) -> Array:
        if _is_list_of(values, self._cupy.ndarray):
            return self._cupy.stack([self.asarray(value) for value in values])
        return self._on_device(self._cupy.asarray, values)

    def sparse(self, offsets: Array, cols: Array, values: Array, shape: tuple[int, int]) -> Any:
        return importlib.import_module("cupyx.scipy.sparse").csr_matrix((values, cols, offsets), shape)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return self._on_device(self._cupy.ndarray, shape, dtype)

    def _borrow(self, interface: dict[str, Any]) -> Array:
        return self._cupy.asarray(SimpleNamespace(__cuda_array_interface__=interface))


class _Torch(_DLPack):
    makes_results = True

    def __init__(self, gpu: int | None) -> None:
        self.gpu, self._torch = gpu, sys.modules["torch"]
        self._device = self._torch.device("cpu" if gpu is None else f"cuda:{gpu}")
        # The public way makes a Stream object, which takes several microseconds.
        self._raw_stream = getattr(self._torch._C, "_cuda_getCurrentRawStream", None)
        self._to_dlpack = self._torch.utils.dlpack.to_dlpack
        self._tensor, self._types = self._torch.Tensor, {name: getattr(self._torch, name) for name in _TYPE_CODES}
        self._codes = {self._types[name]: code for name, code in _TYPE_CODES.items()}
        self._strided = self._torch.strided
        self._streams: dict[int | None, Any] = {}

    def stream(self) -> int | None:
        if self.gpu is None:
            return None
        if self._raw_stream:
            return int(self._raw_stream(self.gpu))
        return int(self._torch.cuda.current_stream(self.gpu).cuda_stream)

    def _waiting(self, stream: int) -> Any:
        """That stream, once it has been told to wait for the current one."""
        cuda = self._torch.cuda
        ours = cuda.ExternalStream(stream, self._device) if stream > LEGACY_STREAM else cuda.default_stream(self.gpu)
        ours.wait_stream(cuda.current_stream(self.gpu))
        return ours

    def using(self, stream: int) -> contextlib.AbstractContextManager[Any]:
        if self.gpu is None or stream == self.stream():
            return contextlib.nullcontext()
        manager: contextlib.AbstractContextManager[Any] = self._torch.cuda.stream(self._waiting(stream))
        return manager

    def _finish_work(self, stream: int) -> bool:
        address = self.stream()
        if address == stream:
            return False
        if address not in self._streams:
            self._streams[address] = self._torch.cuda.current_stream(self.gpu)
        self._streams[address].synchronize()
        return True

    def view(self, values: Any, name: str, gpu: int | None, stream: int) -> View:
        if values.layout is not self._strided:
            raise _refuse_sparse(name)
        return super().view(values, name, gpu, stream)

    def _type_and_steps(self, array: Array) -> tuple[int, Shape] | None:
        code = self._codes.get(array.dtype)
        if code is None or type(array) is not self._tensor or array.is_neg():
            return None
        return code, array.stride() or (1,)

    def claim(self, out: Array) -> bool:
        if out.requires_grad or out.is_neg() or out.layout is not self._strided:
            return False
        if not out.is_inference():  # so that a backward pass that needs the old values refuses to run
            getattr(self._torch.autograd.graph, "increment_version", id)(out)  # from PyTorch 2.1
        return True

    def layout(self, array: Array) -> object:
        if array.layout is not self._strided:
            return None
        return array.dtype, array.shape, array.stride(), array.device, array.is_neg()

    def maker(self, shape: Shape, dtype: str) -> Callable[[], Array]:
        return functools.partial(self._torch.empty, *shape, dtype=self._types[dtype], device=self._device)

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def _export(self, array: Array, stream: int) -> object:
        if array.requires_grad or array.is_neg():
            array = array.detach().resolve_neg()
        return self._to_dlpack(array)

    def _as_double(self, array: Array) -> Array:
        return array.double()

    def asarray(self, values: Any) -> Array:
        if _is_list_of(values, self._torch.Tensor):
            return self._torch.stack([self.asarray(value) for value in values])
        tensor = values if isinstance(values, self._torch.Tensor) else self._torch.as_tensor(np.array(values))
        return tensor.detach().to(self._device)

    def sparse(self, offsets: Array, cols: Array, values: Array, shape: tuple[int, int]) -> Any:
        return self._torch.sparse_csr_tensor(offsets, cols, values, shape, check_invariants=False)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return self._torch.empty(shape, dtype=self._types[dtype], device=self._device)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def nonzero(self, array: Array) -> tuple[Array, ...]:
        return tuple(array.nonzero(as_tuple=True))

    def _borrow(self, interface: dict[str, Any]) -> Array:
        if self.gpu is None:
            return self._torch.from_numpy(super()._borrow(interface))
        return self._torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=self._device)


NUMPY = Kind()
_kinds: dict[tuple[type, int | None], Kind] = {}


def _known(library: Any, gpu: int | None) -> Kind:
    return _kinds.get((library, gpu)) or _kinds.setdefault((library, gpu), library(gpu))


def kind_of(values: Any) -> Kind:
    if isinstance(values, np.ndarray):
        return NUMPY
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(values, torch.Tensor):
        if values.is_cuda:
            return _known(_Torch, values.get_device())
        if not values.is_cpu:
            raise UnsupportedError(f"a tensor is on {values.device}, and Corrie takes only CPU and CUDA memory")
        return _known(_Torch, None)
    if cupy and isinstance(values, cupy.ndarray):
        return _known(_CuPy, values.device.id)
    if hasattr(values, "__dlpack_device__"):
        device_type, index = values.__dlpack_device__()
        if device_type in _DLPACK_CUDA:
            return _known(_DLPack, index)
        if device_type not in _DLPACK_HOST:
            raise UnsupportedError(f"an array is on DLPack device type {device_type}, which is neither CPU nor CUDA")
        return _known(_HostDLPack, None)
    return NUMPY


class _HostDLPack(Kind):
    makes_results = False

    def __init__(self, gpu: None) -> None:
        self.gpu = gpu

    def asarray(self, values: Any) -> Array:
        return np.asarray(values) if hasattr(values, "__array__") else np.from_dlpack(values)

    def view(self, values: Any, name: str, gpu: int | None, stream: int) -> View:
        return super().view(self.asarray(values), name, gpu, stream)


def result_kind(values: Any) -> Kind:
    """The kind of a result that answers `values`."""
    return kind_of(values).for_results()


def as_array(values: Any) -> Array:
    """`values` as an array of its own kind, with no copy."""
    return kind_of(values).asarray(values)


def to_numpy(values: Any) -> Array:
    """`values` on the host, wherever they are."""
    array = as_array(values)
    if type_name(array) == "bfloat16" and hasattr(array, "float"):  # which NumPy lacks
        array = array.float()
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else array)


def type_name(array: Array) -> str:
    """Such as "float32", for every library."""
    return str(getattr(array, "dtype", "")).removeprefix("torch.")


def copy_to_numpy(array: Any, vector: bool = False) -> Array:
    """A copy of a host corrie_array that is stored with positive strides."""
    dtype = np.dtype(TYPE_NAMES[array.type])
    span = (array.rows - 1) * array.row_stride + (array.cols - 1) * array.col_stride + 1
    if not array.rows or not array.cols:
        copy = np.empty((array.rows, array.cols), dtype)
    else:
        strides = (array.row_stride * dtype.itemsize, array.col_stride * dtype.itemsize)
        memory = NUMPY.borrow(array.data, (span,), dtype.name)
        copy = np.ndarray((array.rows, array.cols), dtype, memory, strides=strides).copy()
    return copy.reshape(-1) if vector else copy
