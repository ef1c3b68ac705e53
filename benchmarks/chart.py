"""Draw docs/chart.svg from the tables in docs/benchmarks.md, so that each figure is written down once."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
OURS, THEIRS = "#1f6fb2", "#b4bcc4"
MODELS = ("sqlnb", "CatBoost", "LightGBM")
BUSINESS = 7  # tables, which come first, and then their mean


def table_under(heading: str) -> list[dict[str, str]]:
    section = (DOCS / "benchmarks.md").read_text("utf-8").split(f"# {heading}\n")[1]
    lines = re.findall(r"(?m)(?:^\|.*\n)+", section)[0].splitlines()
    names, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def draw() -> Figure:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    accuracy, speed = figure.subplots(1, 2, width_ratios=[2, 3])
    means = table_under("How accurate is it?")[BUSINESS]
    losses = [float(means[model].split("/")[1]) for model in MODELS]
    accuracy.bar_label(accuracy.barh(MODELS, losses, color=[OURS, THEIRS, THEIRS]), fmt=" %.4f")
    accuracy.set_title(f"Mean log-loss on {BUSINESS} business tables", loc="left")

    rows = table_under("How fast is the default model?")[:BUSINESS]
    rows.sort(key=lambda row: -int(row["rows"].replace(",", "")))
    for job, shift, color in ("fit", -0.2, OURS), ("score", 0.2, "#8cbde6"):
        ratios = [float(row[job].rstrip("x")) for row in rows]
        places = [at + shift for at in range(len(rows))]
        bars = speed.barh(places, [ratio - 1 for ratio in ratios], 0.38, left=1, color=color, label=job)
        speed.bar_label(bars, [f" {row[job]} " for row in rows], fontsize=8)
    speed.set_xscale("log")
    speed.minorticks_off()
    speed.axvline(1, color=THEIRS, linewidth=0.8)
    speed.set_yticks(range(len(rows)), [f"{row['table']}, {row['rows']} rows" for row in rows])
    speed.set_title("Speed-up over LightGBM", loc="left")
    speed.legend(frameon=False, loc="lower right")
    for axes in (accuracy, speed):
        axes.invert_yaxis()
        axes.margins(x=0.18)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


if __name__ == "__main__":
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sqlnb", "font.size": 9}):
        draw().savefig(DOCS / "chart.svg", metadata={"Date": None, "Creator": None})
