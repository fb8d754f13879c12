"""A function and its Jacobian in the forms that SciPy takes, as a CallbackProblem needs them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array, Kind, is_sparse, kind_of, to_numpy
from ._callbacks import compressed_rows
from ._errors import UnsupportedError, bad_argument
from ._matrix import Entries, Matrix


class Remembering:
    """A function that is not called twice running at one point."""

    def __init__(self, function: Callable[[Array], Any], kind: Kind) -> None:
        self._function, self._kind = function, kind
        self._x: Array = None
        self._value: Any = None
        self.calls = 0

    def __call__(self, x: Array) -> Any:
        if self._x is None or not bool((x == self._x).all()):
            self._x, kept = None, self._kind.copy(x)
            self._value, self._x = self._function(x), kept
            self.calls += 1
        return self._value


class PatternGrewError(Exception):
    """The Jacobian has an entry outside the pattern, which has been widened."""


class Pattern:
    """Every position at which a sparse Jacobian has had an entry. SciPy drops those that happen to be zero, so one
    Jacobian need not show them all."""

    def __init__(self, shape: tuple[int, int], kind: Kind) -> None:
        self.shape, self._kind = shape, kind
        self._keys = np.empty(0, np.int64)  # row * columns + column, rising
        self._last: Entries | None = None
        self._places: Array = None  # of the last Jacobian's entries among the keys

    def _keys_of(self, entries: Entries) -> Array:
        if entries.shape != self.shape:
            raise bad_argument(f"the Jacobian has the shape {entries.shape}, where {self.shape} is needed")
        rows = np.repeat(np.arange(self.shape[0]), np.diff(to_numpy(entries.first)))
        return rows * self.shape[1] + to_numpy(entries.second)

    def include(self, matrix: Any) -> bool:
        """Whether that widened the pattern."""
        keys = np.sort(np.concatenate([self._keys, self._keys_of(compressed_rows(matrix))]), kind="stable")
        before, self._keys, self._last = len(self._keys), keys[np.diff(keys, prepend=-1) != 0], None
        return len(self._keys) > before

    def rows(self) -> Array:
        return self._keys // self.shape[1]

    def entries(self, values: Array = None) -> Entries:
        offsets = np.searchsorted(self.rows(), np.arange(self.shape[0] + 1))
        return Entries("csr", self.shape, offsets, self._keys % self.shape[1], values)

    def values_of(self, matrix: Any) -> Array:
        if hasattr(matrix, "tocsr") and not (matrix := matrix.tocsr()).has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        entries = compressed_rows(matrix)
        if self._last is None or not entries.has_pattern_of(self._last):
            if self.include(matrix):
                raise PatternGrewError
            self._places = self._kind.asarray(np.searchsorted(self._keys, self._keys_of(entries)))
            self._last = entries.copy_pattern()
        given = self._kind.asarray(entries.values)
        if len(given) == len(self._keys):
            return given
        values = self._kind.empty(self._keys.shape, "float64")
        values[...] = 0
        values[self._places] = given + values[:1]  # the sum has the type of `values`
        return values


class Jacobian:
    """`values` is the function that a CallbackProblem takes, or None for finite differences."""

    def __init__(self, function: Remembering | None, sparsity: Any, x0: Array, count: int) -> None:
        self._function, self._kind, self._shape = function, kind_of(x0), (count, len(x0))
        first = None if function is None else function(x0)
        if hasattr(first, "matvec"):
            raise UnsupportedError("jac returned a LinearOperator: Corrie needs a dense or sparse matrix")
        self.pattern: Pattern | None = None
        if is_sparse(first) or (function is None and sparsity is not None):
            self.pattern = Pattern(self._shape, self._kind)
            for known in (first, sparsity):
                if known is not None:
                    self.pattern.include(known)
        self.values = None if function is None else self._values

    def _values(self, x: Array) -> Array:
        assert self._function is not None
        matrix = self._function(x)
        if self.pattern:
            return self.pattern.values_of(matrix)
        return matrix.toarray() if hasattr(matrix, "toarray") else self._kind.asarray(matrix)

    def transposed_product(self, values: Array, vector: Array) -> Array:
        if not self.pattern:
            return (values.reshape(self._shape) * vector[:, None]).sum(0)
        with Matrix(self.pattern.entries(values), keep_pattern=False) as matrix:
            return matrix.multiply(vector, transposed=True)

    def matrix(self, values: Array, row_scales: Array) -> Any:
        """A dense or sparse matrix of x0's library."""
        if not self.pattern:
            return values * row_scales[:, None]
        entries, kind = self.pattern.entries(), self._kind
        scaled = values * row_scales[kind.asarray(self.pattern.rows())]
        return kind.sparse(kind.asarray(entries.first), kind.asarray(entries.second), scaled, self._shape)
