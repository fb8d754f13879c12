#!/usr/bin/env python3
"""Times sparse Cholesky against cuDSS on the GPU, or CHOLMOD on the CPU, and prints the tables of the documentation."""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import scipy.io

ROOT = Path(__file__).resolve().parents[2]
PROBLEMS = ROOT / "bench/problems.py"
GENERATED = ["grid2d-100", "grid2d-300", "grid2d-1000", "mesh-1000000", "grid3d-40", "solid-40", "grid3d-100"]
COLUMNS = {
    "ordering": "Ordering",
    "symbolic": "Symbolic",
    "factor": "Factor",
    "refactor": "Refactor",
    "solve": "Solve",
    "checked_solve": "Checked solve",
    "first_solution": "First solution",
    "peak_bytes": "Peak MB",
}
Results = dict[str, dict[str, Any]]


def generated(name: str, folder: Path) -> Path:
    path = folder / f"{name}.csr"
    if not path.exists():
        subprocess.run([sys.executable, PROBLEMS, name, path], check=True)
    return path


def converted(source: Path, folder: Path) -> Path:
    path = folder / f"{source.name.split('.')[0]}.csr"
    if not path.exists():
        runpy.run_path(str(PROBLEMS))["write_csr"](path, scipy.io.mmread(source).tocsr())
    return path


def measure(program: Path, setting: str, matrices: list[Path], **environment: str) -> Results:
    command = [str(program.resolve()), setting, *map(str, matrices)]
    results = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        for line in process.stdout or []:
            print(program.name, line, end="", file=sys.stderr)
            row = json.loads(line)
            results[Path(row["path"]).stem] = row
    if process.returncode != 0:
        sys.exit(f"{program} failed")
    return results


def figure(row: dict[str, Any], key: str) -> str:
    value = row[key] / 1e6 if key == "peak_bytes" else row[key] * 1e3
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(names: list[str], keys: list[str], ours: Results, peer: Results) -> None:
    """A checked solve is set against the peer's plain one."""
    print("\n| Matrix | " + " | ".join(COLUMNS[key] for key in keys) + " |\n|---" + "|---:" * len(keys) + "|")
    pairs = [(key, key.removeprefix("checked_")) for key in keys]
    for name in names:
        cells = [
            figure(ours[name], key) + (f" / {figure(peer[name], key)}" if key == its else "") for key, its in pairs
        ]
        print(f"| {name} | " + " | ".join(cells) + " |")
    ratios = [geometric_mean(peer[name][its] / ours[name][key] for name in names) for key, its in pairs]
    print("| **Ratio** | " + " | ".join(f"**{ratio:.2f}**" for ratio in ratios) + " |")
    worst = [max(results[name]["backward_error"] for name in names) for results in (ours, peer)]
    print(f"\nGreatest backward error: {worst[0]:.1e} / {worst[1]:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cudss", type=Path, help="cuDSS's folder; without it, the CPU back end is timed")
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bench/cholesky")
    parser.add_argument("--matrices", type=Path, default=Path(tempfile.gettempdir()) / "corrie-matrices")
    parser.add_argument("--data", type=Path, default=os.environ.get("CORRIE_TEST_DATA", ROOT.parent / "shared/data"))
    parser.add_argument("--threads", default=f"{os.cpu_count()},4,1", help="to try for CHOLMOD's OpenBLAS")
    arguments = parser.parse_args()

    arguments.matrices.mkdir(parents=True, exist_ok=True)
    real = [converted(path, arguments.matrices) for path in sorted(arguments.data.glob("matrices/spd/*"))]
    with ThreadPoolExecutor() as pool:
        matrices = real + list(pool.map(lambda name: generated(name, arguments.matrices), GENERATED))
    ours = measure(arguments.programs / "cholesky_corrie", "cuda" if arguments.cudss else "cpu", matrices)
    if arguments.cudss:
        keys = list(COLUMNS)
        layer = arguments.cudss / "lib/libcudss_mtlayer_gomp.so.1"
        peer = measure(arguments.programs / "cholesky_cudss", str(layer), matrices)
    else:  # CHOLMOD's own OpenMP threads fight OpenBLAS's, and it is faster without them
        keys = ["refactor", "solve", "first_solution"]
        peer = measure(arguments.programs / "cholesky_cholmod", arguments.threads, matrices, OMP_THREAD_LIMIT="1")
    print("Milliseconds: Corrie / the peer")
    for names in filter(None, (GENERATED, [path.stem for path in real])):
        print_table(names, keys, ours, peer)


if __name__ == "__main__":
    main()
