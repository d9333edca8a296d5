"""The file formats, each with `read(path, reading)` and `write(path, results, original)`.

A small format is one module. A large one is a folder, with those two in `reading` and `writing`.
`original` is what `read` left in its `Source`, or None if the input had another format.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from besovfit._io.errors import Refusal, blaming, require
from besovfit._io.options import Reading
from besovfit._io.source import FieldResult, Source


@dataclass(frozen=True)
class Format:
    title: str
    name: str  # of its module or folder
    extra: str | None
    endings: tuple[str, ...]
    streams: bool

    def module(self, part: str) -> ModuleType:
        """Imported only now, as it imports the format's library."""
        if self.extra:
            require(self.extra, self.title)
        module = importlib.import_module(f"{__name__}.{self.name}")
        is_folder = hasattr(module, "__path__")
        return importlib.import_module(f"{module.__name__}.{part}") if is_folder else module

    def read(self, path: Path, reading: Reading) -> Source:
        module = self.module("reading")
        with blaming(f"cut short, damaged or not {self.title}"):
            source: Source = module.read(path.absolute(), reading)
        return source

    def write(self, path: Path, results: Sequence[FieldResult], original: object) -> None:
        self.module("writing").write(path, results, original)


PNG = Format("PNG", "png", "png", (".png",), False)
ZARR = Format("Zarr", "zarr", "zarr", (".zarr",), True)
_TEXT = ".csv", ".tsv", ".txt", ".dat", ".tab", ".asc", ".xy", ".xye", ".prn", ".dpt", ".log"
TABLE = Format("a table", "table", "tables", _TEXT, False)
FORMATS = (
    Format(".npy", "npy", None, (".npy",), True),
    Format("TIFF", "tiff", "tiff", (".tif", ".tiff", ".btf", ".tf8", ".tf2"), True),
    PNG,
    Format("NIfTI", "nifti", "nifti", (".nii", ".nii.gz"), False),
    Format("NetCDF", "netcdf", "netcdf", (".nc", ".nc4", ".cdf", ".netcdf"), True),
    ZARR,
    TABLE,
)


def is_store(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def by_ending(path: Path) -> Format | None:
    return next((each for each in FORMATS if path.name.lower().endswith(each.endings)), None)


def _known(path: Path) -> Format:
    if found := by_ending(path):
        return found
    endings = " ".join(ending for each in FORMATS for ending in each.endings)
    raise Refusal(f"the name {path.name} ends in none of {endings}")


def of_input(path: Path) -> Format:
    if not path.exists():
        raise Refusal("there is no such file")
    if path.is_dir():
        if not is_store(path):
            raise Refusal("it is a folder and not a Zarr store; name the files in it")
        return ZARR
    if not path.stat().st_size:
        raise Refusal("the file is empty")
    return _known(path)


def of_output(path: Path, source: Path) -> Format:
    source_format = of_input(source)
    is_like_store = source_format is ZARR and path.suffix == source.suffix
    found = (by_ending(path) or ZARR) if is_like_store else _known(path)
    if found is not source_format and found is TABLE:
        raise Refusal(f"{source_format.title} cannot be written as a table")
    found.module("writing")  # a missing library is named before any work is done
    return found
