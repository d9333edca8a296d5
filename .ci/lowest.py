"""Prints pip constraints that hold each dependency at the lowest version in pyproject.toml."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
groups = project["dependencies"], *project["optional-dependencies"].values()
stated = (re.fullmatch(r"([\w-]+)(?:\[.*\])?>=(.+)", each) for group in groups for each in group)
print(*sorted({f"{match[1]}=={match[2]}" for match in stated if match}), sep="\n")
