"""Writes figures beside docs/theory.md, and tables between its markers."""

import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

PAGE = Path(__file__).parents[2] / "docs" / "theory.md"

plt.switch_backend("agg")
plt.rcParams.update(
    {
        "figure.constrained_layout.use": True,
        "font.size": 9,
        "axes.titlesize": 10,
        "legend.fontsize": 8,
    }
)


def save(figure: plt.Figure, name: str, *, palette: bool = True) -> None:
    path = PAGE.parent / "figures" / f"theory-{name}.png"
    figure.savefig(path, dpi=100)
    plt.close(figure)
    if palette:  # a third of the size, but it bands a grey image
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path)


def parameters(*values: float) -> list[str]:
    return [f"{value:g}".replace("inf", "∞") for value in values]


def table(name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(f"{name}\n{text}", flush=True)
    marked = re.compile(rf"(<!-- table: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, found = marked.subn(
        lambda match: f"{match[1]}\n{text}\n{match[2]}", PAGE.read_text("utf-8")
    )
    if not found:
        raise LookupError(f"{PAGE} has no marker for the table {name}")
    PAGE.write_text(page, "utf-8")
