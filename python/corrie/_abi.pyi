# The build writes _abi.py from the public headers: see python/bind.py.
from typing import Any

def __getattr__(name: str) -> Any: ...
