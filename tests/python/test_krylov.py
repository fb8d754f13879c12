"""LSQR, LSMR, BiCGStab and GMRES from Python, against NumPy's and SciPy's answers."""

import corrie
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

least_squares = pytest.mark.parametrize("method", ["lsqr", "lsmr"])


def random_system(rows, cols):
    random = np.random.default_rng(1)
    dense = random.standard_normal((rows, cols)) * (random.random((rows, cols)) < 0.3)
    return dense, random.standard_normal(rows)


@least_squares
@pytest.mark.parametrize("shape", [(40, 15), (15, 40), (20, 20)])
@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.linalg.aslinearoperator])
def test_gives_the_shortest_of_the_best_solutions(device, method, shape, form):
    if device == "cuda" and form is not scipy.sparse.csr_array:
        pytest.skip("an operator of SciPy works on the host")
    a, b = random_system(*shape)
    a[:, 3] = 2 * a[:, 5]
    result = corrie.solve(form(a), b, method, tolerance=1e-12, device=device)
    np.testing.assert_allclose(result.x, np.linalg.pinv(a) @ b, atol=1e-8)
    assert (result.method, result.status) == (method, "converged")
    assert result.residual_norm == pytest.approx(np.linalg.norm(b - a @ result.x), abs=1e-12)
    assert result.solution_norm == pytest.approx(np.linalg.norm(result.x))
    assert result.normal_residual_norm < 1e-9 < result.matrix_norm


@least_squares
@pytest.mark.parametrize("preconditioner", ["none", "jacobi"])
def test_damping_is_of_x_whatever_the_guess(device, method, preconditioner):
    a, b = random_system(15, 40)
    both = np.column_stack([b, 1 - b])
    options = {"damping": 0.5, "preconditioner": preconditioner, "tolerance": 1e-12, "device": device}
    result = corrie.solve(a, both, method, x0=np.ones((40, 2)), **options)
    np.testing.assert_allclose(result.x, np.linalg.solve(a.T @ a + 0.25 * np.eye(40), a.T @ both), atol=1e-9)


@least_squares
def test_iterates_are_those_of_scipy(device, method):
    a, b = random_system(40, 15)
    with pytest.warns(corrie.ConvergenceWarning, match="limit of 6"):
        result = corrie.solve(a, b, method, max_iterations=6, device=device)
    limit = {"iter_lim" if method == "lsqr" else "maxiter": 6}
    np.testing.assert_allclose(result.x, getattr(scipy.sparse.linalg, method)(a, b, **limit)[0], atol=1e-12)


def test_a_condition_limit_leaves_the_last_iterate(device):
    a, b = random_system(40, 15)
    with pytest.warns(corrie.ConvergenceWarning, match="condition number"):
        result = corrie.solve(a, b, "lsqr", condition_limit=3, device=device)
    assert result.residual_norm == pytest.approx(np.linalg.norm(b - a @ result.x))


def test_callbacks_need_a_transpose_and_cannot_be_scaled():
    a, b = random_system(6, 4)
    with pytest.raises(corrie.Error, match="apply_transposed"):
        corrie.solve(corrie.Matrix.from_callbacks(a.shape, a.__matmul__, device="cpu"), b, "lsmr")
    with pytest.raises(corrie.Error, match="lengths of its columns"):
        corrie.solve(scipy.sparse.linalg.aslinearoperator(a), b, "lsmr", preconditioner="jacobi", device="cpu")


@pytest.mark.parametrize("method", ["bicgstab", "gmres"])
def test_unsymmetric_systems_take_any_preconditioner(device, method):
    a, b = random_system(30, 30)
    a = scipy.sparse.csc_array(a + 6 * np.eye(30))
    for preconditioner in ("none", "block-jacobi", "ilu0"):
        result = corrie.solve(a, b, method, preconditioner=preconditioner, device=device)
        assert np.linalg.norm(b - a @ result.x) <= 1e-8 * np.linalg.norm(b)
    assert corrie.solve(a, b, method, preconditioner=scipy.sparse.linalg.splu(a).solve, device="cpu").iterations == 1
