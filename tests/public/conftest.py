import os
import shutil
import subprocess

import pytest

os.environ.setdefault("OMP_WAIT_POLICY", "passive")

from inputs import MPI_TOOL, ROOT, write_files


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CORRIE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_files(folder)
    return folder


@pytest.fixture
def among_files(files, tmp_path, monkeypatch):
    """Works in a copy of the examples' files."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))


@pytest.fixture(scope="session")
def header_flags(tmp_path_factory):
    """Compiler flags for the public headers. Where there is no MPI, one type stands in for it."""
    if MPI_TOOL.exists() and shutil.which("pkg-config"):
        found = subprocess.run(["pkg-config", "--cflags", "mpi-c"], capture_output=True, text=True)
        if found.returncode == 0:
            return [f"-I{ROOT}/include", *found.stdout.split()]
    folder = tmp_path_factory.mktemp("mpi")
    (folder / "mpi.h").write_text("typedef struct communicator *MPI_Comm;\nextern MPI_Comm MPI_COMM_WORLD;\n")
    return [f"-I{ROOT}/include", f"-I{folder}"]
