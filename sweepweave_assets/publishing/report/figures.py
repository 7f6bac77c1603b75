"""The counts and charts of a batch's report. Their size does not grow with the batch."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl
from markupsafe import Markup

from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import listed
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.web import charts
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import accepted_worlds, current_corpus
from sweepweave_assets.scoring.reading_age import reading_age_of
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import MAXIMUM, WEIGHTS
from sweepweave_assets.storyworld import parse_world

_SOURCE = ["model", "revision", "checkpoint", "mode"]
_COSTS = ["prompt_tokens", "cached_tokens", "decoded_tokens", "forced_tokens", "file_tokens", "seconds"]
_ASKED = ["themes", "setting", "encounters", "characters", "spools", "properties"]
_READING_AGE = pl.col("brief").str.json_path_match("$.reading_age").cast(pl.Int64).alias("reading_age")
MOST_MEASURED = 100


@dataclass(frozen=True)
class Tally:
    """How many worlds with one theme, setting or size were written, and how many were accepted."""

    label: str
    written: int
    accepted: int


def judged_worlds(tables: Tables, batch_id: str) -> pl.DataFrame:
    """Return a row for each of a batch's worlds, best first, with its tokens, config, score and acceptance."""
    generations = (
        tables[GENERATIONS].scan(batch_id).select("world_id", "config_id", "status", *_SOURCE, *_COSTS).collect()
    )
    scores = tables[SCORES].scan(batch_id).select("world_id", "components", "faults").collect()
    corpus = (
        current_corpus(tables, [batch_id])
        .select("world_id", "title", "score", "quality", "threshold", "accepted", "rejection", "reasons")
        .collect()
    )
    rows = generations.join(scores, on="world_id").join(corpus, on="world_id")
    if not rows.height == generations.height == corpus.height:
        raise BranchworkError(f"The corpus of {batch_id} is older than its worlds; finish `branchwork run {batch_id}`.")
    configs = tables[CONFIGS].scan(batch_id).select("config_id", *_ASKED, _READING_AGE).collect()
    return rows.join(configs, on="config_id", how="left").sort("score", "world_id", descending=[True, False])


def sources(rows: pl.DataFrame) -> list[Row]:
    """List the different models, revisions, checkpoints and modes that wrote these worlds."""
    return rows.select(_SOURCE).unique().sort(_SOURCE).to_dicts()


def funnel(rows: pl.DataFrame) -> list[tuple[str, int, list[str]]]:
    """Count the worlds that reach each stage from config to corpus, with remarks on those lost or gained there."""
    imported = rows["config_id"].is_null().all()
    finished = rows.filter(pl.col("status") == "ok")
    sound = finished.filter(pl.col("faults").list.len() == 0)
    passing = finished.filter(pl.col("score") >= pl.col("threshold"))
    stages = [("Repaired" if imported else "Written to the end", finished, "failed")]
    # A low threshold lets worlds with faults through, and then being free of faults is not a stage on the way.
    if not passing["faults"].list.len().sum():
        stages.append(("Free of faults", sound, "faulty"))
    stages.append((f"Scored {rows['threshold'][0]:g} or more", passing, "too low"))
    reasons = listed([reason for reason, _ in rejections(passing)])
    stages.append(("In the corpus", rows.filter("accepted"), f"left out: {reasons}"))
    counted: list[tuple[str, int, list[str]]] = [("Files" if imported else "Configs", rows.height, [])]
    before = rows
    for name, reached, fate in stages:
        stayed = before.join(reached, on="world_id", how="semi").height
        changes = (before.height - stayed, fate), (reached.height - stayed, "added in review")
        counted.append((name, reached.height, [f"{count:,} {words}" for count, words in changes if count]))
        before = reached
    return counted


def score_chart(rows: pl.DataFrame) -> Markup:
    """Draw a histogram of the worlds' scores, with the threshold marked."""
    lowest = min(int(rows["score"].to_numpy().min()), int(rows["threshold"][0]), 4)
    span = (float(lowest), MAXIMUM)
    # Scores are rounded decimals, and one that equals an edge belongs above it.
    counts, _ = np.histogram(rows["score"], bins=np.linspace(*span, round(10 * (MAXIMUM - lowest)) + 1).round(1))
    labels = {"title": "Worlds by score", "x_label": "score"}
    return charts.histogram(counts.tolist(), span, **labels, threshold=rows["threshold"][0], width=350, height=240)


def component_spread(rows: pl.DataFrame) -> list[Row]:
    """Return the least, the quartiles and the most of the points for each part of the rubric."""
    points = rows.filter(pl.col("status") == "ok")["components"].struct.unnest()
    if points.is_empty():
        return []
    return [
        {"name": name.replace("_", " "), "weight": weight, "spread": np.quantile(points[name], [0, 0.25, 0.5, 0.75, 1])}
        for name, weight in WEIGHTS.items()
    ]


def rejections(rows: pl.DataFrame) -> list[tuple[str, int]]:
    """Count the rejected worlds by reason, commonest first."""
    counts = rows.filter(~pl.col("accepted")).group_by("rejection").len()
    return counts.sort("len", "rejection", descending=[True, False]).rows()


def coverage(rows: pl.DataFrame) -> dict[str, list[Tally]]:
    """Count the worlds written and accepted for each theme, setting and size that was asked for."""
    asked = rows.filter(pl.col("setting").is_not_null())
    if asked.is_empty():
        return {}
    asked = asked.with_columns(pl.col("properties").list.len())
    tallies = {}
    for name in _ASKED:
        values = asked.select("accepted", label=name)
        values = values.explode("label") if name == "themes" else values
        values = values.filter(pl.col("label").cast(pl.String) != "")  # A story with a premise may have no setting.
        counts = values.group_by("label").agg(pl.len(), pl.col("accepted").sum()).sort("label")
        if name in ("themes", "setting"):
            counts = counts.sort("len", descending=True, maintain_order=True)
        tallies[name] = [Tally(str(label), written, accepted) for label, written, accepted in counts.rows()]
    return tallies


def reading_ages(tables: Tables, batch_id: str, rows: pl.DataFrame) -> list[Row]:
    """Compare each reading age that was asked for with the measured ages of a sample of its accepted worlds."""
    asked = rows.filter("accepted").drop_nulls("reading_age").sort("world_id")
    chosen = dict(asked.group_by("reading_age").head(MOST_MEASURED).select("world_id", "reading_age").iter_rows())
    if not chosen:
        return []
    measured = defaultdict(list)
    for row in accepted_worlds(tables, batch_id, ["world_id", "world"]):
        if row["world_id"] in chosen and (age := reading_age_of(parse_world(row["world"]))):
            measured[chosen[row["world_id"]]].append(age)
    return [
        {"asked": wanted, "worlds": len(ages), "spread": np.quantile(ages, [0, 0.5, 1])}
        for wanted, ages in sorted(measured.items())
    ]


def costs(rows: pl.DataFrame) -> Row:
    """Add up the tokens and seconds of a batch's generations.

    `compiled_from` counts the decoded tokens of those whose compiled file was counted too.
    """
    compiled_from = pl.col("decoded_tokens").filter(pl.col("file_tokens").is_not_null()).alias("compiled_from")
    return rows.select(pl.col(_COSTS).sum(), compiled_from.sum(), pl.col("accepted").sum()).row(0, named=True)
