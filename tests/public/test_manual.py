"""The examples in the README and docs/*.md. Commands, Python and models are run, and C is compiled.

An example may use the files and names in inputs.py, and the C variables below.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import corrie
import numpy as np
import pytest
from inputs import BUILD, LAUNCH, MPI_TOOL, NIST_FILE, ROOT, python_names

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\S*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
MODEL = re.compile(r"^variable \w+:", re.MULTILINE)
TOOL_COMMAND = re.compile(r"(^|[ /])corrie(-mpi)? (fit|minimize|solve|invert|info|generate|devices|--)")
LAUNCHER = re.compile(r"\bmpi(run|exec) .*?(?=\S*corrie-mpi )")
C_FUNCTION = re.compile(r"^static .*?^}\n", re.DOTALL | re.MULTILINE)

# Each example is the body of a function, so its own declarations hide these.
C_VARIABLES = """
corrie_context *context; corrie_matrix *matrix; corrie_solver *solver; corrie_model *model; corrie_problem *problem;
corrie_file *file; corrie_table *table; corrie_pose_graph *graph;
corrie_array b, x, new_values, cameras, points, arguments[3];
double *values, *entries, *rhs, *solution, *sigma; int32_t *row_offsets, *col_indices, *order;
int64_t n, count, point_count; const char *text;
"""
C_PAGE_VARIABLES = {
    "mpi.md": "corrie_array offsets, cols, values, own_b, own_x, all_cameras, own_points, own_observations[3];"
    "int64_t own_rows, all_cols;"
}


def blocks(page, language):
    """Each block's first line number, and its text."""
    text = page.read_text()
    return [
        (text.count("\n", 0, block.start(2)) + 1, block[2])
        for block in BLOCK.finditer(text)
        if language == ("model" if not block[1] and MODEL.search(block[2]) else block[1])
    ]


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)], ids=lambda p: p.name)


def test_every_block_is_of_a_known_kind():
    """Blocks of c++ are other libraries' code, and tests/install does what those of cmake say."""
    for page in PAGES:
        found = BLOCK.findall(page.read_text())
        assert 2 * len(found) == page.read_text().count("```"), page
        assert {language for language, _ in found} <= {"", "sh", "python", "c", "c++", "cmake", "json"}, page
        assert not any(TOOL_COMMAND.search(text) for language, text in found if not language), page


@pages_with("sh")
def test_commands_succeed(page, among_files):
    Path("build").symlink_to(BUILD)
    environment = os.environ | {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
    lines = [line for _, text in blocks(page, "sh") for line in text.replace("\\\n", " ").splitlines()]
    lacking = [need.name for need in (MPI_TOOL, NIST_FILE) if not need.exists()]
    for line in filter(TOOL_COMMAND.search, lines):
        if any(name in line for name in lacking):
            continue
        command = ["bash", "-o", "pipefail", "-c", LAUNCHER.sub(f"{shlex.quote(str(LAUNCH))} 2 ", line)]
        done = subprocess.run(command, env=environment, input="", capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, f"{line}\n{done.stderr[-2000:]}"


@pages_with("python")
@pytest.mark.filterwarnings("error::corrie.ConvergenceWarning", "error::corrie.ConditionWarning")
def test_python_runs(page, among_files):
    names = python_names()
    for line, text in blocks(page, "python"):
        exec(compile("\n" * (line - 1) + text, page, "exec"), names)
        assert "result" not in names or names["result"].success, f"{page}:{line}"


@pages_with("model")
def test_models_give_a_cost(page):
    def row(columns):
        return np.random.default_rng(columns).uniform(0.5, 1.5, (1, columns))

    for line, text in blocks(page, "model"):
        model = corrie.Model("\n" * (line - 1) + text, page.name)
        tables = {name: row(constant.components) for name, constant in model.constants.items()}
        for name, table in model.tables.items():
            arguments = tuple(row(argument.columns) if not argument.table else [0] for argument in table.arguments)
            tables[name] = arguments or row(table.components)
        assert np.isfinite(corrie.Problem(model, tables, device="cpu").cost())


@pages_with("c")
def test_c_compiles(page, header_flags):
    source = ["#include <math.h>", "#include <stdio.h>", "#include <corrie/mpi.h>", C_VARIABLES]
    for line, text in blocks(page, "c"):
        place = f'#line {line} "{page}"\n'
        body = C_FUNCTION.sub(lambda function: "\n" * function[0].count("\n"), text)
        topic = "fit" if "corrie_fit(" in text else "solver"
        given = f"corrie_{topic}_options options; corrie_{topic}_report report; {C_PAGE_VARIABLES.get(page.name, '')}"
        source += [place, *C_FUNCTION.findall(text), f"void example_{line}(void) {{ {given} {{\n{place}{body}}} }}"]
    command = ["cc", "-std=c11", "-fsyntax-only", "-Wall", "-Wno-unused", "-Werror", *header_flags, "-xc", "-"]
    done = subprocess.run(command, input="\n".join(source), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
