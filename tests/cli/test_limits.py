"""Each limit that the manual states is refused by name, within 2 GB and a few seconds of CPU.

Limits that only gigabytes of input can reach are in tests/abuse/test_limits.c, which only claims its sizes.
"""

import bz2
import gzip
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from support import TOOL, corrie

MARKET = "%%MatrixMarket matrix "
VARIABLE = "variable v: real\n"
NIST = "NIST/ITL StRD\n  Starting Values\nModel: Made Up\n  {count} Parameters\n{model}  y = b1 * x + e\n"
NIST_END = (
    "  Starting values\n  Start 1\n{parameters}Residual Sum of Squares: 1\nNumber of Observations: 1\nData: {columns}\n"
)


@pytest.fixture(scope="module")
def capped():
    """AddressSanitizer reserves terabytes of addresses, so it cannot run under the cap."""
    if b"__asan_init" in TOOL.read_bytes():
        pytest.skip("the tool is sanitized")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return lambda *arguments, exits=2: corrie(*arguments, "--threads=2", exits=exits, preexec_fn=cap)


def residual(body, arguments="a: v"):
    return f"{VARIABLE}residual r({arguments}) {{ return {body} }}\n"


def repeated(count, text, between=""):
    return between.join(text.format(k=k, next=k + 1) for k in range(count))


def npy(shape, padding=0):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}{' ' * padding}\n".encode()
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header + bytes(8)


def nist(count=1, model="", columns="y x"):
    parameters = repeated(count, "  b{next} = 1 2 3 4\n")
    return NIST.format(count=count, model=model) + NIST_END.format(parameters=parameters, columns=columns) + "1 2\n"


FILES = {
    "gzip bomb": (lambda: gzip.compress(b"0 " * 2**22) * 40, "max-file-size"),
    "bzip2 bomb": (lambda: bz2.compress(bytes(2**23)) * 1000, "max-file-size"),
    "rows": (lambda: f"{MARKET}coordinate real general\n{2**31} 1 1\n1 1 1\n", "limit"),
    "columns": (lambda: f"{MARKET}array real general\n1 {2**31}\n1\n", "limit"),
    "entries": (lambda: f"{MARKET}coordinate real general\n2000000 2000000 {10**12}\n1 1 1\n", "cut off"),
    "dense entries": (lambda: f"{MARKET}array real general\n2000000000 2000000000\n1\n", "cut off"),
    "Harwell-Boeing rows": (lambda: f"t\n1 1 1 1\nRUA {2**31} 9 1\n(1I9) (1I9) (1I9)\n1\n", "limit"),
    "npy dimension": (lambda: npy((2**31,)), "limit"),
    "npy elements": (lambda: npy((2**30, 2**30)), "cut off"),
    "npy header": (lambda: npy((1,), 2**21), "limit"),
    "table columns": (lambda: ("1," * 2**20 + "1\n") * 2, "limit"),
    "NIST parameters": (lambda: nist(count=1001), "1000"),
    "NIST columns": (lambda: nist(columns=repeated(1001, "c{k}", " ")), "1000"),
    "NIST constants": (lambda: nist(model=repeated(17, "  c{k} = 1\n")), "at most 16"),
    "vertex id": (lambda: f"VERTEX_SE2 {2**63} 0 0 0\n", "below 2^63"),
    "NIST model": (lambda: nist(model="  y = b1 +\n" + "  b1 * x +\n" * 10000), "65536"),
}
BUNDLES = {
    "cameras": (f"{2**31} 1 1\n0 0 1 1\n", "limit"),
    "points": (f"1 {2**31} 1\n0 0 1 1\n", "limit"),
    "observations": (f"1 1 {2**31}\n0 0 1 1\n", "limit"),
    "promised observations": ("2000000000 2000000000 2000000000\n0 0 1 1\n", "cut off"),
}
MODELS = {
    "text": (VARIABLE + "#" * 2**20, "at most 1048576"),
    "name": (f"variable {'v' * 201}: real", "at most 200"),
    "declarations": (repeated(1001, "function f{k}(x: real) {{ return x }}\n"), "at most 1000"),
    "variable tables": (repeated(65, "variable v{k}: real\n"), "at most 64"),
    "residual tables": (VARIABLE + repeated(65, "residual r{k}(a: v) {{ return a }}\n"), "at most 64"),
    "constants": ("constant c: real[1025]\n" + residual("a"), "at most 1024"),
    "variable": ("variable v: real[65]", "at most 64"),
    "residual": (residual(f"[{repeated(65, 'a', ',')}]"), "at most 64"),
    "value": (residual("a", "a: v, d: real[1000000000]"), "at most 4096"),
    "arguments": (residual("d0", repeated(1101, "d{k}: real", ",")), "at most 1100"),
    "variable arguments": (residual("a0", repeated(17, "a{k}: v", ",")), "at most 16"),
    "data": (residual("a", "a: v, d: real[1025]"), "at most 1024"),
    "nesting": (residual("(" * 10**5 + "a" + ")" * 10**5), "at most 100"),
    "calls": (
        "function f0(x: real) { return x }\n"
        + repeated(900, "function f{next}(x: real) {{ return f{k}(x) }}\n")
        + residual("f900(a)"),
        "nested at most",
    ),
    "index": (residual("sum(a for i in 0:2000000000)"), "at most 1e9"),
    "operations": (residual("sum(sin(a + i) for i in 0:1000000000)"), "operations"),
    "steps": (
        "function f0(x: real) { return x }\n"
        + repeated(60, "function f{next}(x: real) {{ return f{k}(f{k}(x)) }}\n")
        + residual("f60(a)"),
        "steps",
    ),
}


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize("limit", FILES)
def test_a_file_past_a_limit(capped, limit):
    make, said = FILES[limit]
    assert said in capped("info", saved("input", make()))["message"]


@pytest.mark.parametrize("limit", BUNDLES)
def test_a_bundle_past_a_limit(capped, limit):
    content, said = BUNDLES[limit]
    assert said in capped("fit", saved("scene.txt", content))["message"]


@pytest.mark.parametrize("limit", MODELS)
def test_a_model_past_a_limit(capped, limit):
    text, said = MODELS[limit]
    report = capped("fit", saved("model.corrie", text), "v=" + saved("v.csv", "1\n"), "r=" + saved("r.csv", "0\n"))
    assert report["status"] == "too_large"
    assert said in report["message"]


def test_a_formula_past_its_limits(capped):
    table = saved("wide.csv", repeated(1025, "c{k}", ",") + "\n" + repeated(1025, "1", ",") + "\n")
    formula = "c0 ~ " + repeated(65, "p{k}", "+")
    assert "at most 64" in capped("fit", formula, table, "--start", repeated(65, "p{k}=1", ","))["message"]
    formula = f"0 ~ p * sum([{repeated(1025, 'c{k}', ',')}])"
    assert "at most 1024" in capped("fit", formula, table, "--start", "p=1")["message"]


@pytest.mark.parametrize(
    ("family", "most", "output"),
    [
        ("plaza", 500_000, "out.txt"),
        ("street", 3_000_000, "out.txt"),
        ("sphere", 13_000, "out.g2o"),
        ("grid2d", 46_340, "out.mtx"),
        ("grid3d", 1290, "out.mtx"),
        ("solid", 894, "out.mtx"),
        ("slopes", 32_000, "out.mtx"),
        ("rays", 20_000, "out.mtx"),
    ],
)
def test_a_generated_problem_past_its_limit_or_the_memory(capped, family, most, output):
    assert capped("generate", f"{family}-{most + 1}", "-o", output)["status"] == "too_large"
    assert capped("generate", f"{family}-{most}", "-o", output, exits=3)["status"] == "out_of_memory"


def test_a_sparse_file_as_a_huge_table(capped, a_file):
    b = saved("b.mtx", f"{MARKET}coordinate real general\n100000 100000 1\n1 1 1\n")
    assert capped("solve", a_file, b)["status"] == "too_large"


@pytest.mark.parametrize("command", ["info", "solve", "invert"])
def test_a_matrix_within_the_limits_but_past_the_memory(capped, command):
    a = saved("A.mtx", f"{MARKET}coordinate real general\n2000000000 2000000000 1\n1 1 1\n")
    assert capped(command, a, "--device=cpu", exits=(2, 3))["status"] in ("out_of_memory", "too_large")


@pytest.mark.parametrize(
    ("command", "flag", "most"),
    [("solve", "--block-size", 32), ("solve", "--restart", 1000), ("minimize", "--max-pairs", 20000)],
)
def test_an_option_past_its_limit(capped, command, flag, most):
    assert f"to {most}" in capped(command, "absent", flag, str(most + 1))["message"]


def arrow(order):
    """Its first row and column are full, so in this order its factors are dense."""
    edge = sp.coo_array((np.ones(order), (np.zeros(order, int), np.arange(order))), (order, order))
    scipy.io.mmwrite("A.mtx", edge + edge.T + order * sp.eye(order), symmetry="symmetric")
    return "A.mtx"


def test_a_qr_factor_past_its_limit(capped):
    assert (
        "QR's limit" in capped("solve", arrow(50_000), "--method=qr", "--ordering=natural", "--device=cpu")["message"]
    )


def test_a_cholesky_factor_past_its_limit(capped):
    """Only a machine with terabytes has the memory to come as far as the limit."""
    report = capped("solve", arrow(600_000), "--method=cholesky", "--ordering=natural", "--device=cpu", exits=(2, 3))
    assert report["status"] in ("out_of_memory", "too_large")


def zeros(rows, cols=1):
    return np.zeros((rows, cols), np.uint8)


def operands(model, **tables):
    for name, table in tables.items():
        np.save(f"{name}.npy", table)
    return saved("m.corrie", model), *(f"{name}={name}.npy" for name in tables), "--device=cpu"


@pytest.mark.parametrize(
    ("command", "flag", "most"), [("fit", "--linear-solver=dense-qr", 128), ("minimize", "--method=bfgs", 20000)]
)
def test_a_dense_method_past_its_unknowns(capped, command, flag, most):
    problem = operands(residual("a - 1"), v=zeros(most + 1), r=np.arange(most + 1))
    assert f"at most {most}" in capped(command, *problem, flag)["message"]


@pytest.mark.parametrize("solver", ["lsmr", "sparse-qr"])
def test_a_jacobian_past_its_entries(capped, solver):
    model = "variable v: real[64]; residual r(a: v) { return a + sum(a) - 1 }"
    problem = operands(model, v=zeros(1, 64), r=zeros(2**19 + 1))
    assert "2^31" in capped("fit", *problem, "--linear-solver", solver)["message"]


def test_a_schur_complement_past_its_products(capped):
    model = "variable c: real; variable p: real; residual r(a: c, b: p) { return a * b - 1 }"
    rows = np.arange(1_000_000, dtype=np.int32)
    problem = operands(model, c=zeros(2) + 2, p=zeros(301) + 1, r=np.c_[rows % 2, rows % 301])
    assert "2^30" in capped("fit", *problem, "--linear-solver=dense-cholesky")["message"]


def test_a_covariance_past_its_entries(capped):
    """Under the cap, memory may run out first."""
    arguments, terms = repeated(16, "a{k}: v", ","), repeated(16, "a{k}", "+")
    model = f"variable v: real[64]; residual r({arguments}) {{ return sum({terms}) }}"
    rows = np.arange(16 * 4100).reshape(-1, 16)
    report = capped("fit", *operands(model, v=zeros(rows.size, 64), r=rows), "--standard-errors=e.npy", exits=(2, 3))
    assert report["status"] in ("out_of_memory", "too_large")
