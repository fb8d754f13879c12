"""Level sets in corrie info, and triangles in corrie solve."""

from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from support import corrie, refusal

DIAGONALS = np.add.outer(np.arange(9), np.arange(9)).ravel()


def test_level_sets_are_written_from_one(a_file, device):
    for flags, expected in (((), DIAGONALS + 1), (("--triangle", "upper"), 17 - DIAGONALS)):
        report = corrie("info", a_file, device, "-o", "levels.csv", *flags)
        assert (report["levels"], report["widest_level"]) == (17, 9)
        table = np.genfromtxt("levels.csv", delimiter=",", names=True)
        assert np.array_equal(table["level"], expected)
        assert np.array_equal(table["order"], np.argsort(expected, kind="stable") + 1)


def test_only_a_square_matrix_has_level_sets(a, scene):
    scipy.io.mmwrite("A.mtx", a.tocsr()[:5])
    assert "square" in refusal("info", "A.mtx", "-o", "levels.csv")
    assert "square" in refusal("info", scene, "--triangle", "lower")
    assert not Path("levels.csv").exists()


def test_a_triangle_is_solved_or_refused_by_row(a, a_file, device):
    report = corrie("solve", a_file, device, "--method", "triangular", "--triangle", "upper", "-o", "x.npy")
    assert (report["method"], report["levels"]) == ("triangular", 17)
    assert np.allclose(np.load("x.npy"), 1, rtol=1e-12)
    lower = sp.tril(a).tolil()
    lower[4, 4] = 0
    scipy.io.mmwrite("L.mtx", lower)
    report = corrie("solve", "L.mtx", device, "--method", "triangular", exits=1)
    assert (report["status"], report["failed_column"]) == ("singular", 5)
    assert "row 5" in report["message"]
