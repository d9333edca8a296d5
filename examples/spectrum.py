"""A spectrum
==========

Narrow lines stand beside a wide band. A Savitzky-Golay filter has one window for both, so it
either keeps noise or lowers the lines. ``denoise`` smooths each place as far as it can.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import savgol_filter

import besovfit as bf

shift = np.linspace(200, 1800, 3200)
peaks = [(520, 3, 5.0), (545, 2, 2.0), (1000, 150, 2.0), (1580, 12, 3.0)]  # centre, width, height
truth = sum(height / (1 + ((shift - centre) / width) ** 2) for centre, width, height in peaks)
measured = truth + np.random.default_rng(0).normal(0, 0.2, shift.size)

print(bf.estimate_noise(measured))
results = {
    "Savitzky-Golay, 11 points": savgol_filter(measured, 11, 3),
    "Savitzky-Golay, 61 points": savgol_filter(measured, 61, 3),
    "besovfit.denoise": bf.denoise(measured),
}

_, rows = plt.subplots(3, figsize=(8, 6), sharex=True, layout="constrained")
for ax, (name, result) in zip(rows, results.items(), strict=True):
    ax.plot(shift, measured, ".", color="0.75", markersize=2)
    ax.plot(shift, result, linewidth=1)
    ax.set_title(f"{name}: error {np.std(result - truth):.3f}")
ax.set_xlabel("Raman shift, 1/cm")
plt.show()
