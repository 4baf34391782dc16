"""The Matplotlib style of every chart, and how a chart is embedded in the page."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from sparring.report.markup import Html, tag

TEXT, MUTED, ACCENT = "#1d2433", "#667085", "#d9480f"
BLUES = LinearSegmentedColormap.from_list("", ["#f1f5fc", "#6b9be3", "#163f87"])
# In inches. Each is about as wide as a phone, so that its text stays readable there.
LARGE, MEDIUM, SMALL = (4.6, 3.9), (4.6, 2.8), (2.5, 1.75)

_FAINT = "#e6e9ef"
_FIRST_COLOURS = ("#2563c9", "#e07b18", "#14967f", "#b5449b", "#7a5bd0", "#8a8f1c")
_POINTS = 150  # at most, in one curve
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold a $
    "svg.fonttype": "none",
    "svg.hashsalt": "sparring",
    "font.size": 9,
    "font.sans-serif": ["Helvetica Neue", "Arial", "DejaVu Sans"],
    "text.color": TEXT,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": _FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "ytick.minor.size": 0,
    "lines.linewidth": 1.6,
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw all charts inside this. It overrides the user's matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text
        yield


def colour(run: int) -> str:
    more = map(matplotlib.colors.to_hex, matplotlib.colormaps["tab20b"](range(20)))
    return [*_FIRST_COLOURS, *more][run]


def new_axes(size: tuple[float, float]) -> Axes:
    return Figure(size, layout="constrained").subplots()


def step_axes(size: tuple[float, float], label: str = "") -> Axes:
    axes = new_axes(size)
    axes.xaxis.set_major_locator(MaxNLocator(3 if size == SMALL else 6, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_locator(MaxNLocator(4 if size == SMALL else 6, steps=[1, 2, 5, 10]))
    axes.set(xlabel="" if size == SMALL else "steps", ylabel=label)
    return axes


def plot(axes: Axes, x: np.ndarray, y: np.ndarray, run: int, **style: Any) -> None:
    """A run's curve, with its points marked where there are too few to make a line."""
    axes.plot(x, y, color=colour(run), marker="." if len(x) < 3 else "", **style)


def image(axes: Axes, description: str) -> Html:
    """In an <img>, text in the chart cannot run scripts or load anything."""
    file = io.BytesIO()
    axes.figure.savefig(file, format="svg", dpi=150, transparent=True, metadata={"Date": None})  # type: ignore[union-attr]
    source = f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
    return tag("img", src=source, alt=description)


def downsampled(points: list[tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
    """The mean at each x, over members; a long curve is averaged down to fewer points."""
    x, y = np.array(points, float).reshape(-1, 2).T
    distinct, rank = np.unique(x, return_inverse=True)
    bins = rank * min(len(distinct), _POINTS) // max(len(distinct), 1)
    counts = np.bincount(bins)
    return np.bincount(bins, x) / counts, np.bincount(bins, y) / counts
