"""What replaces a file or folder is whole, on the disk, and no more public than the old one."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
import zarr
from commands import noisy, run

import besovfit as bf
from besovfit._data import files as _files

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")


@pytest.fixture(autouse=True)
def _input(in_tmp_path):
    np.save("in.npy", noisy((30, 40)))


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize(("name", "old"), [("a.npy", 0o600), ("a.npy", 0o444), ("a.zarr", 0o710)])
def test_force_keeps_the_mode(name, old):
    run(f"denoise in.npy {name}")
    os.chmod(name, old)
    run(f"denoise in.npy {name} --force")
    assert mode(name) == old


def test_a_store_in_the_place_of_a_private_file_is_private():
    Path("out.zarr").touch(0o600)
    run("denoise in.npy out.zarr --force")
    assert (mode("out.zarr"), zarr.open_array("out.zarr").shape) == (0o700, (30, 40))


def test_an_estimate_keeps_the_mode_and_a_new_file_gets_the_usual_one():
    Path("old.npz").touch(0o600)
    for name in "old.npz", "new.npz":
        bf.fit(noisy((30,))).save(name)
    assert (mode("old.npz"), mode("new.npz")) == (0o600, mode("in.npy"))


def test_a_group_that_cannot_be_kept_gets_no_more_than_everyone(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    now = os.stat("in.npy")
    old = os.stat_result((stat.S_IFREG | 0o664, *now[1:5], now.st_gid + 1, *now[6:]))
    _files._keep_access(old, Path("in.npy"))
    assert mode("in.npy") == 0o644


def test_a_draft_is_private_and_synced_before_it_replaces_a_folder(monkeypatch):
    Path("store").mkdir()
    Path("store/old").touch()
    before, after = set(), set()

    def note(descriptor):
        (before if Path("store/old").exists() else after).add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    with _files.replacing("store") as draft:
        assert mode(draft.parent) & 0o777 == 0o700
        (draft / "inner").mkdir(parents=True)
        (draft / "inner/new").touch()
    assert before == {os.stat(name).st_ino for name in ("store", "store/inner", "store/inner/new")}
    assert after == {os.stat(".").st_ino}
    assert (os.listdir("store"), sorted(os.listdir())) == (["inner"], ["in.npy", "store"])


def test_an_interruption_while_the_old_one_is_removed_leaves_nothing(monkeypatch):
    def interrupted(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    folder = Path.cwd()
    monkeypatch.setattr(shutil, "rmtree", interrupted)
    with pytest.raises(KeyboardInterrupt), _files.replacing("in.npy") as draft:
        draft.write_text("new")
    assert os.listdir(folder) == ["in.npy"]


def test_the_format_follows_the_name_of_a_link_and_the_link_stays():
    Path("blob").touch()
    Path("out.npy").symlink_to("blob")
    run("denoise in.npy out.npy --force")
    assert Path("out.npy").is_symlink()
    assert np.load("blob").shape == (30, 40)
