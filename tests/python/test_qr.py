"""QR from Python, against NumPy's singular value decomposition."""

import corrie
import numpy as np
import pytest
import scipy.sparse


def sparse_noise(random, rows, cols, each):
    """Entries of -1 and 1 often cancel, so the rank is often below what the pattern allows."""
    return random.choice([-1.0, 1.0], (rows, cols)) * (random.random((rows, cols)) < each / min(rows, cols))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("rows", "cols"), [(45, 35), (35, 45)])
def test_rank_and_residual_are_the_least(device, rows, cols, seed):
    random = np.random.default_rng(seed)
    a, b = sparse_noise(random, rows, cols, 1 + seed % 3), random.standard_normal(rows)
    result = corrie.solve(scipy.sparse.csr_array(a), b, "qr", device=device)
    shortest, _, rank, _ = np.linalg.lstsq(a, b, rcond=1e-10)
    assert (result.method, result.status, result.rank) == ("qr", "converged", rank)
    np.testing.assert_allclose(a @ result.x, a @ shortest, atol=1e-10)
    if rows < cols:
        np.testing.assert_allclose(result.x, shortest, atol=1e-10)
    else:
        assert np.count_nonzero(result.x) <= rank


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
@pytest.mark.parametrize(("rows", "cols"), [(40, 15), (15, 40), (20, 20)])
def test_a_solver_takes_damping_new_values_and_many_columns(device, rows, cols, dtype, tolerance):
    random = np.random.default_rng(1)
    a = scipy.sparse.csr_array(sparse_noise(random, rows, cols, 4).astype(dtype))
    b = random.standard_normal((rows, 3)).astype(dtype)
    solver = corrie.Solver(a, method="qr", damping=0.5, device=device)
    for _ in range(2):
        dense = a.toarray().astype(float)
        expected = np.linalg.solve(dense.T @ dense + 0.25 * np.eye(cols), dense.T @ b)
        np.testing.assert_allclose(solver.solve(b).x, expected, atol=tolerance)
        a.data[:] = random.standard_normal(a.nnz)
        solver.update(a.data)
