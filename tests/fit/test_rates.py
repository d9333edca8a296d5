import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import besovfit as bf

cases = st.tuples(
    st.floats(0.1, 3),
    st.sampled_from([0.5, 1, 2, math.inf]),
    st.integers(1, 3),
    st.sampled_from([1, 2, 8, math.inf]),
).map(lambda c: {"model": bf.Besov(c[2] / c[1] + c[0], c[1], radius=3), "d": c[2], "q": c[3]})


def test_primary_rate_is_19():
    rate = bf.minimax_rate(4096, 0.5, bf.Besov(3, 1), d=2)
    assert rate == pytest.approx(4096 ** (-1.5 + 0.5) + (0.25 / 4096) ** (3 / 8))
    assert bf.minimax_rate(100, 1e6, bf.Besov(1, 2), d=1) == pytest.approx(1.01)
    assert bf.minimax_rate(100, 2, bf.Besov(1, 2, 10), d=1) == pytest.approx(
        10 * bf.minimax_rate(100, 0.2, bf.Besov(1, 2), d=1)
    )


def test_rate_outside_the_primary_case_is_162():
    rate = bf.minimax_rate(4096, 0.5, bf.Besov(2, 1), d=1, q=10)
    assert rate == pytest.approx(4096**-1.1 + (math.log(4096 / 0.25) * 0.25 / 4096) ** (1.1 / 3))


@given(cases, st.integers(10**5, 10**9))
def test_terms_balance_at_the_critical_sigma(case, m):
    sigma = bf.critical_sigma(m, **case)
    assert bf.minimax_rate(m, sigma, **case) == pytest.approx(2 * bf.minimax_rate(m, 0, **case))


@given(cases, st.floats(0.01, 8), st.sampled_from([0, 0.1, 30]))
def test_samples_needed_is_the_least(case, error, sigma):
    m = bf.samples_needed(error, sigma, **case)
    fewer = np.unique(
        np.r_[np.geomspace(1, float(m), 300).round(), 1:2000, float(m) * (1 - 1e-9) // 1]
    )
    assert bf.minimax_rate(m, sigma, **case) <= error
    assert np.all(
        bf.minimax_rate(fewer[(fewer >= 1) & (fewer < m * (1 - 1e-10))], sigma, **case) > error
    )


def test_bad_parameters():
    with pytest.raises(ValueError, match="s > d/p"):
        bf.minimax_rate(100, 1, bf.Besov(1, 2), d=2)
    with pytest.raises(ValueError, match="sigma"):
        bf.minimax_rate(100, -1, bf.Besov(1, 2), d=1)
    with pytest.raises(ValueError, match="radius"):
        bf.Besov(1, 2, 0)
