"""The curves of a batch's training, if it has been trained on."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from markupsafe import Markup

from branchwork_resources.storage.tables import Tables
from branchwork_resources.web import charts
from sweepweave_assets.scoring.verdict import WEIGHTS
from sweepweave_assets.training.tables import METRICS

MOST_POINTS = 120
_HELD_OUT = "heldout_"
_LEADING = ("loss", "gain", "reward", *WEIGHTS)


@dataclass
class Curves:
    """The charts of one training stage. A measure that never changed has its value in `steady`, and no chart."""

    charts: dict[str, Markup] = field(default_factory=dict)
    steady: dict[str, float] = field(default_factory=dict)


def training_curves(tables: Tables, batch_id: str) -> dict[str, Curves]:
    """Draw a chart of each measure for each stage of a batch's training.

    A measure's training and held-out values share a chart.
    """
    stages: dict[str, Curves] = {}
    for stage, table in METRICS.items():
        rows = tables[table].scan(batch_id).select("measure", "step", "value").drop_nulls().sort("step").collect()
        measures: dict[str, dict[str, list[charts.Point]]] = defaultdict(dict)
        for (measure,), steps in rows.group_by("measure"):
            series = "held out" if measure.startswith(_HELD_OUT) else "training"
            measures[measure.removeprefix(_HELD_OUT)][series] = _thinned(steps)
        for name in (name for name in dict.fromkeys([*_LEADING, *sorted(measures)]) if name in measures):
            curves, label = stages.setdefault(stage, Curves()), name.replace("_", " ")
            values = [value for points in measures[name].values() for _, value in points]
            if np.allclose(values, values[0], atol=0):
                curves.steady[label] = values[0]
            else:
                curves.charts[label] = _chart(name, measures[name])
    return stages


def _thinned(steps: pl.DataFrame) -> list[charts.Point]:
    """Reduce a long run to `MOST_POINTS` points, each the mean of an equal stretch of steps."""
    stretches = np.array_split(steps.select("step", "value").to_numpy(), min(steps.height, MOST_POINTS))
    return [(float(stretch[-1, 0]), float(stretch[:, 1].mean())) for stretch in stretches]


def _chart(name: str, series: dict[str, list[charts.Point]]) -> Markup:
    """Draw one measure by step, with the training series before the held-out one."""
    training_first = dict(sorted(series.items(), reverse=True))
    return charts.lines(training_first, title=f"{name} by step", x_label="step", width=280, height=170)
