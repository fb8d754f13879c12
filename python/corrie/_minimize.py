"""minimize, with SciPy's arguments and result for a function, and with those of fit for a model."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ._arrays import NUMPY, Array, View, as_array, result_kind, type_name
from ._context import Context, Placement
from ._descent import MINIMIZE_OPTIONS, DescentProgress, MinimizeIteration, MinimizeResult, descend
from ._errors import bad_argument
from ._fit import Described, problem_for_one_call
from ._model import Model
from ._narrow import Widening, converted, suit_float32
from ._objective import ObjectiveProblem
from ._options import documents, refuse_unknown
from ._outcome import warn_unless_converged
from ._scipy import DIFFERENCES, choose, refusal, settle, wants_result

if TYPE_CHECKING:
    import os

    from scipy.optimize import OptimizeResult

_METHODS = {"l-bfgs-b": "lbfgsb", "cg": "polak-ribiere"} | {name: name for name in MINIMIZE_OPTIONS.choices("method")}
_OPTIONS = {
    "maxiter": "max_iterations",
    "maxfun": "max_evaluations",
    "maxls": "max_line_evaluations",
    "maxcor": "max_pairs",
    "gtol": "tolerance",
    "ftol": "cost_tolerance",
}
_OBJECTIVE_KEYWORDS: tuple[str, ...] = ("precision", "typical_size")
_SCIPYS_DEFAULTS = {"norm": math.inf, "xrtol": 0, "c1": 1e-4, "workers": 1, "return_all": False}
_STATUSES = {"converged": 0, "iteration_limit": 1, "stalled": 2, "wrong_gradient": 4, "cancelled": 99}
_MOST_UNKNOWNS_FOR_BFGS = 20_000  # past this the library refuses it, so its hess_inv must not be made first
_MOST_UNKNOWNS_FOR_PAIRS = 100_000  # past this, hess_inv of L-BFGS-B is not worth bringing to the host


def _read_options(given: Mapping[str, Any], keywords: dict[str, Any], settings: dict[str, Any]) -> None:
    for name, value in given.items():
        if (
            value is None
            or name in ("disp", "iprint")
            or (name in _SCIPYS_DEFAULTS and value == _SCIPYS_DEFAULTS[name])
        ):
            continue
        if name == "ftol":  # SciPy's 0 stops at the first step that gains nothing
            settle(keywords, _OPTIONS[name], value or sys.float_info.min, name)
        elif name in _OPTIONS:
            is_count = name.startswith("max")
            settle(keywords, _OPTIONS[name], int(min(value, 2**62)) if is_count else value, name)
        elif name in ("eps", "finite_diff_rel_step") and np.ndim(value) == 0:
            settings["relative_step"] = value
        else:
            raise refusal(name, f"of SciPy's options it takes {', '.join(_OPTIONS)}, disp and one step as eps")


def _read_bounds(bounds: Any, count: int) -> tuple[Array, Array] | None:
    """SciPy's Bounds, or a pair for each unknown, in which None is no bound."""
    forms = "`bounds` must be a Bounds, or hold a lower and an upper bound for each unknown"
    if hasattr(bounds, "lb"):
        lower, upper = (as_array(side).reshape((-1,)) for side in (bounds.lb, bounds.ub))
    else:
        if not hasattr(bounds, "shape") or type_name(bounds) == "object":
            try:
                bounds = [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in bounds]
                bounds = np.array([[np.asarray(side).item() for side in pair] for pair in bounds], float)
            except (TypeError, ValueError):
                raise bad_argument(forms) from None
        if len(bounds.shape) != 2 or bounds.shape[1] != 2:
            raise bad_argument(forms)
        lower, upper = as_array(bounds)[:, 0], as_array(bounds)[:, 1]
    if {len(lower), len(upper)} - {1, count}:
        raise bad_argument(f"`bounds` has {len(lower)} pairs, and x0 has {count} elements")
    is_open = bool((lower == -np.inf).all()) and bool((upper == np.inf).all())
    return None if is_open else (lower, upper)


class _ReturnsFloat32Error(Exception):
    """The first value is float32, which the problem was not made for."""


class _Function:
    """SciPy's `fun` and `jac` as one objective, whose calls are counted."""

    def __init__(self, fun: Callable[..., Any], jac: Any, args: Any) -> None:
        self.fun, self.jac, self.args = fun, jac, args if isinstance(args, tuple) else (args,)
        self.has_gradient = callable(jac) or (bool(jac) and not isinstance(jac, str))
        self.calls = 0
        self.refuses_float32 = False
        self.widening: Widening | None = None

    def point(self, x: Array) -> Array:
        """A point of the problem's, in the caller's precision."""
        return self.widening(x) if self.widening else x

    def __call__(self, x: Array) -> Any:
        self.calls += 1
        x = self.point(x)
        if callable(self.jac):
            return self.fun(result_kind(x).copy(x), *self.args), self.jac(x, *self.args)
        returned = self.fun(x, *self.args)
        if self.refuses_float32:
            self.refuses_float32 = False
            if type_name(returned) == "float32":
                raise _ReturnsFloat32Error
        return returned


def _progress_of(callback: Callable[..., Any], problem: ObjectiveProblem, function: _Function) -> DescentProgress:
    from scipy.optimize import OptimizeResult

    takes_result = wants_result(callback)

    def progress(step: MinimizeIteration) -> bool:
        try:
            if step.iteration and takes_result:
                x = function.point(problem["x"])
                callback(intermediate_result=OptimizeResult(x=x, fun=step.cost, nit=step.iteration))
            elif step.iteration:
                callback(function.point(problem["x"]))
        except StopIteration:
            return True
        return False

    return progress


def _solve(problem: ObjectiveProblem, progress: DescentProgress | None, keywords: dict[str, Any]) -> dict[str, Any]:
    """The report, with SciPy's `jac` and, where it has one, `hess_inv`."""
    from scipy.optimize import LbfgsInvHessProduct

    gate, count, kind = problem._handle.gate, problem.rows("x"), problem._kind
    views: dict[str, View] = {}
    fields: dict[str, Any] = {}
    fields["jac"], views["gradient"] = gate.output(kind, (count,), problem.dtype)
    if keywords["method"] == "bfgs" and count <= _MOST_UNKNOWNS_FOR_BFGS:
        fields["hess_inv"], views["inverse_hessian"] = gate.output(kind, (count, count), problem.dtype)
    if keywords["method"] == "lbfgsb" and count <= _MOST_UNKNOWNS_FOR_PAIRS:
        most = MINIMIZE_OPTIONS.make(keywords).max_pairs
        pairs, views["pairs"] = gate.output(NUMPY, (2 * (most if most > 0 else 10), count), "float64")
    report = fields["report"] = descend(problem, progress, keywords, **views)
    if "pairs" in views:
        fields["hess_inv"] = LbfgsInvHessProduct(*(pairs[k : 2 * report.pair_count : 2] for k in (0, 1)))
    return fields


def _minimize_function(
    fun: Callable[..., Any],
    x0: Array,
    args: Any = (),
    method: str | None = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> "OptimizeResult":
    from scipy.optimize import OptimizeResult

    for name, value in {"hess": hess, "hessp": hessp, "constraints": constraints or None}.items():
        if value is not None:
            raise refusal(name, "its methods use only gradients and bounds")
    kind, x0 = result_kind(x0), as_array(x0)
    if len(x0.shape) > 1:
        raise bad_argument("`x0` must have at most 1 dimension")
    x0, function = x0.reshape((-1,)), _Function(fun, jac, args)
    placement = Placement(keywords, [kind], 0.0)
    settings = {name: keywords.pop(name) for name in _OBJECTIVE_KEYWORDS if name in keywords}
    if type_name(x0) == "float32":
        settings.setdefault("precision", "single")
    function.refuses_float32 = settings.get("precision") != "single" and not function.has_gradient
    if isinstance(jac, str):
        settings["differences"] = choose("jac", jac, DIFFERENCES)
    keywords["method"] = choose(
        "method", method.lower() if isinstance(method, str) else method, _METHODS | {None: "lbfgsb"}
    )
    _read_options(options or {}, keywords, settings)
    if tol is not None:
        keywords.setdefault("tolerance", tol)
    if (
        keywords["method"] == "lbfgsb"
        and (method or bounds is not None)
        and (tol is not None or "gtol" in (options or {}))
    ):
        keywords.setdefault("cost_tolerance", tol or 0)  # SciPy's L-BFGS-B always has this test too
    refuse_unknown(keywords, MINIMIZE_OPTIONS)
    box = None if bounds is None else _read_bounds(bounds, len(x0))

    def attempt(context: Context) -> dict[str, Any]:
        with ObjectiveProblem(function, x0, has_gradient=function.has_gradient, context=context, **settings) as problem:
            if box:
                problem.set_bounds("x", *(function.widening.narrow_box if function.widening else box))
            return _solve(problem, None if callback is None else _progress_of(callback, problem, function), keywords)

    with placement.for_one_call() as context:
        try:
            fields = attempt(context)
        except _ReturnsFloat32Error:
            fields = None
        if fields is None:
            suit_float32(settings, x0)
            function.widening = Widening(kind, box) if settings["precision"] == "single" else None
            fields = attempt(context)
    if function.widening:
        fields["jac"] = converted(kind, fields["jac"], "float64")
    report: MinimizeResult = fields.pop("report")
    message = (
        "`callback` raised StopIteration" if report.status == "cancelled" else report.message or report.stop_reason
    )
    if (options or {}).get("disp"):
        print(f"{message}: cost {report.final_cost:.6e} after {report.iterations} iterations")
    return OptimizeResult(
        message=message,
        success=report.success,
        status=_STATUSES[report.status],
        fun=report.final_cost,
        x=function.point(report["x"]),
        nit=report.iterations,
        **fields,
        nfev=function.calls,
        njev=report.evaluations,
        device=report.device,
    )


def _minimize_model(
    model: Any, tables: Mapping[str, Any] | None = None, *, progress: DescentProgress | None = None, **options: Any
) -> MinimizeResult:
    if isinstance(options.get("method"), str):
        options["method"] = _METHODS.get(options["method"].lower(), options["method"])
    with problem_for_one_call(model, tables, options, MINIMIZE_OPTIONS) as problem:
        return descend(problem, progress, options)


@overload
def minimize(
    fun: Callable[..., Any],
    x0: Array,
    args: Sequence[Any] = (),
    method: str | None = None,
    jac: Any = None,
    hess: None = None,
    hessp: None = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> "OptimizeResult": ...


@overload
def minimize(
    model: "Model | str | os.PathLike[str] | Described",
    tables: Mapping[str, Any] | None = None,
    *,
    progress: DescentProgress | None = None,
    **options: Any,
) -> MinimizeResult: ...


@documents(MINIMIZE_OPTIONS)
def minimize(*arguments: Any, **keywords: Any) -> Any:
    """Minimises a function as scipy.optimize.minimize does, or a model's cost as fit does.

    minimize(fun, x0, args=(), method=None, jac=None, hess=None, hessp=None, bounds=None, constraints=(), tol=None,
             callback=None, options=None)

    `fun` and `jac` get arrays of x0's kind, and with x0 on a GPU all the work stays there. The methods are "L-BFGS-B",
    which is the default, "BFGS" and "CG". Of SciPy's `options` it takes maxiter, maxfun, maxls, maxcor, gtol, ftol, eps
    and disp. An argument that cannot be honoured raises UnsupportedError, which names it. It also takes `precision`,
    `typical_size` and the choice of context, as ObjectiveProblem does.

    The result has SciPy's fields. Its status is 0 if it converged, 1 at a limit, 2 if no progress is possible, 4 if the
    gradient is wrong, and 99 if `callback` stopped it.

    minimize(model, tables, progress=None)

    This takes the arguments of Problem and of Problem.minimize, and returns a MinimizeResult. If it does not converge,
    it gives a ConvergenceWarning.
    """
    if "fun" in keywords or (arguments and callable(arguments[0])):
        return _minimize_function(*arguments, **keywords)
    result = _minimize_model(*arguments, **keywords)
    warn_unless_converged(result)
    return result
