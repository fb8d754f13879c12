"""Keywords from the library's tables of options, and objects from its reports."""

import ctypes
import difflib
import itertools
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ._errors import error_of
from ._library import abi, c, c_text

Documented = TypeVar("Documented")
_SCIPY_NAMES = {"rtol": "tolerance", "tol": "tolerance", "maxiter": "max_iterations", "M": "preconditioner"}


def each(function: Callable[[int], Any]) -> Iterator[Any]:
    """What function(0), function(1) and so on return, up to the first NULL."""
    return itertools.takewhile(bool, map(function, itertools.count()))


class OptionTable:
    """The keywords of one struct. `hidden` are fields that the package sets itself."""

    def __init__(self, struct: Any, initialise: Any, table: int, hidden: tuple[str, ...] = ()) -> None:
        self._struct, self._initialise = struct, initialise
        listed = (pointer.contents for pointer in each(lambda k: c.corrie_option_at(table, k)))
        self.fields = {option.name.decode(): option for option in listed}
        self.keywords = [name for name in self.fields if name not in hidden]

    def choices(self, name: str) -> list[str]:
        return [choice.decode() for choice in each(self.fields[name].choices.__getitem__)]

    def take(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """Moves this table's keywords out of `keywords`."""
        return {name: keywords.pop(name) for name in self.keywords if name in keywords}

    def make(self, keywords: Mapping[str, Any], **hidden: Any) -> Any:
        """The struct, with its default for each keyword that is absent or None."""
        refuse_unknown(keywords, self)
        options = self._struct()
        self._initialise(options, ctypes.sizeof(options))
        message = ctypes.create_string_buffer(512)
        for name, value in {**keywords, **hidden}.items():
            if value is None:
                continue
            option, value = self.fields[name], value.item() if getattr(value, "ndim", None) == 0 else value
            text = str(value).replace("_", "-") if option.kind == abi.CORRIE_OPTION_CHOICE else str(value)
            if status := c.corrie_option_parse(option, c_text(text), ctypes.byref(options), message, len(message)):
                raise error_of(status, message.value.decode(errors="replace"))
        return options

    def help(self) -> Iterator[str]:
        for name in self.keywords:
            option = self.fields[name]
            choices = f" ({', '.join(self.choices(name))})" if option.kind == abi.CORRIE_OPTION_CHOICE else ""
            yield textwrap.fill(f"{name}: {option.help.decode()}{choices}", 100, subsequent_indent="    ")


def refuse_unknown(keywords: Mapping[str, Any], *tables: OptionTable) -> None:
    known = [name for table in tables for name in table.keywords]
    for name in keywords:
        if name not in known:
            near = difflib.get_close_matches(_SCIPY_NAMES.get(name, name), known, 1)
            hint = f"did you mean '{near[0]}'?" if near else f"the options are {', '.join(known)}"
            raise TypeError(f"unknown option '{name}': {hint}")


def documents(*tables: OptionTable) -> Callable[[Documented], Documented]:
    """Appends the tables' keywords to a docstring."""

    def append(target: Documented) -> Documented:
        lines = "\n".join(line for table in tables for line in table.help())
        summary, _, rest = (target.__doc__ or "").partition("\n")
        target.__doc__ = f"{summary}\n{textwrap.dedent(rest)}\nOptions:\n{textwrap.indent(lines, '    ')}\n"
        return target

    return append


class Reader:
    """Copies the fields of one kind of struct, with text decoded and the given enumerations named."""

    def __init__(self, struct: Any, **names: list[str]) -> None:
        self._fields = [name for name, _ in struct._fields_ if name not in ("size", "reserved")]
        self._texts = [name for name, kind in struct._fields_ if kind is ctypes.c_char_p]
        self._names = list(names.items())

    def copy_texts(self, struct: Any) -> dict[str, bytes | None]:
        """What must be taken at once from a struct that is read later, as the library owns it."""
        texts = {}
        for name in self._texts:
            texts[name] = getattr(struct, name)
        return texts

    def __call__(
        self, struct: Any, fields: dict[str, Any] | None = None, texts: dict[str, bytes | None] | None = None
    ) -> dict[str, Any]:
        """Adds them to `fields`, if that is given."""
        fields, texts = fields or {}, texts or self.copy_texts(struct)
        for name in self._fields:
            fields[name] = texts[name] if name in texts else getattr(struct, name)
        for name, text in texts.items():
            fields[name] = None if text is None else text.decode()
        for name, choices in self._names:
            fields[name] = choices[fields[name]]
        return fields


class Record:
    """A report of the library. It has every field of the C struct; `vars()` lists them."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__ = fields

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class LateRecord(Record):
    """A Record that reads most of its fields when one is first wanted, as that takes longer than a small solve."""

    __slots__ = ("_unread",)

    def __init__(self, read: Callable[..., dict[str, Any]], *arguments: Any) -> None:
        self._unread: tuple[Callable[..., dict[str, Any]], tuple[Any, ...]] | None = read, arguments

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._unread = None
        vars(self).update(state)

    if not TYPE_CHECKING:  # or a misspelt field would pass for Any

        @property
        def __dict__(self) -> dict[str, Any]:
            fields = super().__dict__
            if unread := self._unread:
                fields.update(unread[0](*unread[1]) | fields)
                self._unread = None
            return fields

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and name in vars(self):
                return vars(self)[name]
            return object.__getattribute__(self, name)
