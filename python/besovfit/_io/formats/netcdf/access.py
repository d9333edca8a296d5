"""Reaching a NetCDF file from many threads, and from the workers of a cluster."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import netCDF4

T = TypeVar("T")

# The NetCDF library is not safe for threads, even on different files. The lock is only ever held
# by a plain `with`, which Ctrl-C cannot leave without releasing it.
_LOCK = threading.RLock()


def _close(dataset: Any) -> None:
    try:
        dataset.close()
    finally:
        # A classic file is freed even if closing fails, as on a full disk. netCDF4 would close it
        # again when the object is collected, and crash.
        type(dataset)._isopen.__set__(dataset, 0)


class _Header(netCDF4.Dataset):
    def _enddef(self) -> None:
        """netCDF4 calls this after each definition, and all the values of a classic file then move
        to make room in its header. Closing the file does that once."""


def defining(path: Path, mode: Literal["a", "w"], model: Any = "NETCDF4") -> Any:
    """A context in which variables and attributes are defined. A classic file takes no values."""
    return _closing(_Header(path, mode, format=model))


@contextlib.contextmanager
def _closing(dataset: Any) -> Iterator[Any]:
    try:
        yield dataset
    finally:
        _close(dataset)


class File:
    """Opened when first used. A copy in another process is open only while it is in use."""

    def __init__(self, path: Path, mode: Literal["r", "a"], is_copy: bool = False) -> None:
        self.path, self._mode, self._is_copy = path, mode, is_copy
        self._dataset: Any = None
        self._is_closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.path, self._mode, True)

    def use(self, work: Callable[[Any], T]) -> T:
        """Calls `work` on the open dataset."""
        with _LOCK:
            if self._is_closed:  # a task can outlast a run that was interrupted
                raise ValueError(f"{self.path} is closed")
            if self._is_copy:
                with _closing(netCDF4.Dataset(self.path, self._mode)) as dataset:
                    return work(dataset)
            if self._dataset is None:
                self._dataset = netCDF4.Dataset(self.path, self._mode)
            return work(self._dataset)

    def close(self) -> None:
        with _LOCK:
            self._is_closed = True
            if self._dataset is not None:
                _close(self._dataset)


def raw(variable: Any) -> Any:
    """The variable, set to give and take the numbers and characters that are stored."""
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    return variable


def walk(group: Any) -> Iterator[Any]:
    """A group, and then those below it."""
    yield group
    for child in group.groups.values():
        yield from walk(child)


def path_of(variable: Any) -> str:
    return f"{variable.group().path}/{variable.name}".lstrip("/")


def variables_of(root: Any) -> dict[str, Any]:
    return {path_of(v): v for group in walk(root) for v in group.variables.values()}
