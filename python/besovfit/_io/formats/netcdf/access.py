"""Reaching a NetCDF file from many threads, and from the workers of a cluster."""

import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import netCDF4
from netCDF4 import Dataset

T = TypeVar("T")
Variable: TypeAlias = "netCDF4.Variable[Any]"

# The NetCDF library is not safe for threads, even on different files. The lock is only ever held
# by a plain `with`, which Ctrl-C cannot leave without releasing it.
_LOCK = threading.RLock()


# mypy objects to the base if netCDF4 is missing, and to the result of `close` if it is installed.
class Handle(Dataset):  # type: ignore[misc, unused-ignore]
    """An open file that is never closed twice."""

    def close(self) -> None:  # type: ignore[override, unused-ignore]
        try:
            super().close()
        finally:
            # A classic file is freed even if closing fails, as on a full disk. netCDF4 would close
            # it again when the object is collected, and crash.
            vars(Dataset)["_isopen"].__set__(self, 0)


class Header(Handle):
    """A file in which variables and attributes are defined. A classic one takes no values."""

    def _enddef(self) -> None:
        """netCDF4 calls this after each definition, and all the values of a classic file then move
        to make room in its header. Closing the file does that once."""


class File:
    """Opened when first used. A copy in another process is open only while it is in use."""

    def __init__(self, path: Path, mode: Literal["r", "a"], is_copy: bool = False) -> None:
        self.path, self._mode, self._is_copy = path, mode, is_copy
        self._dataset: Dataset | None = None
        self._is_closed = False

    def __reduce__(self) -> tuple[object, ...]:
        return File, (self.path, self._mode, True)

    def use(self, work: Callable[[Dataset], T]) -> T:
        """Calls `work` on the open dataset."""
        with _LOCK:
            if self._is_closed:  # a task can outlast a run that was interrupted
                raise ValueError(f"{self.path} is closed")
            if self._is_copy:
                with Handle(self.path, self._mode) as dataset:
                    return work(dataset)
            if self._dataset is None:
                self._dataset = Handle(self.path, self._mode)
            return work(self._dataset)

    def close(self) -> None:
        with _LOCK:
            self._is_closed = True
            if self._dataset is not None:
                self._dataset.close()


def raw(variable: Variable) -> Variable:
    """The variable, set to give and take the numbers and characters that are stored."""
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    return variable


def walk(group: Dataset) -> Iterator[Dataset]:
    """A group, and then those below it."""
    yield group
    for child in group.groups.values():
        yield from walk(child)


def path_of(variable: Variable) -> str:
    return f"{variable.group().path}/{variable.name}".lstrip("/")
