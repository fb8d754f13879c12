"""corrie solve with no method named, on matrices that are not symmetric positive definite."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from support import corrie, public_files, refusal
from test_solve import saved, solution, times_ones

SQUARE_FILES = public_files("matrices", lambda row: row["path"].startswith(("unsymmetric/", "indefinite/")))


@pytest.mark.parametrize("row", SQUARE_FILES)
def test_real_unsymmetric_and_indefinite_matrices(row, device):
    if row["file"].name.startswith("bloweya"):  # whose condition number is near the reciprocal of a rounding
        report = corrie("solve", row["file"], device, exits=(0, 1))
        assert report["status"] == "singular" or report["relative_residual"] < 1e-8
        return
    report, x = solution(row["file"], device)
    a = scipy.io.mmread(row["file"]).tocsr()
    b = times_ones(a)
    assert report["rank"] == int(row["rows"])
    assert abs(b - a @ x).max() <= 1e-12 * (abs(a).sum(1).max() * abs(x).max() + abs(b).max())
    assert abs(x - 1).max() <= 1e-3


@pytest.mark.parametrize("shape", [(12, 5), (5, 12), (1, 4), (4, 1)])
def test_a_rectangle_means_least_squares(device, shape):
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    report, x = solution(saved("A.mtx", sp.coo_array(a)), saved("b.mtx", b), device)
    assert (report["method"], report["rank"]) == ("qr", min(shape))
    assert x == pytest.approx(np.linalg.lstsq(a, b)[0], abs=1e-12)


def test_a_singular_matrix_gets_an_answer_or_the_reason(device):
    a = saved("A.mtx", sp.coo_array(np.array([[1.0, 2, 0], [3, 6, 0], [0, 1, 1]])))
    report = corrie("solve", a, saved("b.mtx", np.array([[1.0], [0], [0]])), device, exits=1)
    assert (report["status"], report["rank"]) == ("singular", 2)


@pytest.mark.parametrize("triangle", ["lower", "upper"])
@pytest.mark.parametrize("flags", [[], ["--transposed"], ["--unit-diagonal"], ["--method=qr"], ["--restart=99"]])
def test_a_named_triangle_is_solved_as_it_is(a, a_file, device, triangle, flags):
    t = (np.tril if triangle == "lower" else np.triu)(a.toarray())
    if flags == ["--unit-diagonal"]:
        np.fill_diagonal(t, 1)
    if flags == ["--transposed"]:
        t = t.T
    b = t @ np.arange(len(t))[:, None]
    arguments = [device, "--triangle", triangle, *flags]
    report, x = solution(a_file, saved("b.mtx", b), *arguments)
    assert report["method"] == {"--method=qr": "qr", "--restart=99": "gmres"}.get("".join(flags), "triangular")
    assert np.linalg.norm(b - t @ x) <= 1e-8 * np.linalg.norm(b)
    assert solution(a_file, *arguments)[1] == pytest.approx(1, rel=1e-4)


def test_flags_that_no_one_method_honours_are_refused(a_file):
    said = refusal("solve", a_file, "--shift=1", "--damping=1")
    assert "--damping is for lsqr, lsmr or qr, which --shift rules out" in said
