"""Every public call and the command, on every kind of input: the worst ratios first.

python bench/survey.py [WORD] [--sizes 3e5 1e7] [--effort balanced] [--sets avx2 ...] [--memory]

A ratio is the processor time a sample on one thread, over that of `denoise` on a plain image of the
same size, at the same effort and on the same instruction set. With --memory (Linux) it is the peak
beyond input and output, over the input as float32 at least.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kinds import KINDS, Job
from memory import extra_memory_for

from besovfit import _core

Row = tuple[float, str, int, str]  # the ratio, the kind, the samples and the instruction set
MOST = {False: 15, True: 4}  # what a ratio of time, and one of memory, should stay within


def seconds_a_sample(job: Job, effort: str) -> float:
    call = partial(job.call, threads=1, **{"effort": effort} if job.has_effort else {})
    least, spent = float("inf"), 0.0
    for _ in range(5):
        start = time.process_time()
        call()
        took = time.process_time() - start
        least, spent = min(least, took), spent + took
        if spent > 1:
            break
    return least / job.y.size


def times(names: list[str], size: int, effort: str) -> Iterator[tuple[float, str]]:
    plain = KINDS["image"](size)
    for name in names:  # the plain image is timed beside each, so that both meet the same machine
        yield seconds_a_sample(KINDS[name](size), effort) / seconds_a_sample(plain, effort), name


def memories(names: list[str], size: int, effort: str) -> Iterator[tuple[float, str]]:
    for name in names:
        options = f"effort={effort!r}" if KINDS[name](10**4).has_effort else ""
        source = f"(job := __import__('kinds').KINDS[{name!r}]({size})).y"
        yield extra_memory_for(f"job.call(threads=2, {options})", source), name


def on_instruction_set(name: str) -> list[Row]:
    """In a process of its own, since a process loads one."""
    words = [sys.executable, __file__, *sys.argv[1:], "--rows"]
    environment = {"BESOVFIT_INSTRUCTION_SET": name, "PYTHONPATH": str(Path(__file__).parent)}
    return json.loads(subprocess.check_output(words, env=os.environ | environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the kinds that have it")
    parser.add_argument("--sizes", nargs="+", type=float, default=[3e5, 1e7])
    parser.add_argument("--effort", default="balanced")
    parser.add_argument("--sets", nargs="+", default=_core.available, choices=_core.available)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--rows", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rows:
        warnings.simplefilter("ignore")
        names = [name for name in KINDS if options.word in name]
        measure = memories if options.memory else times
        with tempfile.TemporaryDirectory() as folder:  # for the command's files
            os.chdir(folder)
            rows = [
                (ratio, name, size, _core.instruction_set)
                for size in map(int, options.sizes)
                for ratio, name in measure(names, size, options.effort)
            ]
            os.chdir(Path(__file__).parent)
        print(json.dumps(rows))
        return
    rows = [row for name in options.sets for row in on_instruction_set(name)]
    for ratio, kind, size, instruction_set in sorted(rows, reverse=True):
        mark = "!" if ratio > MOST[options.memory] else " "
        print(f"{ratio:7.1f} {mark} {kind:<34}{size:>12,}  {instruction_set}")


if __name__ == "__main__":
    main()
