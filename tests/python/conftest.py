import os

import pytest

os.environ.setdefault("OMP_WAIT_POLICY", "passive")

from libraries import LIBRARIES, Library, has_gpu


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CORRIE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not has_gpu():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture(params=LIBRARIES)
def library(request):
    """Each array library on each device."""
    return Library(*request.param.split("-"))
