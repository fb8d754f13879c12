"""corrie-mpi against corrie. The library's own tests, in tests/mpi, go through the methods."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from support import ROOT, TOOL, corrie, grid_matrix, parse_report

MPI_TOOL = TOOL.with_name("corrie-mpi")
LAUNCH = ROOT / "tests/mpi/launch.sh"
pytestmark = pytest.mark.skipif(not MPI_TOOL.exists(), reason="the build has no MPI")


def launch(ranks, *arguments, exits=0, **options):
    """The one report of all ranks."""
    options.setdefault("input", b"")
    result = subprocess.run(
        [LAUNCH, str(ranks), MPI_TOOL, *arguments, "--json"], capture_output=True, timeout=300, **options
    )
    errors = result.stderr.decode(errors="replace")
    assert result.returncode == exits, errors[-2000:]
    assert "Sanitizer" not in errors, errors
    assert errors.replace("corrie: warning: ", "").count("corrie: ") == (exits != 0), errors
    return parse_report(result.stdout)


def numbers(path):
    return np.array(Path(path).read_text().split(), float)


@pytest.mark.large
@pytest.mark.parametrize(("ranks", "method"), [(1, "cg"), (2, "cholesky"), (4, "cg")])
def test_solves_with_right_hand_sides_and_the_same_keys(ranks, method, device):
    a = grid_matrix(40)
    b = np.random.default_rng(1).normal(size=(a.shape[0], 2))
    scipy.io.mmwrite("A.mtx", a, symmetry="symmetric")
    np.save("b.npy", b)
    np.save("guess.npy", 0.1 * b)
    more = ["--guess=guess.npy", "--tolerance=1e-11"] if method == "cg" else []
    arguments = ["solve", "A.mtx", "b.npy", f"--method={method}", device, *more]
    single, shared = corrie(*arguments), launch(ranks, *arguments, "-o", "x.npy")
    assert set(single) < set(shared)
    assert shared["ranks"] == ranks
    for key in ("rows", "cols", "nonzeros", "right_hand_sides", "device", "factor_nonzeros"):
        assert shared.get(key) == single.get(key)
    assert np.linalg.norm(a @ np.load("x.npy") - b) <= 1e-10 * np.linalg.norm(b)


def test_least_squares_from_standard_input_on_more_ranks_than_rows():
    scipy.io.mmwrite("A.mtx", sp.coo_array([[1.0, 2], [3, 4], [5, 7]]))
    report = launch(4, "solve", "-", "-o", "x.txt", "--device=cpu", input=Path("A.mtx").read_bytes())
    assert report["method"] == "lsmr"
    np.testing.assert_allclose(numbers("x.txt"), [1, 1], rtol=1e-9)


def test_fits_a_bal_file_and_writes_it_in_its_order(device):
    if device != "--device=cpu" and os.environ.get("CORRIE_TEST_QUICK"):
        pytest.skip("CORRIE_TEST_QUICK is set")
    corrie("generate", "street-16", "-o", "scene.txt")
    lines = Path("scene.txt").read_text().splitlines()
    _, points, seen = map(int, lines[0].split())
    lines[1 : seen + 1] = np.random.default_rng(2).permutation(lines[1 : seen + 1])
    Path("scene.txt").write_text("\n".join(lines))
    arguments = [
        "fit",
        "scene.txt",
        device,
        "--max-iterations=2",
        "--fix=camera[0:2]",
        f"--fix=point[9:{points // 2},1]",
    ]
    single = corrie(*arguments, "-o", "one.txt", "--residuals=one.npy", exits=1)
    shared = launch(3, *arguments, "-o", "all.txt", "--residuals=all.npy", exits=1)
    assert set(single) < set(shared)
    assert (shared["points"], shared["observations"]) == (points, seen)
    assert shared["final_cost"] == pytest.approx(single["final_cost"], rel=1e-9)
    np.testing.assert_allclose(numbers("all.txt"), numbers("one.txt"), rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(np.load("all.npy"), np.load("one.npy"), atol=1e-6)


def test_fits_a_pose_graph():
    corrie("generate", "sphere-6", "-o", "graph.g2o")
    arguments = ["fit", "graph.g2o", "--device=cpu", "--linear-solver=sparse-cholesky"]
    single, shared = corrie(*arguments), launch(2, *arguments, "-o", "fitted.g2o")
    assert shared["final_cost"] == pytest.approx(single["final_cost"], rel=1e-9)
    assert corrie("fit", "fitted.g2o", "--device=cpu")["initial_cost"] == pytest.approx(single["final_cost"], rel=1e-9)


def test_splits_a_models_largest_table():
    Path("lines.corrie").write_text(
        "variable slope: real\nvariable level: real\n"
        "residual seen(s: slope, l: level, x: real, y: real) { return s * x + l - y }\n"
        "residual prior(s: slope, y: real) { return s - y }\n"
    )
    random = np.random.default_rng(3)
    level, x, y, weights = random.integers(0, 9, 60), *random.uniform(1, 2, (3, 60))
    tables = {
        "slope": [[0.0]],
        "level": np.zeros((9, 1)),
        "seen": np.c_[0 * x, level, x, y],
        "prior": [[0, 1.0], [0, 2.0]],
    }
    for name, table in {**tables, "weights": weights}.items():
        np.save(f"{name}.npy", table)
    operands = [f"{name}={name}.npy" for name in tables]
    report = launch(3, "fit", "lines.corrie", *operands, "--weights=seen=weights.npy", "--device=cpu", "-o", "out")
    design = np.sqrt(weights)[:, None] * np.c_[x, np.eye(9)[level]]
    expected = np.linalg.lstsq(np.r_[design, np.eye(10)[[0, 0]]], np.r_[np.sqrt(weights) * y, 1, 2])[0]
    assert report["eliminated_table"] == "level"
    np.testing.assert_allclose(
        np.r_[np.load("out/slope.npy").ravel(), np.load("out/level.npy").ravel()], expected, atol=1e-6
    )


def levels_operands(rows):
    """The operands of a model whose nine levels are split, with these rows for its residuals."""
    Path("levels.corrie").write_text("variable level: real\nresidual seen(l: level, y: real) { return l - y }\n")
    np.save("level.npy", np.zeros((9, 1)))
    np.save("seen.npy", np.c_[rows, np.ones(len(rows))])
    return ["fit", "levels.corrie", "level=level.npy", "seen=seen.npy", "--device=cpu"]


@pytest.mark.parametrize("count", [2, 19])
def test_refuses_weights_for_another_number_of_rows(count):
    np.save("weights.npy", np.ones(count))
    report = launch(2, *levels_operands(np.arange(18) % 9), "--weights=seen=weights.npy", exits=2)
    assert f"have {count} rows, not 18" in report["message"]


def test_a_bad_row_number_is_told_as_the_file_has_it():
    arguments = levels_operands([*range(9), 9])
    assert launch(2, *arguments, exits=2)["message"] == corrie(*arguments, exits=2)["message"]


@pytest.mark.parametrize("fault", ["residual", "weight", "observation"])
def test_a_bad_row_of_one_rank_is_told_as_the_file_has_it(fault):
    arguments = levels_operands(np.arange(18) % 9)
    is_bad = np.arange(18) == 16
    if fault == "residual":
        np.save("seen.npy", np.c_[np.arange(18) % 9, 1e200 * is_bad])
    elif fault == "weight":
        np.save("weights.npy", 1.0 - 2 * is_bad)
        arguments.append("--weights=seen=weights.npy")
    else:
        seen = "".join(f"0 {point} {1e200 * bad} 1\n" for point, bad in enumerate(is_bad))
        Path("scene.txt").write_text(f"1 18 18\n{seen}" + "0 0 0 0 0 -5 100 0 0\n" + "1 1 1\n" * 18)
        arguments = ["fit", "scene.txt", "--device=cpu"]
    expected = corrie(*arguments, exits=2)["message"]
    assert "row 16 " in expected
    assert launch(2, *arguments, exits=2)["message"] == f"{expected} (on rank 1)"


@pytest.mark.parametrize(
    "arguments", [["fit", "levels.corrie", "level=level.npy", "seen=pipe"], ["solve", "A.mtx", "--permutation=-"]]
)
def test_refuses_a_pipe_that_every_rank_would_read(arguments):
    levels_operands([0])
    os.mkfifo("pipe")
    assert "must be a file and not a pipe" in launch(2, *arguments, exits=2)["message"]


def test_refuses_a_pose_graph_from_a_named_pipe():
    corrie("generate", "sphere-6", "-o", "graph.g2o")
    os.mkfifo("pipe")
    with subprocess.Popen(["timeout", "60", "cp", "graph.g2o", "pipe"]):
        assert "must be a file and not a pipe" in launch(2, "fit", "pipe", "--device=cpu", exits=2)["message"]


def test_a_bal_file_needs_elimination():
    Path("scene.txt").write_text("1 1 1\n0 0 1 1\n" + "0 0 0 0 0 -5 100 0 0 1 1 1".replace(" ", "\n"))
    assert "--no-eliminate is not for" in launch(2, "fit", "scene.txt", "--no-eliminate", exits=2)["message"]


def test_a_fault_in_one_ranks_share_ends_all_with_its_line():
    scipy.io.mmwrite("A.mtx", grid_matrix(60))
    lines = Path("A.mtx").read_text().splitlines()
    lines[-5] = "7 7 seven"
    Path("A.mtx").write_text("\n".join(lines))
    expected = corrie("solve", "A.mtx", exits=2)["message"]
    assert launch(3, "solve", "A.mtx", "--device=cpu", "-o", "x.txt", exits=2)["message"] == f"{expected} (on rank 2)"
    assert not Path("x.txt").exists()


@pytest.mark.large
@pytest.mark.parametrize(
    ("arguments", "exits", "message"),
    [
        (["solve", "A.mtx", "absent.txt"], 2, "absent.txt: cannot read"),
        (["solve", "A.mtx", "-o", "absent/x.txt"], 2, "absent/x.txt"),
        (["solve", "A.mtx", "--triangle=lower"], 2, "--triangle is not for several ranks"),
        (["solve", "A.mtx", "--memory-limit=100"], 3, "out of memory under the memory limit"),
        (["solve", "A.mtx", "--device=cuda:99"], 3, "device"),
        (["invert", "A.mtx"], 2, "several ranks can solve and fit"),
    ],
)
def test_refusals_end_all_ranks(arguments, exits, message):
    scipy.io.mmwrite("A.mtx", grid_matrix(5))
    assert message in launch(2, *arguments, exits=exits)["message"]


def test_x_does_not_replace_the_matrix():
    scipy.io.mmwrite("A.mtx", grid_matrix(4))
    before = Path("A.mtx").read_bytes()
    assert "it is an input" in launch(2, "solve", "A.mtx", "--device=cpu", "-o", "A.mtx", exits=2)["message"]
    assert Path("A.mtx").read_bytes() == before
