"""Prints how much longer `solver.solve(b)` takes than corrie_solver_solve() in a C loop, for each array library.

Both sides use one matrix and one b in one process, in alternating rounds. C reuses its x; Python makes a new one.
"""

import ctypes
import importlib
import importlib.util
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import corrie
import numpy as np
from corrie._arrays import Array
from corrie._library import PACKAGE, abi, c

HERE = Path(__file__).resolve().parent
ROUNDS, REPEATS = 101, 10
METHODS = {"cholesky": abi.CORRIE_SOLVE_CHOLESKY, "cg": abi.CORRIE_SOLVE_CG}


def load_c_side() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-shared", "-fPIC", f"-I{HERE.parents[1]}/include", f"-Wl,-rpath,{PACKAGE}"]
        subprocess.run(["cc", *flags, HERE / "repeat.c", PACKAGE / abi.SONAME, "-o", f"{folder}/repeat.so"], check=True)
        library = ctypes.CDLL(f"{folder}/repeat.so")
    library.make_solver.restype, library.seconds_per_solve.restype = ctypes.c_void_p, ctypes.c_double
    return library


def cases() -> Iterator[tuple[str, str, Callable[[Any], Any], Callable[[Any], Any]]]:
    """A name, the device, and how the matrix and b are converted."""
    libraries = {name: importlib.import_module(name) for name in ("cupy", "torch") if importlib.util.find_spec(name)}
    yield "NumPy", "cpu", np.asarray, np.asarray
    if "torch" in libraries:
        yield "PyTorch", "cpu", libraries["torch"].tensor, libraries["torch"].tensor
    if not corrie.devices():
        return
    yield "NumPy", "cuda", np.asarray, np.asarray
    on_gpu = {"cupy": lambda a: libraries["cupy"].asarray(a), "torch": lambda a: libraries["torch"].tensor(a).cuda()}
    for name in libraries:
        title = {"cupy": "CuPy", "torch": "PyTorch"}[name]
        yield title, "cuda", on_gpu[name], on_gpu[name]
        yield f"{title}, A from the host", "cuda", np.asarray, on_gpu[name]


def measure(c_side: ctypes.CDLL, matrix: corrie.Matrix, b: Array, method: str) -> tuple[float, float]:
    """The median seconds of a solve in C, and the median excess in Python."""
    solver, x, gate = corrie.Solver(matrix, method), b * 0, matrix._handle.gate
    c_solver = ctypes.c_void_p(c_side.make_solver(matrix._handle, METHODS[method]))
    views = ctypes.byref(gate.view(b, "b")), ctypes.byref(gate.view(x, "x"))
    in_c, excess = [], []
    for _ in range(ROUNDS):
        in_c.append(c_side.seconds_per_solve(c_solver, *views, REPEATS))
        start = time.perf_counter()
        for _ in range(REPEATS):
            result = solver.solve(b)
        excess.append((time.perf_counter() - start) / REPEATS - in_c[-1])
    c.corrie_solver_destroy(c_solver)
    if min(in_c) < 0 or not bool((result.x == x).all()) or float(abs(matrix @ x - b).max()) > 1e-6:
        raise RuntimeError("the answers are wrong")
    return statistics.median(in_c), statistics.median(excess)


def main() -> None:
    c_side, dense = load_c_side(), corrie.generate("grid2d-8").toarray()
    b = dense @ np.random.default_rng(1).standard_normal(len(dense))
    print("| Arrays | Device | Cholesky in C, µs | More in Python | CG in C, µs | More in Python |\n|" + "---|" * 6)
    for name, device, convert_matrix, convert_b in cases():
        matrix = corrie.Matrix(convert_matrix(dense), device=device)
        figures = [
            f"{1e6 * seconds:.1f}" for method in METHODS for seconds in measure(c_side, matrix, convert_b(b), method)
        ]
        print(f"| {name} | {device} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
