"""The optional library for several ranks, as it is installed; and a build without it."""

import pytest
from commands import ROOT, run

LAUNCH = ROOT / "tests/mpi/launch.sh"
EXAMPLE = ROOT / "examples/mpi/poisson.c"


@pytest.fixture(scope="module")
def mpi_library(library):
    path = library.with_name("libcorrie_mpi.so")
    if not path.exists():
        pytest.skip("the build has no MPI")
    return path


def test_only_the_optional_library_needs_mpi(prefix, library, mpi_library):
    assert "libmpi" not in run("readelf", "-d", library, prefix / "bin/corrie")
    assert "[libcorrie.so." in run("readelf", "-d", mpi_library)
    symbols = [line.split()[-1] for line in run("nm", "-D", "--defined-only", mpi_library).splitlines()]
    assert "corrie_mpi_context_create" in symbols
    assert [name for name in symbols if not name.startswith("corrie_mpi_")] == []
    assert "corrie " in run(LAUNCH, "2", prefix / "bin/corrie-mpi", "--version")


def test_find_package(prefix, mpi_library, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(poisson C)\nfind_package(Corrie REQUIRED COMPONENTS mpi)\n"
        f"add_executable(poisson {EXAMPLE})\ntarget_link_libraries(poisson PRIVATE Corrie::mpi m)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert "Cholesky" in run(LAUNCH, "2", tmp_path / "build/poisson", "10")


def test_pkg_config(mpi_library, tmp_path):
    flags = run(
        "pkg-config", "--cflags", "--libs", "corrie-mpi", PKG_CONFIG_PATH=mpi_library.parent / "pkgconfig"
    ).split()
    run("mpicc", "-std=c99", "-Wall", "-pedantic-errors", EXAMPLE, *flags, "-lm", "-o", tmp_path / "poisson")


def test_a_build_without_mpi_says_so(tmp_path):
    hidden = ["-DCORRIE_CUDA=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"]
    assert "MPI was not found" in run("cmake", "-S", ROOT, "-B", tmp_path, *hidden)
    assert "libopenmpi-dev" in run("cmake", "-S", ROOT, "-B", tmp_path, "-DCORRIE_MPI=ON", status=1)
