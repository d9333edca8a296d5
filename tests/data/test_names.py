"""What a name alone says is no measurement."""

import pytest

from besovfit._data.labels import names


@pytest.mark.parametrize(
    ("name", "others", "expected"),
    [
        ("flux_err", ["flux"], "error bars"),
        ("FluxErr (mJy)", ["Flux (mJy)"], "error bars"),
        ("e_Vmag", ["Vmag"], "error bars"),
        ("yerr", ["y"], "error bars"),
        ("ferr", ["flux"], "error bars"),
        ("emag", ["mag"], "error bars"),
        ("sigmag", ["mag"], "error bars"),
        ("Sigma_I", ["Intensity"], "error bars"),
        ("se", ["mean"], "error bars"),
        ("dR", ["R", "dQ"], "error bars"),
        ("SIGI", ["I"], "error bars"),
        ("u(mass)", ["mass"], "error bars"),
        ("temp_std", ["temperature_mean"], "error bars"),
        ("T_err", ["T"], "error bars"),
        ("sigma", ["intensity"], "error bars"),
        ("stat error", ["yield"], "error bars"),
        ("+/-", ["age"], "error bars"),
        ("sses_standard_deviation", ["sst"], "error bars"),
        ("TEMP_QC", ["TEMP"], "flags"),
        ("cloudMask", [], "flags"),
        ("quality", ["heat"], "flags"),
        ("Station ID", [], "labels"),
        ("index", [], "labels"),
        ("Year", [], "dates"),
        ("refractive index", ["density"], None),
        ("error", [], None),
        ("error", ["time"], None),
        ("error", ["setpoint", "position"], None),
        ("phase_error", ["amplitude"], None),
        ("sigma", [], None),
        ("sigma_xx", ["sigma_yy", "strain"], None),
        ("sigma_theta", ["theta", "salinity"], None),
        ("psd", ["phase"], None),
        ("ET", ["T"], None),
        ("wind_se", ["wind_nw"], None),
        ("dT", ["T"], None),
        ("depth", ["salinity"], None),
        ("signal", ["reference"], None),
        ("air quality", ["wind"], None),
        ("rain per day", ["wind"], None),
        ("humid", ["acid", "terror"], None),
        ("u_wind", ["v_wind"], None),
        ("", ["y"], None),
    ],
)
def test_reason(name, others, expected):
    assert names.reason(name, others) == expected


def test_backscatter_and_a_vectors_components_are_no_error_bars():
    assert names.reason("Sigma0_VV", ["Gamma0_VV"]) is None
    assert names.reason("u_wind", ["wind", "v_wind"]) is None
    assert names.reason("u_wind", ["wind"]) == "error bars"
