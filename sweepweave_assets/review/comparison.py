"""Compares two batches that were written from the same configs, pair by pair, with 95% intervals."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from branchwork_resources.errors import BranchworkError
from branchwork_resources.intervals import Z_95, student_margin, wilson
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS, current_corpus
from sweepweave_assets.publishing.lookup import with_corpus
from sweepweave_assets.scoring.table import SCORES

LABELS = {
    "quality": "Quality, where both finished",
    "score": "Score",
    "yield": "Share accepted",
    "decoded_tokens": "Tokens written a world",
    "prompt_tokens": "Tokens read a world",
    "seconds": "Seconds a world",
    "tokens_per_accepted": "Tokens written for each one accepted",
}
_COSTS = ("decoded_tokens", "prompt_tokens", "seconds")

Numbers = NDArray[np.float64]


def paired(tables: Tables, a: str, b: str) -> pl.DataFrame:
    """Pair the worlds of two batches by config, and return a row for each pair. B's columns end in `_b`."""
    if a == b:
        raise BranchworkError(f"Both batches are {a}; name two.")
    pairs = (
        _worlds(tables, with_corpus(tables, a))
        .join(_worlds(tables, with_corpus(tables, b)), on="config_id", suffix="_b")
        .sort("config_id")
    )
    if pairs.is_empty():
        raise BranchworkError(
            f"{a} and {b} share no config, so no worlds can be paired; run a batch whose file says `configs_from: {a}`."
        )
    return pairs


def _worlds(tables: Tables, batch_id: str) -> pl.DataFrame:
    """Return one row for each config of a batch, with its world's quality, score, acceptance and costs."""
    written = (
        tables[GENERATIONS].scan(batch_id).select("world_id", "config_id", "status", "model", "checkpoint", *_COSTS)
    )
    scored = tables[SCORES].scan(batch_id).select("world_id", "score", "rubric")
    judged = current_corpus(tables, [batch_id]).select("world_id", "title", "quality", "accepted")
    rows = written.drop_nulls("config_id").join(scored, on="world_id").join(judged, on="world_id")
    return rows.sort("world_id").unique("config_id", keep="first").collect()


def compare(tables: Tables, a: str, b: str, pairs: pl.DataFrame) -> Row:
    """Compare two batches' paired worlds on quality, score, share accepted, tokens and time.

    Each measure has `a`, `b` and `difference` (B less A), each with an interval, which is None if there are too few
    pairs.
    """
    if {*pairs["rubric"]} != {*pairs["rubric_b"]}:
        raise BranchworkError(
            f"{a} and {b} were scored by different releases, judges or rules; give them the same judge and rules, "
            f"and run `branchwork backfill rescore {a} {b}`."
        )
    finished = pairs.filter(pl.col("status") == "ok", pl.col("status_b") == "ok").drop_nulls(["quality", "quality_b"])

    def sides(rows: pl.DataFrame, name: str) -> list[Numbers]:
        """Return a measure's values in the first batch and in the second, with zero for a missing one."""
        return [rows[column].fill_null(0).cast(pl.Float64).to_numpy() for column in (name, f"{name}_b")]

    accepted = sides(pairs, "accepted")
    measures = {"quality": _ratios(sides(finished, "quality")), "score": _ratios(sides(pairs, "score"))}
    measures |= {"yield": _shares(*accepted)} | {name: _ratios(sides(pairs, name)) for name in _COSTS}
    measures["tokens_per_accepted"] = _ratios(sides(pairs, "decoded_tokens"), accepted)
    writers = {
        side: sorted(
            {" with ".join(filter(None, row)) for row in pairs.select(f"model{end}", f"checkpoint{end}").rows()}
        )
        for side, end in (("a", ""), ("b", "_b"))
    }
    unpaired = {side: tables[CORPUS].count(batch_id) - pairs.height for side, batch_id in (("a", a), ("b", b))}
    return {"a": a, "b": b, "pairs": pairs.height, "unpaired": unpaired, "writers": writers} | measures


def _ratios(tops: list[Numbers], bottoms: list[Numbers] | None = None) -> Row | None:
    """Return each batch's sum of `tops` over its sum of `bottoms`, or the mean of `tops` if there are no `bottoms`.

    The intervals are Student's, over each pair's influence on the ratio (the delta method).
    """
    bottoms = bottoms or [np.ones_like(top) for top in tops]
    if not all(bottom.any() for bottom in bottoms):
        return None
    values = [float(top.sum() / bottom.sum()) for top, bottom in zip(tops, bottoms, strict=True)]
    pulls = [(top - value * bottom) / bottom.mean() for top, bottom, value in zip(tops, bottoms, values, strict=True)]
    estimates = {"a": (values[0], pulls[0]), "b": (values[1], pulls[1])}
    estimates["difference"] = values[1] - values[0], pulls[1] - pulls[0]
    measure: Row = {"pairs": len(tops[0])}
    for name, (value, pull) in estimates.items():
        measure |= {name: value, f"{name}_interval": None}
        if len(pull) > 1:
            margin = student_margin(pull)
            measure[f"{name}_interval"] = [
                value - margin if name == "difference" else max(value - margin, 0),
                value + margin,
            ]
    return measure


def _shares(a: Numbers, b: Numbers) -> Row:
    """Return each batch's share of accepted worlds.

    The intervals are Wilson's, and Bonett and Price's for the difference. They hold even when every world is accepted.
    """
    pairs, measure = len(a), dict[str, object]()
    for name, side in (("a", a), ("b", b)):
        measure |= {name: float(side.mean()), f"{name}_interval": list(wilson(float(side.sum()), pairs))}
    gains, losses = ((int(only.sum()) + 1) / (pairs + 2) for only in (b > a, a > b))
    margin = Z_95 * ((gains + losses - (gains - losses) ** 2) / (pairs + 2)) ** 0.5
    around = [max(gains - losses - margin, -1), min(gains - losses + margin, 1)]
    return {"pairs": pairs} | measure | {"difference": float((b - a).mean()), "difference_interval": around}


def table(comparison: Row) -> list[Row]:
    """Format a comparison as rows of text. A row is `clear` if the interval of its difference leaves out 0."""
    rows = []
    for name, label in LABELS.items():
        if measure := comparison[name]:
            form = {"quality": ".3f", "score": ".2f", "yield": ".0%", "seconds": ",.1f"}.get(name, ",.0f")
            row: Row = {"measure": label}
            for side, sign in (("a", ""), ("b", ""), ("difference", "+")):
                ends = [f"{end:{sign}{form}}" for end in measure[f"{side}_interval"] or ()]
                row[side] = [f"{measure[side]:{sign}{form}}", "({} to {})".format(*ends) if ends else ""]
            low, high = measure["difference_interval"] or (0, 0)
            rows.append(row | {"clear": low > 0 or high < 0})
    return rows
