"""Regression on scattered points
==============================

Heights were measured at points that lie on no grid. ``fit_scattered`` gives a function, which has
values, slopes and integrals anywhere between them.
"""

import matplotlib.pyplot as plt
import numpy as np

import besovfit as bf


def terrain(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    hill = 30 * np.exp(-((x - 300) ** 2 + (y - 650) ** 2) / 150**2)
    cliff = 10 * np.tanh((x - 0.3 * y - 500) / 15)
    return 50 + hill + cliff


rng = np.random.default_rng(0)
points = rng.uniform(0, 1000, (4000, 2))
heights = terrain(*points.T) + rng.normal(0, 2, len(points))

f = bf.fit_scattered(points, heights, bounds=[(0, 1000), (0, 1000)])
print(f"noise: {f.sigma:.2f} m")
print(f"top of the hill: {f([300, 650]):.1f} m, truly {terrain(300, 650):.1f} m")
print(f"mean height: {f.integral() / 1000**2:.1f} m")

x, y = np.meshgrid(*[np.linspace(0, 1000, 200)] * 2)
places = np.stack([x, y], axis=-1)
slope = np.hypot(f(places, nu=(1, 0)), f(places, nu=(0, 1)))

_, panels = plt.subplots(1, 3, figsize=(9, 3.3), sharex=True, sharey=True, layout="constrained")
panels[0].scatter(*points.T, 4, heights, vmin=35, vmax=75)
panels[1].pcolormesh(x, y, f(places), vmin=35, vmax=75)
panels[2].pcolormesh(x, y, slope, cmap="magma")
for ax, title in zip(panels, ["measured", "fitted height", "fitted slope"], strict=True):
    ax.set(title=title, aspect="equal", xlim=(0, 1000), ylim=(0, 1000))
plt.show()
