"""The fastest open BM3D that we know, VapourSynth-BM3DCUDA's version for the processor.

pip install vapoursynth==77 vapoursynth-bm3dcpu    (for Python 3.12 or later)
"""

import importlib
import importlib.util

import numpy as np


def is_installed() -> bool:
    if not importlib.util.find_spec("vapoursynth"):
        return False
    return hasattr(importlib.import_module("vapoursynth").core, "bm3dcpu")


def denoise(image: np.ndarray, sigma: float, steps: tuple[int, int]) -> np.ndarray:
    """Both stages, for a grey image from 0 to 255. Each has a step between its blocks."""
    vapoursynth = importlib.import_module("vapoursynth")
    core = vapoursynth.core

    def filled(n: int, f):  # VapourSynth passes these by name
        frame = f.copy()
        np.divide(image, 255, out=np.asarray(frame[0]))
        return frame

    height, width = image.shape
    blank = core.std.BlankClip(width=width, height=height, format=vapoursynth.GRAYS, length=1)
    clip = core.std.ModifyFrame(blank, blank, filled)
    basic = core.bm3dcpu.BM3D(clip, sigma=sigma, block_step=steps[0])
    final = core.bm3dcpu.BM3D(clip, ref=basic, sigma=sigma, block_step=steps[1])
    return 255 * np.asarray(final.get_frame(0)[0])
