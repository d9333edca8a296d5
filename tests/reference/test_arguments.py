"""The reference's `denoise` and `derivative` as a user calls them."""

import numpy as np
import pytest

from besovfit import reference


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1.0, 2], {"sigma": None}, "must be told sigma"),
        ([1.0, 2], {"sigma": -1}, "sigma"),
        ([1j, 2], {}, "real data"),
        ([1.0, np.inf], {}, "infinite"),
        ([1.0, 2], {"effort": "most"}, "effort"),
        ([1.0, 2], {"order": 1}, "order"),
        ([1.0, 2], {"nu": 2}, "more samples"),
    ],
)
def test_the_reference_refuses_what_it_cannot_do(y, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        reference.derivative(y, **{"nu": 1, "spacing": 1, "sigma": 1} | options)
