"""The rules that decide how much of each coefficient of a leaf is noise.

A rule takes leaves and its fitted numbers. It returns what to remove from each coefficient, and
how much each leaf counts in the average of the shifted trees.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from besovfit._core import RuleKind
from besovfit._data.arrays import Array
from besovfit._denoise.rules import Constants
from besovfit.reference._arrays import like, side_by_side

Numbers = Mapping[str, Array]


@dataclass(frozen=True)
class Leaves:
    """Arrays are (leaves..., term), or have one entry for a leaf. All is in units of its noise."""

    residual: Array  # the coefficients of the data less the parent's prediction
    pilot: Array  # the same for the result of the stage before
    prediction: Array
    roughness: Array  # of the parent: its squared differences of high order
    slope: Array  # and of the first
    term_variances: Array  # by which the coefficients were divided
    is_detail: Array  # for each term: whether it varies along an axis that the parent coarsens
    log_size: float  # of the level's number of samples

    def energy(self, coefficients: Array) -> Array:
        """The mean square of a leaf's samples, over that of noise."""
        shares = like(coefficients, self.term_variances / self.term_variances.sum())
        energy: Array = (coefficients**2 * shares).sum(-1)[..., None]
        return energy


def _distrusted(leaves: Leaves, numbers: Numbers) -> Array:
    """The part of the prediction that is put back, to be judged with the data.

    Where the parent is rough for its slope it blurs or rings, and that is all but its means over
    the coarsened axes.
    """
    allowed = numbers["slope_allowance"] * leaves.slope + numbers["noise_allowance"]
    is_detail = like(leaves.prediction, leaves.is_detail)
    distrusted: Array = (
        leaves.roughness / (leaves.roughness + allowed) * leaves.prediction * is_detail
    )
    return distrusted


def _weight(gain: Array, numbers: Numbers) -> Array:
    """The fewer coefficients a leaf keeps, the less noise it has, and the more it counts."""
    kept = numbers["weight_offset"] + gain.sum(-1)[..., None]
    weight: Array = kept ** -int(numbers["weight_power"].item())
    return weight


def _quiet_threshold(leaves: Leaves, numbers: Numbers, constants: Constants) -> Array:
    """Where neither the parent nor the leaf's energy shows more than noise would somewhere on the
    level, the squared threshold rises with the level's size."""
    beyond = max(leaves.log_size - constants["large_log_size"], 0)
    log_size = leaves.log_size + constants["large_log_size_boost"] * beyond
    universal = max(constants["universal_slope"] * log_size - constants["universal_offset"], 0)

    freedom = leaves.term_variances.sum() ** 2 / (leaves.term_variances**2).sum()
    ratio = float(log_size / freedom)
    quiet_energy = 1 + constants["quiet_tail"] * (math.sqrt(ratio) + ratio)
    excess = (leaves.energy(leaves.residual) - quiet_energy).clip(min=0)
    loudness = excess / math.sqrt(ratio + constants["least_quiet_ratio"])
    quietness: Array = (1 - leaves.roughness / numbers["quiet_roughness"] - loudness).clip(min=0)
    return quietness * universal


def firm(leaves: Leaves, numbers: Numbers, constants: Constants) -> tuple[Array, Array]:
    """Gains rise from 0 to 1 past a threshold that is lower where there is evidence of signal."""
    data = leaves.residual + _distrusted(leaves, numbers)
    # The limit changes nothing, and keeps the training's single precision finite.
    evidence = (leaves.energy(leaves.residual) / numbers["signal_energy"]).clip(max=1e4) ** 4
    evidence = evidence + numbers["roughness_evidence"] * leaves.roughness
    threshold = numbers["thresholds"] + numbers["extra_threshold"] / (1 + evidence)
    threshold = threshold + _quiet_threshold(leaves, numbers, constants)
    gain = ((data**2 - threshold) * numbers["gain_slope"]).clip(min=0, max=1)
    return (1 - gain) * data, _weight(gain, numbers)


def wiener(leaves: Leaves, numbers: Numbers, constants: Constants) -> tuple[Array, Array]:
    """Gains p^2 / (p^2 + noise) from the pilot p."""
    distrusted = _distrusted(leaves, numbers)
    signal = (leaves.pilot + distrusted) ** 2
    gain = signal / (signal + numbers["noise_factors"])
    return (1 - gain) * (leaves.residual + distrusted), _weight(gain, numbers)


# A network's logarithms and powers are those that the bits of a float give: linear between powers
# of two. The training takes the smooth curves through their middle, which lie this far off.
_MEAN_CHORD_ERROR = 0.057


def _log2(x: Array) -> Array:
    if not hasattr(x, "log2"):
        mantissa, exponent = np.frexp(x)
        return np.asarray(exponent - 2 + 2 * mantissa)
    smooth: Array = x.log2() - _MEAN_CHORD_ERROR
    return smooth


def _exp2(x: Array, limit: float) -> Array:
    x = x.clip(min=-limit, max=limit)
    if not hasattr(x, "exp2"):
        return np.asarray((1 + x % 1) * 2 ** np.floor(x))
    return 2 ** (x + _MEAN_CHORD_ERROR)


def _layer(inputs: Array, weights: Array) -> Array:
    """The last row of the weights is the bias."""
    outputs: Array = inputs @ weights[:-1] + weights[-1]
    return outputs


def network(leaves: Leaves, numbers: Numbers, constants: Constants) -> tuple[Array, Array]:
    """Gains from a small network that sees the whole leaf, its pilot and its parent.

    It sees only magnitudes, so that negated data give the negated result. It can keep nothing in
    a leaf where the pilot kept nothing. What it does not keep goes to a share of the pilot.
    """
    distrusted = _distrusted(leaves, numbers)
    data, pilot = leaves.residual + distrusted, leaves.pilot + distrusted
    energy, pilot_energy = leaves.energy(leaves.residual), leaves.energy(leaves.pilot)
    data_sizes = _log2(1 + data**2)
    pilot_sizes = _log2(1 + constants["pilot_square_scale"] * pilot**2)
    facts = [energy, constants["pilot_energy_scale"] * pilot_energy, leaves.roughness, leaves.slope]

    hidden = side_by_side([pilot_sizes, _log2(1 + side_by_side(facts))])
    hidden = _layer(hidden, numbers["first_layer"]).clip(min=0)
    hidden = _layer(hidden, numbers["second_layer"]).clip(min=0)
    log_odds = _layer(hidden, numbers["gain_layer"])
    log_odds = log_odds + numbers["bypass"][0] * data_sizes + numbers["bypass"][1] * pilot_sizes

    # Whatever the network says, a coefficient far above the noise is kept.
    least_odds = pilot**2 / constants["sure_pilot_square"]
    odds = _exp2(log_odds, constants["largest_log_odds"]) + least_odds
    gain = 1 - 1 / (1 + odds * (pilot_energy / (pilot_energy + constants["least_pilot_energy"])))
    favour = _exp2(_layer(hidden, numbers["weight_layer"]), constants["largest_log_weight"])
    return (1 - gain) * (data - numbers["pilot_share"] * pilot), _weight(gain, numbers) * favour


RULES: dict[RuleKind, Callable[[Leaves, Numbers, Constants], tuple[Array, Array]]] = {
    RuleKind.firm: firm,
    RuleKind.wiener: wiener,
    RuleKind.network: network,
}
