#!/usr/bin/env python3
"""Measures corrie-mpi on the CPU against corrie, and prints the tables of the documentation.

memory    the peak resident size of the largest process, file reading included
scaling   seconds on 1 to 8 ranks of one thread each, and on as many threads of one process
traffic   what the busiest rank sends in one iteration
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
COUNTS = [2, 4, 8]


@dataclass(frozen=True)
class Case:
    title: str
    problem: str
    flags: tuple[str, ...]
    iterations: int | None = None

    @property
    def command(self) -> str:
        return "fit" if self.problem.startswith(("plaza", "street")) else "solve"


CG = ("--method", "cg")
LSQR = ("--method", "lsqr")
CHOLESKY = ("--method", "cholesky")
PCG = ("--linear-solver", "pcg")
CASES = {
    "memory": [
        Case("CG", "grid3d-150", CG, 10),
        Case("LSQR", "slopes-1500", LSQR, 10),
        Case("fit, PCG", "plaza-1800", (), 2),
        Case("fit, PCG and then sparse Cholesky", "street-1700", (), 5),
        Case("fit, PCG and then sparse Cholesky", "street-4000", (), 5),
        Case("Cholesky", "grid2d-1000", CHOLESKY),
    ],
    "scaling": [
        Case("CG", "grid3d-100", CG, 60),
        Case("fit", "street-1700", (), 5),
        Case("Cholesky", "grid2d-600", CHOLESKY),
        Case("LSQR", "slopes-700", LSQR, 60),
    ],
    "traffic": [
        Case("CG", "grid3d-100", CG),
        Case("LSQR", "slopes-1000", LSQR),
        Case("fit, an iteration of PCG", "street-1700", (*PCG, "--max-iterations", "3")),
    ],
}


class Runner:
    def __init__(self, tools: Path, launcher: Path, folder: Path) -> None:
        self.tools, self.launcher, self.folder = tools, launcher, folder

    def file(self, case: Case) -> Path:
        path = self.folder / f"{case.problem}.txt"
        if not path.exists():
            subprocess.run(
                [self.tools / "corrie", "generate", case.problem, "-o", path], check=True, capture_output=True
            )
        return path

    def run(self, case: Case, ranks: int, threads: int = 1, more: tuple[str, ...] = ()) -> dict[str, Any]:
        """The report, with the greatest resident size among the processes. No ranks means the plain tool."""
        tool: list[str | Path] = [self.tools / "corrie"]
        if ranks:
            tool = [self.launcher, str(ranks), self.tools / "corrie-mpi"]
        limit = ("--max-iterations", str(case.iterations)) if case.iterations else ()
        flags = [*case.flags, *limit, *more, "--device", "cpu", "--threads", str(threads), "--quiet", "--json"]
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                [*tool, case.command, self.file(case), *flags], stdout=output, stderr=subprocess.DEVNULL
            )
            _, _, usage = os.wait4(process.pid, 0)
            output.seek(0)
            report: dict[str, Any] = json.load(output)
        if report["status"] not in ("converged", "iteration_limit"):
            sys.exit(f"{case.problem}: {report['message']}")
        return {**report, "resident": usage.ru_maxrss * 1024}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: object) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def check_same(report: dict[str, Any], single: dict[str, Any]) -> None:
    key = next(key for key in ("log_determinant", "final_cost", "residual_norm") if key in single)
    if abs(report[key] / single[key] - 1) > 1e-5:
        sys.exit(f"{key} is {report[key]}, but {single[key]} in one process")


def memory(runner: Runner, cases: list[Case]) -> None:
    header("Method", "Problem", "One process, MB", *(f"Largest of {count} ranks, MB" for count in COUNTS))
    for case in cases:
        single, cells = runner.run(case, 0), []
        for count in COUNTS:
            shared = runner.run(case, count)
            check_same(shared, single)
            cells.append(f"{shared['resident'] / 1e6:,.0f} ({shared['resident'] / single['resident']:.2f})")
        row(case.title, case.problem, f"{single['resident'] / 1e6:,.0f}", *cells)


def scaling(runner: Runner, cases: list[Case]) -> None:
    header("Method", "Problem", "Phase", "1", *(f"{count} {kind}" for kind in ("ranks", "threads") for count in COUNTS))
    for case in cases:
        single = runner.run(case, 0)
        others = [runner.run(case, count) for count in COUNTS] + [runner.run(case, 0, count) for count in COUNTS]
        for report in others:
            check_same(report, single)
        for phase in ("read", "setup", "solve"):
            first = single["seconds"][phase]
            rest = (f"{r['seconds'][phase]:.3f} ({first / r['seconds'][phase]:.1f}x)" for r in others)
            row(case.title, case.problem, phase, f"{first:.3f}", *rest)


def traffic(runner: Runner, cases: list[Case]) -> None:
    """The difference between a run of two iterations and one of four leaves out the set-up."""
    header("Method", "Problem", *(f"Bytes, {count} ranks" for count in COUNTS), "Meetings")
    for case in cases:
        flag = "--max-linear-iterations" if case.command == "fit" else "--max-iterations"
        key = "linear_iterations" if case.command == "fit" else "iterations"
        cells = []
        for count in COUNTS:
            short, long = (runner.run(case, count, more=(flag, limit)) for limit in ("2", "4"))
            steps = long[key] - short[key]
            cells.append(f"{(long['bytes_sent'] - short['bytes_sent']) // steps:,}")
        row(case.title, case.problem, *cells, (long["meetings"] - short["meetings"]) // steps)


def main() -> None:
    tables = {"memory": memory, "scaling": scaling, "traffic": traffic}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", help="by default, all")
    parser.add_argument("--only", help="a problem's name")
    parser.add_argument("--tools", type=Path, default=ROOT / "build", help="the folder of corrie and corrie-mpi")
    parser.add_argument("--launcher", type=Path, default=ROOT / "tests/mpi/launch.sh", help="takes RANKS PROGRAM...")
    parser.add_argument("--problems", type=Path, help="a folder in which to keep the generated files")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(arguments.tools.resolve(), arguments.launcher.resolve(), arguments.problems or Path(scratch))
        for name in arguments.tables or tables:
            tables[name](runner, [case for case in CASES[name] if arguments.only in (None, case.problem)])


if __name__ == "__main__":
    main()
