"""The library's methods in plain NumPy: slow, written to be read, and the tests' oracle.

`fit` is the paper's estimator, in `_paper`. `denoise` and `derivative` read best in this order:

=============  ======================================================================
`_denoise`     the arguments, and what is done to the result last
`_channels`    channels as principal components
`_pyramid`     one array: up through the levels, and down again
`_smoother`    a whole signal as one smooth curve
`_spikes`      spikes: out before the levels, and back afterwards
`_spots`       faint spots: found, fitted and laid over the estimate
`_levels`      the levels' shapes, and the linear maps between them
`_leaves`      one level: its difference from the parent, shrunk stage by stage
`_trees`       shifted trees, and their average
`_shrinkage`   one leaf: the three rules
`_weights`     gaps and sigma maps: weighted means and trust
`_plane`       their top level
`_imputation`  their first stage
`_noise`       the noise of an array, and of the terms of a leaf
`_local`       what a field, tails and rounding do to it
`_statistics`  the few numbers that are taken from the library
`_arrays`      lets the training run the path of white noise in PyTorch
=============  ======================================================================
"""

from besovfit._noise.gram import gram
from besovfit.reference._denoise import denoise, derivative
from besovfit.reference._paper import differences, fit, synthesis

__all__ = ["denoise", "derivative", "differences", "fit", "gram", "synthesis"]
