"""The rows of an export: each accepted world, with its scores, what was asked of it and what wrote it."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import PurePath

import polars as pl
from pydantic_core import from_json

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.reviews import review_states
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import accepted_worlds
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.scoring.reading_age import reading_age_of
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import parse_world

FORMAT_VERSION = 2

COLUMNS = {
    "world_id": (pl.String, "The world's ID, which `branchwork lineage` traces"),
    "batch_id": (pl.String, "Its batch"),
    "title": (pl.String, "Its title"),
    "premise": (pl.String, "The premise that it was written from, if it was given one"),
    "outline": (pl.List(pl.String), "The beats that it was asked to tell, if any"),
    "genre": (pl.String, "The genre asked for, if any"),
    "language": (pl.String, "The ISO code of the language asked for, if any"),
    "cast": (pl.List(pl.String), "The names of its characters"),
    "columns": (pl.String, "The other columns of its row in the sheet of premises, as a JSON object"),
    "audience": (pl.String, "The audience that it was written for: `children`, `general` or `adult`"),
    "reading_age": (pl.Int64, "The reading age asked for, if any"),
    "measured_reading_age": (pl.Float64, "Its age by the Automated Readability Index, if one was asked for in English"),
    "decision": (pl.String, "`accept` if a person accepted it in review"),
    "edited": (pl.Boolean, "Whether any passage was edited or rewritten in review"),
    "quality": (pl.Float64, "Its quality, from 0 to 1"),
    "score": (pl.Float64, "The rubric's score, out of 6.0"),
    "components": (SCORES.columns["components"], "The points that each part of the rubric gave"),
    "rubric": (pl.String, "The version of the rubric"),
    "judge": (pl.String, "The language model that judged its prose"),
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
    "file_tokens": (pl.Int64, "Compiled-file tokens: `world`, minified, by the same tokenizer, to about 1%"),
    "source_file": (pl.String, "The file that an imported world came from, within its batch's folder"),
    "approximations": (pl.List(pl.String), "Where repair could not keep an imported world's meaning exactly"),
    "world": (pl.String, "The SweepWeave file, as JSON text"),
}
SCHEMA = pl.Schema({name: kind for name, (kind, _) in COLUMNS.items()})

_ASKED = ["setting", "themes", "properties", "characters", "encounters", "spools"]
_WRITTEN = [name for name in COLUMNS if name in GENERATIONS.columns and name != "world"]
_IN_TRAINING_ROWS = ("premise", "genre", "language", "cast", "columns", "audience", "decision", "quality")


def records(tables: Tables, batches: Sequence[str], world_ids: Collection[str] | None = None) -> Iterator[Row]:
    """Yield the export's row for each accepted world, with its scores, its config and what wrote it.

    `world_ids` limits it to some worlds. Only the short columns of one batch are held in memory at a time.
    """
    worlds = accepted_worlds(tables, batches, ["batch_id", "world_id", "title", "score", "quality", "world"])
    wanted = (row for row in worlds if world_ids is None or row["world_id"] in world_ids)
    for batch_id, rows in groupby(wanted, itemgetter("batch_id")):
        provenance, reviews = _provenance(tables, batch_id), review_states(tables, batch_id)
        sources, audience = Sources(provenance["source_file"]), WorldBatches(tables).load(batch_id).audience
        places = {world_id: place for place, world_id in enumerate(provenance["world_id"])}
        for row in rows:
            whole = provenance.row(places[row["world_id"]], named=True) | row
            review = reviews.get(row["world_id"])
            whole |= _story(row["world"], json.loads(whole["brief"] or "{}"), audience)
            whole |= {"decision": review and review.decision, "edited": bool(review and review.changes)}
            whole |= {name: without_folders(whole[name]) for name in ("model", "checkpoint", "judge")}
            whole["source_file"] = sources.name(whole["source_file"])
            yield {name: whole[name] for name in COLUMNS}


def training_rows(
    tables: Tables, worlds: Iterable[Row], convert: Callable[[Tables, Iterable[Row]], Iterator[Row]]
) -> Iterator[Row]:
    """Convert exported worlds to training rows, adding each world's premise, quality and so on to its rows."""
    shared: dict[str, Row] = {}

    def noting(rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the worlds unchanged, and remember the columns to add to their training rows."""
        shared.clear()
        for row in rows:
            shared[row["world_id"]] = {name: row[name] for name in _IN_TRAINING_ROWS}
            yield row

    for _, rows in groupby(worlds, itemgetter("batch_id")):
        yield from (row | shared[row["world_id"]] for row in convert(tables, noting(rows)))


def without_folders(name: str | None) -> str | None:
    """Cut an absolute path down to its last part. An export is made to be shared, so it names no local folder."""
    return PurePath(name).name if name and PurePath(name).is_absolute() else name


def _provenance(tables: Tables, batch_id: str) -> pl.DataFrame:
    """Return the short columns of a batch's generations, scores and configs, joined by world."""
    return (
        tables[GENERATIONS]
        .scan(batch_id)
        .select(_WRITTEN)
        .join(tables[SCORES].scan(batch_id).select("world_id", "components", "rubric", "judge"), on="world_id")
        .join(tables[CONFIGS].scan(batch_id).select("config_id", "brief", *_ASKED), on="config_id", how="left")
        .collect()
    )


def _story(text: str, brief: Row, audience: str) -> Row:
    """Return the columns that come from a world's brief and its file."""
    return {
        **{name: brief.get(name) for name in ("premise", "outline", "genre", "language", "reading_age")},
        "cast": [character.get("name") for character in from_json(text)["characters"]],
        "columns": json.dumps(dict(brief.get("columns", ())), ensure_ascii=False),
        "audience": brief.get("audience", audience),
        "measured_reading_age": reading_age_of(parse_world(text)) if brief.get("reading_age") else None,
    }
