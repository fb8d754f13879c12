#!/usr/bin/env python3
"""Times the tool as a user feels it, from starting the process to its end, and prints a table as Markdown.

usage: shell.py TOOL [FILE...]

It takes some real files, and then each FILE: a matrix (.mtx) is solved, and anything else is fitted.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("CORRIE_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
REAL_FILES = [
    "fitting/nist/Misra1a.dat",
    "matrices/spd/1138_bus.mtx.gz",
    "matrices/unsymmetric/orsirr_1.mtx.gz",
    "matrices/spd/shallow_water1.mtx.gz",
    "fitting/g2o/sphere2500.g2o.gz",
    "fitting/bal/problem-49-7776-pre.txt.bz2",
    "fitting/bal/problem-39-18060-pre.txt.bz2",
]
REPEATS = 3
PHASES = ("read", "start", "compile", "setup", "solve")


def row(tool: str, path: Path) -> list[str]:
    command = "solve" if ".mtx" in path.suffixes else "fit"
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        output = subprocess.run([tool, command, path, "--json", "--quiet"], stdout=subprocess.PIPE, check=True).stdout
        seconds.append((time.perf_counter() - began, output))
    whole, output = statistics.median_low(seconds)
    report = json.loads(output)
    times = [f"{1e3 * part:,.1f}" for part in (whole, *(report["seconds"][phase] for phase in PHASES))]
    return [f"`{command} {path.name}`", f"{path.stat().st_size / 1e6:,.2f}", report["device"], *times]


def main(tool: str, *files: str) -> None:
    print("| Command | MB | Device | Whole, ms | Reading | Waiting for CUDA | Compiling | Set-up | Solving |")
    print("|---|---:|---|" + "---:|" * (1 + len(PHASES)))
    for path in [*(DATA / name for name in REAL_FILES if (DATA / name).exists()), *map(Path, files)]:
        print("| " + " | ".join(row(tool, path)) + " |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
