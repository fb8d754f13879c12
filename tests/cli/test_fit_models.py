"""corrie fit on a model file with a table for each name."""

import resource
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, Bundle, corrie, refusal

MODEL = """
variable point: real[2]
variable bias: real
constant turn: real[2]

residual link(a: point, b: point, gap: real[2]) {
    return b - a - gap * turn
}
residual height(p: point, offset: bias, seen: real) {
    return p[1] + offset - seen
}
"""
POINTS = 40
TABLES = ("m.corrie", "point=point.csv", "bias=0", "turn=2,-1", "link=link.npy", "height=height.csv")
FIT = ("fit", *TABLES, "--fix=point[0]")


class Network:
    """A linear problem, whose unknowns are the points but the first, and then the bias."""

    def __init__(self):
        rng = np.random.default_rng(4)
        first = np.r_[np.arange(POINTS - 1), rng.integers(0, POINTS, 30)]
        second = np.r_[np.arange(1, POINTS), rng.integers(0, POINTS, 30)]
        self.links = np.c_[first, second, rng.normal(size=(len(first), 2))]
        self.heights = np.c_[np.arange(10), np.zeros(10), rng.normal(size=10)]
        self.sigma = rng.uniform(0.5, 2, 10)
        roots = rng.normal(size=(len(first), 2, 2)) + 3 * np.eye(2)
        self.roots, self.information = roots, np.einsum("nki,nkj->nij", roots, roots).reshape(-1, 4)
        Path("m.corrie").write_text(MODEL)
        np.savetxt("point.csv", np.zeros((POINTS, 2)), delimiter=",", header="east,north", comments="")
        np.save("link.npy", self.links)
        np.savetxt("height.csv", self.heights, delimiter=",")

    def residuals(self, x, is_weighted=False):
        points, (a, b) = np.r_[0, 0, x[:-1]].reshape(-1, 2), self.links[:, :2].T.astype(int)
        link = points[b] - points[a] - self.links[:, 2:] * [2, -1]
        height = points[:10, 1] + x[-1] - self.heights[:, 2]
        if is_weighted:
            link, height = np.einsum("nij,nj->ni", self.roots, link), height / self.sigma
        return np.r_[link.ravel(), height]

    def solve(self, is_weighted=False):
        """The minimum, and the unscaled standard errors."""
        at_zero = self.residuals(np.zeros(2 * POINTS - 1), is_weighted)
        inverse = np.linalg.pinv(np.array([self.residuals(e, is_weighted) - at_zero for e in np.eye(2 * POINTS - 1)]).T)
        return -inverse @ at_zero, np.linalg.norm(inverse, axis=1)


@pytest.fixture
def network():
    return Network()


def unknowns(pattern):
    points = np.loadtxt(pattern.format("point"), delimiter=",", skiprows=1)
    assert not points[0].any()
    return np.r_[points[1:].ravel(), np.loadtxt(pattern.format("bias"))]


def test_tables_constants_and_residuals(network, device):
    report = corrie(*FIT, "-o", "out", "--residuals=r.npy", "--tolerance=1e-14", device)
    assert report["table_rows"] == {"point": POINTS, "bias": 1, "link": 69, "height": 10}
    assert unknowns("out/{}.csv") == pytest.approx(network.solve()[0], abs=1e-6)
    assert Path("out/point.csv").read_text().startswith("east,north\n")
    residuals = np.r_[np.load("r.link.npy").ravel(), np.load("r.height.npy").ravel()]
    assert residuals == pytest.approx(network.residuals(unknowns("out/{}.csv")), abs=1e-12)


def test_information_matrices_sigma_and_standard_errors(network, device):
    np.save("w.npy", network.information)
    np.savetxt("height.csv", np.c_[network.heights, network.sigma], delimiter=",", header="p,o,seen,s", comments="")
    corrie(
        *FIT, "--weights=link=w.npy", "--sigma=s", "-o", "x.csv", "--standard-errors=e/", "--tolerance=1e-14", device
    )
    best, errors = network.solve(is_weighted=True)
    assert unknowns("x.{}.csv") == pytest.approx(best, abs=1e-6)
    assert unknowns("e/{}.csv") == pytest.approx(errors, rel=1e-8)


def test_one_weight_for_all_and_rows_from_one(network, device):
    cost = corrie(*FIT, device)["initial_cost"]
    np.save("link.npy", np.add(network.links, [1, 1, 0, 0]))
    np.savetxt("height.csv", np.add(network.heights, [1, 1, 0]))
    report = corrie(*FIT, "--index-base=1", "--weights=link=4,4", "--weights=height=4", device)
    assert report["initial_cost"] == pytest.approx(4 * cost)
    assert "link" in refusal(*FIT, device)


@pytest.mark.usefixtures("network")
def test_bounds_on_a_table(device):
    corrie(*FIT, "--bounds=point[:,0]=-1:1,bias=5:", "-o", "out", device)
    found = unknowns("out/{}.csv")
    assert np.abs(found[:-1:2]).max() == 1
    assert np.abs(found[1:-1:2]).max() > 1
    assert found[-1] == 5


def test_the_bundled_model_as_a_file(scene, device):
    given = Bundle.read(scene)
    for name, table in (("c", given.cameras), ("p", given.points), ("seen", given.observations)):
        np.save(name, table)
    tables = ["camera=c.npy", "point=p.npy", "reprojection=seen.npy"]
    report = corrie("fit", ROOT / "models" / "bal.corrie", *tables, "-o", "out", device)
    assert report["final_cost"] == corrie("fit", scene, device)["final_cost"]
    fitted = Bundle(np.load("out/camera.npy"), np.load("out/point.npy"), given.observations)
    assert fitted.cost() == pytest.approx(report["final_cost"], rel=1e-10)


def test_equations_with_one_table(device):
    Path("m").write_text("variable v: real[2]\nresidual f(v: v) { return [dot(v, v) - 4, v[0] - v[1]] }")
    corrie("fit", "m", "v=1,0.5", "f=0", "--equations", "-o", "root.txt", device)
    assert np.loadtxt("root.txt") == pytest.approx([2**0.5] * 2, rel=1e-9)


def test_a_triangular_system_is_found(device):
    Path("m").write_text("variable u: real\nresidual f(u: u, west: u) { return u - 1 + 2 * (u^2 - west^2) }")
    np.savetxt("u.txt", np.r_[2, np.ones(200)])
    np.savetxt("f.txt", np.c_[1:201, 0:200])
    fit = ("fit", "m", "u=u.txt", "f=f.txt", "--fix=u[0]", "-o", "root.txt", device)
    for flags, solver in (((), "triangular"), (("--method=lm", "--linear-solver=lsmr"), "lsmr")):
        assert corrie(*fit, *flags)["linear_solver"] == solver
        u = np.loadtxt("root.txt")
        assert u[1:] - 1 + 2 * np.diff(u**2) == pytest.approx(0, abs=1e-12)
    assert "triangular" in refusal(*fit[:4], "--linear-solver=triangular", device)


@pytest.mark.usefixtures("network")
def test_tables_are_written_together_or_not_at_all():
    """The small table comes first, and the large one passes the limit on a file's size."""
    Path("m.corrie").write_text("variable bias: real\n" + MODEL.replace("variable bias: real\n", ""))
    Path("out").mkdir()
    for name in ("bias", "point"):
        Path(f"out/{name}.csv").write_text("old")
    for folder in ("out", "new"):
        refusal(*FIT, "-o", folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"bias.csv": "old", "point.csv": "old"}
    assert not Path("new").exists()


@pytest.mark.usefixtures("network")
def test_a_result_may_replace_its_own_table_through_a_link():
    Path("point.csv").rename("kept.csv")
    Path("point.csv").symlink_to("kept.csv")
    Path("kept.csv").chmod(0o640)
    corrie(*FIT, "-o", ".")
    assert Path("point.csv").is_symlink()
    assert Path("kept.csv").stat().st_mode & 0o777 == 0o640
    assert unknowns("{}.csv").any()
    assert "it is an input" in refusal(*FIT, "--residuals=.")


@pytest.mark.usefixtures("network")
@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        (TABLES[:1], "table point is missing"),
        ((*TABLES[:3], *TABLES[4:]), "constant turn is missing"),
        ((*TABLES, "bias=1"), "bias is given twice"),
        ((*TABLES, "point.csv"), "point, bias, link, height, turn"),
        ((*TABLES[:3], "turn=1", *TABLES[4:]), "takes 2 numbers, not 1"),
        ((*TABLES[:5], "height=point.csv"), "takes 3 columns, not 2: 1 for p, 1 for offset, 1 for seen"),
        ((*TABLES[:5], "height=0.5,0,1"), "whole number"),
        ((*TABLES[:5], "height=swapped.csv"), "seen heads column 1"),
        ((*TABLES, "--sigma=s"), "no residual table has that column"),
        ((*TABLES, "--weights=point=1"), "not a residual table"),
        ((*TABLES, "--weights=height=-1"), "height"),
        ((*TABLES, "--start=a=1"), "not for a model file"),
        ((*TABLES, "-o", "-"), "several tables need a folder"),
        ((*TABLES, "-o", "x.csv", "--standard-errors=x.csv"), "two results"),
        (("point.csv",), "needs a formula"),
    ],
)
def test_mistakes_are_named(arguments, part):
    Path("swapped.csv").write_text("seen,p,offset\n0,0,0\n")
    assert part in refusal("fit", *arguments)


@pytest.mark.usefixtures("network")
def test_info_on_a_model():
    report = corrie("info", "m.corrie")
    assert report["variables"] == {"point": 2, "bias": 1}
    assert report["residuals"] == {"link": 4, "height": 3}
    assert report["constants"] == {"turn": 2}
