"""What users of SciPy, CuPy and PyTorch are used to giving, and what must not pass unnoticed."""

import subprocess
import sys

import corrie
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from libraries import Library, decay_samples, grid, noise
from numpy.testing import assert_allclose

A = grid(7)
X = noise(49)
B = A @ X

FORK = """
import multiprocessing, corrie, numpy
A = corrie.generate("grid2d-100")
def solve(scale):
    return corrie.solve(A, numpy.full(10000, scale), "cholesky", device="cpu", threads=2).x[0]
first = solve(1)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(solve, [2]).get(60) == [2 * first] == [solve(2)]
"""


def test_a_forked_process_can_solve_on_the_cpu():
    subprocess.run([sys.executable, "-c", FORK], check=True)


def test_a_sparse_right_side_is_refused(library):
    solver, b = corrie.Solver(library.sparse(A), **library.options), library.array(B[:, None])
    solver.solve(b)
    with pytest.raises(TypeError, match="b must be a dense array"):
        solver.solve(library.sparse(scipy.sparse.csr_array(B[:, None])))


def test_a_mask_is_not_dropped():
    assert_allclose(corrie.solve(A, np.ma.masked_invalid(B), "cholesky").x, X)
    with pytest.raises(corrie.InputError, match="masked"):
        corrie.solve(A, np.ma.masked_greater(B, 0))
    t, y = decay_samples()
    with pytest.raises(corrie.InputError, match="masked"):
        corrie.fit_formula("y ~ a*t", {"t": t, "y": np.ma.masked_greater(y, 1)}, {"a": 1})


def test_factors_and_solvers_precondition():
    for inverse in (scipy.sparse.linalg.splu(A.tocsc()), corrie.Solver(A, "cholesky", device="cpu")):
        result = corrie.solve(A, B, "cg", preconditioner=inverse, device="cpu")
        assert result.iterations == 1
        assert_allclose(result.x, X)
    with pytest.raises(TypeError, match="no preconditioner"):
        corrie.solve(A, B, "cg", preconditioner=3)


def test_a_matrix_is_an_operator_for_scipy(device):
    with corrie.Matrix(A[:, :30], device=device) as matrix:
        found = scipy.sparse.linalg.lsqr(matrix, A[:, :30] @ X[:30], atol=1e-12, btol=1e-12)[0]
        assert "(49, 30), float64, on " + device in repr(matrix)
    assert_allclose(found, X[:30], atol=1e-8)
    assert "closed" in repr(matrix)


def test_scipys_spellings():
    assert corrie.solve(A, B[:, None], "cg", x0=X).iterations == 0
    with pytest.raises(TypeError, match="did you mean 'tolerance'"):
        corrie.solve(A, B, rtol=1e-3)
    with pytest.raises(corrie.InputError, match="None or NaN"):
        corrie.least_squares(lambda x: x, [1, 1], bounds=([0, None], np.inf))


def test_a_formula_takes_a_structured_array_and_one_fixed_name():
    table = np.array([(1, 3), (2, 5), (3, 7)], dtype=[("t", "f8"), ("y", "i4")])
    found = corrie.fit_formula("y ~ a*t + ab", table, {"a": 0, "ab": 1}, fixed="ab").parameters
    assert found == pytest.approx({"a": 2, "ab": 1})


def test_a_librarys_own_numbers_and_devices(library):
    b = library.array(B)
    devices = [b.device] if library.name != "numpy" else [0] if library.device == "cuda" else ["cpu"]
    result = corrie.solve(A, b, "cg", tolerance=library.array(1e-11), device=devices[0])
    assert result.device.startswith(library.device)
    assert result.relative_residual <= 1e-11


def test_out_keeps_autograd_right(device):
    library = Library("torch", device)
    solver, b, torch = corrie.Solver(A, "cholesky", device=device), library.array(B), library.module
    for unusable in (b.clone().requires_grad_(), (1j * b).conj().imag):
        with pytest.raises(corrie.InputError, match="out must be"):
            solver.solve(b, out=unusable)
    weights, x = b.clone().requires_grad_(), b.clone()
    loss = weights @ x
    solver.solve(b, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert_allclose(library.numpy(solver.solve(b, out=b.clone()).x), X)


def test_pytorchs_rarer_tensors(device):
    library = Library("torch", device)
    by_rows, b = library.array(A.toarray()).to_sparse(1), library.array(B)
    assert_allclose(library.numpy(corrie.solve(by_rows, (-1j * b).conj().imag, "cholesky").x), X)
    assert_allclose(library.numpy(corrie.least_squares(lambda x: x - 2, b[:2].bfloat16()).x), [2, 2])
