#!/usr/bin/env python3
"""Has SymForce write Caspar's solver for bundle adjustment, with the camera and accessors of its own BAL example.

usage: caspar_generate.py single|double FOLDER
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import symforce

IS_DOUBLE = sys.argv[1:2] == ["double"]
symforce.set_epsilon_to_number(1e-15 if IS_DOUBLE else 1e-6)  # which has to precede the other imports

import symforce.symbolic as sf  # noqa: E402
from symforce.caspar import CasparLibrary, memory  # noqa: E402


# Caspar names its tables after the classes.
@dataclass
class Camera:
    pose: sf.Pose3
    lens: sf.V3


class Point(sf.V3):  # type: ignore[misc]
    pass


class Pixel(sf.V2):  # type: ignore[misc]
    pass


def reprojection(
    camera: Annotated[Camera, memory.TunableShared],
    point: Annotated[Point, memory.TunableShared],
    pixel: Annotated[Pixel, memory.ConstantSequential],
) -> sf.V2:
    x, y, z = camera.pose * point
    u = sf.V2(-x, -y) / (z + sf.epsilon() * sf.sign_no_zero(z))
    r2 = u.squared_norm()
    return camera.lens[0] * (1 + r2 * (camera.lens[1] + r2 * camera.lens[2])) * u - pixel


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("single", "double"):
        sys.exit(__doc__)
    library = CasparLibrary(dtype=memory.DType.DOUBLE if IS_DOUBLE else memory.DType.FLOAT)
    library.add_factor(reprojection)
    library.generate(Path(sys.argv[2]), use_symlinks=False, python_bindings=False)
