"""Functions whose rounding swallows the usual steps of finite differences."""

import corrie
import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

T = np.linspace(0, 4, 50, dtype=np.float32)
Y = (2.5 * np.exp(-1.3 * T) + 0.01 * np.sin(40 * T)).astype(np.float32)
BEST = scipy.optimize.least_squares(lambda p: p[0] * np.exp(-p[1] * T.astype(float)) - Y, [1, 1]).x


def misfit(p):
    assert p.dtype == np.float64
    p = p.astype(np.float32)
    return p[0] * np.exp(-p[1] * T) - Y


def slopes(p):
    return np.column_stack([np.exp(-p[1] * T), -p[0] * T * np.exp(-p[1] * T)])


def cost(p):
    return (misfit(p) ** 2).sum()


@pytest.mark.parametrize("jac", ["2-point", "3-point", slopes])
def test_least_squares_of_float32(jac, device):
    result = corrie.least_squares(misfit, [1.0, 1], jac, gtol=1e-12, device=device)
    assert result.success
    assert result.x.dtype == result.fun.dtype == result.jac.dtype == np.float64
    assert_allclose(result.x, BEST, rtol=1e-4)
    assert_allclose(result.jac, slopes(result.x), atol=1e-2)


def test_root_of_float32(device):
    result = corrie.root(lambda x: x.astype(np.float32) ** 2 - 2, [1.0], device=device)
    assert result.success
    assert_allclose(result.x, np.sqrt(2), rtol=1e-5)


@pytest.mark.parametrize("jac", [None, lambda p: 2 * misfit(p) @ slopes(p)])
def test_minimize_of_float32(jac, device):
    result = corrie.minimize(cost, [1.0, 1], jac=jac, options={"eps": 1e-8}, device=device)
    assert result.success
    assert result.x.dtype == result.jac.dtype == np.float64
    assert_allclose(result.x, BEST, rtol=1e-3)


def test_bounds_hold_though_float32_rounds_them(device):
    def checked(p):
        assert p[0] <= 2.2 < float(np.float32(2.2))
        return misfit(p)

    result = corrie.least_squares(checked, [1.0, 1], bounds=(0, 2.2), device=device)
    assert (result.success, result.x[0], list(result.active_mask)) == (True, 2.2, [1, 0])
    result = corrie.minimize(lambda p: (checked(p) ** 2).sum(), [1.0, 1], bounds=[(0, 2.2), (0, 9)], device=device)
    assert (result.success, result.x[0]) == (True, 2.2)


def test_float32_in_each_array_library(library):
    target = library.array(np.array([1, 3], np.float32))

    def offsets(p):
        return (p.float() if library.name == "torch" else p.astype("float32")) - target

    x0 = library.array([0.5, 0.5])
    result = corrie.least_squares(offsets, x0, bounds=(0, 2.2), **library.options)
    assert (result.success, library.numpy(result.x)[1]) == (True, 2.2)
    assert_allclose(library.numpy(result.x)[0], 1, rtol=1e-4)
    result = corrie.minimize(lambda p: (offsets(p) ** 2).sum(), x0, bounds=[(0, 2.2)] * 2, **library.options)
    assert (result.success, library.numpy(result.x)[1]) == (True, 2.2)
    assert_allclose(library.numpy(result.x)[0], 1, rtol=1e-2)


def test_float32_in_double_precision_reaches_the_minimum(device):
    assert_allclose(corrie.least_squares(misfit, [1.0, 1], precision="double", device=device).x, BEST, rtol=1e-3)
    assert_allclose(corrie.minimize(cost, [1.0, 1], precision="double", device=device).x, BEST, rtol=1e-3)


def test_large_variables_and_a_jacobian_keep_their_digits(device):
    t = np.linspace(0, 1, 20)

    def line(p):
        return (p[0] - 1.7e9 + (p[1] - 3) * t - 5).astype(np.float32)

    for jac in ("2-point", lambda p: np.column_stack([t**0, t])):
        assert_allclose(corrie.least_squares(line, [1.7e9, 0], jac, device=device).x - [1.7e9, 0], [5, 3], rtol=1e-4)
    result = corrie.minimize(lambda p: (np.float32((p[0] - 0.1) ** 2), 2 * (p - 0.1)), [1.0], jac=True, device=device)
    assert_allclose(result.x, 0.1, rtol=1e-12)


def test_steps_that_huge_residuals_lose_are_no_success(device):
    t = np.arange(50.0)

    def line(p):
        return p[0] + p[1] * t - (2e12 + 1e11 * t)

    result = corrie.least_squares(line, [1.0, 1], device=device)
    assert not result.success
    assert "typical_size" in result.message
    assert_allclose(corrie.least_squares(line, [1.0, 1], typical_size=1e12, device=device).x, [2e12, 1e11])
    on_bound = corrie.least_squares(lambda p: 1e12 * (p - 2), [1.0], bounds=(0, 1), device=device)
    assert on_bound.success


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 0 * x + 3,
        lambda x: x**2 + 100,
        lambda x: x**2 + x**3 + 100,
        lambda x: np.maximum(x - 0.2, 0) + 1,
        lambda x: np.where(x > 0.01, np.inf, 2.0),
    ],
)
def test_a_flat_or_stationary_start_has_converged(function, device):
    for result in (
        corrie.least_squares(function, [0.0], device=device),
        corrie.minimize(lambda x: function(x).sum(), [0.0], device=device),
    ):
        assert result.success
        assert_allclose(result.x, 0, atol=1e-5)
