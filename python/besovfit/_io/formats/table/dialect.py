"""How a table's lines are split into cells, and which mark its decimals have."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from besovfit._io.errors import Refusal
from besovfit._io.formats.table.cells import bare, is_moment, is_number

SEPARATORS = "\t", ";", "|", ",", " "  # in order of precedence; the last is any run of blanks
# The layout is judged from lines with about this many characters in all, evenly spread.
SAMPLE_CHARACTERS = 60_000
FEWEST_SAMPLED = 50  # lines, however long they are
# Titles and footers favour blanks a little, so the first separator this near the best is taken.
NEAR_BEST = 0.7

_QUOTED = r'"(?:[^"]++|"")*+"'
_RECORD = re.compile(
    rf'(?=[\s\S])(?:[^"\r\n]++|(?<![^\s,;|\ufeff]){_QUOTED}(?![^\s,;|])|")*+(?:\r\n|\r|\n|\Z)'
)
_NUMERAL = r"(?:[-+.eE\d]|(?<=[\d.])[dD])"
_GLUED = re.compile(rf"{_NUMERAL}*+[\s,;|](?:{_NUMERAL}|[\s,;|])*+")


def records(text: str) -> list[str]:
    """The lines with their ends. A line break inside quotes ends none."""
    return _RECORD.findall(text)


def sample(lines: list[str]) -> list[str]:
    step = 1 + sum(map(len, lines)) // SAMPLE_CHARACTERS
    step = min(step, 1 + len(lines) // FEWEST_SAMPLED) | 1  # odd, as every other line may be empty
    return [line for line in lines[::step] if line.strip() and line.lstrip()[0] not in "#%!"]


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    if separator == " ":
        return re.compile(rf"({_QUOTED}(?![^ \t])|[^ \t]+)")
    mark = re.escape(separator)
    return re.compile(rf"(?:^|{mark})(\ufeff? *{_QUOTED} *(?![^{mark}])|[^{mark}]*)")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str

    def split(self, line: str) -> list[str]:
        body = line.rstrip("\r\n")
        if self.separator == " " or '"' in body:
            return _cell_pattern(self.separator).findall(body)
        return body.split(self.separator)

    def spell(self, number: str) -> str:
        if self.decimal == ".":
            return number
        number = number.replace(".", ",")
        return f'"{number}"' if self.separator == "," else number

    def replace(self, line: str, columns: list[int], texts: Sequence[str | None]) -> str:
        """The line with new text in some columns; None leaves a cell as it is."""
        body = line.rstrip("\r\n")
        end, mark = line[len(body) :], "\ufeff" * body.startswith("\ufeff")
        body = body.removeprefix(mark)
        if self.separator == " ":  # cells alternate with the blanks between them
            parts, joint = _cell_pattern(" ").split(body), ""
            places = [2 * column + 1 for column in columns]
        else:
            parts, joint, places = self.split(body), self.separator, columns
        for at, text in zip(places, texts, strict=True):
            if text is None:
                continue
            if at < len(parts):
                parts[at] = text
            elif joint:  # a gap at the end of a short row is being filled
                parts += [*[""] * (at - len(parts)), text]
            else:  # blanks alone would not hold the place of the gaps before it
                parts[-1] = parts[-1] or " "
                parts += ["nan", " "] * ((at - len(parts)) // 2) + [text, ""]
        return mark + joint.join(parts) + end


def _is_value(cell: str) -> bool:
    return is_number(cell, ".") or is_number(cell, ",")


def _score(lines: list[str], separator: str) -> int:
    """Counts the lines with a number, and for little those where numbers are stuck together.

    Blanks split any title, so for them only lines of the commonest width count.
    """
    scores: Counter[int] = Counter()
    for line in lines:
        cells = Dialect(separator, ".").split(line)
        others = [bare(cell) for cell in cells if not _is_value(cell)]
        if len(others) < len(cells) and (len(cells) > 1 or separator == " "):
            glued = any(_GLUED.fullmatch(cell) and not is_moment(cell) for cell in others)
            scores[len(cells) if separator == " " else 0] += 1 if glued else 4
    return max(scores.values(), default=0)


def _commas_are_decimal(lines: list[str], some: list[str]) -> bool:
    """Lines such as 12,5 are one number or two. The header or the numbers may say which."""
    blank = Dialect(" ", ",")

    def is_row(line: str) -> bool:
        return any(is_number(cell, ",") for cell in blank.split(line)[-1:])

    rows = list(filter(is_row, some))
    with_comma = [row for row in rows if "," in row]
    if len(with_comma) < 0.3 * len(some) or any(row.count(",") > 1 or '"' in row for row in rows):
        return False
    first = next(index for index, line in enumerate(lines) if is_row(line) and "," in line)
    header = next((line for line in lines[:first][::-1] if line.strip() and not is_row(line)), "")
    if "," in header:
        return False
    # Two columns would have the comma in nearly every row, and no zeros in front of a number.
    if len(with_comma) < 0.9 * len(rows) or any(re.search(r",0\d", row) for row in rows):
        return True
    wholes = [row.partition(",")[0] for row in with_comma]
    if len(set(wholes)) == len(wholes):  # an x never repeats
        return False
    if header:
        return True
    raise Refusal(
        f"line {first + 1}, {lines[first].strip()!r}, is two columns or has a decimal comma: "
        "pass --separator , or --decimal ,"
    )


def _decimal(some: list[str], separator: str) -> str:
    rows = (Dialect(separator, ".").split(line) for line in some)
    cells = [bare(cell) for cell in itertools.chain.from_iterable(rows) if _is_value(cell)]
    commas = [cell for cell in cells if not is_number(cell, ".")]
    points = [cell for cell in cells if not is_number(cell, ",")]
    if commas or points:
        return "," if len(commas) > len(points) else "."
    doubtful = [cell for cell in cells if "," in cell]
    if doubtful and separator != ";":
        raise Refusal(
            f"the comma in {doubtful[0]!r} may mark decimals or thousands: pass --decimal , "
            "or --decimal ."
        )
    return "," if doubtful else "."


def detect(lines: list[str], separator: str | None, decimal: str | None) -> Dialect:
    some = sample(lines)
    if separator is None:
        scores = {each: _score(some, each) for each in SEPARATORS}
        enough = NEAR_BEST * max(scores.values())
        separator = next(each for each in SEPARATORS if scores[each] >= enough)
        if separator == "," and decimal != "." and scores[" "] >= NEAR_BEST * scores[","]:
            unquoted = decimal == "," and not any('"' in line for line in some)
            separator = " " if unquoted or _commas_are_decimal(lines, some) else ","
    return Dialect(separator, decimal or _decimal(some, separator))
