"""Functions that return float32 for an x0 that is not float32."""

from typing import Any

import numpy as np

from ._arrays import Array, Kind, to_numpy

_STEPS = {"forward": float(np.finfo("float32").eps) ** (1 / 2), "central": float(np.finfo("float32").eps) ** (1 / 3)}
_LEAST_STEP = 2.0**-22  # a shorter one, such as SciPy's usual `eps`, is lost in float32
_MOST_NARROWED = 2.0**12  # where float32's spacing passes its usual step at 1


def suit_float32(settings: dict[str, Any], x0: Array) -> None:
    """Sets a problem's keywords for finite differences of a function that returns float32. Steps and stopping tests in
    double precision would take its rounding for slopes. Only the steps change if the caller insists on double, or if
    x0 is so large that the function may need its last digits."""
    step = settings.get("relative_step")
    if settings.get("precision") is None:
        settings["precision"] = "double" if bool((abs(x0) > _MOST_NARROWED).any()) else "single"
    if (step is None and settings["precision"] == "double") or (step is not None and step < _LEAST_STEP):
        settings["relative_step"] = _STEPS[settings.get("differences", "forward")]


def converted(kind: Kind, values: Any, dtype: str) -> Array:
    """A copy as a vector of that type."""
    values = kind.asarray(values).reshape((-1,))
    vector = kind.empty(tuple(values.shape), dtype)
    vector[...] = values
    return vector


class Widening:
    """Gives the points of a problem in single precision to a caller who works in double. A bound may round to a number
    that is past it, so a point on the rounded bound becomes the bound itself."""

    def __init__(self, kind: Kind, box: tuple[Array, Array] | None) -> None:
        self._kind = kind
        self._box = [converted(kind, to_numpy(side) if kind.gpu is None else side, "float64") for side in box or ()]
        with np.errstate(over="ignore"):
            self.narrow_box = [converted(kind, side, "float32") for side in self._box]

    def __call__(self, narrow: Array) -> Array:
        x = converted(self._kind, narrow, "float64")
        for side, rounded in zip(self._box, self.narrow_box, strict=True):
            is_on_it = narrow == rounded
            x[is_on_it] = side if len(side) == 1 else side[is_on_it]
        return x
