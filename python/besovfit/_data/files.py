"""Writing a file or folder whole or not at all."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A store has a file for each chunk, and a disk commits the files that wait together in one go.
SYNCING_THREADS = 32


def _sync_file(path: str | Path) -> None:
    with open(path, "rb+", buffering=0) as file:
        os.fsync(file.fileno())


def _sync_names(folder: str | Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sync(draft: Path) -> None:
    """Without this, the new name can reach the disk before the contents do."""
    if not draft.is_dir():
        _sync_file(draft)
        return
    with ThreadPoolExecutor(SYNCING_THREADS) as pool:
        for folder, _, names in os.walk(draft):
            list(pool.map(_sync_file, (Path(folder, name) for name in names)))
            _sync_names(folder)


def _keep_access(old: os.stat_result, draft: Path) -> None:
    """Gives the draft the mode, group and owner of what it replaces, as far as we may."""
    new, mode = draft.stat(), stat.S_IMODE(old.st_mode)
    if draft.is_dir() and not stat.S_ISDIR(old.st_mode):
        mode |= (mode & 0o444) >> 2  # whoever could read the file may enter the folder
    if new.st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:  # our own group gets no more than everyone had
            mode &= ~0o070 | (mode & 0o007) << 3
    if stat.S_IMODE(new.st_mode) != mode:
        draft.chmod(mode)
    if new.st_uid != old.st_uid:
        with contextlib.suppress(OSError):  # only root can give a file away
            os.chown(draft, old.st_uid, -1)


def _put_in_place(draft: Path, target: Path) -> None:
    if not (draft.is_dir() and target.exists()):
        draft.replace(target)
        return
    # A folder cannot be renamed over anything, so the old one steps aside first.
    old = draft.with_name("old" if draft.name != "old" else "older")
    try:
        target.rename(old)
        draft.rename(target)
    finally:
        if not target.exists():
            old.rename(target)


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder, ignore_errors=True)
    except KeyboardInterrupt:
        _remove(folder)
        raise


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path of the same name to write to, which takes the place of `path` on success.

    It lies in a folder of its own, which only its owner can enter and which is removed at the end.
    """
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    folder = target.with_name(f".unfinished-{os.urandom(8).hex()}")
    try:
        folder.mkdir(0o700)
        draft = folder / Path(os.path.abspath(path)).name
        yield draft
        _sync(draft)
        if target.exists():
            _keep_access(target.stat(), draft)
        _put_in_place(draft, target)
        _sync_names(target.parent)
    finally:
        _remove(folder)
