"""Regenerates the figures and tables of docs/theory.md: `python bench/theory [part ...]`."""

import argparse

import band
import bounds
import exponents
import gallery
import sites

PARTS = {
    "band": band.main,
    "exponents": exponents.main,
    "narrow": exponents.narrow,
    "sites": sites.main,
    "tail": bounds.tail,
    "lower": bounds.lower,
    "outside": bounds.outside,
    "pure-noise": bounds.pure_noise,
    "gallery": gallery.pictures,
    "smoothness": gallery.smoothness,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}. Choose from {', '.join(PARTS)}")
for name in chosen:
    PARTS[name]()
