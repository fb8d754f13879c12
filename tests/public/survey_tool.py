"""The command line, as lines of the record: the flags that help lists, and the JSON keys of sample runs."""

import json
import re
import shlex
import subprocess

from inputs import LAUNCH, MPI_TOOL, NIST_FILE, TOOL

FLAG = re.compile(r"^  (?:(?P<short>-\w), )?(?P<name>--[\w-]+)(?: (?P<value>\S+))?", re.MULTILINE)
NESTED = {"seconds", "history", "devices"}  # the keys inside other objects are the user's names
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "object"}

# Between them they give every key. They read the files of inputs.py.
SAMPLES = [
    "fit scene.txt -o out.txt --max-iterations 2",
    "fit map.g2o --skip-unknown-tags",
    "fit 'y ~ b1*(1-exp(-b2*x))' data.csv --start b1=500,b2=1e-4",
    "fit 'y ~ (a+b)*x' data.csv --start a=1,b=1",
    "fit upwind.corrie u=start.csv cell=cells.csv --fix u[0] --equations",
    "minimize 'y ~ a*x' data.csv --start a=1 -o out.csv",
    "minimize plate.corrie height=start.npy cell=cells.npy load=0.5 --max-iterations 1",
    *(f"solve A.mtx --method {method} -o out.mtx" for method in ("cholesky", "lsmr", "qr")),
    "solve A.mtx --method cg --preconditioner ic0",
    "solve A.mtx --method triangular --triangle lower",
    "solve A.mtx --method cholesky --shift -1000",
    "invert A.mtx -o out.mtx",
    "invert zero.txt",
    *(f"info {name}" for name in ("A.mtx", "data.csv", "scene.txt", "map.g2o", "plate.corrie")),
]


def output_of(command, folder=None):
    return subprocess.run(command, cwd=folder, input="", capture_output=True, text=True, timeout=600).stdout


def flags_of(tool, command):
    for flag in FLAG.finditer(output_of([*tool, command, "--help"])):
        yield f"{command} {flag['name']}" + " VALUE" * bool(flag["value"])
        if flag["short"]:
            yield f"{command} {flag['short']}"
        if "|" in (flag["value"] or ""):
            yield from (f"{command} {flag['name']}={choice}" for choice in flag["value"].split("|"))


def keys_in(value, path):
    for item in value if isinstance(value, list) else [value]:
        for key, inner in item.items():
            if inner is not None:
                yield f"{path}.{key} {JSON_TYPES[type(inner)]}"
            if key in NESTED and isinstance(inner, list | dict):
                yield from keys_in(inner, f"{path}.{key}")


def keys_of(tool, sample, folder):
    words = shlex.split(sample)
    return list(keys_in(json.loads(output_of([*tool, *words, "--json"], folder)), words[0]))


def common_lines(folder):
    commands = re.findall(r"^  corrie (\w+)", output_of([TOOL, "--help"]), re.MULTILINE)
    yield from (f"flag {flag}" for command in commands for flag in flags_of([TOOL], command))
    (folder / "zero.txt").write_text("0 0\n0 0\n")
    generations = [f"generate {name} -o out" for name in ("plaza-2", "sphere-2", "grid2d-2")]
    for sample in [*(f"{sample} --device cpu" for sample in SAMPLES), *generations, "--version"]:
        yield from (f"json {key}" for key in keys_of([TOOL], sample, folder))


def mpi_lines(folder):
    tool = [LAUNCH, "2", MPI_TOOL]
    for command, operand in (("solve", "A.mtx"), ("fit", "map.g2o")):
        yield from (f"flag {flag}" for flag in flags_of(tool, command))
        yield from (f"json {key}" for key in keys_of(tool, f"{command} {operand} --device cpu", folder))


def lines(folder):
    """The lines that every machine gives, and those of each condition that this one meets."""
    devices = [f"json {key}" for key in keys_of([TOOL], "devices", folder)]
    of_gpu = [line for line in devices if re.search(r"\.(name|memory_bytes|compute_capability|multiprocessors) ", line)]
    of_no_gpu = [line for line in devices if ".no_gpu_reason " in line]
    common = [*common_lines(folder), *(line for line in devices if line not in of_gpu + of_no_gpu)]
    conditional = {"gpu": of_gpu} if of_gpu else {"no-gpu": of_no_gpu}
    if MPI_TOOL.exists():
        conditional["mpi"] = list(mpi_lines(folder))
    if NIST_FILE.exists():
        conditional["data"] = [f"json {key}" for key in keys_of([TOOL], f"info {NIST_FILE.name}", folder)]
    return common, {
        condition: [line for line in found if line not in common] for condition, found in conditional.items()
    }
