"""`fit` without a model, blind, beside `denoise` and `derivative`: errors, size and time."""

import numpy as np
import pywt.data
import skimage.data
from common import noisy, seconds

import besovfit as bf


def runge(*shape: int) -> np.ndarray:
    squares = sum((2 * x - 1) ** 2 for x in np.ix_(*(np.arange(n) / n for n in shape)))
    return 1 / (1 + 25 * squares)


def standard(name: str) -> np.ndarray:
    values = pywt.data.demo_signal(name, 4096)
    return 0.7 * values / values.std()


SIGMA, DRAWS = 0.1, 4
SCENES = {
    "Runge's function, 1,024": runge(1024),
    "the same, 2²⁰": runge(2**20),
    "the same, 1024²": runge(1024, 1024),
    "the same, 100³": runge(100, 100, 100),
    "Doppler, 4,096": standard("Doppler"),
    "Blocks, 4,096": standard("Blocks"),
    "a photograph, 512²": skimage.data.camera() / 255,
}


def main() -> None:
    print("| scene | error over denoise's | coefficients | time over denoise's |")
    for name, clean in SCENES.items():
        draws = [noisy(clean, SIGMA, seed) for seed in range(DRAWS)]
        fits = [bf.fit(y) for y in draws]
        ours = np.linalg.norm([f.grid() - clean for f in fits])
        theirs = np.linalg.norm([bf.denoise(y) - clean for y in draws])
        size = np.mean([f.n_coefficients for f in fits])
        own, peer = seconds(lambda y=draws[0]: bf.fit(y), lambda y=draws[0]: bf.denoise(y))
        print(f"| {name} | {ours / theirs:.2f} | {size:,.0f} | {own / peer:.1f} |", flush=True)


if __name__ == "__main__":
    main()
