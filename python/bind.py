"""Writes the ctypes form of the public headers: their constants, structs and prototypes.

usage: bind.py INCLUDE_FOLDER OUTPUT

It reads only the C that those headers use, and stops at a type that it does not know.
"""

import re
import sys
from pathlib import Path

SCALARS = {
    "void": "None",
    "char": "c_char",
    "int": "c_int",
    "double": "c_double",
    "size_t": "c_size_t",
    "int32_t": "c_int32",
    "int64_t": "c_int64",
    "uint64_t": "c_uint64",
}
DECLARATION = re.compile(
    r"typedef enum \w+ \{(?P<enumerators>[^}]*)\} (?P<enum>\w+);"
    r"|typedef struct \w+ \{(?P<members>[^}]*)\} (?P<struct>\w+);"
    r"|typedef [\w *]+\(\*(?P<callback>\w+)\)"
    r"|CORRIE_API (?P<result>[\w *]+?)(?P<function>\w+)\((?P<parameters>[^)]*)\);"
)
VARIABLE = re.compile(r"(?P<type>.*?)(?P<name>\w+)(?:\[(?P<length>\w+)\])?")


def read_header(root: Path, name: str, seen: set[str]) -> str:
    """The header's declarations on one line, after those of the headers that it includes."""
    if name in seen:
        return ""
    seen.add(name)
    text = re.sub(r"/\*.*?\*/", " ", (root / name).read_text(encoding="utf-8"), flags=re.DOTALL)
    included = [read_header(root, other, seen) for other in re.findall(r'#include "(.*)"', text)]
    return " ".join([*included, *re.sub(r"^#.*", "", text, flags=re.MULTILINE).split()])


def declarations_of(member: str) -> list[str]:
    """One for each name in a declaration such as `const corrie_array *offsets, *columns`."""
    first, *others = [member] if "(" in member else member.split(",")
    base = first.split("*")[0] if "*" in first else first.rsplit(maxsplit=1)[0]
    return [first, *(f"{base.strip()} {other.strip()}" for other in others)]


class Bindings:
    def __init__(self) -> None:
        self.types = dict(SCALARS)
        self.definitions: list[str] = []
        self.prototypes: list[str] = []

    def type_of(self, text: str) -> str:
        (base,) = (word for word in re.findall(r"\w+", text) if word not in ("const", "struct"))
        depth = text.count("*")
        if depth and base == "char":
            name, depth = "c_char_p", depth - 1
        elif depth and (base == "void" or (base.startswith("corrie_") and base not in self.types)):
            name, depth = "c_void_p", depth - 1
        else:
            name = self.types[base]
        return "POINTER(" * depth + name + ")" * depth

    def variable(self, text: str) -> tuple[str, str]:
        if callback := re.search(r"\(\*(\w+)\)", text):
            return callback[1], "c_void_p"
        match = VARIABLE.fullmatch(text.strip())
        if not match:
            raise ValueError(f"cannot read the declaration '{text}'")
        return match["name"], self.type_of(match["type"]) + (f" * {match['length']}" if match["length"] else "")

    def add(self, match: re.Match[str]) -> None:
        if match["enum"]:
            self.types[match["enum"]] = "c_int"
            self.definitions += [line.strip() for line in match["enumerators"].split(",")]
        elif match["callback"]:
            self.types[match["callback"]] = "c_void_p"
        elif match["struct"]:
            members = match["members"].split(";")[:-1]
            fields = [self.variable(text) for member in members for text in declarations_of(member)]
            listed = "".join(f'\n        ("{name}", {kind}),' for name, kind in fields)
            self.definitions.append(f"\nclass {match['struct']}(Structure):\n    _fields_ = [{listed}\n    ]\n")
            self.types[match["struct"]] = match["struct"]
        else:
            parameters = [text for text in match["parameters"].split(",") if text != "void"]
            listed = ", ".join(self.variable(text)[1] for text in parameters)
            self.prototypes.append(f'    "{match["function"]}": ({self.type_of(match["result"])}, [{listed}]),')


def main() -> None:
    root, output = map(Path, sys.argv[1:])
    bindings = Bindings()
    for match in DECLARATION.finditer(read_header(root, "corrie/corrie.h", set())):
        bindings.add(match)
    major = re.findall(r"VERSION_MAJOR (\d+)", (root / "corrie/status.h").read_text(encoding="utf-8"))[0]
    top = ['"""Made from the public headers by bind.py."""', "from ctypes import *", f'SONAME = "libcorrie.so.{major}"']
    output.write_text("\n".join([*top, *bindings.definitions, "PROTOTYPES = {", *bindings.prototypes, "}", ""]))


if __name__ == "__main__":
    main()
