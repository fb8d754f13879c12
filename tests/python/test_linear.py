import copy
import pickle

import corrie
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from libraries import grid, noise
from numpy.testing import assert_allclose, assert_array_equal

A = grid(7)
X = noise(49)
B = A @ X


@pytest.mark.parametrize("method", ["auto", "cg", "cholesky"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dense"])
def test_results_come_back_as_the_kind_given(library, form, method):
    matrix = library.array(A.toarray()) if form == "dense" else library.sparse(A.asformat(form))
    b = library.array(B)
    result = corrie.solve(matrix, b, method=method, **library.options)
    assert (result.success, result.status) == (True, "converged")
    assert result.device.startswith(library.device)
    assert_allclose(library.numpy(result.x), X, atol=1e-6)
    assert_array_equal(library.numpy(b), B)


@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_scipy_format(device, form, family):
    matrix = getattr(scipy.sparse, f"{form}_{family}")(A)
    solver = corrie.Solver(matrix, "cholesky", device=device)
    assert_allclose(solver.solve(B).x, X)
    solver.update(2 * matrix)
    assert_allclose(solver.solve(B).x, X / 2)


@pytest.mark.parametrize(
    "change",
    [
        lambda b: b.tolist(),
        lambda b: b[::-1].copy()[::-1],
        lambda b: np.repeat(b, 3)[::3],
        lambda b: b.astype(">f8"),
        lambda b: b.astype(np.int16),
        lambda b: b.astype(np.float16),
        lambda b: np.frombuffer(b"\0" + b.tobytes(), offset=1),
        lambda b: np.rec.fromarrays([b, b.astype("i4")])["f0"],
    ],
)
def test_awkward_right_hand_sides(device, change):
    b = np.arange(49.0)
    assert_allclose(A @ corrie.solve(A, change(b), "cholesky", device=device).x, b, atol=1e-11)


def test_strides_and_other_types_in_each_library(library):
    many = noise(6, 49)
    solver = corrie.Solver(library.sparse(A), "cholesky", **library.options)
    assert_allclose(A @ library.numpy(solver.solve(library.array(many).T[:, 1::2]).x), many.T[:, 1::2], atol=1e-12)
    assert_allclose(A @ library.numpy(solver.solve(library.array(np.ones(49, np.float16))).x), 1)
    assert solver.solve(library.array(np.ones((49, 0)))).x.shape == (49, 0)
    with pytest.raises(corrie.UnsupportedError, match="b is complex"):
        solver.solve(library.array(B + 0j))


def test_any_dlpack_producer(library):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    x = corrie.Solver(A, "cholesky", device=library.device).solve(Foreign(library.array(B))).x
    assert_allclose(x, X)


def test_precision_follows_the_data(library):
    single, b = library.sparse(A.astype(np.float32)), library.array(B.astype(np.float32))
    assert library.numpy(corrie.solve(single, b, **library.options).x).dtype == np.float32
    assert library.numpy(corrie.solve(single, library.array(B), **library.options).x).dtype == np.float64
    assert library.numpy(corrie.solve(single, b, precision="double", **library.options).x).dtype == np.float64


def test_new_values_guesses_and_out(library):
    solver = corrie.Solver(library.sparse(A), "cg", use_guess=True, tolerance=1e-12, **library.options)
    b, out = library.array(B), library.array(np.zeros(49))
    assert solver.solve(b).iterations > 5
    assert solver.solve(b, library.array(X)).iterations == 0
    solver.update(library.array(4 * A.sorted_indices().data))
    assert solver.solve(b, out=out).x is out
    assert_allclose(library.numpy(out), X / 4, atol=1e-9)
    assert solver.solve(b, out=out).iterations == 0
    out[...] = b
    assert_allclose(library.numpy(solver.solve(out, b * 0, out=out).x), X / 4, atol=1e-9)
    solver.update(library.sparse(2 * A))
    assert_allclose(library.numpy(solver.solve(b).x), X / 2, atol=1e-9)


def test_a_matrix_with_its_entries_in_another_order_is_refused(device):
    matrix = scipy.sparse.csr_array(([1.0, 4, 3, 1], [1, 0, 1, 0], [0, 2, 4]))
    solver = corrie.Solver(matrix, device=device)
    matrix.sort_indices()
    with pytest.raises(corrie.InputError, match="order of entries"):
        solver.update(matrix)


def test_an_indefinite_matrix_raises_and_the_solver_recovers(device):
    solver = corrie.Solver(A, "cholesky", device=device)
    with pytest.raises(np.linalg.LinAlgError) as caught:
        solver.update(-A.data)
    assert caught.value.status == "not_positive_definite"
    assert caught.value.result.failed_column >= 0
    with pytest.raises(corrie.SingularError):
        solver.solve(B)
    solver.update(A.data)
    assert_allclose(solver.solve(B).x, X)


def test_a_limit_warns_and_gives_the_last_iterate(device):
    with pytest.warns(corrie.ConvergenceWarning) as caught:
        result = corrie.solve(A, B, "cg", max_iterations=3, device=device)
    assert caught[0].filename == __file__
    assert (result.success, result.status, result.iterations) == (False, "iteration_limit", 3)
    assert result.residual_norm == pytest.approx(np.linalg.norm(B - A @ result.x))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"b": B[:5]}, corrie.InputError, "49"),
        ({"b": np.where(np.arange(49) == 17, np.nan, B)}, corrie.InputError, "17"),
        ({"b": np.ones((49, 1, 1))}, corrie.InputError, "3 dimensions"),
        ({"b": ["text"] * 49}, TypeError, "numbers"),
        ({"b": None}, TypeError, "numbers"),
        ({"matrix": A * 1j}, corrie.UnsupportedError, "complex"),
        ({"matrix": B}, corrie.InputError, "2 dimensions"),
        ({"matrix": np.broadcast_to(1.0, (49, 2**31))}, corrie.InputError, "past the limit"),
        ({"device": "gpu"}, corrie.InputError, "cuda:N"),
        ({"device": "cuda:99"}, corrie.DeviceError, "CUDA|cuda:99"),
        ({"memory_limit": 100}, MemoryError, "limit"),
        ({"x0": X[:3], "method": "cg"}, corrie.InputError, "x0"),
        ({"method": "cholesky", "preconditioner": "jacobi"}, corrie.InputError, "preconditioner"),
    ],
)
def test_bad_input(device, arguments, error, words):
    with pytest.raises(error, match=words):
        corrie.solve(**{"matrix": A, "b": B, "device": device} | arguments)


@pytest.mark.parametrize("out", [[0.0] * 49, np.zeros(49, np.float16), np.broadcast_to(0.0, 49), np.zeros(49, ">f8")])
def test_an_out_that_would_be_copied_is_refused(out):
    with pytest.raises(corrie.InputError, match="out must be"):
        corrie.Solver(A).solve(B, out=out)


def test_operators_and_preconditioners(library):
    if (library.name, library.device) == ("numpy", "cuda"):
        with pytest.raises(corrie.UnsupportedError, match="CuPy or PyTorch"):
            corrie.solve(scipy.sparse.linalg.aslinearoperator(A), B, device="cuda")
        return
    dense, b = library.array(A.toarray()), library.array(B)
    matrix = corrie.Matrix.from_callbacks(A.shape, lambda x: dense @ x, lambda x: -dense @ x, like=b)
    assert_allclose(library.numpy(corrie.solve(matrix, b).x), X, atol=1e-6)
    assert_allclose(library.numpy(matrix.multiply(b, transposed=True)), -A @ B)
    exact = corrie.Solver(library.sparse(A), "cholesky")
    result = corrie.solve(matrix, b, preconditioner=lambda r: exact.solve(r).x)
    assert (result.iterations, result.preconditioner) == (1, "callback")


def test_scipys_operators():
    inverse = scipy.sparse.diags(1 / A.diagonal())
    assert_allclose(corrie.solve(scipy.sparse.linalg.aslinearoperator(A), B, preconditioner=inverse).x, X, atol=1e-6)


def test_the_factor_and_the_ordering(library):
    solver = corrie.Solver(library.sparse(A), "cholesky", ordering="minimum_degree", **library.options)
    order, factor = (
        library.numpy(solver.permutation()),
        scipy.sparse.csc_array(tuple(map(library.numpy, solver.factor()))),
    )
    assert_allclose((factor @ factor.T).toarray(), A.toarray()[order][:, order], atol=1e-12)
    assert solver.report.log_determinant == pytest.approx(np.linalg.slogdet(A.toarray())[1])
    ordering = solver.matrix.order("natural")
    assert ordering.factor_nonzeros == np.count_nonzero(np.linalg.cholesky(A.toarray()))
    assert solver.matrix.order(permutation=ordering.permutation).factor_nonzeros == ordering.factor_nonzeros
    given = corrie.Solver(solver.matrix, "cholesky", permutation=ordering.permutation)
    assert given.report.factor_nonzeros == ordering.factor_nonzeros


def test_products_and_sums(library):
    wide, x, y = scipy.sparse.coo_array(A[:20]), library.array(X), library.array(B[:20])
    rows, cols, values = map(library.array, (wide.row + 1, wide.col + 1, wide.data))
    matrix = corrie.Matrix.from_triplets(wide.shape, rows, cols, values, index_base=1, **library.options)
    assert_allclose(library.numpy(matrix @ x), wide @ X)
    assert_allclose(library.numpy(matrix.multiply(y, transposed=True)), wide.T @ B[:20])
    matrix.multiply(x, alpha=3, beta=-1, out=y)
    assert_allclose(library.numpy(y), 2 * B[:20])
    assert matrix.frobenius_norm() == pytest.approx(np.linalg.norm(wide.data))
    assert (matrix.info.nonzeros, matrix.info.precision) == (wide.nnz, "double")
    assert float(corrie.dot(x, x, **library.options)) == pytest.approx(X @ X)
    assert float(corrie.norm(x * 1e200, **library.options)) == pytest.approx(np.linalg.norm(X) * 1e200)


def test_compressed_arrays_and_levels(device):
    for make in (corrie.Matrix.from_csr, corrie.Matrix.from_csc):
        from_0 = corrie.level_sets(make(A.shape, A.indptr, A.indices, A.data, device=device), "lower")
        matrix = make(A.shape, A.indptr + 1, A.indices + 1, A.data, index_base=1, device=device)
        for from_1 in (corrie.level_sets(matrix, "lower"), corrie.solve_triangular(matrix, A.diagonal(), "lower")):
            assert from_0.level_count == from_1.level_count == 13
            assert np.array_equal(from_1.levels, from_0.levels + 1)
            assert np.array_equal(from_1.order, from_0.order + 1)
        assert matrix.order().permutation.min() == 1
    assert corrie.solve(scipy.sparse.csr_array((0, 0)), [], device=device).x.shape == (0,)


def test_a_result_outlives_its_solver_and_later_solves():
    with corrie.Solver(grid(5)) as solver:
        results = [solver.solve(noise(25)) for _ in range(4)]
        expected = vars(solver.report)
        solver.solve(np.zeros(25))
    results[1].iterations = expected["iterations"]
    for result in (*results[:2], pickle.loads(pickle.dumps(results[2])), copy.copy(results[3])):
        assert result.method_reason == expected["method_reason"] != ""
        assert result.residual_norm == expected["residual_norm"]
        assert set(vars(result)) == {*expected, "x", "success", "status", "message", "device"} <= set(dir(result))
        assert not hasattr(result, "residuals")


def test_repeated_solves_follow_each_new_b(library):
    """A solver keeps what it learnt of the last b, and must notice every way in which the next differs."""
    solver, wide = corrie.Solver(library.sparse(A), "cholesky", **library.options), library.array(A @ noise(49, 4))
    single = library.array(B.astype(np.float32))
    given = [library.array(B), single, wide[:, 1], wide[:, 2], wide, wide[:, :2], wide[:, ::2], library.array(B > 0)]
    sides = [side for b in given for side in (b, b, b * 2, b)]
    results = [solver.solve(b) for b in sides]
    for b, result in zip(sides, results, strict=True):
        assert_allclose(A @ library.numpy(result.x), library.numpy(b), atol=1e-12)
    assert_allclose(solver.solve(B).x, X)
    for _ in range(2):
        with pytest.raises(corrie.InputError):
            solver.solve(library.array(B[1:]))
        with pytest.raises(corrie.InputError, match="not finite"):
            solver.solve(library.array(B * np.nan))
    solver.solve(single)
    solver.close()
    with pytest.raises(ValueError, match="closed"):
        solver.solve(single)
