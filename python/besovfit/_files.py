"""Writing a file or folder whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path of the same name to write to, which takes the place of `path` on success."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        yield draft
        if not (draft.is_dir() and target.is_dir()):
            draft.replace(target)
            return
        # A folder cannot be renamed over another, so the old one steps aside first.
        old = draft.with_name(f"old-{target.name}")
        try:
            target.rename(old)
            draft.rename(target)
        finally:
            if not target.exists():
                old.rename(target)
