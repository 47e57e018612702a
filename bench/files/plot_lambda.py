# SPDX-License-Identifier: BSD-3-Clause
"""plot_lambda.py REPORT.json: draws λ-IO's figures, from `files` or `spark`, as PNGs beside it."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

Row = dict[str, Any]
Tables = dict[str, list[Row]]

MODES = {
    "buffered": ("B: buffered", "#555555"),
    "direct": ("I: direct", "#999999"),
    "mmap": ("M: mmap", "#cccccc"),
    "host": ("K: host", "#0072b2"),
    "device": ("D: device", "#e69f00"),
    "periodic": ("λ: periodic", "#d62728"),
    "auto": ("auto", "#009e73"),
}
APPS = ["stats64", "stats32", "knn", "grep", "bitmap"]
WARMUPS = {"none": "no warm-up", "sequential": "a sequential warm-up"}
TIME = "ms for a pass"


def where(rows: list[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def draw_bars(axes: Axes, rows: list[Row], key: str, title: str) -> None:
    modes = {mode: style for mode, style in MODES.items() if all(mode in row for row in rows)}
    width = 0.85 / len(modes)
    for place, (mode, (label, color)) in enumerate(modes.items()):
        times = [row[mode] for row in rows]
        axes.bar(
            [i + (place - (len(modes) - 1) / 2) * width for i in range(len(rows))],
            [time["ms"] for time in times],
            width,
            yerr=[
                [time["ms"] - time["least_ms"] for time in times],
                [time["most_ms"] - time["ms"] for time in times],
            ],
            label=label,
            color=color,
        )
    axes.set_xticks(range(len(rows)), [row[key] for row in rows])
    axes.set(title=title, ylabel=TIME)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(ncol=4, fontsize=8)


def finish_lines(axes: Axes, x_label: str) -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.set(xlabel=x_label, ylabel=TIME, ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(ncol=2, fontsize=8)


def draw_figure_4(figure: Figure, tables: Tables) -> None:
    for axes, (warmup, words) in zip(figure.subplots(2), WARMUPS.items(), strict=True):
        draw_bars(axes, where(tables["figure_4"], warmup=warmup), "app", f"Alone, with {words}")


def draw_speedups(axes: Axes, rows: list[Row], mode: str, rival: str) -> None:
    grid = [[float("nan")] * len(APPS) for _ in APPS]
    for row in rows:
        x, y = APPS.index(row["app"]), APPS.index(row["beside"])
        grid[y][x] = row[rival]["ms"] / row[mode]["ms"]
        axes.text(x, y, f"{grid[y][x]:.2f}", ha="center", va="center", fontsize=7)
    axes.imshow(grid, cmap="RdYlGn", vmin=0, vmax=2, aspect="auto")
    axes.set_xticks(range(len(APPS)), APPS, fontsize=7)
    axes.set_yticks(range(len(APPS)), [f"beside {app}" for app in APPS], fontsize=7)
    axes.set_title(f"{mode} over {rival}, {WARMUPS[rows[0]['warmup']]}", fontsize=7)
    axes.label_outer()


def draw_figure_5(figure: Figure, tables: Tables) -> None:
    columns = [(mode, warmup) for mode in ("periodic", "auto") for warmup in WARMUPS]
    for line, rival in zip(figure.subplots(3, 4), ("buffered", "host", "device"), strict=True):
        for axes, (mode, warmup) in zip(line, columns, strict=True):
            draw_speedups(axes, where(tables["figure_5"], warmup=warmup), mode, rival)


def draw_figure_6(figure: Figure, tables: Tables) -> None:
    draw_bars(figure.subplots(), tables["figure_6"], "file_mib", "Stats64, by the file's MiB")


def draw_figure_7(figure: Figure, tables: Tables) -> None:
    draw_bars(figure.subplots(), tables["figure_7"], "app", "Alone, with a random warm-up")


def draw_figure_8(figure: Figure, tables: Tables) -> None:
    panels = {"period": {"length": 5}, "length": {"period": 200}}
    for axes, (key, fixed) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for app in ("stats64", "bitmap"):
            for warmup, words in WARMUPS.items():
                rows = where(tables["figure_8"], app=app, warmup=warmup, **fixed)
                times = [row["periodic"]["ms"] for row in rows]
                axes.plot([row[key] for row in rows], times, "o-", label=f"{app}, {words}")
        finish_lines(axes, f"Profiling {key}")


def draw_figure_9(figure: Figure, tables: Tables) -> None:
    panels = [("figure_9a", "chunk_kib", "Chunk, KiB"), ("figure_9b", "threads", "Threads")]
    for axes, (table, key, x_label) in zip(figure.subplots(1, 2), panels, strict=True):
        for mode, (label, color) in MODES.items():
            times = [row[mode]["ms"] for row in tables[table]]
            axes.plot([row[key] for row in tables[table]], times, "o-", label=label, color=color)
        finish_lines(axes, x_label)


def draw_figure_10(figure: Figure, tables: Tables) -> None:
    draw_bars(figure.subplots(), tables["figure_10"], "query", "TPC-H, with no warm-up")


def draw_figure_11(figure: Figure, tables: Tables) -> None:
    draw_bars(figure.subplots(), tables["figure_11"], "query", "TPC-H, with a warm-up")


FIGURES: dict[int, Callable[[Figure, Tables], None]] = {
    4: draw_figure_4,
    5: draw_figure_5,
    6: draw_figure_6,
    7: draw_figure_7,
    8: draw_figure_8,
    9: draw_figure_9,
    10: draw_figure_10,
    11: draw_figure_11,
}


def main(path: Path) -> None:
    report = json.loads(path.read_text(encoding="utf-8"))
    tables = {name: table["rows"] for name, table in report["tables"].items()}
    for number, draw in FIGURES.items():
        if any(name.startswith(f"figure_{number}") for name in tables):
            figure = Figure(figsize=(11, 7), layout="tight")
            draw(figure, tables)
            figure.suptitle(f"λ-IO's Figure {number}. Emulated, on one host core")
            figure.savefig(path.with_name(f"figure_{number}.png"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
