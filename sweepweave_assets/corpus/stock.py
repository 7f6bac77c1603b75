"""A batch's habits and what they cost each world. Both are cached, so that a rerun reads only new worlds."""

import importlib
from collections.abc import Collection, Iterator, Mapping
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
from sweepweave_assets.corpus.habits import SAMPLE, Habits, Manner, count_habits, manner
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import World, parse_world


class _Known(BaseModel):
    """`key` stands for the sample, the rubric that scored it and this code. `costs` is by a world's ID and digest."""

    key: str
    habits: Habits
    costs: dict[str, float] = {}


def cache_path(tables: Tables, batch_id: str) -> Path:
    return tables.folder("cache", "habits") / f"{batch_id}.json"


def batch_habits(tables: Tables, batch_id: str) -> Habits:
    """Of the batch's first finished worlds, accepted or not. Imported ones are in the order of their digests."""
    return _known(tables, batch_id).habits


def stock_costs(tables: Tables, batch_id: str, digests: Mapping[str, str]) -> tuple[Habits, dict[str, float]]:
    """The batch's habits, and the share of its quality that each of these worlds loses by them."""
    known, names = _known(tables, batch_id), {world_id: f"{world_id} {file}" for world_id, file in digests.items()}
    if known.habits.stock and (new := {world_id for world_id, name in names.items() if name not in known.costs}):
        known.costs |= {names[world_id]: one.cost(known.habits) for world_id, one in _manners(tables, batch_id, new)}
        write_text(cache_path(tables, batch_id), known.model_dump_json())
    return known.habits, {world_id: known.costs.get(name, 0) for world_id, name in names.items()}


def parsed_worlds(tables: Tables, batch_id: str, chosen: Collection[str]) -> Iterator[tuple[str, str | None, World]]:
    """These worlds in the order of the table, each after its ID and its config's."""
    for row in edited_generations(tables, batch_id, ["world_id", "config_id", "world"]):
        if row["world_id"] in chosen:
            yield row["world_id"], row["config_id"], parse_world(row["world"])


def _known(tables: Tables, batch_id: str) -> _Known:
    finished = tables[SCORES].scan(batch_id).filter(pl.col("status") == "ok", pl.col("signature").is_not_null())
    placed = finished.join(tables[CONFIGS].scan(batch_id).select("config_id", "position"), on="config_id", how="left")
    ordered = placed.sort("position", "digest", "world_id").unique("digest", keep="first", maintain_order=True)
    sample = ordered.select("world_id", "digest", "rubric").head(SAMPLE).collect()
    key = digest(sample.rows(), source_digest(importlib.import_module(__package__)))
    with suppress(FileNotFoundError, ValidationError):
        if (known := _Known.model_validate_json(cache_path(tables, batch_id).read_bytes())).key == key:
            return known
    known = _Known(key=key, habits=count_habits(one for _, one in _manners(tables, batch_id, set(sample["world_id"]))))
    write_text(cache_path(tables, batch_id), known.model_dump_json())
    return known


def _manners(tables: Tables, batch_id: str, chosen: Collection[str]) -> Iterator[tuple[str, Manner]]:
    briefs = {row["config_id"]: _brief(Config.from_row(row)) for row in tables[CONFIGS].rows(batch_id)}
    for world_id, config_id, world in parsed_worlds(tables, batch_id, chosen):
        yield world_id, manner(world, set(text.words(briefs.get(config_id, ""))))


def _brief(config: Config) -> str:
    return " ".join([config.setting, *config.topics, *config.outline, *(member.name for member in config.cast)])
