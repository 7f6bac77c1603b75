"""What training on a batch showed, if there has been any."""

from collections import defaultdict

import numpy as np
import polars as pl
from markupsafe import Markup

from resources import charts
from resources.tables import Row
from sweepweave_assets.training.tables import EVALUATIONS, METRICS, STAGES

MOST_POINTS = 120
_HELD_OUT = "heldout_"
_LEADING = ("loss", "reward")


def training_curves(batch_id: str) -> dict[str, dict[str, Markup]]:
    """For each stage that has run, a chart of each measure. A held-out measure shares its training twin's chart."""
    stages = {}
    for stage, table in METRICS.items():
        rows = table.scan(batch_id).select("measure", "step", "value").drop_nulls().sort("step").collect()
        measures: dict[str, dict[str, list[charts.Point]]] = defaultdict(dict)
        for (measure,), steps in rows.group_by("measure"):
            series = "held out" if measure.startswith(_HELD_OUT) else "training"
            measures[measure.removeprefix(_HELD_OUT)][series] = _thinned(steps)
        names = sorted(measures, key=lambda name: (name not in _LEADING, name))
        if names:
            stages[stage] = {name.replace("_", " "): _chart(name, measures[name]) for name in names}
    return stages


def writers(batch_id: str) -> list[Row]:
    """How the base model and each stage scored on the same held-out configs."""
    summary = (
        EVALUATIONS.scan(batch_id)
        .group_by("writer")
        .agg(
            worlds=pl.len(),
            score=pl.col("score").mean(),
            error=pl.col("score").std() / pl.len().sqrt(),
            sound=(pl.col("faults").list.len() == 0).sum(),
        )
    )
    return sorted(summary.collect().to_dicts(), key=lambda row: ("base", *STAGES).index(row["writer"]))


def _thinned(steps: pl.DataFrame) -> list[charts.Point]:
    """A long run is drawn as the means of equal stretches."""
    stretches = np.array_split(steps.select("step", "value").to_numpy(), min(steps.height, MOST_POINTS))
    return [(float(stretch[-1, 0]), float(stretch[:, 1].mean())) for stretch in stretches]


def _chart(name: str, series: dict[str, list[charts.Point]]) -> Markup:
    training_first = dict(sorted(series.items(), reverse=True))
    return charts.lines(training_first, title=f"{name} by step", x_label="step", width=360, height=190)
