"""What the benchmark prints."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

import besovfit as bf

from . import trial
from .matrix import Case
from .noises import NOISES
from .sweeps import Sweep
from .trial import Score

Scores = Mapping[Case, Score]


class Summary(NamedTuple):
    cases: int
    harmed: int
    changed: int
    near_told: float  # the share of those with noise
    loss: float  # mean dB against being told
    white_loss: float


def summary(scores: Scores) -> Summary:
    def mean(values: Sequence[float]) -> float:
        return float(np.mean(values)) if values else np.nan

    noisy = [score for score in scores.values() if score.has_noise]
    return Summary(
        len(scores),
        sum(score.is_harmed for score in noisy),
        sum(score.is_changed for score in scores.values()),
        mean([not score.is_short for score in noisy]),
        mean([score.loss for score in noisy]),
        mean([score.loss for case, score in scores.items() if case.noise.is_white]),
    )


def _groups(case: Case) -> list[str]:
    origin = "held out" if case.is_held_out else "not held out"
    return ["all", origin, f"{len(case.shape)}-D", case.noise.name]


def _table(scores: Scores) -> None:
    noises = ["noise-free", *(noise.name for noise in NOISES)]
    print(f"{'':26}cases  harmed  changed  near told  loss, dB  white loss")
    for group in "all", "held out", "not held out", "1-D", "2-D", "3-D", *noises:
        if part := {case: score for case, score in scores.items() if group in _groups(case)}:
            row = "{:5}{:8}{:9}{:11.1%}{:10.2f}{:12.2f}".format(*summary(part))
            print(f"{group:26}{row}".replace("nan%", "    ").replace(" nan", "    ").rstrip())
    floors = f"{0:13}{0:9}{trial.SHARE_NEAR_TOLD:11.1%}{trial.MOST_WHITE_LOSS:22.2f}"
    print(f"{'wanted':26}{floors}")


def _figures(score: Score) -> str:
    if score.has_noise:
        return f"blind {score.blind:6.2f}  told {score.told:6.2f}"
    return f"changed by {score.change:.1%}"


def _found(case: Case) -> str:
    """In the draw that does worst, since one of many may be all that fails."""
    made, count = case.trial(), len(case.draws())
    worst = min(range(count), key=lambda k: trial.measure(made, [case.draws()[k]]).blind)
    y = made.draw(case.draws()[worst])
    noise = bf.estimate_noise(y, channel_axis=made.channel_axis, threads=1)
    return textwrap.shorten(str(noise).replace("noise of standard deviation ", ""), 150)


def _failures(title: str, failed: Scores, badness: Callable[[Score], float], most: int) -> None:
    if failed and most:
        print(f"\n{title}: {len(failed)}")
        for case in sorted(failed, key=lambda case: -badness(failed[case]))[:most]:
            print(f"  {_figures(failed[case])}  {case.name} | {_found(case)}")


def of_matrix(scores: Scores, most_failures: int, lists_all: bool) -> None:
    for case, score in scores.items() if lists_all else ():
        print(f"{_figures(score):27}{case.name}")
    _table(scores)
    harmed = {case: score for case, score in scores.items() if score.is_harmed}
    changed = {case: score for case, score in scores.items() if score.is_changed}
    short = {case: s for case, s in scores.items() if s.is_short and not s.is_harmed}
    _failures("Worse than the input", harmed, lambda score: -score.blind, most_failures)
    _failures("Noise-free and changed", changed, lambda score: score.change, most_failures)
    _failures("Harmless, but short of told", short, lambda score: score.shortfall, most_failures)


def of_sweep(sweep: Sweep, scores: Sequence[Score], lists_all: bool) -> None:
    losses = np.array([score.loss for score in scores])
    jumps = np.abs(np.diff(losses))
    # In one draw the engine's own error moves by steps too, wherever a term crosses a threshold.
    told_jump = np.abs(np.diff([score.told for score in scores])).max()
    at, worst, values = jumps.argmax(), losses.argmax(), sweep.values
    print(
        f"{sweep.name:54}jump {jumps[at]:5.2f} dB from {values[at]:<7.4g} to {values[at + 1]:<7.4g}"
        f" most loss {losses[worst]:5.2f} dB at {values[worst]:<7.4g}"
        f" told jumps {told_jump:4.2f} dB",
        flush=True,
    )
    for value, score in zip(values, scores, strict=True) if lists_all else ():
        print(f"  {value:<9.4g}{_figures(score)}")
