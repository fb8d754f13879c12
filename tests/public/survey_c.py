"""The C interface, as lines of the record: from the headers, and from the names that the built library gives."""

import ctypes
import itertools
import re
import runpy

from corrie import _abi
from corrie._library import c
from corrie._options import each
from inputs import ROOT

bind = runpy.run_path(str(ROOT / "python/bind.py"))

# These have no `size`, but only the library makes them, so they may grow all the same.
MADE_BY_THE_LIBRARY = re.compile(r"corrie_(option|family|\w+_iteration)")
CALLBACK = re.compile(r"typedef (?P<declaration>[\w *]+\(\*\w+\)\([^)]*\));")
FUNCTION_POINTER = re.compile(r"(?P<result>[\w *]+)\(\*(?P<name>\w+)\)\((?P<parameters>[^)]*)\)")
OPTION_KINDS = ["integer", "real", "choice", "flag", "bytes"]


def headers():
    """The declarations of corrie.h, and those that mpi.h adds."""
    seen = set()
    return [bind["read_header"](ROOT / "include", name, seen) for name in ("corrie/corrie.h", "corrie/mpi.h")]


def functions_in(text):
    return {match["function"]: match for match in bind["DECLARATION"].finditer(text) if match["function"]}


def signature(result, pointer, parameters):
    types = [text if text == "void" else name_and_type(text)[1] for text in parameters.split(",")]
    return f"{result}{pointer}({', '.join(types)})".strip()


def name_and_type(declaration):
    if pointer := FUNCTION_POINTER.fullmatch(declaration.strip()):
        return pointer["name"], signature(pointer["result"], "(*)", pointer["parameters"])
    match = bind["VARIABLE"].fullmatch(declaration.strip())
    return match["name"], match["type"].strip() + (f"[{match['length']}]" if match["length"] else "")


def struct_lines(name, members, layout):
    declarations = [text for member in members.split(";")[:-1] for text in bind["declarations_of"](member)]
    end = 0
    for member, kind in map(name_and_type, declarations):
        field = getattr(layout, member)
        if field.offset > end:
            yield f"padding {name} {end}"  # which no member may take: older programs leave anything there
        if member != "reserved":
            yield f"member {name}.{member} {field.offset} {kind}"
        end = field.offset + field.size
    if MADE_BY_THE_LIBRARY.fullmatch(name):
        return
    if end < ctypes.sizeof(layout):
        yield f"end-padding {name} {end}"
    if not hasattr(layout, "size"):
        yield f"sizeof {name} {end}"


def header_lines():
    text, bindings, made = " ".join(headers()), bind["Bindings"](), dict(vars(ctypes))
    bindings.types["MPI_Comm"] = "c_void_p"
    matches = list(bind["DECLARATION"].finditer(text))
    for match in matches:
        bindings.add(match)
    exec("\n".join(bindings.definitions), made)

    yield "constant CORRIE_AUTO " + re.search(r"AUTO \((.*)\)", (ROOT / "include/corrie/options.h").read_text())[1]
    for match in CALLBACK.finditer(text):
        yield "callback {} {}".format(*name_and_type(match["declaration"]))
    for match in matches:
        if match["enum"]:
            yield f"enum {match['enum']}"
            yield from (f"constant {name} {made[name]}" for name in re.findall(r"CORRIE_\w+", match["enumerators"]))
        elif match["struct"]:
            yield from struct_lines(match["struct"], match["members"], made[match["struct"]])
        elif match["function"]:
            yield f"function {match['function']} {signature(match['result'], '', match['parameters'])}"


def option_lines():
    for function in filter(lambda name: name.endswith("_option_table"), _abi.PROTOTYPES):
        table, topic = getattr(c, function)(), function.removeprefix("corrie_").removesuffix("_option_table")
        for option in (pointer.contents for pointer in each(lambda k, table=table: c.corrie_option_at(table, k))):
            name = f"option {topic}.{option.name.decode()}"
            yield f"{name} {OPTION_KINDS[option.kind]}"
            if option.may_be_auto:
                yield f"{name} may be auto"
            if option.kind == _abi.CORRIE_OPTION_CHOICE:
                yield from (f"{name} {k} {text.decode()}" for k, text in enumerate(each(option.choices.__getitem__)))


def name_lines():
    for match in bind["DECLARATION"].finditer(headers()[0]):
        if f"{match['enum']}_name" in _abi.PROTOTYPES:
            for value in map(int, re.findall(r"= (\d+)", match["enumerators"])):
                yield f"name {match['enum']} {value} {getattr(c, match['enum'] + '_name')(value).decode()}"
    yield from (f"family {family.contents.name.decode()}" for family in each(c.corrie_family_at))


def lines():
    return itertools.chain(header_lines(), option_lines(), name_lines())
