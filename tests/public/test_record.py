"""The two promises: programs written against a release keep working, and stored files keep opening."""

import re
import shutil
import subprocess
from pathlib import Path

import corrie
import numpy as np
import pytest
from inputs import BUILD, MPI_TOOL, ROOT
from record import Survey, recorded
from survey_c import functions_in, headers

SAME_TYPE = "__builtin_types_compatible_p(__typeof__({}), {})"


@pytest.fixture(scope="module")
def survey(files, tmp_path_factory):
    return Survey(shutil.copytree(files, tmp_path_factory.mktemp("survey") / "files"))


def test_all_that_is_recorded_still_holds(survey):
    broken = survey.broken(recorded())
    assert not broken, "programs may rely on these:\n" + "\n".join(broken)


def test_all_that_is_public_is_recorded(survey):
    new = survey.unrecorded(recorded())
    assert not new, "if these are here to stay, run tests/public/record.py:\n" + "\n".join(new)


def test_no_struct_that_callers_make_has_padding_at_its_end(survey):
    assert not [line for line in survey.lines if line.startswith("end-padding")]


def conditions_of(line):
    """What a line of the record says, in C."""
    match line.split(" ", 2):
        case ["function" | "callback", name, kind]:
            yield SAME_TYPE.format(name, kind)
        case ["constant", name, value]:
            yield f"{name} == {value}"
        case ["enum", name]:
            yield f"sizeof({name}) == 4"
        case ["sizeof", name, size]:
            yield f"sizeof({name}) == {size}"
        case ["member", name, rest]:
            (struct, member), (offset, kind) = name.split("."), rest.split(" ", 1)
            yield f"offsetof({struct}, {member}) == {offset}"
            yield SAME_TYPE.format(f"(({struct} *)0)->{member}", kind)


def test_the_compiler_agrees_with_the_record(header_flags):
    checks = [f'_Static_assert({condition}, "{line}");' for line in recorded() for condition in conditions_of(line)]
    assert len(checks) > 800
    command = ["cc", "-std=c11", "-fsyntax-only", *header_flags, "-xc", "-"]
    done = subprocess.run(
        command, input="\n".join(["#include <corrie/mpi.h>", *checks]), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("library", "header"), [("libcorrie", 0), ("libcorrie_mpi", 1)])
def test_a_library_exports_what_its_header_declares_and_nothing_else(library, header):
    if header and not MPI_TOOL.exists():
        pytest.skip("the build has no MPI")
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / f"{library}.so"], text=True)
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert exported - {"corrie_private_bridge"} == set(functions_in(headers()[header]))  # which is for libcorrie_mpi


def keys_in_the_manual():
    """The quoted names in each column of a table whose heading speaks of keys."""
    for page in (ROOT / "docs").glob("*.md"):
        for table in re.findall(r"(?:^\|.*\n)+", page.read_text(), re.MULTILINE):
            for heading, *cells in zip(*(re.split(r"(?<!\\)\|", row) for row in table.splitlines()), strict=False):
                if re.match(r" (Key $|JSON key)", heading):
                    yield from re.findall(r"`(\w+)`", " ".join(cells))


def test_the_json_keys_that_the_manual_lists_are_recorded():
    listed = set(keys_in_the_manual())
    assert len(listed) > 70
    assert listed <= set(re.findall(r"json \S*\.(\w+) ", "\n".join(recorded())))


def test_a_stored_model_keeps_its_meaning():
    rng = np.random.default_rng(1)
    model = corrie.Model(Path(__file__).with_name("stored-0.1.corrie"))
    tables = {"scale": 2.0}
    for name, table in model.tables.items():
        rows = tuple([0] if argument.table else np.ones((1, argument.columns)) for argument in table.arguments)
        tables[name] = rows or rng.uniform(0.2, 0.8, (1, table.components))
    problem = corrie.Problem(model, tables, device="cpu")
    for name in (name for name, table in model.tables.items() if table.arguments):
        np.testing.assert_allclose(problem.residuals(name), 0, atol=1e-12, err_msg=name)
