"""Finds the phrases, names and shapes that a batch overuses, and caches the result for reruns."""

import importlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl
from pydantic import BaseModel, ValidationError

from branchwork_resources import text
from branchwork_resources.digest import digest, source_digest
from branchwork_resources.files import write_text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.reviews import edited_generations
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.configs import Config
from sweepweave_assets.corpus.habits import SAMPLE, Habits, WorldFeatures, count_habits, features_of
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import World, parse_world


class _Cached(BaseModel):
    """A batch's cached habits. `key` is a digest of the sample of worlds and of this code."""

    key: str
    habits: Habits


def cache_path(tables: Tables, batch_id: str) -> Path:
    """Return the file in which a batch's habits are cached."""
    return tables.folder("cache", "habits") / f"{batch_id}.json"


def parsed_worlds(tables: Tables, batch_id: str, chosen: Collection[str]) -> Iterator[tuple[str, str | None, World]]:
    """Yield the world ID, the config ID and the parsed world, with any edits, for each of the chosen worlds."""
    for row in edited_generations(tables, batch_id, ["world_id", "config_id", "world"]):
        if row["world_id"] in chosen:
            yield row["world_id"], row["config_id"], parse_world(row["world"])


def batch_habits(tables: Tables, batch_id: str) -> Habits:
    """Return the phrases, openings and names that a batch's first finished worlds most often repeat.

    Rejected worlds count too. The result is cached.
    """
    finished = tables[SCORES].scan(batch_id).filter(pl.col("status") == "ok", pl.col("signature").is_not_null())
    placed = finished.join(tables[CONFIGS].scan(batch_id).select("config_id", "position"), on="config_id", how="left")
    ordered = placed.sort("position", "digest", "world_id").unique("digest", keep="first", maintain_order=True)
    sample = ordered.select("world_id", "digest").head(SAMPLE).collect()
    key = digest(sample.rows(), source_digest(importlib.import_module(__package__)))
    with suppress(FileNotFoundError, ValidationError):
        if (cached := _Cached.model_validate_json(cache_path(tables, batch_id).read_bytes())).key == key:
            return cached.habits
    habits = count_habits(_features(tables, batch_id, set(sample["world_id"])))
    write_text(cache_path(tables, batch_id), _Cached(key=key, habits=habits).model_dump_json())
    return habits


def _features(tables: Tables, batch_id: str, chosen: Collection[str]) -> Iterator[WorldFeatures]:
    """Yield the features of each chosen world, leaving out the words of its own brief."""
    briefs = {row["config_id"]: _brief(Config.from_row(row)) for row in tables[CONFIGS].rows(batch_id)}
    for _, config_id, world in parsed_worlds(tables, batch_id, chosen):
        yield features_of(world, set(text.words(briefs.get(config_id, ""))))


def _brief(config: Config) -> str:
    """Join what a config asks for into one text."""
    return " ".join([config.setting, *config.topics, *config.outline, *(member.name for member in config.cast)])
