"""least_squares and root, with SciPy's arguments and results."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array, as_array, result_kind, to_numpy, type_name
from ._callbacks import CallbackProblem
from ._errors import bad_argument
from ._jacobian import Jacobian, PatternGrewError, Remembering
from ._narrow import Widening, converted, suit_float32
from ._options import documents, refuse_unknown
from ._problem import FIT_OPTIONS, FitIteration, FitResult
from ._scipy import DIFFERENCES, choose, refusal, settle, wants_result

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_PROBLEM_KEYWORDS = ("context", "device", "threads", "memory_limit", "precision", "typical_size")
_MOST_DENSE_QR_UNKNOWNS = 128
_METHODS = {name: name for name in FIT_OPTIONS.choices("method")}

# For z = (f / f_scale)^2, the loss's rho' and rho' + 2 z rho''.
_LOSSES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "linear": lambda z: (z * 0 + 1, z * 0 + 1),
    "huber": lambda z: (z.clip(1, None) ** -0.5, (z * 0 + 1) * (z <= 1)),
    "soft_l1": lambda z: ((1 + z) ** -0.5, (1 + z) ** -1.5),
    "cauchy": lambda z: (1 / (1 + z), (1 - z) / (1 + z) ** 2),
}


def _length(vector: Array) -> float:
    return math.sqrt(float((vector * vector).sum()))


def _result(fit: FitResult, **fields: Any) -> "OptimizeResult":
    from scipy.optimize import OptimizeResult

    return OptimizeResult(**fields, nit=fit.iterations, device=fit.device, linear_solver=fit.linear_solver)


class _Run:
    """One solve of a function in SciPy's form. It takes the problem's keywords out of `options`."""

    def __init__(self, x0: Any, options: dict[str, Any]) -> None:
        self.settings = {name: options.pop(name) for name in _PROBLEM_KEYWORDS if name in options}
        refuse_unknown(options, FIT_OPTIONS)
        self.options, self.kind, x0 = options, result_kind(x0), as_array(x0)
        if "complex" in type_name(x0):
            raise refusal("x0", "it is complex")
        if type_name(x0) == "float32":
            self.settings.setdefault("precision", "single")
        self.dtype = "float32" if self.settings.get("precision") == "single" else "float64"
        self.x = self.vector(x0 if self.kind.gpu is not None else to_numpy(x0))
        self.prepare: Callable[[CallbackProblem], None] = lambda problem: None
        self.box: tuple[Array, Array] | None = None
        self.widening: Widening | None = None
        self._returns_float32 = False
        self._problems: list[CallbackProblem] = []
        self.evaluations = self.accepted = 0

    def vector(self, values: Any) -> Array:
        """A copy in the caller's precision."""
        return converted(self.kind, values, self.dtype)

    def point(self, x: Array) -> Array:
        """A point of the problem's, in the caller's precision."""
        return self.widening(x) if self.widening else x

    def define(self, fun: Callable[[Array], Any], jac: Callable[[Array], Any] | None, sparsity: Any) -> None:
        def residuals(x: Array) -> Array:
            if (values := fun(x)) is None:
                raise TypeError("fun returned None")
            if "complex" in type_name(values := self.kind.asarray(values)):
                raise refusal("fun", "it returned complex numbers")
            self._returns_float32 = type_name(values) == "float32"
            return self.vector(values)

        self.fun = Remembering(residuals, self.kind)
        self.count = len(self.fun(self.kind.copy(self.x)))
        if self._returns_float32 and self.dtype == "float64" and jac is None:
            suit_float32(self.settings, self.x)
            if self.settings["precision"] == "single":
                self.widening = Widening(self.kind, self.box)
        self.jac = None if jac is None else Remembering(jac, self.kind)
        self.jacobian = Jacobian(self.jac, sparsity, self.kind.copy(self.x), self.count)

    def new_problem(self) -> CallbackProblem:
        pattern = self.jacobian.pattern.entries() if self.jacobian.pattern else None
        values = self.jacobian.values
        jacobian = None if values is None else lambda x: values(self.point(x))
        problem = CallbackProblem(
            lambda x: self.fun(self.point(x)), self.x, self.count, jacobian, pattern=pattern, **self.settings
        )
        self._problems.append(problem)
        if self.box:
            problem.set_bounds("x", *(self.widening.narrow_box if self.widening else self.box))
        self.prepare(problem)
        return problem

    def solve(self, after_step: Callable[[Array, FitIteration], bool] | None) -> FitResult:
        """Starts again from the best point whenever the Jacobian's pattern grows."""

        def progress(step: FitIteration) -> bool:
            self.evaluations += step.iteration > 0
            if not step.accepted:
                return False
            self.accepted += step.iteration > 0
            previous, self.x = self.x, self.point(self.problem["x"])
            return after_step is not None and after_step(previous, step)

        while True:
            self.problem, options = self.new_problem(), dict(self.options)
            if self.evaluations and options.get("max_iterations") is not None:
                options["max_iterations"] = max(int(options["max_iterations"]) - self.evaluations, 0)
            try:
                fit = self.problem._solve(progress, options)
            except PatternGrewError:
                self.close()
                continue
            self.x, fit.iterations = self.point(fit["x"]), self.evaluations
            return fit

    def close(self) -> None:
        """Frees the device's memory now: the run is part of a cycle, which might wait long for the collector."""
        for problem in self._problems:
            problem.close()
        self._problems.clear()
        vars(self).pop("problem", None)

    def counts(self, fit: FitResult) -> dict[str, int]:
        """As in SciPy, nfev leaves out the evaluations for finite differences."""
        if self.jac:
            return {"nfev": self.fun.calls, "njev": self.jac.calls}
        return {"nfev": self.evaluations + 1, "njev": fit.jacobian_evaluations}

    def jacobian_at_x(self, problem: CallbackProblem) -> Array:
        if self.jacobian.values is None:
            values = problem.jacobian()
            return self.vector(values) if self.widening else values
        try:
            return self.jacobian.values(self.kind.copy(self.x))
        except PatternGrewError:
            return self.jacobian.values(self.kind.copy(self.x))


def _read_bounds(run: _Run, bounds: Any) -> tuple[Array, Array]:
    sides = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    if len(sides) != 2:
        raise bad_argument("`bounds` must hold a lower and an upper bound")
    lower, upper = (run.vector(side) for side in sides)
    if {len(lower), len(upper)} - {1, len(run.x)}:
        raise bad_argument(f"each of `bounds` must be a number, or have x0's length, {len(run.x)}")
    if not all(bool((side == side).all()) for side in (lower, upper)):
        raise bad_argument("`bounds` holds None or NaN: an infinity stands for no bound")
    if not bool((lower <= upper).all()):
        raise bad_argument("in `bounds`, no lower bound may be above its upper bound")
    if bool(((run.x < lower) | (run.x > upper)).any()):
        raise bad_argument("`x0` is outside `bounds`")
    return lower, upper


class _LeastSquares:
    """SciPy's stopping tests and figures, over a run."""

    def __init__(self, run: _Run, bounds: Any, loss: Any, f_scale: float) -> None:
        self.run, self.f_scale, self.loss = run, 1 if loss == "linear" else f_scale, choose("loss", loss, _LOSSES)
        self.lower, self.upper = _read_bounds(run, bounds)
        self.stopped: tuple[int, str] | None = None
        self._probe: CallbackProblem | None = None
        if bool((self.lower > -np.inf).any()) or bool((self.upper < np.inf).any()):
            run.box = self.lower, self.upper

        def prepare(problem: CallbackProblem) -> None:
            if loss != "linear":
                problem.set_loss("f", loss, f_scale)

        run.prepare = prepare

    def figures(self, problem: CallbackProblem) -> dict[str, Any]:
        run = self.run
        f = run.fun(run.kind.copy(run.x))
        values = run.kind.asarray(run.jacobian_at_x(problem))
        slope, curvature = self.loss((f / self.f_scale).clip(-1e18, 1e18) ** 2)
        grad = run.jacobian.transposed_product(values, slope * f)
        at_lower, at_upper = run.x <= self.lower, run.x >= self.upper
        projected = grad * ~((at_lower & (grad > 0)) | (at_upper & (grad < 0)))
        values = values if run.jacobian.pattern else values.reshape((run.count, len(run.x)))
        return {
            "fun": f,
            "jac": run.jacobian.matrix(values, curvature.clip(np.finfo(float).eps, None) ** 0.5),
            "grad": grad,
            "optimality": float(abs(projected).max()) if len(run.x) else 0.0,
            "active_mask": at_upper * 1 - at_lower * 1,
        }

    def _optimality(self) -> float:
        """The problem that is being solved cannot be asked for finite differences meanwhile, so a twin is."""
        if self.run.jacobian.values:
            self.run.jacobian.values(self.run.kind.copy(self.run.x))  # which starts again if the pattern grows
            return float(self.figures(self.run.problem)["optimality"])
        self._probe = self._probe or self.run.new_problem()
        self._probe["x"] = self.run.x
        return float(self.figures(self._probe)["optimality"])

    def has_converged(self, previous: Array, step: FitIteration, xtol: float | None, gtol: float | None) -> bool:
        is_trusted = step.iteration > 0 and step.gain_ratio > 0.25  # a poor step may be short far from a minimum
        if gtol and self._optimality() < gtol:
            self.stopped = 1, "the projected gradient is below `gtol`"
        elif xtol and is_trusted and _length(self.run.x - previous) < xtol * (xtol + _length(previous)):
            self.stopped = 3, "the step is below `xtol`"
        return self.stopped is not None

    def call_back(self, callback: Callable[..., Any], step: FitIteration) -> bool:
        from scipy.optimize import OptimizeResult

        run, x = self.run, self.run.kind.copy(self.run.x)
        try:
            if wants_result(callback):
                state = OptimizeResult(x=x, fun=run.fun(run.kind.copy(x)), cost=step.cost)
                callback(intermediate_result=OptimizeResult(state, nit=run.accepted, nfev=run.evaluations + 1))
            else:
                callback(x)
        except StopIteration:
            self.stopped = -2, "`callback` raised StopIteration"
        return self.stopped is not None

    def status(self, fit: FitResult) -> tuple[int, str]:
        if self.stopped or fit.success:
            return self.stopped or (2, fit.stop_reason)
        return 0 if fit.status == "iteration_limit" else -1, fit.message


@documents(FIT_OPTIONS)
def least_squares(
    fun: Callable[..., Array],
    x0: Array,
    jac: str | Callable[..., Any] = "2-point",
    bounds: Any = (-np.inf, np.inf),
    method: str = "trf",
    ftol: float | str | None = "auto",
    xtol: float | None = None,
    gtol: float | None = None,
    x_scale: Any = None,
    loss: str = "linear",
    f_scale: float = 1.0,
    diff_step: float | None = None,
    tr_solver: str | None = None,
    tr_options: Mapping[str, Any] | None = None,
    jac_sparsity: Any = None,
    max_nfev: int | None = None,
    verbose: int = 0,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    callback: Callable[..., Any] | None = None,
    workers: Any = None,
    **options: Any,
) -> "OptimizeResult":
    """Minimises half the sum of loss(fun(x)^2), as scipy.optimize.least_squares does.

    `fun` and `jac` get arrays of x0's kind, and with x0 on a GPU all the work stays there. The method "trf" is
    Corrie's "auto". "lm" is its Levenberg-Marquardt, which takes bounds and losses, and "dogbox" its dogleg. `xtol` and
    `gtol` are tested only if given. An argument that cannot be honoured raises UnsupportedError, which names it.

    The result has SciPy's fields. Its status is 1, 2 or 3 if gtol, ftol or xtol was met, 0 at the limit on evaluations,
    -1 if no progress is possible, and -2 if `callback` stopped it.

    It also takes `precision`, `typical_size` and the choice of context, as CallbackProblem does.
    """
    if x_scale is not None and not (isinstance(x_scale, str) and x_scale == "jac"):
        raise refusal("x_scale", "it always scales by the Jacobian, which is x_scale='jac'")
    if tr_options:
        raise refusal("tr_options", "its iterative solver takes only `max_linear_iterations`")
    if workers not in (None, 1):
        raise refusal("workers", "it calls `fun` on the calling thread")
    if diff_step is not None and np.ndim(diff_step):
        raise refusal("diff_step", "it takes one step for all variables")
    if verbose not in (0, 1, 2):
        raise bad_argument("`verbose` must be 0, 1 or 2")
    if max_nfev is not None and max_nfev < 1:
        raise bad_argument("`max_nfev` must be positive")
    if len(as_array(x0).shape) > 1:
        raise bad_argument("`x0` must have at most 1 dimension")
    options["method"] = choose("method", method, {"trf": "auto", "dogbox": "dogleg"} | _METHODS)
    settle(options, "tolerance", None if ftol == "auto" else ftol or 0, "ftol")
    settle(options, "max_iterations", max_nfev and max_nfev - 1, "max_nfev")
    run = _Run(x0, options)
    problem = _LeastSquares(run, bounds, loss, f_scale)
    if not callable(jac):
        run.settings |= {"differences": choose("jac", jac, DIFFERENCES), "relative_step": diff_step}
    exact = "dense-qr" if jac_sparsity is None and len(run.x) <= _MOST_DENSE_QR_UNKNOWNS else "sparse-qr"
    settle(
        options,
        "linear_solver",
        choose("tr_solver", tr_solver, {None: None, "exact": exact, "lsmr": "lsmr"}),
        "tr_solver",
    )
    named = dict(kwargs or {})
    run.define(
        lambda x: fun(x, *args, **named), (lambda x: jac(x, *args, **named)) if callable(jac) else None, jac_sparsity
    )

    def after_step(previous: Array, step: FitIteration) -> bool:
        if verbose == 2:
            print(f"iteration {run.evaluations:4d}: cost {step.cost:.6e}")
        is_stopped = callback is not None and step.iteration > 0 and problem.call_back(callback, step)
        return is_stopped or problem.has_converged(previous, step, xtol, gtol)

    try:
        fit = run.solve(after_step)
        status, message = problem.status(fit)
        figures = problem.figures(run.problem)
    finally:
        run.close()
    if verbose:
        print(f"{message}: cost {fit.final_cost:.4e}, optimality {figures['optimality']:.2e}")
    return _result(
        fit,
        x=run.x,
        cost=fit.final_cost,
        **figures,
        **run.counts(fit),
        status=status,
        message=message,
        success=status > 0,
    )


def _band(size: int, below: int, above: int) -> Any:
    import scipy.sparse

    offsets = np.arange(-min(below, size - 1), min(above, size - 1) + 1)
    return scipy.sparse.dia_array((np.ones((len(offsets), size)), offsets), (size, size))


def _read_root_options(run: _Run, given: Mapping[str, Any]) -> Any:
    """Applies SciPy's `options`, and returns the Jacobian's pattern if they give one."""
    sparsity = None
    for name, value in given.items():
        if value is None or (name in ("maxfev", "maxiter", "col_deriv") and not value):
            continue
        if name in ("maxfev", "maxiter"):
            settle(run.options, "max_iterations", value - 1, name)
        elif name == "fatol":
            settle(run.options, "residual_tolerance", value, name)
        elif name == "eps":
            run.settings["relative_step"] = math.sqrt(max(value, np.finfo(run.dtype).eps))
        elif name == "band":
            sparsity = _band(len(run.x), *value)
        else:
            hint = (
                "a root is judged by its residuals, so give `tol`" if name.endswith("tol") else "it has no such setting"
            )
            raise refusal(name, hint)
    return sparsity


@documents(FIT_OPTIONS)
def root(
    fun: Callable[..., Any],
    x0: Array,
    args: Any = (),
    method: str = "hybr",
    jac: bool | Callable[..., Any] | None = None,
    tol: float | None = None,
    callback: Callable[[Array, Array], Any] | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    jac_sparsity: Any = None,
    **keywords: Any,
) -> "OptimizeResult":
    """Solves fun(x) = 0, as scipy.optimize.root does.

    The method "hybr" is Corrie's dogleg, and "lm" its Levenberg-Marquardt. With a sparse Jacobian or `jac_sparsity`,
    "hybr" is Corrie's "auto": Newton's method if the pattern is triangular in some order, and otherwise
    Levenberg-Marquardt. Only a small residual is success: `tol` bounds its norm. Of SciPy's `options` it takes maxfev,
    maxiter, fatol, eps and band. An argument that cannot be honoured raises UnsupportedError, which names it.

    The result's status is 1 at a root, 2 at the limit on evaluations, 4 at a minimum that is not a root, and 5 if no
    progress is possible.

    It also takes `precision`, `typical_size` and the choice of context, as CallbackProblem does.
    """
    args = args if isinstance(args, tuple) else (args,)
    keywords |= {"method": choose("method", str(method).lower(), {"hybr": "dogleg"} | _METHODS), "equations": True}
    settle(keywords, "residual_tolerance", tol, "tol")
    run = _Run(x0, keywords)
    band = _read_root_options(run, options or {})
    sparsity = band if jac_sparsity is None else jac_sparsity
    if callable(jac) or not jac:
        run.define(lambda x: fun(x, *args), (lambda x: jac(x, *args)) if callable(jac) else None, sparsity)
    elif isinstance(jac, str):
        raise refusal("jac", "it takes a function, True or None")
    else:
        both = Remembering(lambda x: fun(x, *args), run.kind)
        run.define(lambda x: both(x)[0], lambda x: both(x)[1], sparsity)

    if str(method).lower() == "hybr" and run.jacobian.pattern:
        run.options["method"] = "auto"

    def after_step(_: Array, step: FitIteration) -> bool:
        if callback is not None and step.iteration:
            callback(run.kind.copy(run.x), run.kind.copy(run.fun(run.kind.copy(run.x))))
        return False

    try:
        fit = run.solve(after_step)
    finally:
        run.close()
    status = {"converged": 1, "iteration_limit": 2, "not_a_root": 4}.get(fit.status, 5)
    fields = {"x": run.x, "fun": run.fun(run.kind.copy(run.x)), "success": fit.success, "status": status}
    return _result(fit, **fields, message=fit.message or fit.stop_reason, method=method, **run.counts(fit))
