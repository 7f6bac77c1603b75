"""Confidence intervals for a share or a mean."""

import math

import numpy as np

Z_95 = 1.96


def wilson(hits: float, trials: int) -> tuple[float, float]:
    """Return Wilson's 95% confidence interval for a share of trials. A tie may count as half a hit."""
    centre = hits + Z_95**2 / 2
    spread = Z_95 * math.sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    return max(0.0, (centre - spread) / (trials + Z_95**2)), min(1.0, (centre + spread) / (trials + Z_95**2))


def student_margin(values: np.ndarray) -> float:
    """Return half the width of Student's 95% confidence interval for the mean of these values.

    A bootstrap is not used because it comes out too narrow for a handful of worlds.
    """
    from scipy import stats

    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
