"""corrie fit on g2o and TORO files."""

from pathlib import Path

import numpy as np
import pytest
from graphs import Graph, loop_lines, read_lines, save
from support import corrie, public_files, refusal

PUBLIC = public_files("fitting", lambda row: row["path"].startswith("g2o/"))


@pytest.mark.parametrize("method", ["lm", "dogleg"])
@pytest.mark.parametrize("row", PUBLIC)
def test_public_graphs_reach_the_reference(row, method, device):
    report = corrie("fit", row["file"], "--method", method, "-o", "out", "--quiet", device)
    assert report["initial_cost"] == pytest.approx(float(row["initial_cost"]), rel=1e-9)
    # The index's run on MIT did not converge; this is the local minimum that its remarks give.
    bound = 385.4 if "MIT" in row["path"] else 1.0001 * float(row["ceres_final_cost"])
    assert report["final_cost"] <= bound
    given, fitted = Graph.read(row["file"]), Graph.read("out")
    assert fitted.cost() == pytest.approx(report["final_cost"], rel=1e-8)
    assert fitted.others == given.others
    assert list(fitted.poses) == list(given.poses) or not given.poses
    assert list(fitted.landmarks) == list(given.landmarks)


@pytest.mark.parametrize("row", PUBLIC)
def test_info_on_public_graphs(row):
    report = corrie("info", row["file"])
    sizes = next(value for key, value in row.items() if key.startswith("sizes"))
    assert f"{report['vertices']}/{report['edges']}" == sizes
    assert report["initial_cost"] == pytest.approx(float(row["initial_cost"]), rel=1e-9)
    assert report["clamped_information"] == (5021 if "cubicle" in row["path"] else 0)


@pytest.fixture
def loop():
    return save("loop.g2o", loop_lines())


@pytest.mark.parametrize("method", ["lm", "gauss-newton", "dogleg"])
def test_the_first_pose_is_held_and_a_result_reads_back(loop, method, device):
    report = corrie("fit", loop, "-o", "out.g2o", "--method", method, device)
    given, fitted = Graph.read(loop), Graph.read("out.g2o")
    assert report["method"] == method
    assert report["initial_cost"] == pytest.approx(given.cost(), rel=1e-12)
    assert report["final_cost"] == pytest.approx(fitted.cost(), rel=1e-10)
    assert report["final_cost"] < 0.02 * report["initial_cost"]
    assert fitted.poses[0] == given.poses[0]
    assert corrie("info", "out.g2o")["initial_cost"] == pytest.approx(report["final_cost"], rel=1e-12)


@pytest.mark.parametrize(
    "ids",
    [
        {"pose_id": lambda k: 1000 - 7 * k},
        {"pose_id": lambda k: (ord("x") << 56) + k, "landmark_id": lambda k: (ord("l") << 56) + k},
        {"landmark_id": int},
    ],
    ids=["sparse", "huge", "shared"],
)
def test_ids_change_nothing(loop, ids, device):
    report = corrie("fit", save("in.g2o", loop_lines(**ids)), "-o", "out.g2o", device)
    assert report["final_cost"] == corrie("fit", loop, device)["final_cost"]
    assert [words[:2] for words in read_lines("out.g2o")] == [words[:2] for words in read_lines("in.g2o")]


def test_what_is_fixed(loop, device):
    def held(*arguments):
        corrie("fit", *arguments, "-o", "out.g2o", device)
        given, fitted = Graph.read(loop), Graph.read("out.g2o")
        before, after = given.poses | given.landmarks, fitted.poses | fitted.landmarks
        return [key for key in before if before[key] == after[key]]

    with_fix = save("fix.g2o", ["FIX 3 101", *loop_lines(), "fix 9"])
    assert held(with_fix) == [3, 9, 101]
    assert held(with_fix, "--fix", "pose[1]") == [1, 3, 9, 101]
    assert held(loop, "--fix", "pose[4]") == [4]


def test_a_file_without_vertices(loop, device):
    edges = [line for line in loop_lines() if line.startswith("EDGE")]
    report = corrie("fit", save("in.g2o", edges[::-1]), "-o", "out.g2o", device)
    assert report["final_cost"] == pytest.approx(corrie("fit", loop, device)["final_cost"], rel=1e-6)
    fitted = Graph.read("out.g2o")
    assert fitted.poses[0] == [0, 0, 0]
    assert fitted.cost() == pytest.approx(report["final_cost"], rel=1e-9)


def test_map_coordinates(loop, device):
    report = corrie("fit", save("far.g2o", loop_lines(offset=5e6)), "-o", "out.g2o", device)
    assert report["final_cost"] == pytest.approx(corrie("fit", loop, device)["final_cost"], rel=1e-5)
    assert Graph.read("out.g2o").cost() == pytest.approx(report["final_cost"], rel=1e-6)


def test_unknown_tags_are_skipped_only_if_allowed_and_are_kept(loop):
    save("in.g2o", ["PARAMS_CAMERA 0 1 2", "# a note", *loop_lines(), "EDGE_BEARING 0 1 0.5 1"])
    message = refusal("fit", "in.g2o")
    assert 'in.g2o:1: the tag "PARAMS_CAMERA"' in message
    assert "--skip-unknown-tags" in message
    report = corrie("fit", "in.g2o", "--skip-unknown-tags", "-o", "in.g2o")
    assert report["skipped_lines"] == 2
    assert "unknown tag: 2" in report["warnings"][0]
    assert report["final_cost"] == corrie("fit", loop)["final_cost"]
    lines = Path("in.g2o").read_text().splitlines()
    assert [*lines[:2], lines[-1]] == ["PARAMS_CAMERA 0 1 2", "# a note", "EDGE_BEARING 0 1 0.5 1"]


def test_indefinite_information_is_clamped_and_counted(device):
    save("in.g2o", [*loop_lines(), "EDGE_SE2 0 6 0 10 3.1 1 5 0 1 0 -3"])
    report = corrie("fit", "in.g2o", device)
    assert report["clamped_information"] == 1
    assert "negative eigenvalues" in report["warnings"][0]
    assert report["initial_cost"] == pytest.approx(Graph.read("in.g2o").cost(), rel=1e-12)


def test_toro_and_g2o_convert(loop):
    save("in.g2o", [line for line in loop_lines() if "_XY" not in line])
    cost = corrie("fit", "in.g2o", "-o", "a.graph")["final_cost"]
    assert read_lines("a.graph")[0][0] == "VERTEX2"
    assert Graph.read("a.graph").cost() == pytest.approx(cost, rel=1e-10)
    assert corrie("fit", "a.graph", "-o", "b.g2o.gz")["format"] == "toro"
    assert Graph.read("b.g2o.gz").cost() == pytest.approx(cost, rel=1e-6)
    assert "TORO holds only" in refusal("fit", loop, "-o", "c.graph")
    assert "cannot hold" in refusal("fit", loop, "-o", "c.csv")


def test_a_generated_sphere_fits_to_its_noise(device):
    sizes = corrie("generate", "sphere-8", "-o", "in.g2o")
    report = corrie("fit", "in.g2o", "-o", "out.g2o", "--residuals", "r.npy", device)
    assert report["initial_cost"] == pytest.approx(Graph.read("in.g2o").cost(), rel=1e-10)
    assert 2 * report["final_cost"] == pytest.approx(6 * (sizes["edges"] - sizes["poses"] + 1), rel=0.2)
    assert np.load("r.npy") == pytest.approx(Graph.read("out.g2o").edges("EDGE_SE3:QUAT")[0], abs=1e-12)


def test_a_loss_withstands_a_false_loop_closure(loop, device):
    save("in.g2o", [*loop_lines(), "EDGE_SE2 0 6 0 0 0 40 0 0 40 0 90"])
    corrie("fit", loop, "-o", "clean.g2o", device)
    report = corrie("fit", "in.g2o", "--loss", "cauchy:0.5", "-o", "out.g2o", device)
    fitted = Graph.read("out.g2o")
    assert report["final_cost"] == pytest.approx(0.125 * np.log1p(fitted.squares() / 0.25).sum(), rel=1e-9)
    assert fitted.poses[6] == pytest.approx(Graph.read("clean.g2o").poses[6], abs=0.1)


@pytest.mark.parametrize("flag", ["--start=1", "--sigma=s", "--weights=edge=1", "--columns=a", "--delimiter=tab"])
def test_flags_of_other_inputs_are_refused(loop, flag):
    assert flag.split("=")[0] in refusal("fit", loop, flag)
