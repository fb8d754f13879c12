#!python
"""The `corrie` command: becomes the program in the package, without the wait for importing NumPy."""

import importlib.util
import os
import runpy
import signal
import sys
from pathlib import Path

spec = importlib.util.find_spec("corrie")
if spec is None or spec.origin is None:
    sys.exit("corrie: the Python package that holds this command is missing")
package = Path(spec.origin).parent
runpy.run_path(str(package / "_nvidia.py"))["announce_libraries"]()
for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(package / "bin" / "corrie", ["corrie", *sys.argv[1:]])
