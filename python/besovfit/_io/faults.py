"""Files that fail during a run: an input that is changed under us, and a disk that fills."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from besovfit._data import files
from besovfit._io import formats
from besovfit._io.errors import NO_SPACE, Refusal

# More than a failed write leaves free: file systems refuse a request whole, or hold blocks back.
PROBE_BYTES = 2**22
CHANGED = "was cut short or changed while it was being read"


def _disk_fault(draft: Path) -> str | None:
    """Why the draft cannot grow, if so. NumPy and HDF5 do not pass that on."""
    try:
        with (draft / "probe" if draft.is_dir() else draft).open("ab") as file:
            file.write(os.urandom(PROBE_BYTES))  # zeros take no room where disks compress
    except OSError as error:
        return error.strerror
    return None


@contextlib.contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """As `files.replacing`, and a failure of the disk names the target and the cause."""
    try:
        with files.replacing(target) as draft:
            try:
                yield draft
            except (Refusal, MemoryError, ValueError, TypeError):  # these are about the data
                raise
            except Exception as error:
                is_plain = isinstance(error, OSError) and error.errno in NO_SPACE
                cause = None if is_plain else _disk_fault(draft)
                if cause is None:
                    raise
                raise OSError(cause) from error
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise Refusal(f"cannot write {target}: {cause}") from error


def _state(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


@contextlib.contextmanager
def watching(path: Path, title: str = "it") -> Iterator[None]:
    """Refuses the work on an input that has changed, as its pieces may not belong together."""
    # Tables are read at once, so a log may grow meanwhile. A store's folder shows no such change.
    is_watched = formats.of_input(path) not in (formats.TABLE, formats.ZARR)
    before = _state(path)

    def has_changed() -> bool:
        return is_watched and _state(path) != before

    try:
        yield
    except Exception:
        if not has_changed():
            raise
        raise Refusal(f"{title} {CHANGED}") from None
    if has_changed():
        raise Refusal(f"{title} {CHANGED}")
