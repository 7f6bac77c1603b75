"""The rows of an exported corpus: each accepted world, with its score and where it came from."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import PurePath

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import accepted_worlds
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.scoring.table import SCORES

FORMAT_VERSION = 1

COLUMNS = {
    "world_id": (pl.String, "The world's ID, which `branchwork lineage` traces"),
    "batch_id": (pl.String, "Its batch"),
    "title": (pl.String, "Its title"),
    "score": (pl.Float64, "The rubric's score, out of 6.0"),
    "components": (SCORES.columns["components"], "The points that each part of the rubric gave"),
    "rubric": (pl.String, "The version of the rubric"),
    "config_id": (pl.String, "The config that it was written to; null if imported, as are the next six"),
    "setting": (pl.String, "The setting asked for"),
    "themes": (pl.List(pl.String), "The themes asked for"),
    "properties": (pl.List(pl.String), "The character properties asked for"),
    "characters": (pl.Int64, "The number of characters asked for"),
    "encounters": (pl.Int64, "The number of encounters asked for"),
    "spools": (pl.Int64, "The number of spools asked for"),
    "mode": (pl.String, "`draft` (compiled from a model's draft), `json` (written whole by a model) or `import`"),
    "model": (pl.String, "The model that wrote it"),
    "revision": (pl.String, "That model's revision"),
    "checkpoint": (pl.String, "The trained checkpoint applied to that model, if any"),
    "sampling": (pl.String, "The sampling settings, as JSON"),
    "prompt_id": (pl.String, "Its prompt"),
    "run_id": (pl.String, "The Dagster run that wrote it"),
    "prompt_tokens": (pl.Int64, "Tokens that the model read"),
    "decoded_tokens": (pl.Int64, "Model-written tokens: all that the model decoded"),
    "forced_tokens": (pl.Int64, "Those of the model-written tokens that the grammar left no choice in"),
    "file_tokens": (pl.Int64, "Compiled-file tokens: `world`, minified, by the same tokenizer"),
    "source_file": (pl.String, "The file that an imported world came from, within its batch's folder"),
    "approximations": (pl.List(pl.String), "Where repair could not keep an imported world's meaning exactly"),
    "world": (pl.String, "The SweepWeave file, as JSON text"),
}
SCHEMA = pl.Schema({name: kind for name, (kind, _) in COLUMNS.items()})

_SCORED = ["components", "rubric", "digest"]
_ASKED = ["setting", "themes", "properties", "characters", "encounters", "spools"]
_WRITTEN = [name for name in COLUMNS if name in GENERATIONS.columns and name != "world"]


def records(tables: Tables, batches: Sequence[str]) -> Iterator[Row]:
    """Stream the rows. Only one batch's provenance, and none of its worlds, is held at a time."""
    worlds = accepted_worlds(tables, batches, ["batch_id", "world_id", "title", "score", "digest", "world"])
    for batch_id, rows in groupby(worlds, itemgetter("batch_id")):
        provenance = _provenance(tables, batch_id)
        sources = Sources(tables, batch_id)
        places = {key: place for place, key in enumerate(provenance.select("world_id", "digest").iter_rows())}
        for row in rows:
            if (place := places.get((row["world_id"], row["digest"]))) is None:
                raise BranchworkError(
                    f"The corpus of {batch_id} is older than its worlds; finish `branchwork run {batch_id}` first."
                )
            whole = provenance.row(place, named=True) | row
            local = {name: _without_folders(whole[name]) for name in ("model", "checkpoint")}
            local["source_file"] = sources.name(whole["source_file"])
            yield {name: whole[name] for name in COLUMNS} | local


def _provenance(tables: Tables, batch_id: str) -> pl.DataFrame:
    return (
        tables[GENERATIONS]
        .scan(batch_id)
        .select(_WRITTEN)
        .join(tables[SCORES].scan(batch_id).select("world_id", *_SCORED), on="world_id")
        .join(tables[CONFIGS].scan(batch_id).select("config_id", *_ASKED), on="config_id", how="left")
        .collect()
    )


def _without_folders(name: str | None) -> str | None:
    """An export is made to be shared, so it names no path of the machine that it was made on."""
    return PurePath(name).name if name and PurePath(name).is_absolute() else name
