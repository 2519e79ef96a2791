"""Draws docs/performance.svg from the rows of docs/performance.md whose target is above 1x."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench import HEADINGS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance.md"
TICKS = 1, 2, 5, 10, 20, 50, 100


def compared_rows() -> list[dict[str, str]]:
    lines = ([cell.strip() for cell in line.split("|")[1:-1]]
             for line in PAGE.read_text().splitlines())
    rows = (dict(zip(HEADINGS, cells)) for cells in lines if len(cells) == len(HEADINGS))
    return [row for row in rows if row["Met"] in ("yes", "no") and times(row["Target"]) > 1]


def times(cell: str) -> float:
    return float(cell.removesuffix("x"))


def main() -> None:
    rows = compared_rows()
    places = range(len(rows))
    figure = Figure(figsize=(10, 1 + 0.25 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(1, 400), ylim=(len(rows) - 0.4, -0.6))
    axes.barh(places, [times(row["Ratio"]) for row in rows],
              color=["#7fb2d6" if row["Met"] == "yes" else "#f0b67f" for row in rows])
    axes.plot([times(row["Target"]) for row in rows], places, "k|", markersize=12)
    for place, row in enumerate(rows):
        axes.text(max(times(row["Ratio"]), times(row["Target"])) * 1.05, place,
                  f"{times(row['Ratio']):.1f}x  {row['Peer']}", va="center", fontsize=8)
    axes.set_yticks(places, [row["Work"] for row in rows], fontsize=8)
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_title("Times as fast as the peer; a stroke marks the target", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "davit"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata=dict.fromkeys(
            ("Creator", "Date", "Format", "Type")))


if __name__ == "__main__":
    main()
