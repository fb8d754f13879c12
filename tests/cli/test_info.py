"""corrie info and corrie generate."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
from support import Bundle, corrie, public_files, refusal, run


@pytest.mark.parametrize("row", public_files("matrices", lambda row: "complex" not in row["kind"]))
def test_real_matrices_match_their_index(row):
    report = corrie("info", row["file"])
    assert (report["rows"], report["cols"]) == (int(row["rows"]), int(row["cols"]))
    assert report["nonzeros"] == int(row["expanded_nnz"])
    assert report["frobenius_norm"] == pytest.approx(float(row["frobenius"]), rel=1e-12, abs=0)
    assert report.get("levels") == (int(row["levels"]) if row["levels"] else None)


@pytest.mark.parametrize("row", public_files("matrices", lambda row: "complex" in row["kind"]))
def test_complex_matrices_are_refused_by_name(row):
    assert "complex" in refusal("info", row["file"]).removeprefix(str(row["file"]))


def test_the_predicted_factor_is_the_real_one(a, a_file, device):
    counts = np.count_nonzero(np.linalg.cholesky(a.toarray()), axis=0)
    natural = corrie("info", a_file, device, "--ordering", "natural")
    assert (natural["factor_nonzeros"], natural["factor_flops"]) == (counts.sum(), (counts**2).sum())
    assert corrie("info", a_file, device)["factor_nonzeros"] < counts.sum()


def test_symmetry_is_found_where_it_is_not_declared(a):
    scipy.io.mmwrite("A.mtx", a, symmetry="general")
    assert corrie("info", "A.mtx")["symmetric"]
    scipy.io.mmwrite("A.mtx", a[::-1], symmetry="general")
    report = corrie("info", "A.mtx")
    assert not report["symmetric"]
    assert "factor_nonzeros" not in report
    assert "symmetric" in refusal("info", "A.mtx", "--ordering", "natural")


def test_a_norm_that_overflows_is_null():
    np.save("A.npy", np.full((2, 2), 1.5e308))
    assert corrie("info", "A.npy")["frobenius_norm"] is None


def test_a_problem_gives_its_sizes_and_cost(scene, device):
    report = corrie("info", scene, device)
    assert [report[key] for key in ("format", "cameras", "points", "observations")] == ["bal", 4, 40, 160]
    assert report["initial_cost"] == pytest.approx(Bundle.read(scene).cost(), rel=1e-12)


def test_a_pose_graph_without_edges():
    Path("poses").write_text("VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 1 0 0\n")
    report = corrie("info", "poses")
    assert (report["format"], report["poses"], report["edges"], report["initial_cost"]) == ("g2o", 2, 0, 0)


def test_a_table_gives_its_columns():
    Path("table.csv").write_text('"Time ""t"" (s)",\u00b5\\m,site\n1,2.5,north\n2,3.5,south\n', encoding="utf-8")
    report = corrie("info", "table.csv")
    assert (report["rows"], report["columns"]) == (2, ['Time "t" (s)', "\u00b5\\m", "site"])


@pytest.mark.parametrize("name", ["plaza-12", "street-60"])
@pytest.mark.large
def test_a_generated_scene_fits_down_to_its_noise(name):
    report = corrie("generate", name, "-o", "scene.txt.gz")
    scene = Bundle.read(Path("scene.txt.gz"))
    assert (report["cameras"], report["observations"]) == (int(name.split("-")[1]), len(scene.observations))
    assert corrie("fit", "scene.txt.gz")["final_cost"] < len(scene.observations) < scene.cost() / 10


@pytest.mark.parametrize(("name", "rows"), [("grid2d-7", 49), ("grid3d-4", 64), ("solid-3", 81)])
def test_a_generated_matrix_is_positive_definite(name, rows):
    report = corrie("generate", name, "-o", "A.mtx")
    a = scipy.io.mmread("A.mtx")
    assert (a.shape, a.nnz) == ((rows, rows), report["nonzeros"])
    assert np.linalg.eigvalsh(a.toarray())[0] > 0


def test_the_seed_alone_decides_the_problem():
    def generated(*flags):
        return run("generate", "grid2d-20", "-o", "-", *flags).stdout

    assert generated("--threads=1") == generated("--threads=3", "--seed=1") != generated("--seed=2")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["grid2d-5"], "-o FILE"),
        (["castle-5", "-o", "A"], "plaza"),
        (["grid2d-0", "-o", "A"], "grid2d"),
        (["grid3d-99999999", "-o", "A"], "grid3d"),
        (["grid2d-5", "-o", "A", "--seed", "-1"], "--seed"),
        (["plaza-12", "-o", "A.mtx"], "matrix_market"),
    ],
)
def test_a_bad_request_generates_nothing(arguments, said):
    assert said in refusal("generate", *arguments)
    assert list(Path().iterdir()) == []
