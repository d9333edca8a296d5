"""Velocities from positions
=========================

A ball bounces, and a camera with an unsteady clock tracks its height. Plain differences magnify
the noise. ``derivative`` takes the times as they are, and keeps the jump at each bounce.
"""

import matplotlib.pyplot as plt
import numpy as np

import besovfit as bf

rng = np.random.default_rng(0)
time = np.cumsum(rng.uniform(0.002, 0.006, 750))
since_bounce = (time + 0.5) % 1
true_velocity = 9.81 * (0.5 - since_bounce)
height = 9.81 / 2 * since_bounce * (1 - since_bounce) + rng.normal(0, 0.005, time.size)

velocity = bf.derivative(height, 1, time)

_, (top, bottom) = plt.subplots(2, figsize=(8, 5.5), sharex=True, layout="constrained")
top.plot(time, height, ".", markersize=2)
top.set_ylabel("height, m")
bottom.plot(time, np.gradient(height, time), color="0.8", label="numpy.gradient")
bottom.plot(time, velocity, label="besovfit.derivative")
bottom.plot(time, true_velocity, "k:", linewidth=1, label="truth")
bottom.set(xlabel="time, s", ylabel="velocity, m/s", ylim=(-8, 11))
bottom.legend(loc="upper center", ncols=3)
plt.show()
