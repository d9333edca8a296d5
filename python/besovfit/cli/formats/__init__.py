"""The file formats. Each is a module with `read(path, reading)`, which gives a `Source`, and
`write(path, results, native)`, where `native` is None if the input had another format."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from besovfit.cli.errors import Refusal, blaming, require
from besovfit.cli.source import Reading, Source


@dataclass(frozen=True)
class Format:
    title: str
    name: str  # of its module
    extra: str | None
    endings: tuple[str, ...]
    streams: bool

    def module(self) -> ModuleType:
        if self.extra:
            require(self.extra, self.title)
        return importlib.import_module(f"{__name__}.{self.name}")

    def read(self, path: Path, reading: Reading) -> Source:
        module = self.module()
        with blaming(f"cut short, damaged or not {self.title}"):
            source: Source = module.read(path.absolute(), reading)
        return source


PNG = Format("PNG", "png", "png", (".png",), False)
ZARR = Format("Zarr", "zarr", "zarr", (".zarr",), True)
TABLE = Format(
    "a table",
    "table",
    "tables",
    (".csv", ".tsv", ".txt", ".dat", ".tab", ".asc", ".xy", ".xye", ".prn", ".dpt", ".log"),
    False,
)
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
    return next((kind for kind in FORMATS if path.name.lower().endswith(kind.endings)), None)


def _unknown(path: Path) -> Refusal:
    endings = " ".join(ending for kind in FORMATS for ending in kind.endings)
    return Refusal(f"the name {path.name} ends in none of {endings}")


def of_input(path: Path) -> Format:
    if not path.exists():
        raise Refusal("there is no such file")
    if path.is_dir():
        if not is_store(path):
            raise Refusal("it is a folder and not a Zarr store; name the files in it")
        return ZARR
    if not path.stat().st_size:
        raise Refusal("the file is empty")
    if (kind := by_ending(path)) is None:
        raise _unknown(path)
    return kind


def of_output(path: Path, source: Path) -> Format:
    own = of_input(source)
    kind = by_ending(path) or (own if own is ZARR and path.suffix == source.suffix else None)
    if kind is None:
        raise _unknown(path)
    if kind is not own and kind is TABLE:
        raise Refusal(f"{own.title} cannot be written as a table")
    kind.module()
    return kind
