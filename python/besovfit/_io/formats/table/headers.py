"""The names of a table's columns, from the lines above its rows."""

import re

from besovfit._io.formats.table.cells import bare
from besovfit._io.formats.table.dialect import Dialect

# A header is looked for in this many lines above the rows, of which the last two with words count.
REACH = 4

_COMMENT = re.compile(
    r"\ufeff?\s*(#L\b|[#%!]+|//)\s*((columns?|fields|variables)\s*[:=]\s*)?", re.I
)
_RULE = re.compile(r"[-=_*~+#%!/|\s]*")
# A name between quotes, or a word with the unit that follows it.
_NAME = re.compile(r"""'[^']*'(?![^\s,;|])|"[^"]*"|[^\s,;|]+(?: ?\([^)]*\)| ?\[[^]]*\])*""")
# One comment for each column, as in XDI's "# Column.1: energy eV".
_DECLARATION = re.compile(r"\s*[#%!]+\s*col(?:umn)?[ ._]*(\d+)\s*[:=)]?\s*(\S.*)", re.I)


def _split(line: str, dialect: Dialect, width: int) -> list[str]:
    """Comments and quotes often part their names in another way than the rows do their cells."""
    as_cells = [bare(bare(cell).lstrip("#%")) for cell in dialect.split(line)]
    comment = _COMMENT.match(line)
    text = line[comment.end() if comment else 0 :].strip()
    ways = [dialect.split(text)] if comment and text else []
    ways += [as_cells] if dialect.separator != " " or not comment else []
    ways.append(list(filter(None, as_cells)))
    if comment or "'" in line or dialect.separator == " ":
        ways += [re.split(r"\t+| {2,}", text), _NAME.findall(text), re.split("[,;|]", text)]
    names = next((way for way in ways if len(way) == width), ways[0])
    return [bare(name.strip(",;")) for name in names]


def _from_header(above: list[tuple[str, bool]], dialect: Dialect, width: int) -> list[str]:
    """Of the lines just above the rows, the one with most names that are not units."""
    near = [each for each in above[-REACH:] if each[0].strip()]
    # A rule may underline the header. One above the header parts it from the title.
    while near and _RULE.fullmatch(near[-1][0]):
        near.pop()
    best: list[str] = []
    most = 0
    for line, has_numbers in reversed(near[-2:]):
        names = _split(line, dialect, width)
        count = len({name for name in names if name and name[0] not in "(["})
        if len(names) < width or (dialect.separator == " " and count > width):
            break
        if count >= most and (not best or (width > 1 and not has_numbers)):
            best, most = names, count
    return best


def find(above: list[tuple[str, bool]], dialect: Dialect, width: int) -> list[str]:
    """`above` has each line before the rows, and whether it has numbers where they do."""
    matches = (_DECLARATION.match(line) for line, _ in above)
    declared = {int(match[1]): bare(match[2]) for match in matches if match}
    if len(declared) == width:
        return [declared[column] for column in sorted(declared)]
    return _from_header(above, dialect, width)
