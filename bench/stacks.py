"""Movies, cubes and series of scans, blind, beside their peers.

    OMP_NUM_THREADS=1 python bench/stacks.py [PART ...] [FOLDER ...]

The parts are gain, diffusion, time and memory. Without any word, all four run. The second has a
peer if `dipy` is installed.

A folder holds real stacks. A TIFF is a movie, with its frames first, and is scored against frames
that were held out. A .npy, .npz or NIfTI file counts as clean, and gets noise.
"""

import functools
import importlib.util
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import nibabel
import numpy as np
import tifffile
from common import large, noisy, seconds
from memory import extra_memory_for
from stack_scenes import SCENES, Phantom, Stack, calcium_movie, diffusion_phantom

import besovfit as bf

ITEMS = 10, 30, 100, 300, 1000, 2000
SAMPLES = 2**23  # of each array that is timed or weighed
ADDED_NOISE = 0.4  # over the standard deviation of a real stack
MOST_RANKS = 100  # that truncated SVD tries


def decibels(before: np.ndarray, after: np.ndarray) -> float:
    """From one error to another."""
    return float(10 * np.log10(np.sum(before**2) / np.sum(after**2)))


def truncations(y: np.ndarray, axis: int) -> Iterator[np.ndarray]:
    """The SVD of items against samples, cut at rank 1, 2, and so on."""
    items = np.moveaxis(y, axis, 0)
    left, values, right = np.linalg.svd(items.reshape(len(items), -1), full_matrices=False)
    total = np.zeros(items.shape)
    for k in range(min(len(values), MOST_RANKS)):
        total = total + np.outer(values[k] * left[:, k], right[k]).reshape(items.shape)
        yield np.moveaxis(total, 0, axis)


def item_by_item(y: np.ndarray, axis: int) -> np.ndarray:
    return bf.denoise(y, axes=[a for a in range(y.ndim) if a != axis])


def best_truncation(stack: Stack) -> tuple[float, int]:
    """Its gain, and its rank."""
    y, clean, axis = stack
    return max((decibels(y - clean, x - clean), k) for k, x in enumerate(truncations(y, axis), 1))


def print_gains(stacks: dict[str, Callable[[], Stack]]) -> None:
    print("| gain in dB | besovfit | item by item | truncated SVD | at rank | above SVD |")
    for name, make in stacks.items():
        y, clean, axis = stack = make()
        ours, apart = (
            decibels(y - clean, x - clean) for x in (bf.denoise(y), item_by_item(y, axis))
        )
        svd, rank = best_truncation(stack)
        cells = f"{ours:.1f} | {apart:.1f} | {svd:.1f} | {rank} | {ours - svd:.1f}"
        print(f"| {name}, {'x'.join(map(str, y.shape))} | {cells} |", flush=True)


def anisotropy(scan: np.ndarray, phantom: Phantom) -> np.ndarray:
    """The fractional one in the head, of tensors fitted by least squares to the logarithms."""
    logarithms = np.log(np.maximum(scan[phantom.head], 1))
    tensors = (logarithms @ np.linalg.pinv(phantom.design).T)[:, 1:].reshape(-1, 3, 3)
    values = np.linalg.eigvalsh(tensors)
    return np.sqrt(1.5 * values.var(axis=1) / np.mean(values**2, axis=1))


def diffusion() -> None:
    phantom = diffusion_phantom()
    (y, clean, _), head = phantom.scan, phantom.head
    methods: dict[str, Callable[[], np.ndarray]] = {
        "besovfit": lambda: bf.denoise(y, threads=1),
        "besovfit, as Rician": lambda: bf.denoise(
            y, bf.estimate_noise(y, rician=True, threads=1), threads=1
        ),
    }
    if importlib.util.find_spec("dipy"):
        from dipy.denoise.localpca import mppca

        methods["`mppca`"] = lambda: mppca(y)
    else:
        print("dipy is not installed, so mppca is left out")
    # Its rank is chosen with the truth in hand, so it is not timed.
    svd = max(truncations(y, -1), key=lambda x: decibels((y - clean)[head], (x - clean)[head]))
    true = anisotropy(clean, phantom)
    print("| diffusion phantom | gain in the head, dB | error of anisotropy | air | seconds |")
    results = {"the scan": y, "truncated SVD": svd} | {k: call() for k, call in methods.items()}
    times = ["", "", *(f"{took:.3g}" for took in seconds(*methods.values()))]
    for (name, x), took in zip(results.items(), times, strict=True):
        gain = decibels((y - clean)[head], (x - clean)[head])
        error = np.sqrt(np.mean((anisotropy(x, phantom) - true) ** 2))
        print(f"| {name} | {gain:.1f} | {error:.4f} | {x[~head].mean():.1f} | {took} |")


def movie(items: int) -> np.ndarray:
    return calcium_movie(items, round((SAMPLES / items) ** 0.5)).noisy.astype(np.float32)


def timing() -> None:
    image = large((round(SAMPLES**0.5),) * 2)
    print("| frames of a calcium movie | ns a sample | over a plain image |")
    for items in ITEMS:
        y = movie(items)
        calls = (lambda x=x: bf.denoise(x, threads=1) for x in (y, image))
        ours, plain = np.divide(seconds(*calls), [y.size, image.size])
        print(f"| {items} | {1e9 * ours:.1f} | {ours / plain:.2f} |", flush=True)


def memory() -> None:
    print("| frames | memory beyond input and output, over the input as float32 | from uint16 |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "movie.npy")
        for items in ITEMS:
            y, shares = movie(items), []
            for dtype in np.float32, np.uint16:
                np.save(path, y.astype(dtype))
                share = extra_memory_for(
                    "bf.denoise(y, dtype=np.float32)", f"np.load({str(path)!r})"
                )
                shares.append(share * np.dtype(dtype).itemsize / y.itemsize)
            print(f"| {items} |", *(f"{share:.2f} |" for share in shares), flush=True)


def held_out(path: Path) -> None:
    """Each odd frame is predicted by the mean of the two estimates beside it, which saw only the
    even frames. Its own noise is in every error alike, so small differences count."""
    frames = tifffile.imread(path).astype(float)
    seen = frames[::2]
    unseen = frames[1::2][: len(seen) - 1]

    def error(x: np.ndarray) -> float:
        return float(np.sqrt(np.mean(((x[1:] + x[:-1]) / 2 - unseen) ** 2)))

    svd, rank = min((error(x), k) for k, x in enumerate(truncations(seen, 0), 1))
    errors = {
        "the frames as they are": error(seen),
        "their mean": error(np.broadcast_to(seen.mean(axis=0), seen.shape)),
        f"truncated SVD, at rank {rank}": svd,
        "besovfit, frame by frame": error(item_by_item(seen, 0)),
        "besovfit": error(bf.denoise(seen)),
    }
    print(f"| {path.name}, against {len(unseen)} held-out frames | root mean square error |")
    for name, value in errors.items():
        print(f"| {name} | {value:.5g} |")


def with_added_noise(path: Path) -> Stack:
    """The items are taken to lie along the axis that suits truncated SVD best."""
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            clean = max(arrays.values(), key=np.size)
    else:
        clean = np.load(path) if path.suffix == ".npy" else nibabel.load(path).get_fdata()
    clean = clean.astype(float)
    y = noisy(clean, ADDED_NOISE * clean.std(), 0)
    return max((Stack(y, clean, axis) for axis in range(y.ndim)), key=best_truncation)


def real(folder: Path) -> None:
    paths = sorted(folder.iterdir())
    arrays = [path for path in paths if path.name.endswith((".npy", ".npz", ".nii", ".nii.gz"))]
    print_gains({path.name: functools.partial(with_added_noise, path) for path in arrays})
    for path in paths:
        if path.suffix in (".tif", ".tiff"):
            held_out(path)


PARTS: dict[str, Callable[[], None]] = {
    "gain": lambda: print_gains(SCENES),
    "diffusion": diffusion,
    "time": timing,
    "memory": memory,
}

if __name__ == "__main__":
    words = sys.argv[1:] or list(PARTS)
    for word in words:
        if word not in PARTS and not Path(word).is_dir():
            sys.exit(f"{word} is neither a folder nor one of the parts {', '.join(PARTS)}")
    for word in words:
        PARTS[word]() if word in PARTS else real(Path(word))
