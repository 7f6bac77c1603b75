"""The Python API. Each function imports what it needs, so that `import branchwork` is instant."""

import json
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from branchwork_resources.errors import BranchworkError

if TYPE_CHECKING:
    import dagster as dg
    import polars as pl

    from sweepweave_assets.scoring.verdict import Verdict
    from sweepweave_assets.storyworld import Playthrough
    from sweepweave_assets.storyworld.repair import Repair

WorldSource = str | Path | Mapping[str, Any]
"""A storyworld file's path, its text, or its parsed JSON."""
WRITTEN_ENCOUNTERS = 10
"""The size of a world from `write`, unless `encounters` is given."""


def run(
    batch: str | Path,
    definition: Mapping[str, Any] | None = None,
    *,
    size: int | None = None,
    replace: bool = False,
    mix: bool = False,
) -> dict[str, Any]:
    """Write, score, filter and index a batch, and return what `branchwork run --json` prints.

    `batch` is a batch file, the ID of a stored batch, or an ID for a `definition` with the keys of a batch file.
    """
    began = time.monotonic()
    from branchwork.operations import id_of, run_batch
    from branchwork_resources.storage.tables import Tables

    if not isinstance(batch, str | Path):
        raise BranchworkError('Give the batch an ID before its keys, as in run("harbor", {"size": 4}).')
    made = run_batch(Tables(), str(batch), definition, size, replace, mix)
    generations, corpus = made["generations"], made["corpus"]
    return {
        "batch_id": id_of(str(batch)) if definition is None else str(batch),
        "worlds": generations["dagster/row_count"],
        **{key: generations[key] for key in ("generated", "reused", "failed", "decoded_tokens")},
        **{key: corpus[key] for key in ("accepted", "rejections", "why")},
        "mean_score": made["scores"].get("score_mean"),
        "seconds": round(time.monotonic() - began, 1),
        "report": made.get("report", {}).get("path"),
    }


def write(premise: str, *, checkpoint: str | Path | None = None, **keys: Any) -> str:
    """Write one playable world from a premise, and return the file's text. Nothing is scored or stored.

    `checkpoint` is `BATCH/sft`, `BATCH/grpo` or a folder of weights. `keys` are further keys of a batch file.
    """
    from branchwork.single_world import first_world
    from branchwork_resources.batches.files import parse_spec
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.storage.vectors import Vectors
    from sweepweave_assets.batch import Batch

    if not premise.strip():
        raise BranchworkError("The premise is empty; say in a sentence what the story is about.")
    given = {
        "premise": premise,
        "checkpoint": checkpoint and str(checkpoint),
        "size": 1,
        "encounters": WRITTEN_ENCOUNTERS,
    }
    batch = parse_spec(Batch, given | keys, source="The world")
    return first_world(Tables(), Models(), Vectors(), "write", batch)


def worlds(batch_id: str) -> "pl.DataFrame":
    """Return a frame with a row for each of a batch's worlds, best first, with its config, writer and verdict."""
    import polars as pl

    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.batch.reviews import review_states
    from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
    from sweepweave_assets.corpus import current_corpus
    from sweepweave_assets.scoring.table import SCORES

    tables = Tables()

    if not tables[GENERATIONS].count(batch_id):
        WorldBatches(tables).stored(batch_id)
    edits = {world_id: held.world for world_id, held in review_states(tables, batch_id).items() if held.world}
    scored = tables[SCORES].scan(batch_id).select("world_id", "title", "score", "quality", "problems")
    chosen = current_corpus(tables, batch_id).select("world_id", "accepted", "rejection")
    asked = (
        tables[CONFIGS]
        .scan(batch_id)
        .select("config_id", "setting", "themes", "properties", "characters", "encounters")
    )
    return (
        tables[GENERATIONS]
        .scan(batch_id)
        .select("world_id", "config_id", "status", "error", "model", "revision", "checkpoint", "world")
        .with_columns(world=pl.col("world_id").replace_strict(edits, default=pl.col("world"), return_dtype=pl.String))
        .join(scored, on="world_id", how="left")
        .join(chosen, on="world_id", how="left")
        .join(asked, on="config_id", how="left")
        .with_columns(rejection=pl.when(pl.col("accepted").is_null()).then(pl.lit("unscored")).otherwise("rejection"))
        .select("world_id", "title", "score", "accepted", pl.exclude("world_id", "title", "score", "accepted"))
        .sort("score", "world_id", descending=[True, False], nulls_last=True)
        .collect()
    )


def score(world: WorldSource, audience: str = "general") -> "Verdict":
    """Score a world as a run would, by playing it and having the judge read its passages, and return the verdict.

    `audience` is children, general or adult.
    """
    from branchwork_resources.batches.files import parse_spec
    from branchwork_resources.models.client import Models
    from sweepweave_assets.batch.rules import Rules
    from sweepweave_assets.scoring.scorer import open_scorer

    text, rules = _text(world), parse_spec(Rules, {"audience": audience}, source="The world")
    with open_scorer(Models(), rules) as scorer:
        return scorer.score_world(text)


def play(world: WorldSource, choices: Iterable[int] = ()) -> "Playthrough":
    """Start a playthrough of a world and make these choices, each an index into all of an encounter's options."""
    from sweepweave_assets import storyworld
    from sweepweave_assets.storyworld.wording import caveat

    parsed = storyworld.parse_world(_text(world))
    if warning := caveat(parsed):
        warnings.warn(warning, stacklevel=2)
    return storyworld.play(parsed, choices)


def repair(world: WorldSource) -> "Repair":
    """Repair a world so that the SweepWeave engine loads all of it. The result has its `text` and the `changes`."""
    from sweepweave_assets.storyworld import parse_world
    from sweepweave_assets.storyworld.repair import repair as repaired

    return repaired(parse_world(_text(world)), indent=True)


def definitions(key_prefix: str | Sequence[str] = (), resources: Mapping[str, Any] | None = None) -> "dg.Definitions":
    """Return the Sweepweave and PsychoHistory pipelines, to merge into another Dagster project.

    `key_prefix` goes before the name of every asset, job and sensor. `resources` takes the place of any of `tables`,
    `model`, `vectors` and `compute`. In the project these are called `branchwork_tables` and so on.
    """
    import dagster as dg

    from branchwork_resources.orchestration.namespace import Namespace
    from branchwork_resources.orchestration.services import resources as build_resources
    from psychohistory_assets.definitions import build as forecasting
    from sweepweave_assets.definitions import build as storyworlds

    parts = key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix
    namespace = Namespace(tuple(filter(None, parts)), "branchwork_")
    shared = dg.Definitions(resources=build_resources(namespace, resources))
    return dg.Definitions.merge(storyworlds(namespace), forecasting(namespace), shared)


def partitions(*, forecasting: bool = False) -> "dg.PartitionsDefinition":
    """Return the partitions of storyworld batches, or of forecasting batches, for an asset of your own."""
    from psychohistory_assets.defs.partitions import batches as forecast_batches
    from sweepweave_assets.defs.partitions import batches as storyworld_batches

    return forecast_batches if forecasting else storyworld_batches


def _text(world: WorldSource) -> str:
    """Return the text of a world that is given as a path, as text or as parsed JSON."""
    from branchwork_resources.files import read_text
    from sweepweave_assets.storyworld.source import MAX_BYTES

    if isinstance(world, Mapping):
        return json.dumps(dict(world))
    if not isinstance(world, str | Path):
        raise BranchworkError("Give a storyworld as a path, as text or as a dict; a failed row has none.")
    is_text = isinstance(world, str) and "{" in world and not world.lower().endswith((".json", ".html", ".js"))
    return str(world) if is_text else read_text(Path(world).expanduser(), limit=MAX_BYTES)
