"""corrie fit. Every answer is scored again with NumPy."""

import gzip
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares
from support import Bundle, corrie, public_files, refusal, run, small_scene

BAL_FILES = public_files("fitting", lambda row: row["path"].startswith("bal/"))
OUT = Path("fitted.txt")


@pytest.fixture(scope="module")
def least_cost():
    """Of the small scene, by SciPy."""
    scene = small_scene()

    def residuals(x):
        cameras, points = np.split(x, [scene.cameras.size])
        return Bundle(cameras.reshape(-1, 9), points.reshape(-1, 3), scene.observations).residuals().ravel()

    return least_squares(residuals, np.r_[scene.cameras.ravel(), scene.points.ravel()], method="lm").cost


@pytest.mark.parametrize("row", BAL_FILES)
def test_real_files_reach_the_reference_cost(row, device):
    report = corrie("fit", row["file"], device, "-o", OUT)
    cost = Bundle.read(OUT).cost()
    assert report["initial_cost"] == pytest.approx(float(row["initial_cost"]), rel=1e-10)
    assert report["final_cost"] == pytest.approx(cost, rel=1e-9, abs=1e-12)
    assert cost <= max(1.0001 * float(row["ceres_final_cost"]), 1e-6)


@pytest.mark.parametrize("row", BAL_FILES)
def test_real_files_come_close_in_single_precision(row, device):
    assert corrie("fit", row["file"], device, "--precision", "single", "-o", OUT)["precision"] == "single"
    assert Bundle.read(OUT).cost() <= max(1.001 * float(row["ceres_final_cost"]), 1e-4)


@pytest.mark.parametrize("row", BAL_FILES)
def test_the_bits_are_the_same_at_any_thread_count(row, device):
    for threads in ("1", "3"):
        corrie("fit", row["file"], device, "--threads", threads, "--max-iterations=8", "-o", threads, exits=(0, 1))
    assert Path("1").read_bytes() == Path("3").read_bytes()


@pytest.mark.parametrize("solver", ["dense-cholesky", "sparse-cholesky", "pcg"])
@pytest.mark.parametrize("eliminates", [True, False])
def test_every_linear_solver_finds_the_minimum(scene, least_cost, device, solver, eliminates):
    flags = [] if eliminates else ["--no-eliminate"]
    report = corrie("fit", scene, device, "--linear-solver", solver, *flags, "-o", OUT)
    assert report["linear_solver"] == solver
    assert report.get("eliminated_table") == ("point" if eliminates else None)
    assert Bundle.read(OUT).cost() == pytest.approx(least_cost, rel=1e-4)


def test_the_report_holds_the_history(scene, device):
    report = corrie("fit", scene, device)
    history, seconds = report["history"], report["seconds"]
    assert (report["status"], report["method"]) == ("converged", "lm")
    assert report["device"].startswith(device.removeprefix("--device="))
    assert [step["iteration"] for step in history] == list(range(report["iterations"] + 1))
    assert (history[0]["cost"], history[-1]["cost"]) == (report["initial_cost"], report["final_cost"])
    assert all(b["cost"] <= a["cost"] and b["seconds"] >= a["seconds"] for a, b in pairwise(history))
    assert min(seconds[key] for key in ("read", "compile", "setup", "solve")) >= 0
    assert 0 < history[-1]["seconds"] <= seconds["setup"] + seconds["solve"] + 1e-5


def test_progress_goes_to_standard_error(scene):
    result = run("fit", scene)
    header, *steps = result.stderr.splitlines()
    summary = dict(line.split("  ", 1) for line in result.stdout.decode().splitlines())
    assert header.split()[:2] == ["step", "cost"]
    assert len(steps) == int(summary["iterations"]) + 1
    assert float(steps[-1].split()[1]) == pytest.approx(float(summary["final cost"]))
    assert run("fit", scene, "--quiet").stderr == ""


def test_the_iteration_limit_is_status_1_and_keeps_the_best_values(scene, device):
    report = corrie("fit", scene, device, "--max-iterations", "1", "-o", OUT, exits=1)
    assert (report["status"], report["iterations"]) == ("iteration_limit", 1)
    assert Bundle.read(OUT).cost() == pytest.approx(report["final_cost"], rel=1e-10)


def test_a_loose_tolerance_stops_sooner(scene):
    loose, tight = (corrie("fit", scene, "--tolerance", tolerance)["iterations"] for tolerance in ("0.1", "1e-10"))
    assert loose < tight


def test_the_output_reads_back_exactly(scene, device):
    first = corrie("fit", scene, device, "-o", "fitted.txt.gz")
    second = corrie("fit", "fitted.txt.gz", device, "--max-iterations", "0", "-o", "again.bz2", exits=(0, 1))
    assert second["initial_cost"] == pytest.approx(first["final_cost"], rel=1e-14)
    fitted, again = Bundle.read(Path("fitted.txt.gz")), Bundle.read(Path("again.bz2"))
    assert np.array_equal(again.cameras, fitted.cameras)
    assert np.array_equal(again.points, fitted.points)
    assert np.array_equal(again.observations, Bundle.read(scene).observations)


def test_a_compressed_pipe_is_read_like_a_file(scene):
    piped = corrie("fit", "-", input=gzip.compress(scene.read_bytes().replace(b"\n", b" \r\n")))
    assert piped["final_cost"] == corrie("fit", scene)["final_cost"]


@pytest.mark.parametrize(
    ("flags", "cameras", "points"),
    [
        (["camera"], [np.s_[:]], []),
        (["point"], [], [np.s_[:]]),
        (["camera[0]"], [np.s_[0]], []),
        (["camera[:,6:9]"], [np.s_[:, 6:9]], []),
        (["camera[1:3, 0], point[30:]", "camera[:1,:2]"], [np.s_[1:3, 0], np.s_[:1, :2]], [np.s_[30:]]),
    ],
)
def test_fix_holds_exactly_what_it_names(scene, device, flags, cameras, points):
    corrie("fit", scene, device, *(f"--fix={flag}" for flag in flags), "-o", OUT)
    before, after = Bundle.read(scene), Bundle.read(OUT)
    for old, new, selections in ((before.cameras, after.cameras, cameras), (before.points, after.points, points)):
        held = np.zeros(old.shape, bool)
        for selection in selections:
            held[selection] = True
        assert np.array_equal(old == new, held)


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("lens", "the tables are camera, point"),
        ("", "no such table"),
        ("camera,", "no such table"),
        ("camera[4]", "there are 4 rows"),
        ("camera[0:5]", "there are 4 rows"),
        ("point[0,3]", "there are 3 components"),
        ("camera[2:2]", "holds no rows"),
        ("camera[-1]", "expected TABLE"),
        ("camera[]", "expected TABLE"),
        ("camera[0", "expected TABLE"),
        ("camera[0]x", "expected TABLE"),
        ("camera[0,0,0]", "expected TABLE"),
        ("camera[" + "9" * 40 + "]", "there are 4 rows"),
    ],
)
def test_a_bad_fix_is_refused(scene, flag, said):
    assert said in refusal("fit", scene, "--fix", flag)


def test_an_option_that_the_solver_cannot_honour_is_refused(scene):
    assert "linear" in refusal("fit", scene, "--linear-solver", "dense-cholesky", "--max-linear-iterations", "7")


def test_a_residual_that_is_not_finite_is_named(device):
    scene = small_scene()
    scene.cameras[2, :6] = scene.points[5] = 0
    message = refusal("fit", scene.write(Path("flat.txt")), device, "-o", OUT)
    assert "reprojection" in message
    assert "22" in message
    assert not OUT.exists()


def test_damaged_files_are_refused_with_their_line(scene, a_file):
    lines = scene.read_text().splitlines()
    for name, content, place in [
        ("cut.txt", lines[:100], "cut.txt:"),
        ("index.txt", [*lines[:9], "4 0 1.5 2.5", *lines[10:]], "index.txt:10:"),
        ("nan.txt", [*lines[:199], "nan", *lines[200:]], "nan.txt:200:"),
        ("huge.txt", ["4 40 1000000000000", *lines[1:]], "huge.txt:"),
    ]:
        Path(name).write_text("\n".join(content))
        assert refusal("fit", name).startswith(place)
    assert "BAL" in refusal("fit", a_file)
