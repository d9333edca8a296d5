"""Blind calls beside told ones: `python bench/blind [sweeps] [WORD ...]`."""

import argparse
import sys
from pathlib import Path

# The tests import this folder as a package too, since its modules' names are common ones.
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from bench.blind import matrix, report, sweeps
from bench.blind.trial import measure

parser = argparse.ArgumentParser(prog="python bench/blind", description=__doc__)
parser.add_argument(
    "words",
    nargs="*",
    help="'sweeps' first runs the sweeps in place of the matrix. Only what has every other word "
    "in its name is run, as in '2-D counts' or 'held-out'",
)
parser.add_argument("--seed", type=int, default=0, help="for other scenes and draws")
parser.add_argument("--failures", type=int, default=25, help="how many of each kind to list")
parser.add_argument("--all", action="store_true", help="list every case, or every swept value")
arguments = parser.parse_args()
is_sweep = arguments.words[:1] == ["sweeps"]
words = [word.lower() for word in arguments.words[is_sweep:]]


def is_chosen(name: str) -> bool:
    return all(word in name.lower() for word in words)


if is_sweep:
    chosen = [sweep for sweep in sweeps.SWEEPS if is_chosen(sweep.name)]
    if not chosen:
        parser.error("no sweep has all those words in its name")
    for sweep in chosen:
        report.of_sweep(sweep, sweep.run(arguments.seed), arguments.all)
else:
    cases = [case for case in matrix.cases(arguments.seed) if is_chosen(case.name)]
    if not cases:
        parser.error("no case has all those words in its name")
    scores = {case: measure(case.trial(), case.draws()) for case in cases}
    report.of_matrix(scores, arguments.failures, arguments.all)
