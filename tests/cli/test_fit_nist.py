"""corrie fit on NIST's regressions, against their certified values."""

import functools
import re

import numpy as np
import pytest
from support import DATA, corrie, public_files, refusal

FILES = sorted((DATA / "fitting" / "nist").glob("*.dat"))
TIGHT = ("--tolerance=1e-16", "--max-iterations=10000")

pytestmark = pytest.mark.skipif(not FILES, reason="the public data is absent")


def certified(path):
    """Columns: both starts, the value and the standard deviation."""
    return np.array([row.split() for row in re.findall(r"(?m)^\s*b\d+ =(.*)", path.read_text())], dtype=float)


@functools.cache
def fit(path, start, *flags):
    return corrie("fit", path, f"--start={start}", "--quiet", *flags, exits=(0, 1))


def digits(found, wanted):
    """Those of the worst, at most 11."""
    error = np.abs(np.array(list(found.values()), dtype=float) / wanted - 1).max()
    return -np.log10(max(error, 1e-11)) if np.isfinite(error) else 0


def all_digits(*flags):
    runs = [(path, start) for path in FILES for start in (1, 2)]
    assert len(runs) == 54
    return {(p.stem, s): digits(fit(p, s, *flags)["parameters"], certified(p)[:, 2]) for p, s in runs}


@pytest.mark.large
def test_default_options_give_four_digits(device):
    poor = {run: found for run, found in all_digits(device).items() if found < 4}
    assert len(poor) <= 1, poor


@pytest.mark.large
def test_dogleg_gives_four_digits():
    assert min(all_digits("--device=cpu", "--method=dogleg").values()) >= 4


@pytest.mark.large
def test_tight_tolerances_give_nine_digits(device):
    found = all_digits(device, *TIGHT)
    assert np.mean(list(found.values())) >= 9, found


# Lanczos1's residuals are rounding errors, so its variance has no correct digits.
@pytest.mark.large
@pytest.mark.parametrize("path", [path for path in FILES if path.stem != "Lanczos1"], ids=lambda path: path.stem)
def test_standard_errors_have_three_digits(path, device):
    runs = [fit(path, start, device) for start in (1, 2)]
    solved = [report for report in runs if digits(report["parameters"], certified(path)[:, 2]) >= 4]
    assert solved
    for report in solved:
        assert report["status"] == "converged"
        assert report["linear_solver"] == "dense-qr"
        assert digits(report["standard_errors"], certified(path)[:, 3]) >= 3
        assert report["degrees_of_freedom"] == report["observations"] - len(report["parameters"])


@pytest.mark.parametrize("row", public_files("fitting", lambda row: row["path"].startswith("nist/")))
def test_info_gives_the_files_numbers(row):
    report = corrie("info", row["file"])
    assert report["initial_cost"] == pytest.approx(float(row["initial_cost"]), rel=1e-9)
    found = [list(report[key].values()) for key in ("start_1", "start_2", "certified_values", "certified_errors")]
    assert found == certified(row["file"]).T.tolist()


def test_starts(device):
    path = DATA / "fitting" / "nist" / "Misra1a.dat"

    def start(*flags):
        return corrie("fit", path, "--max-iterations=0", *flags, device, exits=1)["parameters"]

    assert start() == start("--start=1") == {"b1": 500, "b2": 1e-4}
    assert start("--start=2") == {"b1": 250, "b2": 5e-4}
    assert start("--start=2", "--start=b1=7") == {"b1": 7, "b2": 5e-4}
    assert "1 and 2" in refusal("fit", path, "--start=3")
    assert "no parameter b9" in refusal("fit", path, "--start=b9=1")


def test_the_model_comes_from_the_text(tmp_path):
    path = DATA / "fitting" / "nist" / "Misra1a.dat"
    (tmp_path / "in").write_text(path.read_text().replace("y = b1*(1-exp[-b2*x])", "y = 2*b1*(1-exp[-b2*x])"))
    assert corrie("fit", "in")["parameters"]["b1"] == pytest.approx(certified(path)[0, 2] / 2, rel=1e-6)
