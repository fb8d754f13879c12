"""Output that is whole or absent, and Ctrl-C."""

import os
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from support import TOOL, Bundle, corrie, parse_report, refusal, run


@contextmanager
def started(*arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([TOOL, *arguments, "--json"], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def interrupt(process):
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate(timeout=120)
    report = parse_report(output)
    assert (process.returncode, report["status"]) == (1, "cancelled")
    return report


@pytest.mark.parametrize("command", ["fit", "solve"])
@pytest.mark.parametrize("output", ["no/such/folder/out.txt", ".", "", "out.rua"])
def test_the_output_is_checked_before_the_input_is_read(command, output):
    assert "absent" not in refusal(command, "absent", "-o", output)


def test_a_failure_leaves_the_old_output(scene):
    Path("out.txt").write_text("old")
    refusal("fit", scene, "--fix", "lens", "-o", "out.txt")
    assert Path("out.txt").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["fit", "x^2 ~ -1", "--equations"], "not_a_root"), (["minimize", "x - 2*floor(x*1e12)/1e12"], "wrong_gradient")],
)
def test_a_run_without_an_answer_leaves_the_old_output(arguments, status):
    Path("out.csv").write_text("old")
    assert corrie(*arguments, "--start=x=0.5", "-o", "out.csv", exits=1)["status"] == status
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("other", ["out.csv", "./out.csv", "link/out.csv"])
def test_two_results_cannot_go_to_one_new_file(other):
    Path("link").symlink_to(".")
    assert "two results" in refusal("fit", "x ~ 1", "--start=x=0", "-o", "out.csv", "--residuals", other)


@pytest.mark.parametrize("output", ["folder", "out.csv"])
def test_a_table_that_cannot_name_its_file_is_refused_before_the_fit(output):
    Path("m.corrie").write_text("variable `../v`: real; variable w: real; residual r(a: `../v`, b: w) { return a - b }")
    report = corrie("fit", "m.corrie", "../v=1", "w=2", "r=0,0", "-o", output, exits=2)
    assert "slash" in report["message"]
    assert "final_cost" not in report


def test_a_write_that_fails_midway_leaves_the_old_output(scene):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    Path("out.txt").write_text("old")
    report = corrie("fit", scene, "-o", "out.txt", exits=2, preexec_fn=limit_file_size)
    assert report["status"] == "file_error"
    assert report["final_cost"] < report["initial_cost"]
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.txt": "old"}


def test_the_output_may_replace_the_input(scene):
    Path("scene.txt").write_bytes(scene.read_bytes())
    report = corrie("fit", "scene.txt", "-o", "scene.txt")
    assert Bundle.read(Path("scene.txt")).cost() == pytest.approx(report["final_cost"], rel=1e-10)


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_result_on_standard_output_has_it_to_itself(scene, output):
    corrie("fit", scene, "-o", "out.txt")
    result = run("fit", scene, "-o", output)
    assert result.stdout == Path("out.txt").read_bytes()
    assert "converged" in result.stderr
    assert "standard output" in refusal("fit", scene, "-o", output)


def test_ctrl_c_while_reading_ends_at_once():
    os.mkfifo("pipe")
    with started("fit", "pipe", "-o", "out.txt") as process, Path("pipe").open("wb"):
        interrupt(process)
    assert not Path("out.txt").exists()


@pytest.mark.large
def test_ctrl_c_stops_a_fit_and_keeps_its_best_values(device):
    corrie("generate", "street-300", "-o", "scene.txt")
    endless = ["--linear-solver=pcg", "--max-linear-iterations=1", "--tolerance=0", "--max-iterations=1000000"]
    with started("fit", "scene.txt", device, *endless, "-o", "out.txt") as process:
        for _ in range(3):
            process.stderr.readline()
        report = interrupt(process)
    assert Bundle.read(Path("out.txt")).cost() == pytest.approx(report["final_cost"], rel=1e-9)
    assert report["history"][-1]["cost"] == report["final_cost"]


@pytest.mark.large
def test_a_long_solve_shows_progress_and_ctrl_c_stops_it(device):
    rows = 1_000_000  # news of the ends of a chain moves one row a step, so CG needs half as many steps
    chain = sp.diags([-1.0, 2.0], [-1, 0], shape=(rows, rows))
    scipy.io.mmwrite("A.mtx", chain, symmetry="symmetric")
    with started("solve", "A.mtx", device, "--method=cg", "-o", "x.npy") as process:
        assert b"relative residual" in process.stderr.readline()
        report = interrupt(process)
    assert report["iterations"] > 0
    assert np.load("x.npy").ravel()[0] > 0.5


@pytest.mark.parametrize(
    "arguments",
    [
        "info A.mtx -o A.mtx",
        "solve A.mtx -o ./A.mtx",
        "solve A.mtx -o link.mtx",
        "solve - -o A.mtx",
        "solve A.mtx b.txt -o b.txt",
        "solve A.mtx --method=cholesky --permutation=b.txt -o b.txt",
    ],
)
def test_a_result_does_not_replace_an_input_of_another_kind(arguments):
    scipy.io.mmwrite("A.mtx", 2 * sp.eye(3))
    Path("link.mtx").symlink_to("A.mtx")
    Path("b.txt").write_text("1\n2\n3\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with Path("A.mtx").open() as matrix:
        result = subprocess.run([TOOL, *arguments.split()], stdin=matrix, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    assert "it is an input" in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_result_may_replace_an_input_of_its_kind():
    scipy.io.mmwrite("A.mtx", 2 * sp.eye(3))
    np.save("x.npy", np.zeros(3))
    corrie("solve", "A.mtx", "--method=cg", "--guess=x.npy", "-o", "x.npy")
    assert np.load("x.npy").ravel() == pytest.approx(1)
    corrie("invert", "A.mtx", "-o", "A.mtx")
    assert scipy.io.mmread("A.mtx") == pytest.approx(np.eye(3) / 2)
