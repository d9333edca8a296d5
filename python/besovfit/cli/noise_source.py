"""Where each field's noise comes from: --sigma, --noise, or the data."""

from pathlib import Path

from besovfit import Noise
from besovfit._io import sigma_map
from besovfit._io.errors import Refusal
from besovfit._io.noise_file import NoiseFile
from besovfit._io.options import Recipe
from besovfit.cli.inputs import Opened
from besovfit.cli.prepared import Level, PreparedField


def _check_options(recipe: Recipe) -> None:
    if recipe.sigma and recipe.noise:
        raise Refusal("--sigma and --noise both state the noise: pass one of them")
    if recipe.correlated is not None and not recipe.is_blind:
        flag = "--correlated" if recipe.correlated else "--no-correlated"
        stating = "--noise" if recipe.noise else "--sigma"
        raise Refusal(f"{flag} guides the estimate, and {stating} replaces it: pass one of them")


class NoiseSource:
    """What is wrong whatever the input is refused here, before anything is written."""

    def __init__(self, recipe: Recipe) -> None:
        _check_options(recipe)
        self._recipe, self.path = recipe, recipe.noise
        self._file = NoiseFile(recipe.noise) if recipe.noise else None
        if isinstance(recipe.sigma, Path):
            sigma_map.check(recipe.sigma)
            self.path = recipe.sigma

    def levels(self, path: Path, opened: Opened) -> list[Level]:
        """One for each of an input's prepared fields."""
        sigma, prepared = self._recipe.sigma, opened.prepared
        fields, choices = [each.field for each in prepared], [each.choice for each in prepared]
        if self._file:
            return [*self._saved(self._file, path, prepared)]
        if isinstance(sigma, Path):
            if sigma.samefile(path):
                raise Refusal("it is also the file of --sigma: save the levels in one of their own")
            return [*sigma_map.read(sigma, fields, choices, opened.reading)]
        if sigma:
            return [each.stated(sigma, self._recipe.rician) for each in prepared]
        return [each.estimate(self._recipe) for each in prepared]

    def _saved(self, file: NoiseFile, path: Path, prepared: list[PreparedField]) -> list[Noise]:
        """A time-lapse is taken frame by frame if its noise was found so."""
        fields = [each.field for each in prepared]
        found = file.noises(path, fields, [(each.choice, each.frame_by_frame) for each in prepared])
        for each, (noise, choice) in zip(prepared, found, strict=True):
            if self._recipe.rician and not noise.rician:
                raise Refusal(
                    f"--rician does not suit the noise in {self.path}: write that with "
                    "`besovfit noise --rician --json`"
                )
            each.take(choice)
        return [noise for noise, _ in found]
