"""Signals, full disks and inputs that change: one line, and nothing left behind."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import zarr
from commands import BOTH_WAYS, noisy, refused, run

from besovfit._io.formats import npy
from besovfit._io.mapped import Mapped
from besovfit.cli import main

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

# numcodecs warns on import if an older Zarr has brought it another checksum library.
IMPORT_ZARR = "import warnings\nwith warnings.catch_warnings(record=True): import zarr"


@pytest.fixture(autouse=True)
def _input(in_tmp_path):
    np.save("in.npy", noisy((60, 70)))


def command(prelude, words):
    """The command in a process of its own, in which this code runs first."""
    code = f"import os, sys\nfrom besovfit.cli import main\n{prelude}\nsys.exit(main())"
    return [sys.executable, "-c", code, *words.split()]


def left():
    return [name for name in os.listdir() if not name.startswith("in.")]


@contextlib.contextmanager
def handled(stop, handler):
    before = signal.signal(stop, handler)
    try:
        yield
    finally:
        signal.signal(stop, before)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_every_file_and_a_second_one_spoils_no_clean_up(name, monkeypatch, capsys):
    stop, steps = getattr(signal, name), []

    def write(path, *_):
        path.write_text("half")
        try:
            signal.raise_signal(stop)
        finally:
            signal.raise_signal(stop)
            steps.append("closed")
            raise OSError("a library fails to close its file")

    monkeypatch.setattr(npy, "write", write)
    shutil.copy("in.npy", "in.2.npy")
    with handled(stop, signal.SIG_DFL):
        assert main(["denoise", "in.npy", "in.2.npy", "out"]) == 130
        assert signal.getsignal(stop) == signal.SIG_DFL
    assert capsys.readouterr().err == "besovfit: interrupted\n"
    assert (steps, os.listdir("out")) == (["closed"], [])


def test_a_hangup_stays_ignored_under_nohup(monkeypatch):
    write = npy.write
    monkeypatch.setattr(npy, "write", lambda *a: (signal.raise_signal(signal.SIGHUP), write(*a)))
    with handled(signal.SIGHUP, signal.SIG_IGN):
        run("denoise in.npy out.npy")
    assert left() == ["out.npy"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_store_that_is_stopped_midway_never_looks_finished(name):
    zarr.create_array("in.zarr", data=noisy((24, 64, 64)), chunks=(8, 8, 8))
    words = command(IMPORT_ZARR, "denoise in.zarr out.zarr")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(Path().glob(".unfinished-*/out.zarr/c")):
            time.sleep(0.002)
        while process.poll() is None:
            process.send_signal(getattr(signal, name))
            time.sleep(0.002)
        ending = process.returncode, process.communicate()[1], [name[:11] for name in left()]
    stopped, killed = (130, "besovfit: interrupted\n", []), (-9, "", [".unfinished"])
    assert ending == (stopped if name == "SIGTERM" else killed)


@contextlib.contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "dont_write_bytecode", True)  # an import would leave it cut short
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "output",
    [
        *("out.nii.gz", "out.png --dtype uint8 --sigma 0"),
        *(f"out.{e}{how}" for e in ("npy", "tif", "nc", "zarr") for how in ("", " --chunks 35")),
    ],
)
def test_a_write_that_fails_names_the_output_and_the_cause(output):
    with files_of_at_most(1000):
        line = refused(f"denoise in.npy {output}")
    assert f"cannot write {output.split()[0]}: File too large" in line
    assert left() == []


def test_the_room_for_the_output_is_that_of_its_type(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=60 * 70 * 3))
    for dtype, size in ("float32", "16.4 KiB"), ("float64", "32.8 KiB"):
        line = refused(f"denoise in.npy out.npy --dtype {dtype}")
        assert "cannot write out.npy: No space" in line
        assert size in line
    run("denoise in.npy out.npy --dtype uint16")


def failing(prelude, words):
    """The one line of such a command, which must leave nothing."""
    done = subprocess.run(command(prelude, words), capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr.count("\n"), left()) == (1, 1, []), done.stderr
    return done.stderr


def test_no_chunk_is_written_after_one_has_failed():
    zarr.create_array("in.zarr", data=noisy((60, 70)), chunks=(4, 4))
    prelude = """
import errno, pathlib, time
make = pathlib.Path.mkdir
def slow(path, *arguments, **keywords):
    if path.parts[-2:] == ("c", "0"):
        raise OSError(errno.ENOSPC, "No space left on device")
    time.sleep(0.2 * (path.parent.name == "c"))
    make(path, *arguments, **keywords)
pathlib.Path.mkdir = slow"""
    line = failing(IMPORT_ZARR + prelude, "denoise in.zarr out.zarr")
    assert "cannot write out.zarr: No space" in line


@pytest.mark.skipif(sys.platform != "linux", reason="needs posix_fallocate")
@pytest.mark.parametrize("name", ["out.npy", "out.tif"])
def test_a_mapped_output_has_its_space_before_it_is_written(name, monkeypatch):
    """A hole in the file, on a disk that has filled since, would be a bus error."""
    np.save("in.npy", noisy((300, 400)))
    write, taken = Mapped.__setitem__, []

    def noting(target, index, values):
        taken.append(512 * target.path.stat().st_blocks)
        write(target, index, values)

    monkeypatch.setattr(Mapped, "__setitem__", noting)
    run(f"denoise in.npy {name} --chunks 150")
    assert min(taken) >= 4 * 300 * 400


@BOTH_WAYS
def test_an_input_that_loses_its_last_bytes_gives_no_output(how, monkeypatch):
    """The rest of a map's last page reads as zeros, without any signal."""
    write, size = npy.write, os.path.getsize("in.npy")
    monkeypatch.setattr(npy, "write", lambda *a: (os.truncate("in.npy", size - 8), write(*a)))
    assert "cut short or changed" in refused(f"denoise in.npy out.npy {how}")
    assert left() == []
