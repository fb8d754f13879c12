"""Finds NVRTC in NVIDIA's pip packages. The `corrie` command runs this file alone."""

import os
import sys
from pathlib import Path

_FOLDERS = ("cu13/lib", "cuda_nvrtc/lib")  # of CUDA 13 and 12


def announce_libraries() -> None:
    """Appends the packages' folders to CORRIE_LIBRARY_PATH, where the C library looks when it first needs NVRTC."""
    known = [folder for folder in os.environ.get("CORRIE_LIBRARY_PATH", "").split(":") if folder]
    candidates = (Path(root, "nvidia", folder) for root in sys.path for folder in _FOLDERS)
    found = [str(path) for path in candidates if path.is_absolute() and os.access(path, os.X_OK)]
    if found:
        os.environ["CORRIE_LIBRARY_PATH"] = ":".join(dict.fromkeys(known + found))
