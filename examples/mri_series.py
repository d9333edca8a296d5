"""A series of MRI scans
=====================

The signal of each tissue decays from echo to echo. A scanner stores magnitudes, whose noise does
not average to zero, so late echoes read too high. Say that the noise is Rician, and that floor is
removed with it. Below half the noise level the magnitudes say little, and results tend to zero.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import shepp_logan_phantom

import besovfit as bf

rng = np.random.default_rng(0)
head = shepp_logan_phantom()[::3, ::3]
echoes = np.arange(10, 250, 10)  # ms
decay_time = 20 + 200 * head.clip(0, 0.5)
truth = 100 * (head > 0) * np.exp(-echoes[:, None, None] / decay_time)
scans = np.hypot(truth + rng.normal(0, 10, truth.shape), rng.normal(0, 10, truth.shape))

noise = bf.estimate_noise(scans, rician=True)
print(noise)
clean = bf.denoise(scans, noise)

figure, panels = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
for ax, name, series in zip(panels, ["measured", "denoised"], [scans, clean], strict=False):
    ax.imshow(series[9], "gray", vmin=0, vmax=50)
    ax.set_title(f"{name}, at {echoes[9]} ms")
    ax.set_axis_off()
voxel = np.s_[:, 100, 85]
panels[2].plot(echoes, scans[voxel], "o", color="0.7", label="measured")
panels[2].plot(echoes, clean[voxel], label="denoised")
panels[2].plot(echoes, truth[voxel], "k:", label="truth")
panels[2].set(title="one voxel", xlabel="echo time, ms")
panels[2].legend()
plt.show()
