from pathlib import Path

import numpy as np
import pytest
import scipy.io
from support import corrie, refusal


def cubic_triangle():
    k = np.arange(1.0, 257).reshape(16, 16)
    return np.tril(0.007 * k**2 + 0.01 * k - 0.0005 * k**3)


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-10), ("single", 1e-3)])
@pytest.mark.parametrize("name", ["L.mtx", "L.tsv"])
def test_the_cubic_triangle_has_its_known_inverse(device, name, precision, tolerance):
    scipy.io.mmwrite("L.mtx", cubic_triangle())
    rows = ("\t".join(map(repr, row)).replace(".", ",") for row in cubic_triangle().tolist())
    Path("L.tsv").write_text("\n".join(rows))
    report = corrie("invert", name, "--triangle=lower", "--precision", precision, "-o", "X.npy", device)
    x = np.load("X.npy")
    expected = [60.6060606060606, -0.0838409353670774, -0.000126146418652716]
    assert [x[0, 0], x[15, 0], x[15, 15]] == pytest.approx(expected, rel=tolerance)
    assert not np.triu(x, 1).any()
    assert (report["status"], report["method"], report["precision"]) == ("ok", "triangular", precision)
    assert report["condition"] == pytest.approx(np.linalg.cond(cubic_triangle(), 1), rel=1e-3)
    assert {"read", "compile", "setup", "solve"} <= report["seconds"].keys()


def test_a_sparse_file_gives_a_dense_array_file(a, a_file, device):
    assert corrie("invert", a_file, "-o", "X", device)["method"] == "gauss-jordan"
    text = Path("X").read_text()
    assert text.startswith("%%MatrixMarket matrix array real general")
    Path("X.mtx").write_text(text)
    assert np.abs(a @ scipy.io.mmread("X.mtx") - np.eye(a.shape[0])).max() < 1e-13


def test_a_file_by_columns_and_a_unit_upper_triangle(device):
    a = np.random.default_rng(4).normal(size=(9, 9))
    np.save("A.npy", np.asfortranarray(a))
    corrie("invert", "A.npy", "--triangle=upper", "--unit-diagonal", "-o", "X.csv", device)
    assert np.loadtxt("X.csv", delimiter=",") == pytest.approx(np.linalg.inv(np.triu(a, 1) + np.eye(9)))


def test_a_singular_matrix_names_its_column_and_writes_nothing(device):
    Path("A.csv").write_text("1,2,0\n2,4,1\n4,8,5\n")
    report = corrie("invert", "A.csv", "-o", "X.csv", device, exits=1)
    assert (report["status"], report["failed_column"]) == ("singular", 2)
    assert "column 2" in report["message"]
    assert not Path("X.csv").exists()


def test_no_correct_digit_gives_a_warning(device):
    np.save("H.npy", 1 / (np.arange(8)[:, None] + np.arange(1, 9)))
    assert "warnings" not in corrie("invert", "H.npy", device)
    report = corrie("invert", "H.npy", "--precision=single", device)
    assert report["ill_conditioned"]
    assert "no correct digit" in report["warnings"][0]


def test_bad_input_is_refused():
    Path("wide.csv").write_text("1,2,3\n4,5,6\n")
    Path("large.csv").write_text("1,2\n1e300,5\n")
    Path("vast.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 1\n1 1 1\n")
    assert "square" in refusal("invert", "wide.csv")
    assert "row 2, column 1" in refusal("invert", "large.csv", "--precision=single")
    assert "--unit-diagonal needs a --triangle" in refusal("invert", "large.csv", "--unit-diagonal")
    corrie("invert", "large.csv", "--memory-limit=1K", exits=3)
    corrie("invert", "vast.mtx", exits=(2, 3))
