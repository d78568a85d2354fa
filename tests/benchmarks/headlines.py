"""Draws the table "Beside the peers" of docs/measurements.md, and copies its rows to the pages that repeat them.

python -m tests.benchmarks.headlines
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLOT = ROOT / "docs/pictures/peers.svg"
REPEATING_PAGES = [ROOT / "README.md", ROOT / "docs/training.md"]
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
COLOURS = ["#1f6fd0", "#0b3d7a", "#9aa0a6", "#9aa0a6"]


def rows_of(table):
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()]


def headlines():
    """The names of those that are compared, and their cells for each measure."""
    section = (ROOT / "docs/measurements.md").read_text().partition("## Beside the peers")[2]
    heading, _, *rows = rows_of(TABLE.search(section)[0])
    return [name.strip("`") for name in heading[1:]], {measure: cells for measure, *cells in rows}


def with_headlines(page):
    """Each row that is named for a measure gets its cells, as many as that table has columns for."""
    _, measures = headlines()

    def renewed(table):
        rows, text = rows_of(table[0]), ""
        for (name, *_), row in zip(rows, table[0].splitlines(), strict=True):
            text += f"| {' | '.join([name, *measures[name]][: len(rows[0])])} |\n" if name in measures else f"{row}\n"
        return text

    return TABLE.sub(renewed, page)


def draw():
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names, measures = headlines()
    figure = Figure(figsize=(10.4, 5.6), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.1, w_pad=0.1)
    figure.suptitle("Shorter is better", fontsize=10, color="#5f6368")
    for axes, (measure, cells) in zip(figure.subplots(3, 2).flat, measures.items(), strict=True):
        percents = [float(cell.partition("%")[0]) if "%" in cell else 0 for cell in cells]
        axes.bar_label(axes.barh(names, percents, color=COLOURS), cells, padding=4)
        axes.set(xlim=(0, 1.25 * max(percents)), xticks=[])
        axes.set_title(measure, loc="left", fontsize=10, fontweight="bold")
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tipring"}):  # text as text, and the same file each time
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
    for path in REPEATING_PAGES:
        path.write_text(with_headlines(path.read_text()))
