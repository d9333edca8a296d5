"""effort="best" against "balanced", input by input, over many kinds of data and levels of noise."""

import gzip

import numpy as np
import pywt.data
import skimage.data
from common import noisy
from matplotlib import cbook
from scipy import ndimage

import besovfit as bf

SHARES = (0.001, 0.01, 0.03, 0.1, 0.3, 1)  # sigma over the range


def inputs() -> dict[str, np.ndarray]:
    rng, sample = np.random.default_rng(0), cbook.get_sample_data
    x, y = np.ix_(np.arange(400), np.arange(400))
    with gzip.open(sample("s1045.ima.gz", asfileobj=False)) as file:
        mri = np.frombuffer(file.read(), ">u2").reshape(256, 256)
    lines = rng.uniform(0, 3000, (25, 1))
    names = (
        "camera",
        "cell",
        "text",
        "page",
        "brick",
        "grass",
        "checkerboard",
        "shepp_logan_phantom",
    )
    return {name: getattr(skimage.data, name)() for name in names} | {
        "MRI": mri,
        "terrain": sample("jacksboro_fault_dem.npz")["elevation"],
        "smooth field": np.sin(x / 45) * np.cos(y / 30),
        "stripes": np.sin(0.9 * x + 0.5 * y),
        "pure noise": np.zeros((400, 400)),
        "blobs, 3-D": ndimage.gaussian_filter(
            1.0 * (ndimage.gaussian_filter(rng.standard_normal((64,) * 3), 3) > 0), 0.7
        ),
        "smooth, 3-D": ndimage.gaussian_filter(rng.standard_normal((64,) * 3), 6),
        "smooth, 4-D": ndimage.gaussian_filter(rng.standard_normal((24,) * 4), 2),
        "spectrum": (rng.random((25, 1)) / (1 + ((np.arange(3000) - lines) / 5) ** 2)).sum(axis=0),
        "ECG": pywt.data.ecg(),
        "sine": np.sin(np.arange(4000) / 300),
    }


if __name__ == "__main__":
    print("Gain of best on balanced in dB, at sigma over the range of", SHARES)
    gains = []
    for name, clean in inputs().items():
        for share in SHARES:
            sigma = share * (float(np.ptp(clean)) or 1)
            y = noisy(clean, sigma, len(gains))
            errors = (
                np.mean((bf.denoise(y, sigma, effort=e) - clean) ** 2) for e in ("balanced", "best")
            )
            gains.append(10 * np.log10(np.divide(*errors)))
        print(f"  {name:<20}", *(f"{gain:6.2f}" for gain in gains[-len(SHARES) :]), flush=True)
    print(
        f"Mean {np.mean(gains):.2f}, least {min(gains):.2f}; "
        f"{np.sum(np.less(gains, -0.1))} of {len(gains)} below -0.1"
    )
