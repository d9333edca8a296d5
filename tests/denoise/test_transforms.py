"""What is done round the engine obeys `threads` and `progress`, as the engine does."""

import numpy as np
import pytest
from support import scene

import besovfit as bf


def joint(shape, channels, kind):
    rng = np.random.default_rng(0)
    clean = (scene(shape, 0)[..., None] + 8) * np.linspace(5, 9, channels)
    y = rng.poisson(clean) if kind == "counts" else clean + rng.standard_normal(clean.shape)
    if kind == "gaps":
        y[5:9, :30, 0] = np.nan
    return y.astype(np.float32)


@pytest.mark.parametrize("kind", ["white", "counts", "gaps"])
@pytest.mark.parametrize("channels", [3, 9])
def test_joint_channels_do_not_depend_on_threads_or_layout(kind, channels):
    y = joint((150, 411), channels, kind)
    noise = bf.estimate_noise(y, channel_axis=-1)
    assert "jointly" in repr(noise)
    expected = bf.denoise(y, noise, channel_axis=-1, threads=1)
    first = np.ascontiguousarray(np.moveaxis(y, -1, 0))
    results = (
        bf.denoise(y, noise, channel_axis=-1, threads=3),
        bf.denoise(np.asfortranarray(y), noise, channel_axis=-1),
        np.moveaxis(bf.denoise(first, noise, channel_axis=0, out=first), 0, -1),
    )
    for result in results:
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("kind", ["white", "gaps"])
def test_progress_counts_the_rotation_and_ends_with_the_way_back(kind):
    y, seen = joint((100, 120), 3, kind), []
    out = np.zeros_like(y)
    bf.denoise(y, channel_axis=-1, out=out, progress=lambda done: seen.append((done, out.any())))
    fractions = [done for done, _ in seen]
    assert fractions == sorted(fractions)
    assert seen[:2] == [(0, False), (1 / 8, False)]
    assert seen[-2:] == [(7 / 8, False), (1, True)]


def test_an_error_in_progress_stops_the_rotation_and_leaves_out_alone():
    def stop(done):
        if done:
            raise KeyboardInterrupt

    y = joint((100, 120), 3, "white")
    before = y.copy()
    with pytest.raises(KeyboardInterrupt):
        bf.denoise(y, channel_axis=-1, out=y, progress=stop)
    np.testing.assert_array_equal(y, before)


def test_any_number_of_axes_may_be_a_batch():
    y = np.ma.masked_greater(scene((2, 1, 2, 1, 2, 1, 1, 2, 3, 200)), 11)
    x = np.delete(np.arange(210.0), np.s_[50:60])
    result = bf.derivative(y, 1, x, axes=-1)
    expected = bf.derivative(y.reshape(-1, 200), 1, x, axes=-1)
    np.testing.assert_array_equal(result.filled(0).reshape(-1, 200), expected.filled(0))
