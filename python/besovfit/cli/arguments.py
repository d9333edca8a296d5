"""The commands' options and their help."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from besovfit import __version__

Options = TypeVar("Options")

DEMO_PICTURE = Path("besovfit-demo.png")
DTYPES = ("float32", "float64", "uint8", "uint16", "uint32", "int8", "int16", "int32")

_MAIN = """examples:
  besovfit denoise noisy.tif clean.tif --report check.png
  besovfit noise scan.nii.gz
  besovfit rate --s 2 --p 2 --d 1 --m 1e6 --sigma 0.1
  besovfit demo

`besovfit COMMAND --help` lists a command's options."""

_DENOISE = """formats: .npy, TIFF, PNG, NIfTI, NetCDF, Zarr, and text tables of any ending

examples:
  besovfit denoise noisy.tif clean.tif --report check.png
  besovfit denoise frames/*.png cleaned/
  besovfit denoise movie.ome.tif clean.ome.tif --effort fast
  besovfit denoise diffusion.nii.gz clean.nii.gz --rician
  besovfit denoise sky.tif clean.tif --outliers remove --sigma errors.tif
  besovfit denoise spectrum.csv slope.csv --derivative
  besovfit denoise big.zarr clean.zarr --scheduler tcp://127.0.0.1:8786"""

_NOISE = """examples:
  besovfit noise stack.tif
  besovfit noise log.csv --columns pressure --json > noise.json"""

_RATE = """examples:
  besovfit rate --s 2 --p 2 --d 1 --m 1e6 --sigma 0.1      the error from a million samples
  besovfit rate --s 2 --p 2 --d 2 --error 0.01 --sigma 1   the samples for an error"""


def names(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def numbers(text: str) -> list[float]:
    return [float(part) for part in names(text)]


def levels(text: str) -> list[float] | Path:
    try:
        return numbers(text)
    except ValueError:
        return Path(text)


def integers(text: str) -> list[int]:
    return [int(part) for part in names(text)]


def orders(text: str) -> list[int]:
    if not all(part.isdecimal() for part in names(text)):
        raise argparse.ArgumentTypeError(
            f"takes an order such as 2, or one for each smoothed axis such as 0,1, not {text!r}"
        )
    return integers(text)


def limit(text: str) -> float | None:
    return None if text.lower() == "none" else float(text)


def effort(text: str) -> str:
    from besovfit._denoise.rules import EFFORTS  # imports NumPy, which --help does without

    if text not in EFFORTS:
        raise argparse.ArgumentTypeError(f"must be one of {', '.join(EFFORTS)}")
    return text


def separator(text: str) -> str:
    known = {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)
    if len(known) != 1:
        raise argparse.ArgumentTypeError("must be one character, 'tab' or 'space'")
    return known


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("what is smoothed (by default, as the file says)").add_argument
    add("--axes", type=names, metavar="A,B", help="the axes to smooth along, by name or number")
    add("--channel-axis", metavar="A", help="the axis of colours or other channels, or 'none'")
    about = "only these variables, or these columns by name or by number from 1"
    add("--variables", "--columns", type=names, metavar="A,B", help=about)
    add("--even", action="store_true", help="take samples as evenly spaced, whatever their x")
    command.set_defaults(axes=(), variables=())

    add = command.add_argument_group("tables (by default, found from the file)").add_argument
    add("--x", metavar="COLUMN", help="the column of positions or dates, or 'none'")
    add("--separator", type=separator, metavar="C", help="a character, 'tab' or 'space'")
    add("--decimal", choices=(".", ","), metavar="C", help="the decimal mark, '.' or ','")
    add("--date-format", metavar="FORMAT", help="as for strptime, such as %%d/%%m/%%Y")
    add("--encoding", default="utf-8", help="of the text (default: utf-8)")

    add = command.add_argument_group("large files").add_argument
    add("--threads", type=int, metavar="N", help="default: one for each processor")
    about = "stream in pieces of this size, along all smoothed axes or along each axis "
    about += "(default: only Zarr and what does not fit in memory is streamed)"
    add("--chunks", type=integers, metavar="N[,N]", help=about)
    add("--scheduler", metavar="ADDRESS", help="stream on this dask.distributed cluster")


def _add_guides(command: argparse.ArgumentParser) -> None:
    about = "whether the noise that is estimated is correlated (default: as the data show)"
    command.add_argument("--correlated", action=argparse.BooleanOptionalAction, help=about)
    about = "the samples are magnitudes, as in MRI, with a noise floor that denoising removes"
    command.add_argument("--rician", action="store_true", help=about)


def _add_denoise(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("inputs", nargs="+", type=Path, metavar="IN", help="the noisy files")
    add("output", metavar="OUT", help="a file, whose ending gives the format, or a folder")
    add("--report", type=Path, metavar="FILE.png", help="draw before, after, residual and noise")
    add("-f", "--force", action="store_true", help="replace files that exist")
    add("-q", "--quiet", action="store_true", help="no progress bar and no summary")
    about = "the noise's standard deviation in the data's units, for all channels or columns or "
    about += "for each, or a file with one for each sample (default: estimated)"
    add("--sigma", type=levels, metavar="S[,S]|FILE", help=about)
    add("--noise", type=Path, metavar="FILE", help="the noise that `besovfit noise --json` wrote")
    _add_guides(command)
    about = "multiplies the noise level: above 1 removes more, and 0 nothing (default: 1)"
    add("--strength", type=float, default=1.0, metavar="X", help=about)
    about = "what becomes of spikes, hot pixels and cosmic rays (default: keep)"
    add("--outliers", choices=("keep", "remove"), default="keep", help=about)
    add("--effort", type=effort, default="balanced", help="fast, balanced (default) or best")
    add("--order", type=int, metavar="R", help="polynomials of degree below R stay unchanged")
    add("--fill", action="store_true", help="give gaps the estimate's values")
    about = "keep the result within these limits; either may be 'none'"
    add("--clip", type=limit, nargs=2, metavar=("LOW", "HIGH"), help=about)
    add("--dtype", choices=DTYPES, metavar="TYPE", help=f"of the output: {', '.join(DTYPES)}")
    about = "write a derivative: its order (default: 1), or one for each smoothed axis as in 0,1"
    add("--derivative", "--nu", type=orders, nargs="?", const=[1], metavar="NU", help=about)
    about = "the step along each smoothed axis, for a derivative (default: the file's)"
    add("--spacing", type=numbers, metavar="H[,H]", help=about)
    about = "the axes that wrap round (default: all that are smoothed). A full circle of longitude "
    about += "is found without this, unless it says 'none'"
    add("--periodic", type=names, nargs="?", const=["all"], metavar="A,B", help=about)
    _add_reading(command)


def _add_rate(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("-s", "--s", type=float, required=True, help="the model's smoothness")
    add("-p", "--p", type=float, required=True, help="how evenly smooth the model is; may be inf")
    add("-d", "--d", type=int, required=True, help="the number of dimensions")
    add("--sigma", type=float, required=True, help="the noise's standard deviation")
    goal = command.add_mutually_exclusive_group(required=True)
    goal.add_argument("-m", "--m", type=float, help="the number of samples")
    goal.add_argument("--error", type=float, help="the error to reach")
    add("-q", "--q", type=float, default=2.0, help="the error is measured in L_q (default: 2)")
    add("--radius", type=float, help="the model's radius (default: 1)")
    add("--json", action="store_true", help="print JSON")


def _parser() -> argparse.ArgumentParser:
    about = "Remove the noise from signals, images and volumes. No parameter is needed."
    top = argparse.ArgumentParser("besovfit", description=about, epilog=_MAIN)
    top.formatter_class = argparse.RawDescriptionHelpFormatter  # the examples keep their lines
    top.add_argument("--version", action="version", version=f"besovfit {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, text: str, examples: str | None = None) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=text, description=text, epilog=examples)
        parser.formatter_class = top.formatter_class
        return parser

    denoise = command("denoise", "write a denoised copy of each file", _DENOISE)
    denoise.usage = "%(prog)s IN [IN ...] OUT [options]"
    _add_denoise(denoise)

    noise = command("noise", "say what the noise in each file is", _NOISE)
    noise.usage = "%(prog)s IN [IN ...] [options]"
    noise.add_argument("inputs", nargs="+", type=Path, metavar="IN", help="the noisy files")
    noise.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    _add_guides(noise)
    _add_reading(noise)

    _add_rate(command("rate", "the minimax error, or the samples needed for one", _RATE))

    demo = command("demo", "denoise and fit a photograph and an electrocardiogram")
    demo.add_argument("picture", nargs="?", type=Path, help=f"default: {DEMO_PICTURE}")
    demo.add_argument("-f", "--force", action="store_true", help="replace a picture that exists")
    return top


def _is_path(word: str) -> bool:
    is_number = re.fullmatch(r"[-+\d.,\s]+", word)
    return not is_number and ("." in word or os.sep in word or os.path.exists(word))


def parse(words: Sequence[str]) -> argparse.Namespace:
    """argparse would take even a file's name for the value of --derivative or --periodic."""
    words = list(words)
    end = words.index("--") if "--" in words else len(words)
    for index, word in enumerate(words[: end - 1]):
        # Options may be cut short, and --d could also be --dtype.
        is_derivative = len(word) > 3 and ("--derivative".startswith(word) or word == "--nu")
        if is_derivative and _is_path(words[index + 1]):
            words[index] += "=1"
        elif len(word) > 2 and "--periodic".startswith(word) and _is_path(words[index + 1]):
            words[index] += "=all"
    return _parser().parse_args(words)


def typed(options: type[Options], parsed: argparse.Namespace) -> Options:
    """Each field takes the argument of its name. One that has none is a group of options itself."""
    given, kinds = vars(parsed), options.__annotations__
    return options(**{k: given[k] if k in given else typed(kinds[k], parsed) for k in kinds})
