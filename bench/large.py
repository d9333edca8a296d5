"""The peak memory of `besovfit denoise` on a float32 volume, Zarr to Zarr (Linux and macOS).

python bench/large.py GIB [options of besovfit denoise]

The temporary folder, which TMPDIR chooses, needs room for twice the volume.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr

BLOCK, SIGMA = 128, 0.2


def clean(box: tuple[slice, ...]) -> np.ndarray:
    z, y, x = (axis.astype(np.float32) for axis in np.ogrid[box])
    return np.sin(z / 50) * np.cos(y / 40) + (np.sin(x / 30 + y / 90) > 0.5)


def write_volume(path: Path, side: int) -> None:
    volume = zarr.create_array(path, shape=(side,) * 3, chunks=(BLOCK,) * 3, dtype=np.float32)
    rng = np.random.default_rng(0)
    for index in np.ndindex(volume.cdata_shape):
        box = tuple(slice(i * BLOCK, min((i + 1) * BLOCK, side)) for i in index)
        values = clean(box)
        volume[box] = values + SIGMA * rng.standard_normal(values.shape, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gibibytes", type=float)
    options, passed_on = parser.parse_known_args()
    side = round((options.gibibytes * 2**30 / 4) ** (1 / 3))
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "in.zarr"), Path(folder, "out.zarr")
        # A child's peak starts at its parent's, so the parent must stay small.
        writer = multiprocessing.get_context("spawn").Process(None, write_volume, args=(path, side))
        writer.start()
        writer.join()
        words = [sys.executable, "-m", "besovfit", "denoise", str(path), str(out), *passed_on]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, words, os.environ), 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit("the command failed")
        box = (slice(side // 4, min(side // 4 + 2 * BLOCK, side)),) * 3
        error = np.std(zarr.open_array(out, mode="r")[box] - clean(box))
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"volume       {side}^3 float32, {4 * side**3 / 2**30:.2f} GiB")
    print(f"peak memory  {peak / 2**30:.2f} GiB")
    print(f"time         {seconds:.1f} s, and {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
    print(f"rms error    {error:.4f}, from {SIGMA}")


if __name__ == "__main__":
    main()
