"""Uses the installed build from outside the checkout."""

import shutil

import pytest
from commands import ROOT, run

STRICT = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror"]


@pytest.fixture(scope="module")
def version(library):
    return library.resolve().name.removeprefix("libcorrie.so.")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(ROOT / "tests/install/program", tmp_path / "program")


def test_find_package(prefix, project, version):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    assert run(project / "build/program") == f"{version} 1 2\n"


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-std=c++11", "-xc++"]], ids=["c99", "c++"])
def test_pkg_config(library, project, version, compiler):
    path = library.parent / "pkgconfig"
    assert run("pkg-config", "--modversion", "corrie", PKG_CONFIG_PATH=path).strip() == version
    flags = run("pkg-config", "--cflags", "--libs", "corrie", PKG_CONFIG_PATH=path).split()
    run(*compiler, *STRICT, "program.c", *flags, "-o", "program", cwd=project)
    assert run(project / "program", LD_LIBRARY_PATH=library.parent) == f"{version} 1 2\n"


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-xc"], ["c++", "-std=c++11", "-xc++"]], ids=["c99", "c++"])
def test_each_header_stands_alone(prefix, compiler):
    headers = sorted(path for path in (prefix / "include/corrie").iterdir() if path.name != "mpi.h")
    assert {path.name for path in headers} == {path.name for path in (ROOT / "include/corrie").iterdir()} - {"mpi.h"}
    run(*compiler, *STRICT, "-fsyntax-only", f"-I{prefix}/include", *headers)


def test_the_soname_the_symbols_and_the_libraries_needed(library, version):
    dynamic = run("readelf", "-d", library)
    assert f"[libcorrie.so.{version.split('.')[0]}]" in dynamic
    assert not any(name in dynamic for name in ("libcuda", "libcublas", "libnvrtc", "RUNPATH", "RPATH"))
    symbols = [line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()]
    assert "corrie_fit" in symbols
    assert [name for name in symbols if not name.startswith("corrie_")] == []


def test_the_tool_and_the_models(prefix, version):
    assert version in run(prefix / "bin/corrie", "--version")
    assert (prefix / "share/corrie/models/bal.corrie").read_text() == (ROOT / "models/bal.corrie").read_text()


def test_a_missing_library_is_named_with_its_package(tmp_path):
    hidden = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    complaint = run("cmake", "-S", ROOT, "-B", tmp_path, "-DCORRIE_CUDA=OFF", *hidden, status=1)
    assert all(word in complaint for word in ("zlib.h", "bzlib.h", "zlib1g-dev", "libbz2-dev", "bzip2-devel"))
