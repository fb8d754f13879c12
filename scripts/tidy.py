#!/usr/bin/env python3
"""Runs clang-tidy on each C file that a configured build compiles, and prints only the findings.

usage: tidy.py BUILD_FOLDER JOBS
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def written_c_files(build: Path) -> list[Path]:
    """Largest first, so that the jobs end together. Generated files are left out."""
    compiled = {Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())}
    written = [path for path in compiled if path.suffix == ".c" and not path.resolve().is_relative_to(build)]
    return sorted(written, key=lambda path: -path.stat().st_size)


def is_clean(build: Path, path: Path) -> bool:
    result = subprocess.run(["clang-tidy", "--quiet", "-p", build, path], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main(build: Path, jobs: int) -> int:
    with ThreadPoolExecutor(jobs) as pool:
        clean = list(pool.map(lambda path: is_clean(build, path), written_c_files(build)))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
