import os

import pytest
import scipy.io
from support import corrie, grid_matrix, small_scene


def pytest_runtest_setup(item):
    if item.get_closest_marker("large") and os.environ.get("CORRIE_TEST_QUICK", "0") not in ("", "0"):
        pytest.skip("CORRIE_TEST_QUICK is set")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CORRIE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def has_gpu():
    return len(corrie("devices")["devices"]) > 1


@pytest.fixture(params=["cpu", "cuda"])
def device(request, has_gpu):
    """The flag that picks each back end in turn."""
    if request.param == "cuda" and not has_gpu:
        pytest.skip("there is no GPU")
    return f"--device={request.param}"


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    return small_scene().write(tmp_path_factory.mktemp("scene") / "scene.txt")


@pytest.fixture(scope="session")
def a():
    return grid_matrix(9)


@pytest.fixture(scope="session")
def a_file(a, tmp_path_factory):
    path = tmp_path_factory.mktemp("matrix") / "A.mtx"
    scipy.io.mmwrite(path, a, symmetry="symmetric")
    return path
