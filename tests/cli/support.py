"""Runs the tool, and gives answers that owe nothing to its code."""

import bz2
import csv
import gzip
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.transform import Rotation

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("CORRIE_TOOL", ROOT / "build" / "corrie")).resolve()
DATA = Path(os.environ.get("CORRIE_TEST_DATA", ROOT.parent / "shared" / "data"))


def run(*arguments, stdout=subprocess.PIPE, **options):
    result = subprocess.run([TOOL, *arguments], stdout=stdout, stderr=subprocess.PIPE, timeout=600, **options)
    result.stderr = result.stderr.decode(errors="replace")
    assert result.returncode in (0, 1, 2, 3), result.stderr
    assert "Sanitizer" not in result.stderr, result.stderr
    assert "runtime error" not in result.stderr, result.stderr
    return result


def parse_report(output):
    """Strictly: UTF-8, one object, no key twice, and no NaN or Infinity."""

    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    return json.loads(output.decode("utf-8"), parse_constant=pytest.fail, object_pairs_hook=without_repeats)


def corrie(*arguments, exits=0, **options):
    """The JSON report of a run that ends with the status `exits`, or with one of a tuple of them."""
    result = run(*arguments, "--json", **options)
    assert result.returncode in (exits if isinstance(exits, tuple) else (exits,)), result.stderr[-2000:]
    report = parse_report(result.stdout)
    failed = result.returncode != 0
    assert (report["status"] not in ("ok", "converged")) == failed
    assert ("message" in report) == failed
    assert result.stderr.count("corrie: warning: ") == len(report.get("warnings", []))
    assert ("corrie: " in result.stderr.replace("corrie: warning: ", "")) == failed
    return report


def refusal(*arguments, **options):
    """The message of a run that is refused for its usage or input."""
    return corrie(*arguments, exits=2, **options)["message"]


def public_files(folder, keep=lambda row: True):
    """A test parameter for each chosen row of a folder's INDEX.tsv, or one skipped parameter if the data is absent."""
    index = DATA / folder / "INDEX.tsv"
    if not index.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{index} is absent"))]
    parameters = []
    for row in filter(keep, csv.DictReader(index.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)):
        row["file"] = index.parent / row["path"]
        marks = [pytest.mark.large] if row["file"].stat().st_size > 10_000 else []
        parameters.append(pytest.param(row, id=row["file"].name, marks=marks))
    return parameters


@dataclass
class Bundle:
    cameras: np.ndarray
    points: np.ndarray
    observations: np.ndarray

    @staticmethod
    def read(path):
        decompress = {".bz2": bz2.decompress, ".gz": gzip.decompress}.get(path.suffix, bytes)
        numbers = np.array(decompress(path.read_bytes()).split(), dtype=float)
        cameras, points, observations = numbers[:3].astype(int)
        seen, camera, point = np.split(numbers[3:], np.cumsum([4 * observations, 9 * cameras]))
        return Bundle(camera.reshape(cameras, 9), point.reshape(points, 3), seen.reshape(observations, 4))

    def write(self, path):
        lines = [f"{len(self.cameras)} {len(self.points)} {len(self.observations)}"]
        lines += [f"{c:.0f} {p:.0f} {x!r} {y!r}" for c, p, x, y in self.observations.tolist()]
        lines += map(repr, np.r_[self.cameras.ravel(), self.points.ravel()].tolist())
        path.write_text("\n".join(lines) + "\n")
        return path

    def residuals(self):
        c, p = self.cameras[self.observations[:, 0].astype(int)], self.points[self.observations[:, 1].astype(int)]
        q = Rotation.from_rotvec(c[:, :3]).apply(p) + c[:, 3:6]
        u = -q[:, :2] / q[:, 2:]
        r2 = (u * u).sum(1)
        return u * (c[:, 6] * (1 + r2 * (c[:, 7] + r2 * c[:, 8])))[:, None] - self.observations[:, 2:]

    def cost(self):
        return (self.residuals() ** 2).sum() / 2


def small_scene(cameras=4, points=40):
    """Every camera sees every point, with half a pixel of noise, from a disturbed start."""
    rng = np.random.default_rng(1)
    pairs = [(c, p, 0, 0) for p in range(points) for c in range(cameras)]
    spread = [0.4, 0.4, 0.4, 1, 1, 1, 20, 0, 0]
    scene = Bundle(
        rng.normal([0, 0, 0, 0, 0, -10, 800, 0, 0], spread, (cameras, 9)),
        rng.uniform(-3, 3, (points, 3)),
        np.array(pairs, dtype=float),
    )
    scene.observations[:, 2:] = scene.residuals() + rng.normal(0, 0.5, (len(pairs), 2))
    scene.cameras[:, :6] += rng.normal(0, 0.005, (cameras, 6))
    scene.points += rng.normal(0, 0.03, scene.points.shape)
    return scene


def grid_matrix(side):
    """The five-point Laplacian, scaled so that no two diagonal entries are alike."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    scale = sp.diags(np.random.default_rng(2).uniform(0.5, 2, side * side))
    lower = sp.tril(scale @ sp.kronsum(line, line) @ scale)
    return (lower + sp.tril(lower, -1).T).tocsr()


def relative_residual(a, x, b):
    return (np.linalg.norm(b - a @ x, axis=0) / np.linalg.norm(b, axis=0)).max()
