"""Sparse matrices, their products, and sums over vectors."""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ._arrays import REAL_TYPES, Array, Kind, as_array, is_sparse, kind_of, result_kind, type_name
from ._context import Context, Placement
from ._errors import UnsupportedError, bad_argument, error_of
from ._gate import Gate, Handle, Owner
from ._library import Hook, HookFunction, abi, c, hook_address, sized
from ._options import OptionTable, documents
from ._records import Reader, Record

MATRIX_OPTIONS = OptionTable(abi.corrie_matrix_options, c.corrie_matrix_options_init, c.corrie_matrix_option_table())
_ORDERING_OPTIONS = OptionTable(
    abi.corrie_ordering_options, c.corrie_ordering_options_init, c.corrie_ordering_option_table()
)
_read_info = Reader(abi.corrie_matrix_info, precision=MATRIX_OPTIONS.choices("precision"))
_read_ordering = Reader(abi.corrie_ordering_report, ordering=_ORDERING_OPTIONS.choices("ordering"))

# For device="auto", as in the tool: on a mesh, CG takes a few times sqrt(n) steps.
_CPU_SECONDS_PER_ENTRY_AND_ROOT_OF_ROWS = 3e-9

VectorFunction = Callable[[Array], Array]


class Entries(NamedTuple):
    """A sparse matrix as the library takes it. `first` and `second` are offsets and indices, or rows and columns."""

    format: str
    shape: tuple[int, ...]
    first: Array
    second: Array
    values: Array

    def has_pattern_of(self, other: "Entries") -> bool:
        pairs = ((self.first, other.first), (self.second, other.second))
        return (self.format, self.shape) == (other.format, other.shape) and all(
            kind_of(a) == kind_of(b) and a.shape == b.shape and bool((a == b).all()) for a, b in pairs
        )

    def copy_pattern(self) -> "Entries":
        first, second = (kind_of(array).copy(array) for array in (self.first, self.second))
        return self._replace(first=first, second=second, values=None)


class Products(NamedTuple):
    """A matrix that is known by functions, which take and return arrays like `values`."""

    shape: tuple[int, ...]
    apply: VectorFunction
    apply_transposed: VectorFunction | None
    values: Array


def _torch_layout(matrix: Any) -> str:
    return str(getattr(matrix, "layout", "")).removeprefix("torch.")


def entries_of(matrix: Any) -> Entries:
    """The arrays of a SciPy, CuPy or PyTorch sparse matrix, or the non-zeros of a dense one."""
    if is_sparse(matrix) and hasattr(matrix, "dense_dim") and matrix.dense_dim():  # PyTorch's, with whole rows
        matrix = matrix.to_dense()
    if not is_sparse(matrix):
        matrix = as_array(matrix)
    shape, layout = tuple(matrix.shape), _torch_layout(matrix)
    if len(shape) != 2:
        raise bad_argument(f"a matrix has 2 dimensions, and this has the shape {shape}")
    if hasattr(matrix, "tocoo"):
        if matrix.format in ("csr", "csc"):
            return Entries(matrix.format, shape, matrix.indptr, matrix.indices, matrix.data)
        matrix = matrix.tocoo(copy=False)
        return Entries("triplets", shape, matrix.row, matrix.col, matrix.data)
    if layout == "sparse_csr":
        return Entries("csr", shape, matrix.crow_indices(), matrix.col_indices(), matrix.values())
    if layout == "sparse_csc":
        return Entries("csc", shape, matrix.ccol_indices(), matrix.row_indices(), matrix.values())
    if layout.startswith("sparse"):
        matrix = matrix.to_sparse_coo()
        return Entries("triplets", shape, matrix._indices()[0], matrix._indices()[1], matrix._values())
    if max(shape) >= 2**31:  # the library would say so only after the search for non-zeros
        raise error_of(abi.CORRIE_TOO_LARGE, f"a matrix of the shape {shape} is past the limit of 2^31 - 1 a side")
    rows, cols = kind_of(matrix).nonzero(matrix)
    return Entries("triplets", shape, rows, cols, matrix[rows, cols])


def source_of(matrix: Any, like: Array = None) -> Entries | Products:
    """Reads any matrix. An operator's functions get arrays like `like`."""
    if isinstance(matrix, (Entries, Products)):
        return matrix
    if hasattr(matrix, "matvec"):
        return Products(tuple(matrix.shape), matrix.matvec, getattr(matrix, "rmatvec", None), like)
    return entries_of(matrix)


def place(source: Entries | Products, keywords: dict[str, Any], *arrays: Array) -> Placement:
    seconds = 0.0
    if isinstance(source, Entries):
        seconds = _CPU_SECONDS_PER_ENTRY_AND_ROOT_OF_ROWS * len(source.values) * math.sqrt(max(source.shape[0], 0))
    return Placement(keywords, map(kind_of, (source.values, *arrays)), seconds)


def fill(kind: Kind, address: int, shape: tuple[int, ...], dtype: str, values: Any, name: str) -> None:
    """Stores what a callback returned. A vector may come as a row or a column."""
    if values is None:
        raise TypeError(f"{name} returned None")
    values = kind.asarray(values)
    if "complex" in type_name(values):
        raise UnsupportedError(f"{name} returned complex numbers, and Corrie solves real systems only")
    if [size for size in values.shape if size != 1] != [size for size in shape if size != 1]:
        raise bad_argument(f"{name} returned an array of shape {tuple(values.shape)}, where {shape} is needed")
    kind.borrow(address, shape, dtype)[...] = values.reshape(shape)


def product_hook(gate: Gate, function: VectorFunction, name: str, kind: Kind, shape: Any, dtype: str) -> HookFunction:
    """A corrie_apply_callback for a function with a matrix of this shape. The function may keep its argument."""
    if kind.gpu != gate.gpu:
        raise UnsupportedError(
            f"on {gate.device}, {name} must work on arrays of that device: give CuPy or PyTorch arrays on a GPU, and "
            "host arrays on the CPU"
        )

    def apply(x: int, y: int, stream: int, _: int) -> int:
        with kind.using(stream):
            fill(kind, y, (shape[0],), dtype, function(kind.copy(kind.borrow(x, (shape[1],), dtype))), name)
        return 0

    return apply


class MatrixInfo(Record):
    """A matrix's size and storage. `nonzeros` counts distinct positions in both triangles."""

    rows: int
    cols: int
    nonzeros: int
    resident_bytes: int
    streamed_bytes: int
    storage: str
    precision: str
    half_storage: int


class Ordering(Record):
    """Row k of the reordered matrix is row `permutation[k]`. The figures are those of its Cholesky factor."""

    permutation: Array
    ordering: str
    factor_nonzeros: int
    factor_flops: float
    tree_height: int
    seconds: float


@documents(MATRIX_OPTIONS)
class Matrix(Owner):
    """A copy of a sparse matrix on a device. The pattern is set once, and the values can be replaced.

    `matrix` is a SciPy, CuPy or PyTorch sparse matrix in any format, a dense array, or a LinearOperator. Repeated
    entries are summed. The precision is single if the values are float32, and otherwise double.

    keep_pattern: keep a copy of the index arrays, against which `update` checks a whole matrix.
    like: an array of the kind that the functions of an operator or a preconditioner take.
    context, or device, threads and memory_limit: see Context.
    """

    context: Context
    shape: tuple[int, int]
    dtype: str

    def __init__(self, matrix: Any, *, keep_pattern: bool = True, like: Array = None, **options: Any) -> None:
        source = source_of(matrix, like)
        self.context = place(source, options).context()
        self._kind = result_kind(source.values)
        self._callback_kind = self._kind if like is None or isinstance(source, Products) else result_kind(like)
        options.setdefault("precision", "single" if type_name(source.values) == "float32" else None)
        settings = MATRIX_OPTIONS.make(options)
        rows, cols = map(operator.index, source.shape)
        if max(abs(rows), abs(cols)) >= 2**63:
            raise bad_argument(f"a matrix cannot have the shape {source.shape}")
        self.shape, self.dtype = (rows, cols), REAL_TYPES[settings.precision]
        self._pattern: Entries | None = None
        handle = Handle(self.context._handle, c.corrie_matrix_destroy)
        if isinstance(source, Products):
            self._create_from_products(handle, source, settings)
        else:
            self._create_from_entries(handle, source, settings)
            self._pattern = source.copy_pattern() if keep_pattern else None
        self._own(handle)

    def _create_from_entries(self, handle: Handle, entries: Entries, settings: Any) -> None:
        create, first, second = {
            "csr": (c.corrie_matrix_from_csr, "the row offsets", "the column indices"),
            "csc": (c.corrie_matrix_from_csc, "the column offsets", "the row indices"),
            "triplets": (c.corrie_matrix_from_triplets, "the row indices", "the column indices"),
        }[entries.format]
        gate = handle.gate
        views = gate.view(entries.first, first), gate.view(entries.second, second), gate.view(entries.values, "A")
        gate.call(create, gate, *self.shape, *views, settings, handle)

    def _create_from_products(self, handle: Handle, products: Products, settings: Any) -> None:
        gate, (rows, cols) = handle.gate, self.shape
        apply, transposed = product_hook(gate, products.apply, "the operator", self._kind, self.shape, self.dtype), None
        if products.apply_transposed:
            transposed = product_hook(
                gate, products.apply_transposed, "the transpose", self._kind, (cols, rows), self.dtype
            )
        self._hook = Hook(gate.kept, apply, transposed)
        callbacks = hook_address("first"), hook_address("second") if transposed else None
        gate.call(c.corrie_matrix_from_callbacks, gate, rows, cols, *callbacks, self._hook.address, settings, handle)

    @classmethod
    def from_csr(cls, shape: tuple[int, int], offsets: Array, cols: Array, values: Array, **options: Any) -> "Matrix":
        """From compressed rows."""
        return cls(Entries("csr", tuple(shape), *map(as_array, (offsets, cols, values))), **options)

    @classmethod
    def from_csc(cls, shape: tuple[int, int], offsets: Array, rows: Array, values: Array, **options: Any) -> "Matrix":
        """From compressed columns."""
        return cls(Entries("csc", tuple(shape), *map(as_array, (offsets, rows, values))), **options)

    @classmethod
    def from_triplets(cls, shape: tuple[int, int], rows: Array, cols: Array, values: Array, **options: Any) -> "Matrix":
        """From the row, the column and the value of each entry."""
        return cls(Entries("triplets", tuple(shape), *map(as_array, (rows, cols, values))), **options)

    @classmethod
    def from_callbacks(
        cls,
        shape: tuple[int, int],
        apply: VectorFunction,
        apply_transposed: VectorFunction | None = None,
        *,
        like: Array = None,
        **options: Any,
    ) -> "Matrix":
        """From functions that return A x and A' x, for x of the same kind as `like`."""
        return cls(Products(tuple(shape), apply, apply_transposed, like), **options)

    def update(self, values: Any) -> None:
        """Replaces the values. Give them in the order first given, as `A.data` is, or give a matrix whose entries are
        stored in that order. If they are refused, the old ones stay."""
        if is_sparse(values) or (len(getattr(values, "shape", ())) == 2 and tuple(values.shape) == self.shape):
            if self._pattern is None:
                raise bad_argument("this matrix has kept no pattern to check against: give the values alone")
            entries = entries_of(values)
            if not entries.has_pattern_of(self._pattern):
                raise bad_argument("the new matrix differs from the first in its pattern, format or order of entries")
            values = entries.values
        handle = self._handle
        handle.gate.call(c.corrie_matrix_set_values, handle, handle.gate.view(values, "the values"))

    def multiply(
        self, x: Array, *, alpha: float = 1.0, beta: float = 0.0, out: Array = None, transposed: bool = False
    ) -> Array:
        """alpha A x + beta out, or the same with A'. The result goes into `out` if that is given. x may have several
        columns."""
        handle = self._handle
        x_view = handle.gate.view(x, "x")
        if out is not None:
            y_view = writable_view(handle.gate, out)
        elif beta != 0:
            raise bad_argument("beta scales `out`, which is not given")
        else:
            shape = (self.shape[1 if transposed else 0], *x_view.shape[1:])
            out, y_view = handle.gate.output(result_kind(x), shape, self.dtype)
        multiply = c.corrie_matrix_multiply_transposed if transposed else c.corrie_matrix_multiply
        handle.gate.call(multiply, handle, float(alpha), x_view, float(beta), y_view)
        return out

    def __matmul__(self, x: Array) -> Array:
        return self.multiply(x)

    def matvec(self, x: Array) -> Array:
        """A x. With this and `rmatvec`, SciPy's and CuPy's solvers take a Matrix as an operator."""
        return self.multiply(x)

    def rmatvec(self, x: Array) -> Array:
        """A' x."""
        return self.multiply(x, transposed=True)

    def __repr__(self) -> str:
        place = f"on {self._handle.gate.device}" if self._held else "closed"
        return f"<corrie.Matrix of shape {self.shape}, {self.dtype}, {place}>"

    @property
    def info(self) -> MatrixInfo:
        """The size and the storage."""
        info, handle = sized(abi.corrie_matrix_info), self._handle
        handle.gate.peek(c.corrie_matrix_describe, handle, info)
        return MatrixInfo(_read_info(info))

    def frobenius_norm(self) -> float:
        """The square root of the sum of the squares of the entries."""
        norm, handle = ctypes.c_double(), self._handle
        handle.gate.call(c.corrie_matrix_frobenius_norm, handle, norm)
        return norm.value

    def order(self, ordering: str | None = None, *, permutation: Array = None) -> Ordering:
        """A fill-reducing ordering for Cholesky: "auto", "minimum-degree", "dissection" or "natural". Given a
        `permutation`, it reports what that would cost."""
        handle, report = self._handle, sized(abi.corrie_ordering_report)
        if permutation is None and str(ordering).lower() == "given":
            raise bad_argument("the ordering 'given' needs a permutation")
        if permutation is None:
            permutation, view = handle.gate.output(self._kind, self.shape[:1], "int64")
        elif ordering in (None, "given"):
            ordering, view = "given", handle.gate.view(permutation, "the permutation")
        else:
            raise bad_argument(f"a permutation cannot be given beside the ordering '{ordering}'")
        settings = _ORDERING_OPTIONS.make({"ordering": ordering})
        handle.gate.call(c.corrie_matrix_order, handle, settings, view, report)
        return Ordering({"permutation": permutation, **_read_ordering(report)})


def writable_view(gate: Gate, out: Array) -> Any:
    """A view of the caller's own array for a result, which no copy can stand in for."""
    if type_name(out) not in REAL_TYPES.values() or not kind_of(out).claim(out):
        raise bad_argument(
            "out must be a writable NumPy, CuPy or PyTorch array of float64 or float32, that needs no gradient"
        )
    return gate.view(out, "out")


def _reduce(function: Any, vectors: dict[str, Array], options: dict[str, Any]) -> Any:
    placement = Placement(options, map(kind_of, vectors.values()), 0.0)
    if options:
        raise TypeError(f"unknown option '{next(iter(options))}'")
    with placement.for_one_call() as context:
        gate = context._handle
        result, view = gate.output(result_kind(vectors["x"]), (1,), "float64")
        gate.call(function, gate, *(gate.view(vector, name) for name, vector in vectors.items()), view)
    return result[0]


def dot(x: Array, y: Array, **options: Any) -> Any:
    """x'y, summed in double precision and in a fixed order, as a scalar of x's kind. The options choose a Context."""
    return _reduce(c.corrie_dot, {"x": x, "y": y}, options)


def norm(x: Array, **options: Any) -> Any:
    """The Euclidean norm, with no overflow or underflow on the way. The options choose a Context."""
    return _reduce(c.corrie_norm, {"x": x}, options)
