"""`besovfit rate`."""

import json
from typing import NamedTuple

import besovfit as bf


class Options(NamedTuple):
    """The letters are the paper's, and those of `minimax_rate`."""

    s: float
    p: float
    d: int
    q: float
    m: float | None  # either this or `error` is given
    error: float
    sigma: float
    radius: float | None
    json: bool


def run(options: Options) -> int:
    model = bf.Besov(options.s, options.p, options.radius)
    sigma, d, q, m = options.sigma, options.d, options.q, options.m
    if m is None:
        m = bf.samples_needed(options.error, sigma, model, d=d, q=q)
    rate = bf.minimax_rate(m, sigma, model, d=d, q=q)
    critical = bf.critical_sigma(m, model, d=d, q=q)
    if options.json:
        print(json.dumps({"m": m, "sigma": sigma, "rate": rate, "critical_sigma": critical}))
        return 0
    limit = "the noise" if sigma > critical else "the spacing of the samples"
    print(f"samples         {m:,.15g}")
    print(f"minimax rate    {rate:.4g}  (the L_{q:g} error, up to a constant)")
    print(f"critical sigma  {critical:.4g}  (at sigma {sigma:g}, {limit} sets the error)")
    return 0
