"""Draw docs/chart.svg from the tables in docs/benchmarks.md, so that each figure is written down once."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
OURS, THEIRS = "#1f6fb2", "#b4bcc4"
MODELS = {"sqlnb": "sqlnb", "lightgbm": "LightGBM", "khiops": "Khiops", "sklearn_nb": "scikit-learn NB"}


def table_under(heading: str) -> list[dict[str, str]]:
    section = (DOCS / "benchmarks.md").read_text("utf-8").split(f"# {heading}\n")[1]
    lines = re.findall(r"(?m)(?:^\|.*\n)+", section)[0].splitlines()
    names, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def draw() -> Figure:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    accuracy, speed = figure.subplots(1, 2, width_ratios=[2, 3])
    means = table_under("Accuracy on tables")[-1]
    errors = [100 * (1 - float(means[column].split("/")[0])) for column in MODELS]
    accuracy.bar_label(accuracy.barh(list(MODELS.values()), errors, color=[OURS, *[THEIRS] * 3]), fmt=" %.1f%%")
    accuracy.set_title("Mean test error on 21 real tables", loc="left")

    rows = [row for row in table_under("Textbook speed") if row["workload"][0].isdigit()]
    for job, shift, color in ("fit", -0.2, OURS), ("score", 0.2, "#8cbde6"):
        ratios = [float(row[job].rstrip("x")) for row in rows]
        bars = speed.barh([at + shift for at in range(len(rows))], ratios, 0.38, color=color, label=job)
        speed.bar_label(bars, fmt=" %.1fx", fontsize=8)
    speed.set_yticks(range(len(rows)), [row["workload"] for row in rows])
    speed.set_title("Textbook speed-up over scikit-learn", loc="left")
    speed.legend(frameon=False, loc="upper right")
    for axes in (accuracy, speed):
        axes.invert_yaxis()
        axes.margins(x=0.18)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


if __name__ == "__main__":
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sqlnb", "font.size": 9}):
        draw().savefig(DOCS / "chart.svg", metadata={"Date": None, "Creator": None})
