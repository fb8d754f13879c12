"""corrie fit 'y ~ formula', against SciPy."""

import csv
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from graphs import loop_lines, save
from scipy.optimize import curve_fit, least_squares
from support import corrie, refusal, run

FORMULA = "y ~ a * exp(-b * x) + c"
START = "--start=a=2,b=1,c=0"
FIT = ("fit", FORMULA, "data.csv", START)
EXACT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "jac": "3-point"}


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def make_data(seed=0, outliers=0, rows=60):
    """Writes data.csv, and returns x, y and the standard deviations."""
    rng = np.random.default_rng(seed)
    x, sigma = np.linspace(0, 4, rows), rng.uniform(0.03, 0.1, rows)
    y = decay(x, 3, 1.3, 0.5) + rng.normal(0, sigma)
    y[rng.choice(rows, outliers, replace=False)] += rng.normal(0, 2, outliers)
    np.savetxt("data.csv", np.c_[x, y, sigma], delimiter=",", header="x,y,s", comments="")
    return x, y, sigma


def values(report, key="parameters"):
    return np.array(list(report[key].values()))


@pytest.mark.parametrize("method", ["lm", "gauss-newton", "dogleg"])
@pytest.mark.parametrize("has_sigma", [False, True])
def test_parameters_and_errors_match_curve_fit(has_sigma, method, device):
    x, y, sigma = make_data()
    report = corrie(*FIT, "--method", method, device, *["--sigma=s"] * has_sigma)
    sigma = sigma if has_sigma else np.ones(len(x))
    best, covariance = curve_fit(decay, x, y, [2, 1, 0], sigma, absolute_sigma=has_sigma, method="trf", **EXACT)
    assert values(report) == pytest.approx(best, rel=1e-6)
    assert values(report, "standard_errors") == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-5)
    assert report["covariance"]["a"]["c"] == pytest.approx(covariance[0, 2], rel=1e-5)
    assert report["chi_square"] == pytest.approx((((decay(x, *best) - y) / sigma) ** 2).sum(), rel=1e-9)
    assert report["degrees_of_freedom"] == len(x) - 3


def tukey(s):
    inside = np.maximum(1 - s, 0)
    return np.array([(1 - inside**3) / 3, inside**2, -2 * inside])


@pytest.mark.parametrize("method", ["lm", "dogleg"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("loss", "scale"), [("huber", 0.1), ("cauchy", 0.2), ("soft-l1", 0.1), ("tukey", 1.5)])
def test_losses_match_scipy(loss, scale, seed, method, device):
    x, y, _ = make_data(seed, outliers=8)
    report = corrie(*FIT, f"--loss={loss}:{scale}", "--method", method, device)
    theirs = tukey if loss == "tukey" else loss.replace("-", "_")
    best = least_squares(lambda p: decay(x, *p) - y, [2, 1, 0], loss=theirs, f_scale=scale, **EXACT)
    assert report["final_cost"] == pytest.approx(best.cost, rel=1e-8)
    assert values(report) == pytest.approx(best.x, rel=1e-4)


@pytest.mark.parametrize("method", ["lm", "gauss-newton", "dogleg"])
@pytest.mark.parametrize("seed", range(8))
def test_bounds_match_scipy(seed, method, device):
    """Random boxes, which mostly shut out the free minimum. The start is moved onto their faces."""
    x, y, _ = make_data(seed, outliers=4 * (seed % 2))
    rng = np.random.default_rng(100 + seed)
    low = np.array([3, 1.3, 0.5]) * rng.uniform(0.5, 1.2, 3)
    high = np.where(rng.random(3) < 0.3, np.inf, low * rng.uniform(1.05, 1.6, 3))
    loss = "huber" if seed % 2 else "linear"
    box = ",".join(f"{name}={lo!r}:{hi!r}" for name, lo, hi in zip("abc", low.tolist(), high.tolist(), strict=True))
    report = corrie(*FIT, "--bounds", box, "--method", method, device, *["--loss=huber:0.3"] * (seed % 2))
    best = least_squares(lambda p: decay(x, *p) - y, 1.01 * low, bounds=(low, high), loss=loss, f_scale=0.3, **EXACT)
    assert np.all((low <= values(report)) & (values(report) <= high))
    assert report["final_cost"] == pytest.approx(best.cost, rel=1e-8)
    assert values(report) == pytest.approx(best.x, rel=1e-4)


def test_a_fixed_parameter(device):
    x, y, _ = make_data()
    report = corrie(*FIT, "--fix=b", device)
    linear = np.linalg.lstsq(np.c_[np.exp(-x), np.ones(len(x))], y, rcond=None)[0]
    assert report["parameters"] == {"a": pytest.approx(linear[0]), "b": 1, "c": pytest.approx(linear[1])}
    assert report["standard_errors"]["b"] == 0
    assert report["degrees_of_freedom"] == len(x) - 2


@pytest.mark.parametrize(("formula", "rows"), [("y ~ a * b * x + c", 60), (FORMULA, 3)], ids=["dependent", "exact"])
def test_no_errors_are_invented(formula, rows, device):
    make_data(rows=rows)
    report = corrie("fit", formula, "data.csv", START, "-o", "p.csv", device)
    assert report["standard_errors"] == dict.fromkeys("abc")
    assert "covariance" not in report
    assert "no standard errors" in report["warnings"][0]
    assert Path("p.csv").read_text().startswith("name,value\n")
    report = corrie("fit", formula, "data.csv", START, "--standard-errors=e.csv", device, exits=1)
    assert report["status"] == "singular"
    assert not Path("e.csv").exists()


def test_a_fit_that_ends_without_a_derivative_keeps_its_values(device):
    make_data()
    report = corrie("fit", "y ~ 9 + sqrt(abs(a) + a)", "data.csv", "--start=a=1", "-o", "p.csv", device, exits=1)
    assert report["status"] == "stalled"
    assert "no standard errors" in report["warnings"][0]
    assert Path("p.csv").read_text().startswith("name,value\na,-")


def test_equations(device):
    report = corrie("fit", "x^3 - 2*x ~ 5", "--start=x=2", "--equations", device)
    assert report["parameters"]["x"] == pytest.approx(2.0945514815423265, rel=1e-10)
    assert corrie("fit", "x^2 ~ -1", "--start=x=2", "--equations", device, exits=1)["status"] == "not_a_root"


def test_a_formula_may_begin_with_a_minus():
    assert corrie("fit", "-x ~ 3", "--start=x=0", "--equations")["parameters"]["x"] == pytest.approx(-3)


def test_results_and_residuals_are_written(device):
    x, y, _ = make_data()
    report = corrie(*FIT, "--sigma=s", "-o", "p.csv", "--residuals=r.csv", device)
    rows = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert {row["name"]: float(row["value"]) for row in rows} == report["parameters"]
    assert {row["name"]: float(row["standard_error"]) for row in rows} == report["standard_errors"]
    assert np.loadtxt("r.csv", skiprows=1) == pytest.approx(decay(x, *values(report)) - y, abs=1e-13)


def test_the_plain_report_has_a_line_for_each_parameter():
    make_data()
    report = corrie(*FIT)
    line = next(line for line in run(*FIT).stdout.decode().splitlines() if line.startswith("b "))
    _, value, sign, error = line.split()
    assert (float(value), sign) == (pytest.approx(report["parameters"]["b"]), "+/-")
    assert float(error) == pytest.approx(report["standard_errors"]["b"], rel=1e-3)


def test_a_small_job_does_not_start_cuda():
    make_data()
    result = run(*FIT, env=os.environ | {"LD_DEBUG": "libs"})
    assert result.returncode == 0
    assert "libcuda" not in result.stderr
    assert "nvrtc" not in result.stderr


def each_line(change):
    return lambda text: "".join(change(k, line) + "\n" for k, line in enumerate(text.splitlines()))


SPREADSHEET_FORMS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(lambda _, line: ",".join(f'"{c.replace(".", ",")}"' for c in line.split(","))),
    "quoted header": lambda text: text.replace("x,y,s", '"x","y","s"'),
    "spaces in the header": lambda text: text.replace("x,y,s", "x, y, s "),
    "title": lambda text: "Decay of sample 7,,\n,,\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "text columns": each_line(lambda k, line: f'run {k},{line},"fine, I think"' if k else f"name,{line},note"),
    "empty columns and rows": lambda text: text.replace("\n", ",,\n") + ",,,,\n,,,,\n",
}


@pytest.mark.parametrize("form", [*SPREADSHEET_FORMS, "utf-16"])
def test_spreadsheet_forms_give_the_clean_result(form, device):
    make_data()
    clean, text = corrie(*FIT, "--sigma=s", device), Path("data.csv").read_text()
    saved = text.replace(",", "\t").encode(form) if form == "utf-16" else SPREADSHEET_FORMS[form](text).encode()
    Path("data.csv").write_bytes(saved)
    assert corrie(*FIT, "--sigma=s", device)["parameters"] == clean["parameters"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("x,y,s\n1,2,1\n2,#N/A,1\n", ["data.csv:3", "#N/A", '"y"']),
        ("x,y,s\n1,2,1\n2,,1\n", ["data.csv:3", '"y"']),
        ("x,y,y,s\n1,2,3,1\n", ["y"]),
        ("x,Y,s\n1,2,1\n", ["`Y`"]),
        ("1,2,1\n3,4,1\n", ["no header", "--columns"]),
        ("x,y,s\n", ["data.csv"]),
        ("x,y,s\n1,2,1\n2,3,0\n", ["--sigma s", "row 2"]),
        ("x,y,t\n1,2,1\n", ['no column "s"']),
        ("x,y,s\n1,2,1\n-1000,3,1\n", ["row 1"]),
    ],
)
def test_faulty_tables_name_the_cause(text, parts):
    Path("data.csv").write_text(text)
    message = refusal(*FIT, "--sigma=s")
    assert all(part in message for part in parts), message


def test_any_text_can_be_a_name(device):
    x, y, sigma = make_data()
    clean = corrie(*FIT, "--sigma=s", device)
    Path("odd.csv").write_text(Path("data.csv").read_text().replace("x,y,s", '"Time (s), ~",y,± y'))
    name = '`="a\\",`'
    formula = f"y ~ {name} * exp(-b * `Time (s), ~`) + c"
    report = corrie("fit", formula, "odd.csv", f"--start={name}=2,b=1,c=0", "--sigma=± y", "--plot=p.svg", device)
    assert report["parameters"][name[1:-1]] == clean["parameters"]["a"]
    np.save("data.npy", np.c_[sigma, y, x])
    report = corrie("fit", FORMULA, "data.npy", START, "--columns=s,y,x", "--sigma=s", device)
    assert values(report) == pytest.approx(values(clean), rel=1e-9)


@pytest.mark.parametrize(
    ("flag", "part"),
    [
        ("--start=d", "expected names"),
        ("--start=d=nan", "finite"),
        ("--start=a=3", "a twice"),
        ("--start=d=1", "d"),
        ("--fix=d", "the parameters are a, b, c"),
        ("--bounds=a=1", "NAME=LOW:HIGH"),
        ("--bounds=a=2:1", "no number lies between"),
        ("--loss=hubert", "the losses are"),
        ("--loss=huber:0", "positive"),
        ("--loss=other=huber", "no residual table"),
        ("--index-base=1", "not for a formula"),
        ("--output=./data.csv", "it is an input"),
        ("--residuals=data.csv", "it is an input"),
        ("--plot=p.png", ".svg"),
        ("more.csv", "one operand too many"),
    ],
)
def test_bad_flags(flag, part):
    make_data()
    assert part in refusal(*FIT, flag)
    assert list(Path().iterdir()) == [Path("data.csv")]


def read_plot():
    """The texts, and the points of each path inside the axes."""
    root = ElementTree.parse("p.svg").getroot()
    paths = [path for path in root.findall(".//{*}svg/{*}path") if path.get("d")]
    points = [
        np.array(p.get("d").replace("h.01", "").replace("M", " ").replace("L", " ").split(), float) for p in paths
    ]
    return [text.text for text in root.findall(".//{*}text")], [p.reshape(-1, 2) for p in points]


def test_the_plotted_curve_runs_through_the_data():
    x, y, _ = make_data()
    report = corrie(*FIT, "--plot=p.svg")
    texts, (dots, curve, costs, _) = read_plot()
    assert {FORMULA, "x", "y", "cost"} <= set(texts)
    to_pixels = np.polyfit(y, dots[:, 1], 1)
    assert np.interp(dots[:, 0], *curve.T) == pytest.approx(np.polyval(to_pixels, decay(x, *values(report))), abs=0.5)
    assert len(costs) == len(report["history"])


def test_a_plot_escapes_text_and_takes_any_formula():
    Path("data.csv").write_bytes(b"<b>&\xff,u,v\n1,1,2\n2,3,1\n4,4,4\n5,2,7\n")
    name = corrie("info", "data.csv")["columns"][0]
    corrie("fit", f"log(`{name}`) ~ a*u + b*v", "data.csv", "--start=a=1,b=1", "--plot=p.svg")
    assert {f"log(`{name}`)", "fitted value"} <= set(read_plot()[0])


def test_a_plotted_curve_has_a_gap_where_it_is_not_finite():
    Path("data.csv").write_text("x,y\n-3,2.9\n-2,1.7\n2,1.8\n3,2.8\n")
    corrie("fit", "y ~ a * sqrt(x^2 - 1)", "data.csv", "--start=a=1", "--plot=p.svg")
    assert np.diff(read_plot()[1][1][:, 0]).max() > 100


@pytest.mark.large
def test_a_plot_of_many_rows_is_small():
    rng = np.random.default_rng(5)
    np.save("data.npy", rng.random((300_000, 2)))
    corrie("fit", "y ~ a + b*x", "data.npy", "--columns=x,y", "--start=a=0,b=0", "--plot=p.svg")
    assert Path("p.svg").stat().st_size < 1e6


def test_a_plot_of_a_graph_and_of_a_bundle(scene):
    corrie("fit", save("in.g2o", loop_lines()), "--plot=p.svg")
    texts, marks = read_plot()
    assert {"Before", "After", "Cost"} <= set(texts)
    assert [len(points) for points in marks[:6]] == [28, 12, 3] * 2
    corrie("fit", scene, "--plot=p.svg")
    assert "Cost" in read_plot()[0]
