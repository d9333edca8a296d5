"""The paper's rates
=================

The paper predicts how the worst error falls as the samples grow, with and without noise. Here its
estimator is run on the hardest functions of a class. The dashed lines are the prediction, which
leaves out a constant factor, so compare the slopes.
"""

import matplotlib.pyplot as plt
import numpy as np

import besovfit as bf

model = bf.Besov(s=1.5, p=1, radius=1)


def estimator(y: np.ndarray, sigma: float) -> bf.Estimate:
    return bf.fit(y, sigma, model=model)


# At this s, each factor of 16 lets the estimator keep one more level.
samples = 16 ** np.arange(2, 6)
_, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
for sigma in 0.5, 0.01, 0:
    study = bf.theory.risk(estimator, model, samples, sigma, d=1)
    bf.theory.plot_risk(study, model, ax, label=f"sigma = {sigma}")
    rate = bf.minimax_rate(samples, sigma, model, d=1)
    measured, predicted = (np.polyfit(np.log(samples), np.log(e), 1)[0] for e in (study.mean, rate))
    print(f"sigma = {sigma}: the error falls like m^{measured:.2f}, predicted m^{predicted:.2f}")
ax.set_xlabel("samples, m")
plt.show()
