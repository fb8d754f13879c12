"""NumPy, CuPy and PyTorch behind one face, and the problems that the tests share."""

import functools
import os
from pathlib import Path

import corrie
import numpy as np
import pytest
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = ["numpy-cpu", "numpy-cuda", "cupy-cuda", "torch-cpu", "torch-cuda"]

DECAY = """
variable p: real[2]
constant offset: real
residual sample(q: p, t: real, y: real) {
    return q[0] * exp(-q[1] * t) + offset - y
}
"""


@functools.cache
def has_gpu():
    return bool(corrie.devices())


def data_file(name):
    path = Path(os.environ.get("CORRIE_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    found = sorted(path.parent.glob(path.name))
    if not found:
        pytest.skip(f"{path} is absent")
    return found[0]


class Library:
    def __init__(self, name, device):
        if device == "cuda" and not has_gpu():
            pytest.skip("there is no GPU")
        self.name, self.device, self.module = name, device, pytest.importorskip(name)
        self.options = {"device": device} if name == "numpy" else {}  # the others' arrays choose the device

    def array(self, values):
        values = np.asarray(values)
        return self.module.tensor(values, device=self.device) if self.name == "torch" else self.module.array(values)

    def sparse(self, matrix):
        if self.name == "cupy":
            return getattr(pytest.importorskip("cupyx.scipy.sparse"), f"{matrix.format}_matrix")(
                getattr(scipy.sparse, f"{matrix.format}_matrix")(matrix)
            )
        if self.name == "torch":
            return getattr(self.array(matrix.toarray()), f"to_sparse_{matrix.format}")()
        return matrix

    def numpy(self, array):
        """Checks that a result is of this library and device, and brings it to the host."""
        assert type(array) is type(self.array([0.0]))
        if self.name == "torch":
            assert array.device.type == self.device
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else array


def grid(side):
    line = scipy.sparse.diags([-1.0, 2.1, -1.0], [-1, 0, 1], (side, side))
    matrix = scipy.sparse.csr_array(scipy.sparse.kronsum(line, line))
    matrix.eliminate_zeros()
    return matrix


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def decay_samples(count=40):
    t = np.linspace(0, 4, count)
    return t, 2.5 * np.exp(-1.3 * t) + 0.01 * noise(count)


def decay_tables(convert=np.asarray):
    t, y = decay_samples()
    return {"p": convert([[1.0, 1.0]]), "offset": 0.0, "sample": tuple(map(convert, (np.zeros(len(t), int), t, y)))}
