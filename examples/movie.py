"""A microscope movie
==================

Cells flash in a movie with a few photons in each pixel. Given the whole movie, ``denoise`` finds
that the frames show one scene, and that the noise grows with the signal.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import besovfit as bf

rng = np.random.default_rng(0)
rows, columns = np.indices((96, 96))
centres = rng.integers(8, 88, (25, 2))
cells = np.exp(-(np.array([np.hypot(rows - r, columns - c) / 4 for r, c in centres]) ** 4))
flashes = lfilter([1], [1, -0.9], rng.random((25, 300)) < 0.02)  # they decay slowly
truth = 3 + np.einsum("ct,cyx->tyx", 2 + 8 * flashes, cells)
movie = rng.poisson(truth)

clean = bf.denoise(movie)
frame_by_frame = bf.denoise(movie, axes=(1, 2))

figure, panels = plt.subplot_mosaic("abc;ddd", figsize=(8, 5.5), layout="constrained")
shown = {"one frame": movie, "frame by frame": frame_by_frame, "as a movie": clean}
for key, (name, frames) in zip("abc", shown.items(), strict=True):
    panels[key].imshow(frames[150], "magma", vmin=0, vmax=16)
    panels[key].set_title(f"{name}: error {np.std(frames - truth):.2f}")
    panels[key].set_axis_off()
row, column = centres[0]
panels["d"].plot(movie[:, row, column], color="0.8", label="measured")
panels["d"].plot(clean[:, row, column], label="denoised")
panels["d"].plot(truth[:, row, column], "k:", linewidth=1, label="truth")
panels["d"].set(xlabel="frame", ylabel="photons in one pixel")
panels["d"].legend(ncols=3)
plt.show()
