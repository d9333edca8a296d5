"""The network of cpp/noise/judge.cpp in PyTorch, and the error that its verdicts lead to."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import torch
from noise_atoms import SIDES, WIDTHS, band_of_term
from noise_engine import STRENGTHS
from noise_examples import BANDS, ENERGIES, FIELD, LAW, PICKS, WEIGHT
from torch import Tensor
from torch.nn import functional

Batch = dict[str, Tensor]
HIDDEN = {1: (96, 96, 64), 2: (128, 96, 64), 3: (128, 96, 64)}
# The outputs: a vote for each white level, then these, then one for each band.
VOTES = 9
WHITE, COLOUR, EVENNESS, BY_LAW, BY_FIELD, PRESENCE, TAILS, ROUNDING, FIRST_BAND = range(
    VOTES, VOTES + 9
)

# What counts beside the logarithm of the error: that error's excess over the input's, the distance
# of each level from the true one where the noise shows, and the verdicts that are yes or no.
HARM, ACCURACY, VERDICTS = {1: 2.5, 2: 2.0, 3: 2.0}, 0.7, 0.04
# Harm counts in full up to this logarithm, and then by the logarithm of that. Otherwise the few
# scenes that nothing tells from noise would decide everything.
FULL_HARM = 0.3
# Correlated noise counts as there if this share of it can be removed.
VISIBLE = 0.3
# How much more than Wiener's filter the engine loses by too high a level, with white noise and with
# correlated noise. With that it also does best if it assumes this much more variance than there is.
SHARPNESS, COLOURED_SHARPNESS, COLOUR_MARGIN = 1.5, 0.7, 1.15
# And this much more again if such noise is uneven, since no field follows it within a leaf.
UNEVEN_MARGIN = 1.4
# Of `_threshold_error`, fitted to the engine on white signals, within 7%.
THRESHOLDS = {1: (2.67, 4.74, 0.42), 2: (2.57, 2.75, 0.17), 3: (2.59, 4.0, 0.19)}
# Of the regret, where the engine's own error is known. One draw of that is rough.
ENGINE_SHARE = 0.5
LEAST_STRENGTH, MOST_STRENGTH = float(STRENGTHS[0]), float(STRENGTHS[-1])
# In log odds. Noise is denied only if that is nearly sure, and a staircase claimed only if likely.
FOR_PRESENCE, AGAINST_ROUNDING = 1.0, 1.0
AGAINST_TAILS = 0.3  # on the root of the kurtosis, so that Gaussian noise has none at all


def _share(output: Tensor) -> Tensor:
    """From 0 at -1 to 1 at 1. Beyond, a slight slope for the gradient alone lets it come back."""
    soft = 0.5 * torch.sigmoid(output / 2)
    return ((output + 1) / 2).clamp(0, 1) + (soft - soft.detach())


def _shrinkage_error(signal: Tensor, noise: Tensor, assumed: Tensor, sharpness: Tensor) -> Tensor:
    """The mean square error in a band, which is least if the true noise is assumed.

    It is Wiener's, with what thresholds add: noise above the assumed level passes for signal, and
    signal below it is cut more sharply.
    """
    leak = (noise - assumed).clamp(min=0)
    excess = (assumed - noise).clamp(min=0)
    kept = signal + leak * (leak / (noise + 1e-20))
    lost = assumed + sharpness * excess * (excess / assumed)
    total = kept + lost
    return (lost / total) ** 2 * signal + (kept / total) ** 2 * noise


def _threshold_error(signal: Tensor, noise: Tensor, log_assumed: Tensor, d: int) -> Tensor:
    """The same where signal fills every term. Then thresholds do harm even at the true level."""
    steepness, threshold, scatter = THRESHOLDS[d]
    total = signal + noise + 1e-20
    gain = torch.sigmoid(steepness * ((total / threshold).log() - math.log(2) * log_assumed))
    return (1 - gain) ** 2 * signal + gain**2 * noise + gain * (1 - gain) * scatter * total


def transpositions(d: int, inputs: int) -> list[tuple[Tensor, Tensor]]:
    """For each order of the axes: that of the inputs and of the outputs. Data whose axes are turned
    are as likely, so each example stands for several. The layout is that of evidence.cpp."""
    per_band, per_level, per_line, after_lines = (7, 6), 35, 27, VOTES
    count, bands, orders = BANDS[d], band_of_term(d).reshape((SIDES[d],) * d), []
    for axes in itertools.permutations(range(d)):
        turned = np.arange(count)
        turned[bands.ravel()[1:]] = bands.transpose(axes).ravel()[1:]
        forward, start = np.arange(inputs), 0
        for size in per_band:
            block = forward[start : start + count * size].reshape(count, size)
            block[:], start = block[turned], start + count * size + per_level
        lines = forward[-after_lines - d * per_line : -after_lines].reshape(d, per_line)
        lines[:] = lines[np.argsort(axes)]
        back = [FIRST_BAND + level * count + np.argsort(turned) for level in range(len(PICKS[d]))]
        orders.append((torch.tensor(forward), torch.tensor(np.r_[:FIRST_BAND, *back])))
    return orders


class Judge(torch.nn.Module):
    def __init__(self, d: int, inputs: Tensor) -> None:
        super().__init__()
        self.d, self.orders = d, transpositions(d, inputs.shape[1])
        self.centre, self.scale = inputs.mean(0), 1 / (inputs.std(0) + 0.05)
        sizes = inputs.shape[1], *HIDDEN[d], FIRST_BAND + len(PICKS[d]) * BANDS[d]
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(*pair) for pair in itertools.pairwise(sizes)
        )
        self.layers[-1].weight.data *= 0.1
        self.strengths = torch.tensor(STRENGTHS, dtype=torch.float32)
        self.level_of_leaf = torch.repeat_interleave(torch.tensor(PICKS[d]))
        # Each band's share of a sample's error. The slopes are half the next level's, and a coarse
        # level also stands for those beyond it.
        terms = np.bincount(band_of_term(d)[1:]) / SIDES[d] ** d
        terms[0] /= 2
        by_level = [(1 if width == 1 else 1.5) / width**d for width in WIDTHS[d]]
        self.shares = torch.tensor(np.outer(by_level, terms), dtype=torch.float32)[
            self.level_of_leaf
        ]

    def forward(self, inputs: Tensor) -> Tensor:
        values = self.layers[0]((inputs - self.centre) * self.scale)
        for layer in self.layers[1:]:
            values = layer(values.relu())
        return values

    def numbers(self) -> list[np.ndarray]:
        """The layers as the core takes them, with the inputs' scaling and the odds folded in."""
        layers = [torch.cat([each.weight.T, each.bias[None]]).detach() for each in self.layers]
        layers[0][:-1] *= self.scale[:, None]
        layers[0][-1] -= self.centre @ layers[0][:-1]
        layers[-1][-1, PRESENCE] += FOR_PRESENCE
        layers[-1][-1, ROUNDING] -= AGAINST_ROUNDING
        layers[-1][-1, TAILS] -= AGAINST_TAILS
        return [layer.numpy() for layer in layers]

    def losses(self, batch: Batch, turn: int = 0) -> dict[str, Tensor]:
        """Their means over the batch, with the data's axes in one of their orders."""
        forward, back = self.orders[turn % len(self.orders)]
        out, facts = self(batch["inputs"][:, forward])[:, back], Facts(*batch["facts"].unbind(1))
        even, varying = batch["floors"].unbind(1)
        white = (out[:, :VOTES].softmax(1) * batch["white_levels"]).sum(1) + out[:, WHITE]
        colour, evenness, law, field = _share(out[:, COLOUR : BY_FIELD + 1, None]).unbind(1)
        colour = colour * (1 - facts.has_runs[:, None])
        coloured = torch.lerp(varying, even, evenness[..., None]) + out[:, FIRST_BAND:].view_as(
            even
        )
        places = _places(batch["leaves"], law, field)

        # The coloured levels are those for data that are known to have such noise, as a user may
        # say. Doubt of that is left to their share.
        bands = torch.lerp(
            white[:, None, None].expand_as(even), coloured.detach(), colour[..., None]
        )
        losses = self._of_levels(batch, bands, places)
        facts = facts._replace(
            is_coloured=facts.is_coloured
            * (self._told_gain(batch) > VISIBLE)
            * (1 - facts.has_runs)
        )
        known = facts.is_coloured > 0
        part = {
            name: batch[name][known] for name in batch.keys() - {"inputs", "floors", "white_levels"}
        }
        if_known = sum(self._of_levels(part, coloured[known], places[known].detach()).values())
        totals = losses | {"coloured": if_known, "verdicts": VERDICTS * _of_verdicts(out, facts)}
        return {name: each.sum() / len(out) for name, each in totals.items()}

    def _weights_and_noise(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Of each band of each leaf."""
        return batch["leaves"][..., WEIGHT, None] * self.shares, batch["noise"]

    def _told_gain(self, batch: Batch) -> Tensor:
        """The share of the noise that Wiener's filter removes, by the bands' energies."""
        weights, noise = self._weights_and_noise(batch)
        removed = noise * (noise / (batch["leaves"][..., ENERGIES] + noise + 1e-20))
        return (weights * removed).sum((1, 2)) / ((weights * noise).sum((1, 2)) + 1e-20)

    @torch.compile(dynamic=True)  # which takes a minute, and more than halves the time of a fit
    def _of_levels(self, batch: Batch, bands: Tensor, places: Tensor) -> dict[str, Tensor]:
        """Given the logarithm of the assumed variance as a sum, over the bands and the leaves."""
        log_assumed = (bands[:, self.level_of_leaf] + places[..., None]).clamp(-45, 45)
        weights, noise = self._weights_and_noise(batch)
        signal, terms = batch["leaves"][..., ENERGIES], batch["terms"]
        shown = noise / (terms + noise + 1e-20)

        def log_total(errors: Tensor) -> Tensor:
            return ((weights * errors).sum((1, 2)) + batch["least_error"] + 1e-12).log()

        facts = Facts(*batch["facts"].unbind(1))
        is_coloured = facts.is_coloured[:, None, None]
        margin = (
            math.log2(COLOUR_MARGIN) + math.log2(UNEVEN_MARGIN) * facts.follows_place[:, None, None]
        )
        assumed = (log_assumed - margin * is_coloured).exp2()
        sharpness = SHARPNESS + (COLOURED_SHARPNESS - SHARPNESS) * is_coloured
        errors = _shrinkage_error(terms, noise, assumed, sharpness)
        regret = log_total(errors) - log_total(terms * shown)
        untouched, log_noise = log_total(noise), (noise + 1e-20).log2()
        error = log_total(_threshold_error(signal, noise, log_assumed, self.d)) - untouched
        if "engine" in batch:
            # The engine's own error is known for the true noise times a factor. What the formula
            # misses there, it is taken to miss for any noise of that mean strength.
            strength = (log_total(log_assumed.exp2()) - untouched) / math.log(2)
            strength = strength.clamp(LEAST_STRENGTH, MOST_STRENGTH)
            alike = _threshold_error(signal, noise, log_noise + strength[:, None, None], self.d)
            known, engine = 1 - batch["engine"][:, 0].isnan().float(), batch["engine"].nan_to_num()
            nearness = (1 - (strength[:, None] - self.strengths).abs()).relu()
            error = error + known * ((nearness * engine).sum(1) - log_total(alike) + untouched)
            regret = torch.lerp(regret, (error - engine.amin(1)).relu(), known * ENGINE_SHARE)
        harm = error.relu()
        distance = functional.smooth_l1_loss(log_assumed, log_noise, reduction="none", beta=0.1)
        return {
            "regret": 3 * (regret / 3).clamp(min=0).log1p(),
            "harm": HARM[self.d] * (harm / FULL_HARM).log1p(),
            "accuracy": ACCURACY
            * (1 - facts.is_coloured * (0.6 + 0.3 * facts.follows_place))
            * (weights * shown * 2 * (distance / 2).log1p()).sum((1, 2)),
        }


class Facts(NamedTuple):
    """As `noise_examples` lists them. Whether a photograph has noise of its own is NaN."""

    is_noisy: Tensor
    is_coloured: Tensor
    follows_signal: Tensor
    follows_place: Tensor
    is_stepped: Tensor
    tails: Tensor
    has_runs: Tensor  # between gaps, where noise is taken for white


def _places(leaves: Tensor, law: Tensor, field: Tensor) -> Tensor:
    """The logarithm of each leaf's factor, under these shares of the proposed law and field."""
    by_law, fixed = leaves[..., LAW], law.detach()
    # A whole law may span many decades, where the true gradient of the mixture would explode.
    slope = (law - fixed) * by_law.log2().clamp(-3, 3)
    return (1 - fixed + fixed * by_law).log2() + slope + field * leaves[..., FIELD].log2()


def _of_verdicts(out: Tensor, facts: Facts) -> Tensor:
    """Above all, plain white noise must be called that, and not something near it."""

    def cross_entropy(output: int, truth: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(out[:, output], truth, reduction="none")

    has_noise = facts.is_noisy.nan_to_num()
    plain = (
        has_noise * (1 - facts.is_coloured) * (1 - facts.follows_signal) * (1 - facts.follows_place)
    )
    varying = cross_entropy(BY_LAW, facts.follows_signal) + cross_entropy(
        BY_FIELD, facts.follows_place
    )
    tails = out[:, TAILS]
    off_tails = torch.where(
        facts.tails > 0, 1.5 * (tails - facts.tails.sqrt()), 1.5 * (tails + 0.4).relu()
    )
    return (
        cross_entropy(COLOUR, facts.is_coloured) * (1 + 2 * plain)
        + varying * (has_noise + 2 * plain)
        + 5 * cross_entropy(PRESENCE, has_noise) * (has_noise == facts.is_noisy)
        + 4 * cross_entropy(ROUNDING, facts.is_stepped)
        + off_tails**2 * has_noise
    )
