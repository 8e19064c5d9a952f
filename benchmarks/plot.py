"""The speed-ups as one figure: a panel for each device, and a bar for each kernel."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import Row, mean_speedups

_LIBRARIES = {"OpenBLAS": ("openblas", "D", "#d55e00"), "CLBlast": ("clblast", "o", "#222222")}
_BARS = {"polycl": (True, "#7db7e0"), "left unchanged": (False, "#bbbbbb")}


def draw(rows: Sequence[Row], path: Path) -> None:
    """Kernels are in the order of their speed-up on the first device. Only loop nests are drawn."""
    rows = [row for row in rows if row.speedup and not (row.spelling_of or row.is_idiom)]
    if not (means := mean_speedups(rows)):
        return
    rows.sort(key=lambda row: (list(means).index(row.device), -row.speedup))
    names = list(dict.fromkeys(row.name for row in rows))
    figure = Figure((2 + 4 * len(means), 1.5 + 0.22 * len(names)), layout="constrained")
    (panels,) = figure.subplots(1, len(means), sharex=True, sharey=True, squeeze=False)
    figure.get_layout_engine().set(wspace=0.06)
    for axes, (device, mean) in zip(panels, means.items(), strict=True):
        _panel(axes, {names.index(row.name): row for row in rows if row.device == device})
        axes.set_title(f"{device}: geometric mean {mean:.1f}")
    panels[0].set_yticks(range(len(names)), [name.split("/")[1] for name in names])
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    keys = {
        label: key
        for a in panels
        for key, label in zip(*a.get_legend_handles_labels(), strict=True)
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=4, frameon=False)
    with mpl.rc_context({"svg.hashsalt": "polycl"}):
        figure.savefig(path, metadata={"Date": None})


def _panel(axes: Axes, rows: dict[int, Row]) -> None:
    """`rows` are keyed by their place on the vertical axis."""
    for label, (transformed, colour) in _BARS.items():
        if bars := {y: r.speedup - 1 for y, r in rows.items() if r.transformed == transformed}:
            axes.barh(list(bars), list(bars.values()), 0.7, 1, color=colour, label=label)
    for label, (field, marker, colour) in _LIBRARIES.items():
        if marks := {y: r.original / s for y, r in rows.items() if (s := getattr(r, field))}:
            axes.scatter(list(marks.values()), list(marks), 22, colour, marker=marker, label=label)
    for y, row in rows.items():
        place = axes.get_yaxis_transform()
        axes.text(0.99, y, f"{row.speedup:.1f}", transform=place, ha="right", va="center", size=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="speed-up over the original kernel", axisbelow=True)
    axes.use_sticky_edges = False
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.margins(x=0.15)
    axes.tick_params(left=False)
    axes.grid(color="#eeeeee")
    axes.spines[["top", "right"]].set_visible(False)
