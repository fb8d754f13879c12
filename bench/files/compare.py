#!/usr/bin/env python3
"""Prints a table of reading times, beside scipy.io.mmread's for Matrix Market files.

usage: compare.py BENCH_FILES FILE...

Each file is read on one thread and on all, from the page cache. Times are medians of three.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import scipy.io
from scipy.io import _fast_matrix_market


def scipy_seconds(path: Path, threads: int, ours: dict[str, float]) -> float:
    """Times mmread, and checks that both read the same values."""
    _fast_matrix_market.PARALLELISM = threads
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        values = scipy.io.mmread(path, spmatrix=False).data
        seconds.append(time.perf_counter() - start)
    if len(values) != ours["count"] or not math.isclose((values * values).sum(), ours["squares"], rel_tol=1e-9):
        sys.exit(f"{path}: Corrie and SciPy read different matrices")
    return statistics.median(seconds)


def main(program: str, paths: list[Path]) -> None:
    print("| File | MB of text | Threads | Corrie, ms | MB/s | SciPy, ms | Ratio |\n" + "|---" * 7 + "|")
    for path in paths:
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            ours = json.loads(subprocess.check_output([program, str(path), str(threads)]))
            seconds, megabytes = ours["read"], ours["bytes"] / 1e6
            cells = [path.name, f"{megabytes:.1f}", str(threads), f"{1e3 * seconds:.1f}", f"{megabytes / seconds:.0f}"]
            if ".mtx" in path.suffixes:
                peer = scipy_seconds(path, threads, ours)
                cells += [f"{1e3 * peer:.1f}", f"{peer / seconds:.2f}"]
            else:
                cells += ["", ""]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], [Path(name) for name in sys.argv[2:]])
