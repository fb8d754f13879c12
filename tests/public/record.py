"""Appends to record.txt whatever is public in the build and not yet recorded. It never removes a line.

usage: PYTHONPATH=build/python python tests/public/record.py
"""

import re
import tempfile
from pathlib import Path

import survey_c
import survey_python
import survey_tool
from inputs import write_files

RECORD = Path(__file__).with_name("record.txt")


def recorded():
    return [line for line in RECORD.read_text().splitlines() if line and not line.startswith("#")]


class Survey:
    """What is public in this build. `folder` holds the files of inputs.py, and is written to."""

    def __init__(self, folder):
        common, self.conditional = survey_tool.lines(folder)
        marked = [f"[{condition}] {line}" for condition, lines in self.conditional.items() for line in lines]
        self.lines = dict.fromkeys([*survey_c.lines(), *survey_python.lines(), *sorted(common), *sorted(marked)])

    def can_check(self, line):
        condition = re.match(r"\[(.*?)\]", line)
        return not condition or condition[1] in self.conditional

    def broken(self, record):
        return [line for line in record if line not in self.lines and self.can_check(line)]

    def unrecorded(self, record):
        known = set(record)
        return [line for line in self.lines if line not in known]


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        new = "".join(f"{line}\n" for line in Survey(Path(folder)).unrecorded(recorded()))
    with RECORD.open("a") as record:
        record.write(new)
    print(new, end="")


if __name__ == "__main__":
    main()
