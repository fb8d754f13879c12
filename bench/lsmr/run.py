"""Prints the tables of docs/performance/least-squares.md. It needs a GPU, SciPy and CuPy.

usage: run.py [TABLE...]      of cupy, scipy and unsymmetric; all by default
"""

import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import corrie
import cupy
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg
import scipy.sparse
import scipy.sparse.linalg

Array: TypeAlias = Any  # dense or sparse, on the host or the device

DATA = Path(os.environ.get("CORRIE_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared/data") / "matrices"
COPY_RATE = 3.02e12
TOLERANCE = 1e-10
GENERATED = ["slopes-3000", "slopes-1000", "slopes-300", "rays-1500", "rays-300"]


def timed(solve: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        result = solve()
        cupy.cuda.runtime.deviceSynchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def load(name: str) -> Array:
    if (DATA / name).exists():
        return scipy.sparse.csr_matrix(corrie.read(DATA / name), dtype=float)
    made = corrie.generate(name)
    return scipy.sparse.csr_matrix((made.data, (made.row, made.col)), shape=made.shape)


def problems(names: list[str], noise: float) -> Iterator[tuple[str, Array, Array, Array]]:
    """A title, A on the host and on the device, and b on the device."""
    for name in names:
        a, random = load(name), cupy.random.RandomState(1)
        on_device = cupyx.scipy.sparse.csr_matrix(a)
        b = on_device @ random.standard_normal(a.shape[1]) + noise * random.standard_normal(a.shape[0])
        yield Path(name).name.removesuffix(".mtx.gz"), a, on_device, b


def real_problems() -> list[str]:
    return [f"least-squares/{path.name}" for path in sorted(DATA.glob("least-squares/*")) if "_b." not in path.name]


def time_corrie(a: Array, b: Array, method: str, limit: int, tolerance: float) -> tuple[float, Any]:
    with corrie.Solver(a, method, device="cuda", max_iterations=limit, tolerance=tolerance) as solver:
        solver.solve(b)
        return timed(partial(solver.solve, b), 3)


def check_alike(a: Array, b: Array, ours: Array, theirs: Array) -> None:
    """Rounding leads two runs apart on an ill-conditioned matrix, but not far."""
    first, second = (float(cupy.linalg.norm(b - a @ cupy.asarray(x))) for x in (ours, theirs))
    if not abs(first - second) <= 0.25 * second:
        raise RuntimeError(f"the residuals differ: {first} and {second}")


def time_cupy(a: Array, b: Array, iterations: int) -> tuple[float, Any]:
    """The seconds of an iteration with the matrix or with an operator that has a transposed copy, whichever is less."""
    linalg, transposed = cupyx.scipy.sparse.linalg, a.T.tocsr()
    runs = []
    for form in (a, linalg.LinearOperator(a.shape, a.__matmul__, transposed.__matmul__, dtype=a.dtype)):
        linalg.lsmr(form, b, maxiter=2)
        solve = partial(linalg.lsmr, form, b, atol=0, btol=0, conlim=0, maxiter=iterations)
        seconds, result = timed(solve, 1 if iterations > 50 else 3)
        runs.append((seconds / int(result[2]), result[0]))
    return min(runs, key=lambda run: run[0])


def least_bytes(a: Array) -> int:
    """Each value twice; u read twice and written; v read twice and written; h, hbar and x read and written."""
    return int(8 * (2 * a.nnz + 3 * a.shape[0] + 9 * a.shape[1]))


def heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|" + "---|" * len(titles))


def against_cupy() -> None:
    heading("LSMR", "Rows x columns", "Iterations", "Corrie, ms each", "Share of the limit", "CuPy", "Ratio")
    for names in (GENERATED, real_problems()):
        ratios = []
        for title, _, a, b in problems(names, 0.1):
            seconds, result = time_corrie(a, b, "lsmr", 200, tolerance=TOLERANCE)
            ours = seconds / result.iterations
            theirs, x = time_cupy(a, b, result.iterations)
            check_alike(a, b, result.x, x)
            ratios.append(theirs / ours)
            print(
                f"| {title} | {a.shape[0]:,} x {a.shape[1]:,} | {result.iterations} | {1e3 * ours:.4f} "
                f"| {least_bytes(a) / COPY_RATE / ours:.2f} | {1e3 * theirs:.3f} | {ratios[-1]:.1f} |"
            )
    print(f"| The real ones, as a set | | | | | | {statistics.geometric_mean(ratios):.1f} |")


def against_scipy() -> None:
    """Whole solves from host memory, with set-up. SciPy makes as many iterations as Corrie."""
    heading("LSQR", "Iterations", "SciPy, ms", "Corrie on the GPU", "Ratio", "On the CPU", "Ratio")
    for title, a, on_device, b in problems(["slopes-300", "rays-100", *real_problems()], 0.1):
        host_b, figures = b.get(), []
        solve = partial(corrie.solve, a, host_b, "lsqr", tolerance=1e-8)
        runs = [timed(partial(solve, device=device), 3) for device in ("cuda", "cpu")]
        count = runs[0][1].iterations
        theirs, peer = timed(partial(scipy.sparse.linalg.lsqr, a, host_b, atol=0, btol=0, conlim=0, iter_lim=count), 1)
        for seconds, result in runs:
            if not result.success:
                raise RuntimeError(result.message)
            if result.relative_residual > 1e-7:
                check_alike(on_device, b, result.x, peer[0])
            figures.append(f"{1e3 * seconds:.2f} | {theirs / seconds:.1f}")
        print(f"| {title} | {count} | {1e3 * theirs:.1f} | {' | '.join(figures)} |")


def unsymmetric() -> None:
    """Jacobi's preconditioner, and cycles of 50."""
    linalg = cupyx.scipy.sparse.linalg
    heading("Matrix", "BiCGStab, ms each", "GMRES", "CuPy's GMRES", "Ratio")
    names = ["grid2d-2000", "grid2d-300", *(f"unsymmetric/{name}.mtx.gz" for name in ("epb1", "sherman3", "orsirr_1"))]
    for title, _, a, b in problems(names, 0):
        runs = [time_corrie(a, b, method, 100, tolerance=0) for method in ("bicgstab", "gmres")]
        jacobi = linalg.LinearOperator(a.shape, partial(cupy.multiply, 1 / a.diagonal()), dtype=a.dtype)
        solve = partial(linalg.gmres, a, b, atol=1e-300, rtol=0, restart=50, maxiter=100, M=jacobi)
        theirs, peer = timed(solve, 3)
        check_alike(a, b, runs[1][1].x, peer[0])
        each = [1e3 * seconds / result.iterations for seconds, result in runs]
        print(f"| {title} | {each[0]:.4f} | {each[1]:.4f} | {10 * theirs:.3f} | {10 * theirs / each[1]:.1f} |")


def main() -> None:
    warnings.simplefilter("ignore", corrie.ConvergenceWarning)
    tables = {"cupy": against_cupy, "scipy": against_scipy, "unsymmetric": unsymmetric}
    for name in sys.argv[1:] or tables:
        tables[name]()


if __name__ == "__main__":
    main()
