"""corrie minimize"""

from pathlib import Path

import numpy as np
import pytest
from support import corrie, refusal, run

ROSENBROCK = "100*(y-x^2)^2+(1-x)^2", "--start", "x=-1.2,y=1"
CHAIN = """
variable height: real
constant load: real
cost link(a: height, b: height) { return (a - b)^2 / 2 + load * a }
"""


@pytest.mark.parametrize("method", ["lbfgsb", "bfgs", "polak-ribiere"])
def test_a_formula(device, method):
    report = corrie("minimize", *ROSENBROCK, "--method", method, device)
    assert (report["status"], report["method"]) == ("converged", method)
    assert report["parameters"] == pytest.approx({"x": 1, "y": 1})
    assert report["initial_cost"] == pytest.approx(24.2)
    assert [step["iteration"] for step in report["history"]] == list(range(report["iterations"] + 1))
    assert report["history"][-1]["cost"] == report["final_cost"]
    assert {"read", "compile", "setup", "solve"} <= set(report["seconds"])


def test_bounds_fixed_values_and_limits(device):
    bounded = corrie("minimize", *ROSENBROCK, "--bounds", "x=:0.5", "--tolerance", "1e-12", device)
    assert bounded["parameters"] == {"x": 0.5, "y": pytest.approx(0.25)}
    assert (bounded["active_bounds"], bounded["projected_gradient"]) == (1, pytest.approx(0, abs=1e-12))
    assert corrie("minimize", *ROSENBROCK, "--fix", "y", device)["parameters"]["y"] == 1
    stopped = corrie("minimize", *ROSENBROCK, "--max-iterations", "2", "-o", "x.csv", device, exits=1)
    assert stopped["status"] == "iteration_limit"
    assert f"{stopped['parameters']['x']:.10f}"[:-1] in Path("x.csv").read_text()


def test_a_formula_may_begin_with_a_minus_or_have_no_minimum():
    assert corrie("minimize", "-x*exp(-x)", "--start=x=0", "--precision=single")["final_cost"] == pytest.approx(
        -1 / np.e
    )
    assert "no minimum" in corrie("minimize", "x", "--start=x=0", exits=1)["message"]
    assert "converged" in run("minimize", *ROSENBROCK).stdout.decode()


def test_a_formula_is_summed_over_a_table_and_a_fit_has_standard_errors(device):
    t = np.random.default_rng(0).normal(3, 0.5, 40)
    np.savetxt("data.csv", t, header="t", comments="")
    report = corrie("minimize", "log(s)+((t-m)/s)^2/2", "data.csv", "--start=m=0,s=1", device)
    assert report["parameters"] == pytest.approx({"m": t.mean(), "s": t.std()})
    report = corrie("minimize", "t ~ m", "data.csv", "--start=m=0", device)
    assert report["standard_errors"]["m"] == pytest.approx(t.std(ddof=1) / np.sqrt(40))


def test_a_model_with_tables(device):
    Path("chain.corrie").write_text(CHAIN)
    np.save("height.npy", np.zeros(11))
    np.savetxt("link.csv", np.c_[0:10, 1:11], "%d", " ")
    problem = "chain.corrie", "height=height.npy", "link=link.csv", "load=0.1", device
    corrie("minimize", *problem, "--fix=height[0]", "--fix=height[10]", "-o", "out.npy", "--residuals=costs.npy")
    assert np.load("out.npy").ravel() == pytest.approx([0.05 * k * (k - 10) for k in range(11)])
    assert np.load("costs.npy").size == 10
    assert corrie("info", "chain.corrie")["costs"] == {"link": 2}
    assert "'link' is a cost table" in refusal("fit", *problem)
    assert "no residual table" in refusal("minimize", *problem, "--loss=huber")


def test_a_bundle_file(scene):
    report = corrie("minimize", scene, "--max-iterations=30", exits=1)
    assert report["initial_cost"] == pytest.approx(corrie("info", scene)["initial_cost"])
    assert report["final_cost"] < report["initial_cost"] / 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x^2"], "--start"),
        (["x^2+y", "--start=x=1"], "'y' is neither"),
        (["x^2 x", "--start=x=1"], "expected an operator"),
        (["log(x)", "--start=x=-1"], "not finite"),
        (["x^2", "--start=x=1", "--method=lm"], "lbfgsb"),
        (["x^2", "--start=x=1", "--method=bfgs", "--bounds=x=0:"], "takes bounds"),
        (["x^2", "--start=x=1", "--method=bfgs", "--max-pairs=3"], "pairs"),
        (["absent.corrie"], "absent.corrie"),
    ],
)
def test_refusals(arguments, message):
    assert message in refusal("minimize", *arguments)
