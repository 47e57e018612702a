# SPDX-License-Identifier: BSD-3-Clause
"""plot.py PAPER.json: draws the report of `sode_bench paper --json`, as PNG files beside it."""

import json
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator, ScalarFormatter

Report = dict[str, Any]
Row = dict[str, Any]

TOLERATED_LAG_PERCENT = 5
SETUPS = {
    "optane": "optane: the paper's device",
    "p5800x": "p5800x: 3.2 µs media",
    "kernel": "kernel: with Linux's costs",
}
# Wide lines go first, since series often coincide.
SERIES = {
    "read": ("read (plain SPDK)", "#999999", 4.0),
    "xrp": ("XRP (host)", "#0072b2", 1.8),
    "on_device": ("on-device (device)", "#e69f00", 6.0),
    "sode": ("SODE (idle)", "#d62728", 3.2),
    "auto": ("auto", "#000000", 1.0),
}
METRICS = {
    "mean_us": "Mean latency, µs",
    "p99_us": "p99 latency, µs",
    "p999_us": "p99.9 latency, µs",
    "thousands_per_second": "Thousands a second",
    "device_hops_percent": "Hops on the device, %",
    "gain": "Throughput, over read's",
    "chain_us": "A chain's time below XRP's, %",
}
RATE = "thousands_per_second"
USUAL = ("read", "xrp", "sode", "auto")
OPEN_LOOP = ("xrp", "on_device", "sode", "auto")


class Panel(NamedTuple):
    name: str
    table: str
    x_label: str
    metric: str
    series: tuple[str, ...] = USUAL


FIGURES = {
    "figure_5": (
        "Figure 5: latency of random gets",
        [
            Panel("5(a)", "threads_depth_6", "Threads, at depth 6", "p99_us"),
            Panel("5(b)", "threads_depth_6", "Threads, at depth 6", "p999_us"),
            Panel("5(c)", "depths", "Index depth", "p99_us"),
            Panel("5(d)", "depths", "Index depth", "mean_us"),
        ],
    ),
    "figure_6": (
        "Figure 6: throughput of random gets",
        [
            Panel("6(a)", "threads_depth_6", "Threads, at depth 6", RATE),
            Panel("6(b)", "threads_depth_3", "Threads, at depth 3", RATE),
            Panel("6(c)", "depths", "Index depth", RATE),
        ],
    ),
    "figure_7": (
        "Figure 7: range queries",
        [
            Panel("7(a)", "ranges", "Range length", "mean_us"),
            Panel("7(b)", "ranges", "Range length", RATE),
        ],
    ),
    "figure_8": (
        "Figure 8: an open loop at depth 6",
        [
            Panel("8(a)", "overload", "Threads", RATE, OPEN_LOOP),
            Panel("8(b)", "load", "Thousands a second, with 12 threads", "mean_us", OPEN_LOOP),
            Panel("8(b)", "load", "Thousands a second, with 12 threads", "p99_us", OPEN_LOOP),
        ],
    ),
    "split": (
        "The split of hops between the device and the host, at depth 6",
        [
            Panel("split", table, label, "device_hops_percent", ("sode", "auto"))
            for table, label in [
                ("threads_depth_6", "Threads"),
                ("overload", "Threads, in an open loop"),
            ]
        ],
    ),
}

EMULATED_SETUPS = ("optane", "p5800x")
BAR_SERIES = {
    "read": ("read (pushdown off)", "#999999"),
    "xrp": ("XRP (host)", "#0072b2"),
    "single": ("SODE (idle), 1 job", "#e69f00"),
    "sode": ("SODE (idle), 4 jobs", "#d62728"),
    "auto": ("auto", "#000000"),
}


class Bars(NamedTuple):
    title: str
    table: str
    metric: str
    series: tuple[str, ...] = USUAL


WIREDTIGER_FIGURES = {
    9: Bars("WiredTiger's throughput on YCSB", "wiredtiger_ycsb", RATE),
    10: Bars("reads and scans under a fixed load", "wiredtiger_tail", "p99_us"),
    11: Bars("YCSB C, by its Zipfian constant", "wiredtiger_skew", "gain"),
    12: Bars("the time of a chain", "wiredtiger_ycsb", "chain_us", ("sode",)),
    13: Bars("one job against four", "wiredtiger_jobs", "gain", tuple(BAR_SERIES)),
}


def rows(report: Report, table: str, setup: str) -> list[Row]:
    return [row for row in report["tables"][table]["rows"] if row["setup"] == setup]


def draw_series(axes: Axes, report: Report, panel: Panel, setup: str, series: str) -> None:
    def point(row: Row) -> tuple[float, float]:
        return row[series][RATE] if panel.table == "load" else row["x"], row[series][panel.metric]

    _, color, width = SERIES[series]
    xs, ys = zip(*map(point, rows(report, panel.table, setup)), strict=True)
    axes.plot(xs, ys, color=color, linewidth=width, alpha=0.8)
    for row in rows(report, panel.table + "_emulated", setup):
        lags = row[series].get("lag_percent", 0) > TOLERATED_LAG_PERCENT
        face = "none" if lags else color
        axes.plot(*point(row), "o", color=color, markerfacecolor=face, markersize=3 + width)


def caption(report: Report, panel: Panel, setup: str) -> str:
    claims = [row for row in report["tables"]["claims"]["rows"] if panel.name in row["figure"]]
    lines = [
        f"{row['claim']}, %\npaper: {row['paper']};  simulated: {row[setup]['text']}"
        for row in claims
    ]
    return "\n".join([f"{panel.name}  {SETUPS[setup]}", *lines])


def draw_panel(axes: Axes, report: Report, panel: Panel, setup: str) -> None:
    for series in panel.series:
        draw_series(axes, report, panel, setup, series)
    axes.set(xlabel=panel.x_label, ylabel=METRICS[panel.metric])
    axes.set_title(caption(report, panel, setup), fontsize=8, loc="left", y=1)
    axes.grid(alpha=0.3)
    if panel.table == "overload":
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(ScalarFormatter())
    if panel.table == "load":
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(ScalarFormatter())
    else:
        axes.set_ylim(bottom=0)
    if panel.name == "split":
        axes.plot(12, 38, "*", color="#009e73", markersize=14)
        axes.annotate("  the paper", (12, 38), ha="right", va="bottom")
        axes.set_ylim(0, 105)


def legend(series: tuple[str, ...]) -> list[Line2D]:
    marks = [
        ("line: simulated, 12 host cores", "-", "", "none"),
        ("emulated, 1 host core", "", "o", "gray"),
        (f"emulated, with lag over {TOLERATED_LAG_PERCENT}%", "", "o", "none"),
    ]
    return [
        Line2D([], [], label=label, color=color, linewidth=width)
        for label, color, width in (SERIES[name] for name in series)
    ] + [
        Line2D([], [], label=label, color="gray", linestyle=line, marker=mark, markerfacecolor=face)
        for label, line, mark, face in marks
    ]


def draw_figure(report: Report, title: str, panels: list[Panel]) -> Figure:
    figure = Figure(figsize=(max(4 * len(panels), 10), 11))
    for setup, row in zip(SETUPS, figure.subplots(len(SETUPS), len(panels)), strict=True):
        for panel, axes in zip(panels, row, strict=True):
            draw_panel(axes, report, panel, setup)
    figure.suptitle(title)
    figure.legend(handles=legend(panels[0].series), loc="lower center", ncol=4, frameon=False)
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.11, top=0.89, wspace=0.3, hspace=0.6)
    return figure


def draw_table_1(report: Report) -> Figure:
    table = report["tables"]["table_1"]["rows"]
    bars = [
        ("paper_host_ns", "the paper, in-kernel", "#9ecae1"),
        ("host_ns", "host, measured", "#0072b2"),
        ("paper_device_ns", "the paper, on-device", "#fcae91"),
        ("device_ns", "device, emulated", "#d62728"),
    ]
    figure = Figure(figsize=(8, 4), layout="tight")
    axes = figure.subplots()
    for place, (key, label, color) in enumerate(bars):
        heights = {i + (place - 1.5) / 5: row[key] for i, row in enumerate(table) if key in row}
        axes.bar_label(axes.bar(list(heights), heights.values(), 0.2, label=label, color=color))
    axes.set_xticks(range(len(table)), [row["workload"] for row in table])
    axes.set(title="Table 1: a hop's tasks. The page search stands for WiredTiger", ylabel="ns")
    axes.legend()
    return figure


def caption_wiredtiger(report: Report, number: int, setup: str) -> str:
    lines = [
        f"{row['claim']}, %.  paper: {row['paper']};  emulated: {row[setup]['text']}"
        for row in report["tables"]["claims_wiredtiger"]["rows"]
        if row["figure"] == str(number)
    ]
    return "\n".join([SETUPS[setup], *lines])


def name_group(table: str, row: Row) -> str:
    if table == "wiredtiger_skew":
        return f"{row['skew']:g}" if row["skew"] else "uniform"
    return f"{row['workload']}\n{row['threads']}T"


def bar_height(row: Row, series: str, metric: str) -> float:
    if metric == "chain_us":
        return float(
            100 * (1 - row[series].get(metric, math.nan) / row["xrp"].get(metric, math.nan))
        )
    if metric == RATE:
        return float(row["read"][RATE] * row[series].get("gain", 1))
    return float(row[series].get(metric, 1))


def draw_bars(axes: Axes, table: list[Row], bars: Bars) -> None:
    width = 0.8 / len(bars.series)
    for place, series in enumerate(bars.series):
        _, color = BAR_SERIES[series]
        for i, row in enumerate(table):
            lags = row[series].get("lag_percent", 0) > TOLERATED_LAG_PERCENT
            axes.bar(
                i - 0.4 + (place + 0.5) * width,
                bar_height(row, series, bars.metric),
                width,
                color="none" if lags else color,
                edgecolor=color,
            )
    axes.set_xticks(range(len(table)), [name_group(bars.table, row) for row in table])
    axes.set_ylabel(METRICS[bars.metric])
    axes.grid(axis="y", alpha=0.3)


def draw_wiredtiger(report: Report, number: int, bars: Bars) -> Figure:
    figure = Figure(figsize=(11, 8))
    for setup, axes in zip(EMULATED_SETUPS, figure.subplots(len(EMULATED_SETUPS)), strict=True):
        table = sorted(rows(report, bars.table, setup), key=lambda row: str(row["workload"]))
        draw_bars(axes, table, bars)
        axes.set_title(caption_wiredtiger(report, number, setup), fontsize=8, loc="left")
    handles = [Patch(label=BAR_SERIES[name][0], color=BAR_SERIES[name][1]) for name in bars.series]
    hollow = Patch(label=f"lag over {TOLERATED_LAG_PERCENT}%", fill=False, edgecolor="gray")
    figure.suptitle(f"Figure {number}: {bars.title}. Emulated, on one host core")
    figure.legend(handles=[*handles, hollow], loc="lower center", ncol=6, frameon=False)
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.12, top=0.86, hspace=0.55)
    return figure


def main(path: Path) -> None:
    report = json.loads(path.read_text(encoding="utf-8"))
    if "claims" in report["tables"]:
        draw_table_1(report).savefig(path.with_name("table_1.png"))
        for name, (title, panels) in FIGURES.items():
            draw_figure(report, title, panels).savefig(path.with_name(f"{name}.png"))
    if "claims_wiredtiger" in report["tables"]:
        for number, bars in WIREDTIGER_FIGURES.items():
            draw_wiredtiger(report, number, bars).savefig(path.with_name(f"figure_{number}.png"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
