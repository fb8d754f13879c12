#!/usr/bin/env python3
"""Times Corrie, Ceres and Caspar to within 0.1% of each problem's best known cost, and prints the tables as Markdown.

Options that are not listed here go to fit_corrie, such as --precision=single, --linear-solver=pcg or --history.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import convergence

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DATA = Path(os.environ.get("CORRIE_TEST_DATA", ROOT.parent / "shared" / "data"))

Figures: TypeAlias = dict[str, Any]

POSE_GRAPHS = "pose graphs"  # the set for which Ceres has recorded times only

PRECISIONS = ("single", "double")  # of Caspar

# Ceres's linear solvers, and whether OpenBLAS gets all the threads: they help large factors and harm small ones.
CERES_SETTINGS = [
    ("iterative", False),
    ("sparse", False),
    ("sparse", True),
    ("iterative-explicit", False),
    ("dense", False),
    ("dense", True),
]


@dataclass
class Problem:
    name: str
    recorded: Figures
    path: Path
    corrie: Figures = field(default_factory=dict)
    ceres: Figures = field(default_factory=dict)
    caspar: dict[str, Figures] = field(default_factory=dict)  # by precision

    @property
    def operands(self) -> list[str]:
        return [str(self.path), str(self.recorded["best_cost"])]

    @property
    def best_caspar(self) -> Figures:
        return min(self.caspar.values(), key=lambda run: run.get("seconds", math.inf), default={})

    def ratios(self) -> list[float | None]:
        """Ceres's and Caspar's times here, then their recorded times, each over Corrie's."""
        here = [1e3 * peer.get("seconds", 0) for peer in (self.ceres, self.best_caspar)]
        peers = [*here, self.recorded["ceres_ms"], self.recorded.get("caspar_ms")]
        return [ms / (1e3 * self.corrie["seconds"]) if ms and "seconds" in self.corrie else None for ms in peers]


def choose_problems(catalogue: dict[str, Figures], names: Iterable[str], folder: Path) -> list[Problem]:
    problems = []
    for name in names:
        recorded = catalogue[name]
        source = recorded.get("file") or recorded.get("tile_of") or ""
        if source and not (DATA / source).exists():
            print(f"{name} is left out: {DATA / source} is absent (see CORRIE_TEST_DATA)", file=sys.stderr)
        else:
            generated = folder / (name + (".g2o" if recorded["set"] == POSE_GRAPHS else ".txt"))
            problems.append(Problem(name, recorded, DATA / source if "file" in recorded else generated))
    return problems


def generate(problem: Problem) -> None:
    if problem.path.exists():
        return
    print(f"generating {problem.name}", file=sys.stderr)
    problem.path.parent.mkdir(parents=True, exist_ok=True)
    partial = problem.path.with_suffix(".partial")
    source = [DATA / problem.recorded["tile_of"]] if "tile_of" in problem.recorded else []
    subprocess.run([sys.executable, HERE.parent / "problems.py", problem.name, partial, *source], check=True)
    partial.rename(problem.path)


def run(command: Sequence[str | Path], variables: dict[str, str], timeout: float | None = None) -> list[Figures]:
    env = os.environ | variables
    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True, timeout=timeout).stdout
    return [json.loads(line) for line in output.splitlines()]


def time_corrie(command: Sequence[str | Path], problems: list[Problem], repeats: int) -> Figures:
    """Fills in the problems' figures. Returns those of an earlier process, which found the cache empty."""
    with tempfile.TemporaryDirectory() as cache:
        variables = {"CORRIE_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        cold = run([*command, "--repeats", "0", *problems[0].operands], variables)[0]
        operands = [operand for problem in problems for operand in problem.operands]
        results = run([*command, "--repeats", str(repeats), *operands], variables)
    for problem, figures in zip(problems, results, strict=True):
        problem.corrie = figures
    return cold


def time_ceres(program: Path, problem: Problem, threads: int, repeats: int) -> Figures:
    """Tries each setting once, giving up on those that are clearly slower, and then repeats the fastest."""

    def attempt(solver: str, threaded_blas: bool, count: int, timeout: float | None) -> Figures:
        variables = {"OPENBLAS_NUM_THREADS": str(threads if threaded_blas else 1), "OMP_NUM_THREADS": str(threads)}
        try:
            return run([program, solver, str(threads), str(count), *problem.operands], variables, timeout)[0]
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            return {}

    times = {}
    timeout = 3600.0
    for setting in CERES_SETTINGS:
        began = time.monotonic()
        seconds = attempt(*setting, 1, timeout).get("seconds")
        print(f"{problem.name}: Ceres {setting}: {seconds or 'gave up'}", file=sys.stderr)
        if seconds:
            times[setting] = seconds
            timeout = min(timeout, 1.5 * (time.monotonic() - began) + 1)
    if not times:
        return {}
    fastest = min(times, key=times.__getitem__)
    return attempt(*fastest, repeats, None) | {"linear_solver": fastest[0]}


def time_caspar(programs: Path, problems: list[Problem], repeats: int) -> None:
    bundles = [problem for problem in problems if problem.recorded["set"] != POSE_GRAPHS]
    operands = [operand for problem in bundles for operand in problem.operands]
    for precision in PRECISIONS:
        program = programs / f"fit_caspar_{precision}"
        if bundles and program.exists():
            for problem, figures in zip(bundles, run([program, str(repeats), *operands], {}), strict=True):
                problem.caspar[precision] = figures


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def time_cell(figures: Figures) -> str:
    if "seconds" not in figures:
        return "never" if figures else ""
    notes = ", ".join(str(figures[key]) for key in ("iterations", "linear_solver") if key in figures)
    return f"{1e3 * figures['seconds']:,.1f} ({notes})"


def ratio_cell(ratios: Sequence[float | None]) -> str:
    """The geometric mean, if no ratio is missing."""
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{statistics.geometric_mean(known):.2f}x" if len(known) == len(ratios) else ""


def print_times(problems: list[Problem]) -> None:
    rows = [
        [p.name, f"{p.corrie['observations']:,}", time_cell(p.corrie), time_cell(p.ceres)]
        + [time_cell(p.caspar.get(precision, {})) for precision in PRECISIONS]
        + [ratio_cell([ratio]) for ratio in p.ratios()]
        for p in problems
    ]
    for name in dict.fromkeys(p.recorded["set"] for p in problems):
        members = [p.ratios() for p in problems if p.recorded["set"] == name]
        rows.append([f"**{len(members)} {name}, as a set**", *[""] * 5, *map(ratio_cell, zip(*members, strict=True))])
    solved = [p.ratios() for p in problems if "caspar_ms" in p.recorded]
    if solved:
        rows.append([f"**{len(solved)} that Caspar solves**", *[""] * 5, *map(ratio_cell, zip(*solved, strict=True))])
    print("Milliseconds to 0.1% (iterations, linear solver). A ratio is the peer's time over Corrie's.\n")
    header = ["Problem", "Observations or edges", "Corrie", "Ceres here", "Caspar here, single", "Caspar here, double"]
    print_table(
        [*header, "Against Ceres here", "Against Caspar here", "Against Ceres, H100", "Against Caspar, H100"], rows
    )


def details(problem: Problem) -> list[str]:
    c = problem.corrie
    return [
        problem.name,
        f"{c['setup_seconds'] / c['seconds']:.0%}" if "seconds" in c else "",
        str(c.get("linear_iterations", "")),
        f"{1e3 * c['final_seconds']:,.1f} ({c['final_iterations']}, {c['status']})",
        f"{c['final_cost'] / problem.recorded['best_cost'] - 1:+.4%}",
        f"{c['memory_peak'] / c['observations']:,.0f}",
        f"{c['read_bytes'] / c['read_seconds'] / 1e6:,.0f}",
    ]


def print_report(problems: list[Problem], cold: Figures) -> None:
    first = problems[0].corrie
    ceres = next((f" Ceres here is {p.ceres['version']}." for p in problems if "version" in p.ceres), "")
    print(f"Corrie on: {first['device']}, with {first['threads']} CPU threads.{ceres}\n")
    print_times(problems)
    header = ["Problem", "Set-up's share", "Linear iterations", "Whole fit, ms", "Final cost over the best"]
    print_table([*header, "Peak bytes an observation", "Reading, MB/s"], map(details, problems))
    print(
        f"Left out of the times: starting the device, {1e3 * first['start_seconds']:,.1f} ms; compiling the model, "
        f"{1e3 * cold['compile_seconds']:,.1f} ms cold and {1e3 * first['compile_seconds']:,.1f} ms cached."
    )


def main() -> None:
    catalogue = tomllib.loads((HERE / "problems.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", nargs="+", choices=catalogue, default=list(catalogue), help="problems (default: all)")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both solvers")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs, of which the median is taken")
    parser.add_argument("--no-ceres", action="store_true", help="compare with the recorded times only")
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bench/fit", help="the folder of fit_corrie")
    parser.add_argument("--problems", type=Path, default=ROOT / "build/problems", help="where generated ones are kept")
    parser.add_argument("--plot", type=Path, help="draws cost against time for Corrie and Caspar, as SVG")
    options, others = parser.parse_known_args()

    problems = choose_problems(catalogue, options.only, options.problems)
    if not problems:
        sys.exit("there is no problem to run")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(generate, reversed(problems)))

    programs = options.programs.resolve()
    flags = ["--device", options.device, "--threads", str(options.threads)]
    flags += [word for other in others for word in other.split("=", 1)]
    cold = time_corrie([programs / "fit_corrie", *flags], problems, options.repeats)
    if not options.no_ceres and (programs / "fit_ceres").exists():
        for problem in problems:
            if problem.recorded["set"] != POSE_GRAPHS:
                problem.ceres = time_ceres(programs / "fit_ceres", problem, options.threads, options.repeats)
    if options.device != "cpu":
        time_caspar(programs, problems, options.repeats)
    print_report(problems, cold)
    if options.plot:
        panels = [
            convergence.Panel(
                p.name, p.recorded["best_cost"], {"Corrie": p.corrie["history"], "Caspar": p.best_caspar["history"]}
            )
            for p in problems
            if "history" in p.corrie and "history" in p.best_caspar
        ]
        options.plot.write_text(convergence.draw(panels))


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
