"""What an evaluation shows: each writer's mean score, and what each stage added, with 95% intervals."""

from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from sweepweave_assets.scoring.verdict import MAXIMUM
from sweepweave_assets.training.tables import EVALUATIONS

BEFORE = {"base": None, "sft": "base", "grpo": "sft"}


def compare(batch_id: str, threshold: float) -> dict[str, dict[str, Any]]:
    """By writer; empty before any evaluation. `change` is from the stage before, paired config by config.

    One failed world moves a mean more than all the prose does, so `change_when_accepted` keeps to the configs for which
    both writers were accepted.
    """
    rows = EVALUATIONS.scan(batch_id).drop("world").collect().sort("config_id")
    if rows.is_empty():
        return {}
    worlds = {writer: rows.filter(pl.col("writer") == writer) for writer in BEFORE}
    comparison = {}
    for writer, before in BEFORE.items():
        scores = worlds[writer]["score"].to_numpy()
        mean, interval = mean_and_interval(scores)
        means = worlds[writer]["components"].struct.unnest().mean().row(0, named=True)
        comparison[writer] = {
            "worlds": len(scores),
            "accepted": int((scores >= threshold).sum()),
            "score": mean,
            "interval": np.clip(interval, 0, MAXIMUM).tolist(),
            "components": {name: round(value, 3) for name, value in means.items()},
        }
        if before:
            earlier = worlds[before]["score"].to_numpy()
            changes, both = scores - earlier, np.minimum(scores, earlier) >= threshold
            for name, values in {"change": changes, "change_when_accepted": changes[both]}.items():
                if len(values) > 1:
                    change, interval = mean_and_interval(values)
                    comparison[writer] |= {name: change, f"{name}_interval": interval}
    return comparison


def mean_and_interval(values: np.ndarray) -> tuple[float, list[float]]:
    """Student's interval, since a bootstrap of a handful of worlds comes out too narrow."""
    mean = float(values.mean())
    margin = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return round(mean, 3), [round(mean - margin, 3), round(mean + margin, 3)]
