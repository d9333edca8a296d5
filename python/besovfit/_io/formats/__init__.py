"""The file formats, each with `read(path, reading)` and `write(path, results, original)`.

A small format is one module. A large one is a folder, with those two in `reading` and `writing`.
`original` is what `read` left in its `Source`, or None if the input had another format.
"""

import codecs
import importlib
import re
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

# A file of any other ending is a table if it begins with so many bytes of text. A FITS header is
# text too, and seldom that long.
SNIFFED_BYTES = 2**16
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")
# Other programs would not open a table that had one of their endings.
_NOT_TEXT = re.compile(
    r"\.(xls[xmb]?|ods|parquet|feather|arrow|h5|hdf5?|mat|npz|pkl|fits?|json|xml|html?|docx?|pdf"
    r"|svg|jpe?g|gif|bmp|webp|gz|bz2|xz|zst|zip)",
    re.I,
)


def is_store(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def by_ending(path: Path) -> Format | None:
    return next((each for each in FORMATS if path.name.lower().endswith(each.endings)), None)


def _unknown(path: Path, more: str = "") -> Refusal:
    endings = " ".join(ending for each in FORMATS if each is not TABLE for ending in each.endings)
    return Refusal(f"the name {path.name} ends in none of {endings}{more}")


def _is_text(path: Path) -> bool:
    with blaming("unreadable"), path.open("rb") as file:
        head = file.read(SNIFFED_BYTES)
    return head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not _CONTROL.search(head)


def of_input(path: Path) -> Format:
    if not path.exists():
        raise Refusal("there is no such file")
    if path.is_dir():
        if not is_store(path):
            raise Refusal("it is a folder and not a Zarr store; name the files in it")
        return ZARR
    if not path.stat().st_size:
        raise Refusal("the file is empty")
    if found := by_ending(path):
        return found
    if not _is_text(path):
        advice = "Read any other format in Python, and call besovfit.denoise on its array"
        raise _unknown(path, f", and it is not a text table. {advice}")
    return TABLE


def of_output(path: Path, source: Path) -> Format:
    source_format = of_input(source)
    is_text = source_format is TABLE and not _NOT_TEXT.fullmatch(path.suffix)
    found, is_alike = by_ending(path), path.suffix == source.suffix
    if found is None and (is_text or (source_format in (ZARR, TABLE) and is_alike)):
        found = source_format
    if found is None:
        raise _unknown(path, ", and a table is written as text" * (source_format is TABLE))
    if found is not source_format and found is TABLE:
        raise Refusal(f"{source_format.title} cannot be written as a table")
    found.module("writing")  # a missing library is named before any work is done
    return found
