"""least_squares and root, against SciPy's."""

import inspect

import corrie
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from libraries import decay_samples
from numpy.testing import assert_allclose, assert_array_equal

T, Y = decay_samples()
TIGHT = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15}


def misfit(p, t=T, y=Y):
    return p[0] * np.exp(-p[1] * t) - y


def slopes(p):
    return np.column_stack([np.exp(-p[1] * T), -p[0] * T * np.exp(-p[1] * T)])


def valley(x):
    return [10 * (x[1] - x[0] ** 2), 1 - x[0]]


def tridiagonal(x):
    """Broyden's function, for an array of any library."""
    f = (3 - 2 * x) * x + 1
    f[1:] -= x[:-1]
    f[:-1] -= 2 * x[1:]
    return f


def tridiagonal_slopes(x):
    return scipy.sparse.csr_array(scipy.sparse.diags([-1, 3 - 4 * x, -2], [-1, 0, 1], (len(x), len(x))))


@pytest.mark.parametrize("name", ["least_squares", "root"])
def test_the_arguments_are_scipys(name):
    theirs = list(inspect.signature(getattr(scipy.optimize, name)).parameters)
    assert list(inspect.signature(getattr(corrie, name)).parameters)[: len(theirs)] == theirs


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"jac": "3-point", "diff_step": 1e-5},
        {"jac": slopes, "method": "lm", "x_scale": "jac"},
        {"jac": lambda p: scipy.sparse.coo_array(slopes(p)), "tr_solver": "lsmr"},
        {"method": "dogbox", "bounds": ([0, 0], [2, 5])},
        {"bounds": scipy.optimize.Bounds([0.5, 0.5], [1.2, 1.2]), "tr_solver": "exact"},
        {"loss": "huber", "f_scale": 0.01},
        {"loss": "soft_l1", "f_scale": 0.01},
        {"loss": "cauchy", "f_scale": 0.02},
        {"args": (T[::2],), "kwargs": {"y": Y[::2]}},
    ],
)
def test_every_field_agrees(device, options):
    ours = corrie.least_squares(misfit, [1, 1], device=device, **options)
    theirs = scipy.optimize.least_squares(misfit, [1, 1], **options, **TIGHT)
    assert ours.success
    assert set(theirs) <= set(ours)
    assert ours.cost == pytest.approx(theirs.cost)
    assert scipy.sparse.issparse(ours.jac) == scipy.sparse.issparse(theirs.jac)
    for field in ("x", "fun", "grad", "optimality"):
        assert_allclose(ours[field], theirs[field], atol=1e-5)
    assert abs(ours.jac - theirs.jac).max() < 1e-2
    assert_array_equal(ours.active_mask, theirs.active_mask)


@pytest.mark.parametrize("jacobian", ["differences", "pattern", "dense", "sparse"])
@pytest.mark.parametrize("solve", [corrie.least_squares, corrie.root])
def test_functions_get_and_return_the_kind_given(library, solve, jacobian):
    x0, options = library.array(np.full(30, -1.0)), dict(library.options)
    if jacobian == "pattern":
        options["jac_sparsity"] = library.sparse(tridiagonal_slopes(np.zeros(30)))
    elif jacobian == "dense":
        options["jac"] = lambda x: library.array(tridiagonal_slopes(library.numpy(x)).toarray())
    elif jacobian == "sparse":
        options["jac"] = lambda x: library.sparse(tridiagonal_slopes(library.numpy(x)))
    result = solve(tridiagonal, x0, **options)
    assert result.success
    assert result.device.startswith(library.device)
    assert abs(tridiagonal(library.numpy(result.x))).max() < 1e-9
    assert abs(library.numpy(result.fun)).max() < 1e-9
    assert_array_equal(library.numpy(x0), -1)


def test_a_function_may_return_a_list(library):
    result = corrie.least_squares(valley, library.array([-1.2, 1]), bounds=(-2, [0.5, 2]), **library.options)
    assert_allclose(library.numpy(result.x), [0.5, 0.25], rtol=1e-6)
    assert_array_equal(library.numpy(result.active_mask), [1, 0])


def test_a_sparse_jacobian_may_gain_and_lose_entries(device):
    def jac(x):
        return scipy.sparse.csr_array([[-20 * x[0], 10], [-1, 0], [0, 1.0 * (x[1] < 0.5)]])

    def fun(x):
        return [*valley(x), min(x[1] - 0.5, 0)]

    for options in ({}, {"gtol": 1e-9}):
        assert_allclose(corrie.least_squares(fun, [0, 0], jac, device=device, **options).x, 1, rtol=1e-7)


def test_the_counts_are_true_and_the_limit_holds():
    calls = []
    result = corrie.least_squares(lambda p: calls.append(p) or misfit(p), [1, 5], slopes)
    assert result.nfev == len(calls)
    assert len({tuple(p) for p in calls}) > 3  # each call had an array of its own
    limited = corrie.least_squares(valley, [-1.2, 1], max_nfev=4)
    assert (limited.success, limited.status, limited.nfev) == (False, 0, 4)


@pytest.mark.parametrize("jac", ["2-point", slopes])
@pytest.mark.parametrize(("name", "status"), [("gtol", 1), ("ftol", 2), ("xtol", 3)])
def test_each_tolerance_stops_sooner(name, status, jac):
    result = corrie.least_squares(misfit, [1, 1], jac, **{name: 1e-2})
    assert result.status == status
    assert result.nfev < corrie.least_squares(misfit, [1, 1], jac, **TIGHT).nfev
    assert name != "gtol" or result.optimality < 1e-2


def test_callbacks_and_verbosity(capsys):
    costs, points = [], []

    def stop_at_three(intermediate_result):
        costs.append(intermediate_result.cost)
        if intermediate_result.nit == 3:
            raise StopIteration

    result = corrie.least_squares(valley, [-1.2, 1], callback=stop_at_three, verbose=2)
    assert (result.status, result.success, len(costs), result.cost) == (-2, False, 3, costs[-1])
    assert "cost" in capsys.readouterr().out
    assert_array_equal(corrie.least_squares(valley, [-1.2, 1], callback=points.append).x, points[-1])


@pytest.mark.parametrize(
    ("solve", "options"),
    [
        (corrie.least_squares, {"jac": "cs"}),
        (corrie.least_squares, {"loss": "arctan"}),
        (corrie.least_squares, {"loss": np.sqrt}),
        (corrie.least_squares, {"x_scale": [1, 2]}),
        (corrie.least_squares, {"diff_step": [1e-3, 1e-4]}),
        (corrie.least_squares, {"tr_options": {"regularize": False}}),
        (corrie.least_squares, {"workers": map}),
        (corrie.least_squares, {"jac": lambda x: scipy.sparse.linalg.aslinearoperator(np.eye(2))}),
        (corrie.least_squares, {"bounds": (2, 3)}),
        (corrie.root, {"method": "krylov"}),
        (corrie.root, {"options": {"factor": 10}}),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(solve, options):
    with pytest.raises(corrie.InputError, match=next(iter(options.get("options", options)))):
        solve(valley, [0.0, 0.0], **options)


@pytest.mark.parametrize(
    ("fun", "error", "words"),
    [
        (lambda x: None, TypeError, "None"),
        (lambda x: x * 1j, corrie.UnsupportedError, "complex"),
        (lambda x: [1, np.nan], corrie.InputError, "finite|NaN"),
        (lambda x: np.ones(3 if x[0] == 1 else 4), corrie.InputError, "shape"),
    ],
)
def test_bad_functions(fun, error, words):
    with pytest.raises(error, match=words):
        corrie.least_squares(fun, [1.0])


@pytest.mark.parametrize("method", ["hybr", "lm"])
def test_root(device, method):
    x0, seen = np.full(12, -1.0), []
    expected = scipy.optimize.root(tridiagonal, x0, tol=1e-14).x
    for fun, options in [
        (lambda x, k: k * tridiagonal(x), {"args": 3, "options": {"band": (1, 1)}}),
        (lambda x: (tridiagonal(x), tridiagonal_slopes(x).toarray()), {"jac": True, "tol": 1e-12}),
    ]:
        result = corrie.root(fun, x0, method=method, callback=lambda x, f: seen.append(f), device=device, **options)
        assert (result.success, result.status) == (True, 1)
        assert_allclose(result.x, expected)
        assert_array_equal(seen[-1], result.fun)
    assert corrie.root(tridiagonal, x0, method=method, options={"maxfev": 2}).status == 2
    missed = corrie.root(lambda x: (x - 1) ** 2 + 1, 3, method=method, device=device)
    assert not missed.success


@pytest.mark.parametrize("size", [5, 10, 20, 40])
def test_root_of_browns_almost_linear_function(size):
    def brown(x):
        return np.r_[x[:-1] + x.sum() - size - 1, x.prod() - 1]

    result = corrie.root(brown, np.full(size, 0.5))
    assert result.success
    assert np.linalg.norm(brown(result.x)) <= 1e-10


@pytest.mark.parametrize("solve", [corrie.least_squares, corrie.root])
def test_a_triangular_pattern_is_found(device, solve):
    order = np.random.default_rng(1).permutation(300)
    upwind = scipy.sparse.csr_array(np.eye(300) - np.eye(300, k=-1))[order][:, order]
    expected = 2 + np.sin(order)

    def fun(u):
        return u - expected + upwind @ (u**2 - expected**2) / 20

    def jac(u):
        return scipy.sparse.eye_array(300) + upwind * u / 10

    for options in ({"jac": jac}, {"jac_sparsity": upwind}):
        result = solve(fun, np.full(300, 2.0), device=device, **options)
        assert (result.success, result.linear_solver) == (True, "triangular")
        assert result.x == pytest.approx(expected, abs=1e-9)
