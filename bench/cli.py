"""The command's start-up and its overhead on large files, as ratios measured in one run.

python bench/cli.py [GB]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

SIDE = 512
COMMAND = ["-m", "besovfit"]
FROM_PYTHON = {
    ".npy": "import numpy as np; np.save(out, bf.denoise(np.load(path)))",
    ".tif": "import tifffile as t; t.imwrite(out, bf.denoise(t.imread(path)))",
}
# The command waits until its output is on the disk, so its peer does too.
SYNC = "os.fsync(os.open(out, os.O_RDWR))"


def compare(ours: list[str], theirs: list[str], repeats: int, out: Path) -> tuple[float, float]:
    """The least time of each Python command line. They take turns, so both meet the same load."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(repeats):
        for words, taken in zip((ours, theirs), times, strict=True):
            out.unlink(missing_ok=True)
            start = time.perf_counter()
            subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
            taken.append(time.perf_counter() - start)
    return min(times[0]), min(times[1])


def show(what: str, ours: float, theirs: float, limit: float) -> None:
    print(f"{what:<44}{ours:8.3f} s{theirs:8.3f} s{ours / theirs:8.2f}{limit:8.1f}", flush=True)


def write_stack(path: Path, gigabytes: float) -> None:
    shape = max(round(gigabytes * 1e9 / (4 * SIDE**2)), 5), SIDE, SIDE
    create = np.lib.format.open_memmap if path.suffix == ".npy" else tifffile.memmap
    extra = {"mode": "w+"} if path.suffix == ".npy" else {}
    stack = create(path, shape=shape, dtype=np.float32, **extra)
    rng, ramp = np.random.default_rng(0), np.add.outer(np.arange(SIDE), np.arange(SIDE))
    for z, plane in enumerate(stack):
        plane[...] = np.sin((ramp + z) / 40) + 0.2 * rng.standard_normal(plane.shape, np.float32)
    stack.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gigabytes", type=float, nargs="?", default=1.0)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{'':<44}{'command':>10}{'Python':>10}{'ratio':>8}{'target':>8}")
    with tempfile.TemporaryDirectory() as folder:
        pair = [*COMMAND, "--help"], ["-c", "import numpy"]
        times = compare(*pair, 5 * options.repeats, Path(folder, "unused"))
        show("--help, beside import numpy", *times, 2)
        for suffix, script in FROM_PYTHON.items():
            path, out = Path(folder, f"in{suffix}"), Path(folder, f"out{suffix}")
            write_stack(path, options.gigabytes)
            files = [str(path), str(out)]
            script = f"import os, sys, besovfit as bf; _, path, out = sys.argv; {script}; {SYNC}"
            pair = [*COMMAND, "denoise", *files], ["-c", script, *files]
            what = f"{options.gigabytes:g} GB {suffix}, beside read, denoise, write"
            show(what, *compare(*pair, options.repeats, out), 1.3)
            path.unlink()
            out.unlink()


if __name__ == "__main__":
    main()
