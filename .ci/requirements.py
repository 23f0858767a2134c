"""Prints duckgower's dependencies from pyproject.toml, one a line, for pip.

With --lowest, each is pinned to its lower bound, and so is the one that clustering needs.
"""

import re
import sys
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def lowest(requirement: str) -> str:
    """`numba>=0.62,<0.69` becomes `numba==0.62`."""
    bounded = re.match(r"([\w.-]+)>=([\d.]+)", requirement)
    if bounded is None:
        sys.exit(f"{requirement!r} in pyproject.toml needs a lower bound, as in name>=1.2")
    return "==".join(bounded.groups())


project = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]
requirements = project["dependencies"]
if "--lowest" in sys.argv:
    requirements = map(lowest, requirements + project["optional-dependencies"]["cluster"])
print(*requirements, sep="\n")
