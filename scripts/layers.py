#!/usr/bin/env python3
"""Checks that a folder of src/ includes only those above it in docs/architecture.md, and the tools none of them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def faults(layers: list[str]) -> Iterator[str]:
    for folder in sorted((ROOT / "src").iterdir()):
        if folder.name not in layers:
            yield f"docs/architecture.md lacks src/{folder.name}"
    ranks = {f"src/{layer}": rank for rank, layer in enumerate(layers)} | {"cli": -1, "examples": -1, "python": -1}
    for name, rank in ranks.items():
        for path in sorted((ROOT / name).rglob("*.[chi]*")):
            for used in re.findall(r'^#include "(\w+)/', path.read_text(errors="replace"), re.MULTILINE):
                if used in layers[rank + 1 :]:
                    yield f"{path.relative_to(ROOT)} must not include from src/{used}"


if __name__ == "__main__":
    manual = (ROOT / "docs" / "architecture.md").read_text()
    sys.exit("\n".join(faults(re.findall(r"^\| `src/(\w+)` \|", manual, re.MULTILINE))) or None)
