"""corrie solve. Every answer is checked with SciPy."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from support import corrie, public_files, refusal, relative_residual, run

SPD_FILES = public_files("matrices", lambda row: row["path"].startswith("spd/"))
INDEFINITE_FILES = public_files("matrices", lambda row: row["path"].startswith("indefinite/"))
METHODS = ["cg", "cholesky"]


def solution(*arguments, **options):
    report = corrie("solve", *arguments, "-o", "x.npy", **options)
    return report, np.load("x.npy").reshape(report["cols"], -1)


def times_ones(a):
    return a @ np.ones((a.shape[1], 1))


def saved(name, matrix, symmetry="general"):
    scipy.io.mmwrite(name, matrix, symmetry=symmetry)
    return name


@pytest.mark.parametrize("row", SPD_FILES)
def test_cg_solves_real_matrices_in_the_reference_iterations(row, device):
    may_fail = row["file"].name.startswith("nos7")
    flags = ["--method=cg", "--preconditioner=jacobi", "--tolerance=1e-8"]
    report, x = solution(row["file"], device, *flags, exits=(0, 1) if may_fail else 0)
    a = scipy.io.mmread(row["file"]).tocsr()
    true_residual = relative_residual(a, x, times_ones(a))
    if may_fail:  # its residual is mostly the rounding of the product that measures it
        assert true_residual < 1e-6
        assert (report["relative_residual"] <= 1e-8) == (report["status"] == "converged")
        return
    assert report["relative_residual"] == pytest.approx(true_residual, rel=0.01)
    assert report["relative_residual"] <= 1e-8
    assert report["iterations"] <= 1.2 * int(row["pcg_iters"])


@pytest.mark.parametrize("row", SPD_FILES)
def test_cholesky_solves_real_matrices_to_rounding(row, device):
    report, x = solution(row["file"], device, "--method=cholesky")
    a = scipy.io.mmread(row["file"]).tocsr()
    b = times_ones(a)
    assert abs(b - a @ x).max() <= 1e-14 * (abs(a).sum(1).max() * abs(x).max() + abs(b).max())
    allowed = {"abs": 1} if "nearly singular" in row["notes"] else {"rel": 1e-7}
    assert report["log_determinant"] == pytest.approx(float(row["logdet"]), **allowed)
    assert report["factor_nonzeros"] == corrie("info", row["file"], device)["factor_nonzeros"]


@pytest.mark.parametrize("row", INDEFINITE_FILES)
def test_cholesky_refuses_real_indefinite_matrices_with_a_column(row, device):
    report = corrie("solve", row["file"], device, "--method=cholesky", "-o", "x.npy", exits=1)
    assert report["status"] == "not_positive_definite"
    assert 1 <= report["failed_column"] <= int(row["rows"])
    assert str(report["failed_column"]) in report["message"]
    assert not Path("x.npy").exists()


@pytest.mark.parametrize("method", ["cholesky", "cg"])
def test_the_failed_column_is_numbered_as_in_the_file(a, device, method):
    spoilt = a.tolil()
    spoilt[16, 16] = -1
    report = corrie("solve", saved("A.mtx", spoilt), device, f"--method={method}", exits=1)
    assert report["failed_column"] == 17


@pytest.mark.parametrize("method", METHODS)
def test_a_matrix_just_past_its_least_eigenvalue_is_not_positive_definite(a, device, method):
    shifted = a - 1.001 * np.linalg.eigvalsh(a.toarray())[0] * sp.identity(a.shape[0])
    report = corrie("solve", saved("A.mtx", shifted), device, "--method", method, exits=1)
    assert report["status"] == "not_positive_definite"


@pytest.mark.large
@pytest.mark.parametrize("method", METHODS)
def test_the_bits_are_the_same_at_any_thread_count(device, method):
    corrie("generate", "grid3d-30", "-o", "A.mtx")
    for threads in ("1", "3"):
        corrie("solve", "A.mtx", device, "--method", method, "--threads", threads, "-o", threads)
    assert Path("1").read_bytes() == Path("3").read_bytes()


def test_auto_says_which_method_and_why(a, a_file, device):
    report, x = solution(a_file, device)
    assert report["method"] in METHODS
    assert report["method_reason"]
    assert set(report["seconds"]) >= {"read", "compile", "setup", "solve"}
    assert relative_residual(a, x, times_ones(a)) <= 1e-8


@pytest.mark.parametrize(
    ("flags", "expected", "tolerance"),
    [
        (["--preconditioner=none"], {"method": "cg", "preconditioner": "none"}, 1e-8),
        (["--preconditioner=block-jacobi", "--block-size=9"], {"preconditioner": "block-jacobi"}, 1e-8),
        (["--method=cg", "--tolerance=1e-13"], {"preconditioner": "jacobi"}, 1e-13),
        (["--method=cg", "--half-storage"], {}, 1e-8),
        (["--method=cg", "--precision=single"], {"precision": "single"}, 1e-4),
        (["--method=cholesky", "--precision=single"], {"precision": "single"}, 1e-5),
        (["--method=cholesky", "--half-storage"], {}, 1e-14),
        (["--single-factor"], {"method": "cholesky", "single_factor": True}, 1e-14),
        (["--ordering=natural"], {"method": "cholesky", "ordering": "natural"}, 1e-14),
        (["--ordering=dissection"], {"ordering": "dissection"}, 1e-14),
        (["--ordering=minimum-degree"], {"ordering": "minimum-degree"}, 1e-14),
    ],
)
def test_options_reach_the_solver(a, a_file, device, flags, expected, tolerance):
    report, x = solution(a_file, device, *flags)
    assert {key: report[key] for key in expected} == expected
    assert relative_residual(a, x, times_ones(a)) <= tolerance


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--method=cholesky", "--preconditioner=jacobi"], "preconditioner"),
        (["--method=cg", "--ordering=natural"], "ordering"),
        (["--method=cg", "--single-factor"], "--single-factor is for cholesky"),
        (["--preconditioner=jacobi", "--block-size=3"], "block"),
        (["--preconditioner=callback"], "precondition"),
        (["--ordering=given"], "permutation"),
        (["--delimiter=tab"], "delimited text"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(a_file, flags, said):
    assert said in refusal("solve", a_file, *flags)


def test_a_shift_is_added_to_the_diagonal(a, a_file, device):
    report, x = solution(a_file, device, "--shift", "0.5")
    shifted = a.toarray() + 0.5 * np.eye(a.shape[0])
    assert relative_residual(shifted, x, times_ones(a)) <= 1e-14
    assert report["log_determinant"] == pytest.approx(np.linalg.slogdet(shifted)[1], rel=1e-12)


def test_a_permutation_is_numbered_from_1(a, a_file, device):
    order = np.random.default_rng(3).permutation(a.shape[0])
    np.savetxt("order.txt", order + 1, fmt="%d")
    report = corrie("solve", a_file, device, "--permutation", "order.txt")
    assert report["factor_nonzeros"] == np.count_nonzero(np.linalg.cholesky(a.toarray()[np.ix_(order, order)]))


@pytest.mark.parametrize("method", METHODS)
def test_each_column_of_b_is_solved(a, a_file, device, method):
    b = np.random.default_rng(4).normal(size=(a.shape[0], 3)) * [1, 1e-9, 0]
    report, x = solution(a_file, saved("b.mtx", b), device, "--method", method)
    assert report["right_hand_sides"] == 3
    assert relative_residual(a, x[:, :2], b[:, :2]) <= 1e-8
    assert not x[:, 2].any()
    assert report["residual_norm"] == pytest.approx(np.linalg.norm(b - a @ x, axis=0).max(), abs=1e-13)


def test_a_guess_goes_on_from_where_the_limit_stopped(a, a_file, device):
    whole = corrie("solve", a_file, device, "--method=cg")
    first, x = solution(a_file, device, "--method=cg", "--max-iterations", str(whole["iterations"] - 3), exits=1)
    assert first["status"] == "iteration_limit"
    assert first["relative_residual"] == pytest.approx(relative_residual(a, x, times_ones(a)), rel=1e-4)
    assert 0 < corrie("solve", a_file, device, "--guess", "x.npy")["iterations"] < whole["iterations"] / 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("triangle", ["lower", "upper"])
def test_triangle_ignores_the_other_one(a, device, method, triangle):
    spoilt = sp.tril(a) + 7 * sp.triu(a, 1)
    np.save("b.npy", times_ones(a))
    matrix = saved("A.mtx", spoilt if triangle == "lower" else spoilt.T)
    for b in ([], ["b.npy"]):
        _, x = solution(matrix, *b, device, "--method", method, "--triangle", triangle)
        assert x == pytest.approx(1, abs=1e-6)
    assert "symmetric" in refusal("solve", matrix, device, "--method", method)


@pytest.mark.large
def test_a_matrix_beyond_the_memory_limit_is_streamed(has_gpu):
    if not has_gpu:
        pytest.skip("there is no GPU")
    corrie("generate", "solid-32", "-o", "A.mtx")
    resident, x = solution("A.mtx", "--device=cuda", "--method=cg")
    streamed, y = solution("A.mtx", "--device=cuda", "--method=cg", f"--memory-limit={resident['resident_bytes'] // 2}")
    assert resident["streamed_bytes"] == 0 < streamed["streamed_bytes"]
    assert y == pytest.approx(x, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("x.mtx", scipy.io.mmread),
        ("x.mtx.gz", scipy.io.mmread),
        ("x.result", scipy.io.mmread),
        ("x.csv", np.loadtxt),
        ("x.txt", np.loadtxt),
    ],
)
def test_every_output_format_holds_the_same_bits(a_file, name, load):
    _, x = solution(a_file, "--method=cg")
    corrie("solve", a_file, "--method=cg", "-o", name)
    assert np.array_equal(load(name).ravel(), x.ravel())


def test_b_may_be_text_or_a_row(a, a_file):
    b = np.random.default_rng(5).normal(size=a.shape[0])
    np.save("b.npy", b)
    np.savetxt("row.txt", b[None])
    Path("b.csv").write_text("load\r\n" + "\r\n".join(repr(value).replace(".", ",") for value in b.tolist()))
    _, x = solution(a_file, "b.npy")
    assert np.array_equal(solution(a_file, "row.txt")[1], x)
    assert np.array_equal(solution(a_file, "b.csv", "--decimal=comma")[1], x)


def test_inputs_of_the_wrong_shape_or_kind_are_refused(a, a_file, scene):
    np.save("short.npy", np.ones(5))
    np.save("wide.npy", np.ones((a.shape[0], 2)))
    np.save("nan.npy", np.full(a.shape[0], np.nan))
    assert "short.npy has 5 rows" in refusal("solve", a_file, "short.npy")
    assert "wide.npy has 2 columns" in refusal("solve", a_file, "--guess", "wide.npy")
    assert "nan.npy" in refusal("solve", a_file, "nan.npy")
    assert "square" in refusal("solve", saved("tall.mtx", a[:, :50]), "--method=cg")
    assert scene.name in refusal("solve", scene)


def test_a_short_solve_shows_no_progress(a_file):
    result = run("solve", a_file, "--method=cholesky")
    assert result.stdout.split()[:2] == [b"status", b"converged"]
    assert result.stderr == ""
