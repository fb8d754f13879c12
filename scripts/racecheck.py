#!/usr/bin/env python3
"""Runs compute-sanitizer's racecheck over the GPU tests, one test to a process.

The tool spends milliseconds on each launch that it checks, and it finds hazards only in shared memory. So the library's
kernels that use none are left out. Kernels that are compiled from models are all checked.
"""

import argparse
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

# Its lanes poll volatile words on purpose; src/triangular/lanes_solve.cu says why that is sound.
POLLING_KERNEL = "solve_kernel"
# It holds up a stream, which the sanitizer waits for.
BLOCKING_TEST = "keeps_to_its_stream"
SHARED_INSTRUCTION = re.compile(r"\b(LDS|STS|ATOMS|LDSM|STSM|LDGSTS|UBLKCP)\b|SR_SWIN")


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def kernels_without_shared_memory(program: str) -> set[str]:
    """Files may have kernels of one name, so a name counts only if none of them declares or touches any."""
    declared = re.findall(r"Function (\S+):\n.*SHARED:(\d+)", output_of("cuobjdump", "-res-usage", program))
    _, *pieces = re.split(r"Function : (\S+)", output_of("cuobjdump", "-sass", program))
    touching = {name for name, code in zip(pieces[::2], pieces[1::2], strict=True) if SHARED_INSTRUCTION.search(code)}
    return {name for name, _ in declared} - {name for name, size in declared if int(size)} - touching


def tests_of(program: str, suites: list[str]) -> list[str]:
    """SUITE/TEST for each test that passes in a plain run, which also fills the cache of compiled models."""
    _, *pieces = re.split(r"(?m)^(\w+) on cuda$", output_of(program, "--backend", "cuda", *suites))
    return [
        f"{suite}/{test}"
        for suite, log in zip(pieces[::2], pieces[1::2], strict=True)
        for test in re.findall(r"OK \] (\w+)", log)
        if test != BLOCKING_TEST
    ]


def check(sanitizer: list[str], program: str, name: str) -> bool:
    suite, test = name.split("/")
    start = time.monotonic()
    try:
        log = output_of(*sanitizer, program, "--backend", "cuda", "--only", test, suite)
        is_clean = f"OK ] {test}" in log
    except subprocess.CalledProcessError as failure:
        log, is_clean = failure.output, False
    verdict = f"{'clean' if is_clean else 'FAILED'} {name} ({time.monotonic() - start:.0f} s)\n"
    print(verdict + ("" if is_clean else log), end="", flush=True)
    return is_clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="corrie_tests, built with CUDA")
    parser.add_argument("names", nargs="*", metavar="SUITE[/TEST]", help="default: all")
    parser.add_argument("--jobs", type=int, default=8, help="processes at once (default: 8)")
    arguments = parser.parse_args()
    tests = [name for name in arguments.names if "/" in name]
    suites = [name for name in arguments.names if "/" not in name]
    if suites or not tests:
        tests += tests_of(arguments.program, suites)
    if not tests:
        sys.exit("no test ran on a GPU")
    sanitizer = ["compute-sanitizer", "--tool", "racecheck", "--error-exitcode", "1"]
    sanitizer += ["--kernel-name-exclude", f"kns={POLLING_KERNEL}"]
    for kernel in sorted(kernels_without_shared_memory(arguments.program)):
        sanitizer += ["--kernel-name-exclude", f"kne={kernel}"]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = sum(pool.map(lambda name: check(sanitizer, arguments.program, name), tests))
    print(f"{clean} of {len(tests)} tests are clean")
    return int(clean < len(tests))


if __name__ == "__main__":
    sys.exit(main())
