"""Where results go, and what may be replaced."""

import os
from collections.abc import Iterable
from pathlib import Path

from besovfit._io import formats
from besovfit._io.errors import Refusal, require

Paths = dict[Path, Path]  # one for each input


def targets(inputs: list[Path], typed: str) -> Paths:
    """The output of each input. A folder for them is made if there is none."""
    output = Path(typed)
    is_alike = output.suffix in {path.suffix for path in inputs} - {""}
    names_file = is_alike or formats.by_ending(output) is not None
    has_slash = typed.endswith(("/", os.sep))
    is_folder = has_slash or (output.is_dir() and not formats.is_store(output))
    if len(inputs) == 1 and (formats.by_ending(output) is formats.ZARR or not is_folder):
        return {inputs[0]: output}
    if not output.is_dir() and (output.exists() or (names_file and not is_folder)):
        raise Refusal(f"several inputs go to a folder, and {output} is the name of a file")
    if formats.is_store(output):
        raise Refusal(f"several inputs go to a folder, and {output} is a Zarr store")
    by_name: dict[str, Path] = {}
    for path in inputs:
        if (other := by_name.setdefault(path.name.casefold(), path)) != path:
            raise Refusal(f"{other} and {path} would both be written to {output / path.name}")
    output.mkdir(parents=True, exist_ok=True)
    return {path: output / path.name for path in inputs}


def _is_nested(first: Path, second: Path) -> bool:
    """Of resolved paths."""
    return first in second.parents or second in first.parents


def check_spared(stated: Path, targets: Iterable[Path]) -> None:
    """The file of --sigma or --noise is never meant, and later inputs still need it."""
    for target in targets:
        here, there = target.resolve(), stated.resolve()
        if here == there or _is_nested(here, there):
            raise Refusal(f"cannot write {target}: {stated} states the noise, and is never changed")


def check_free(target: Path, force: bool, source: Path | None = None) -> None:
    if not target.parent.is_dir():
        raise Refusal(f"cannot write {target}: there is no folder {target.parent}")
    here, there = target.resolve(), source.resolve() if source else None
    if there and _is_nested(here, there):
        raise Refusal(f"cannot write {target}: one of input and output is inside the other")
    if not target.exists():
        return
    if target.is_dir():
        if not formats.is_store(target) and any(target.iterdir()):
            raise Refusal(f"{target} is a folder that is not a Zarr store, and is never replaced")
    elif not target.is_file():
        raise Refusal(f"{target} is not an ordinary file, and is never replaced")
    if not force:
        what = "is the input" if here == there else "exists"
        # After `*.tif` and no output, the last of two inputs is taken for one.
        role = "the last name is the output, and " * bool(source)
        raise Refusal(f"{role}{target} {what}; pass --force to replace it")


def check_picture(path: Path, force: bool) -> None:
    require("plot", "a picture")
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise Refusal(f"a picture's name must end in .png, .pdf or .svg, unlike {path}")
    check_free(path, force)


def reports(report: Path, outputs: Paths, force: bool) -> Paths:
    """The report of each input: with several, its name is added to that of --report."""
    several = len(outputs) > 1
    paths = {p: report.with_stem(f"{report.stem}-{p.name}") if several else report for p in outputs}
    taken = {path.resolve() for pair in outputs.items() for path in pair}
    for path in paths.values():
        if path.resolve() in taken:
            raise Refusal(f"the report {path} would replace an input or an output")
        check_picture(path, force)
    return paths
