"""Installs the build in CORRIE_BUILD, by default build/."""

import os

import pytest
from commands import ROOT, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / os.environ.get("CORRIE_BUILD", "build"), "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def library(prefix):
    return next(prefix.rglob("libcorrie.so"))
