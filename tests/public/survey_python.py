"""The Python package's public names, as lines of the record."""

import inspect
import typing

import corrie


def parameter_lines(name, function):
    for form in typing.get_overloads(function) or [function]:
        parameters = [p for p in inspect.signature(form).parameters.values() if p.name not in ("self", "cls")]
        for position, parameter in enumerate(parameters):
            stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind)
            yield f"python {name}({stars or parameter.name})"
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                yield f"python {name}({parameter.name}) at {position}"
            if parameter.default is not parameter.empty:
                yield f"python {name}({parameter.name}) optional"


def class_lines(name, public):
    own = [base for base in public.__mro__ if base.__module__.startswith("corrie")]
    for base in public.__mro__[1:]:
        if base.__name__ in corrie.__all__ or (issubclass(base, Exception) and base not in own):
            yield f"python {name} is {base.__name__}"
    for member in sorted({member for base in own for member in (*vars(base), *inspect.get_annotations(base))}):
        value = inspect.unwrap(inspect.getattr_static(public, member, None))
        is_method = inspect.isfunction(value) and value.__module__.startswith("corrie")
        if member == "__init__" and not any(base.__name__ == "Record" for base in own) and is_method:
            yield from parameter_lines(name, value)
        elif not member.startswith("_") or (is_method and member in ("__getitem__", "__setitem__", "__matmul__")):
            yield f"python {name}.{member}" + "()" * is_method
            yield from parameter_lines(f"{name}.{member}", value) if is_method and member[0] != "_" else ()


def lines():
    for name in corrie.__all__:
        public = getattr(corrie, name)
        yield f"python {name}"
        yield from class_lines(name, public) if inspect.isclass(public) else parameter_lines(name, public)
