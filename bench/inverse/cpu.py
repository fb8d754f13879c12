"""Prints the CPU's table of docs/performance/inverse.md: corrie.invert() against SciPy's LAPACK, each on all cores."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import corrie
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Matrix = NDArray[np.float64]


def milliseconds(a: Matrix, invert: Callable[[Matrix], Matrix]) -> float:
    time.sleep(0.2)  # for the other side's threads to stop spinning
    times = []
    for _ in range(4 if len(a) > 2000 else 10):
        began = time.perf_counter()
        x = invert(a)
        times.append(time.perf_counter() - began)
    b = np.ones(len(a))
    if not np.abs(a @ (x @ b) - b).max() < 1e-6:
        sys.exit("the inverse is wrong")
    return 1e3 * statistics.median(times[1:])


def by_corrie(triangle: str | None, a: Matrix) -> Matrix:
    return np.asarray(corrie.invert(a, triangle, device="cpu").x)


def by_trtri(a: Matrix) -> Matrix:
    return np.asarray(lapack.dtrtri(a, lower=True)[0])


def by_getri(a: Matrix) -> Matrix:
    lu, pivots, _ = lapack.dgetrf(a)
    return np.asarray(lapack.dgetri(lu, pivots, lwork=int(lapack.dgetri_lwork(len(a))[0]), overwrite_lu=True)[0])


def by_gesv(a: Matrix) -> Matrix:
    return np.asarray(lapack.dgesv(a, np.eye(len(a), order="F"), overwrite_b=True)[2])


def main() -> None:
    print("| n | Triangle | `trtri` | General | `getrf` + `getri` | `gesv` |\n|---:|---:|---:|---:|---:|---:|")
    for n in map(int, sys.argv[1:] or ["256", "1024", "4096"]):
        a = np.asfortranarray(np.random.default_rng(n).uniform(-1, 1, (n, n)))
        lower = np.asfortranarray(np.tril(a, -1) + np.sqrt(n) * np.eye(n))
        times = [milliseconds(lower, partial(by_corrie, "lower")), milliseconds(lower, by_trtri)]
        times += [milliseconds(a, partial(by_corrie, None)), milliseconds(a, by_getri), milliseconds(a, by_gesv)]
        print(f"| {n} | {' | '.join(f'{t:.3g}' for t in times)} |", flush=True)


if __name__ == "__main__":
    main()
