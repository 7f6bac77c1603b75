"""Stores storyworld batches' definitions, and works out how many finished worlds a change to one would drop."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from branchwork_resources.batches.store import Batches, Loss, Version
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.batch.definition import Batch
from sweepweave_assets.batch.finished import FIRST_EDITION, finished
from sweepweave_assets.batch.premises import ROW_KEY, row_keys
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import Config, ConfigSpace

HARMLESS = {"size", "rewrites", "training", *Acceptance.model_fields}
"""The keys that can change without changing any finished world."""
_DRAWING = {"seed", "configs_from", "premises", *ConfigSpace.model_fields}
_WRITER = {"model", "revision", "checkpoint"}


class WorldBatches(Batches[Batch]):
    """The stored definitions of storyworld batches."""

    pipeline, spec, built_in, first_table = "sweepweave", Batch, Path(__file__).parent / "builtin", GENERATIONS

    def completed(self, spec: Batch) -> Batch:
        """Give a batch that borrows another's configs, and has no `size`, the size of that other batch."""
        if (
            spec.configs_from
            and "size" not in spec.model_fields_set
            and (size := self.tables[CONFIGS].count(spec.configs_from))
        ):
            return spec.model_copy(update={"size": size})
        return spec

    def loss(self, batch_id: str, current: Version | None, spec: Batch, mix: bool) -> Loss:
        """Count the finished worlds that changing the batch's definition to `spec` would drop.

        These are the worlds that it has no place for, or all of them if it would write them differently.
        """
        old = self.parse(batch_id, current) if current else None
        if old == spec and not spec.worlds:
            return Loss()
        if old == spec:
            self.output.discard_damaged(batch_id)  # The files in the folder are the other copy.
        worlds = finished(self.tables, batch_id, current.edition if current else FIRST_EDITION)
        if spec.worlds:
            return _of_a_folder(batch_id, worlds, spec.worlds, moved=not old or old.worlds != spec.worlds)
        configs = self.tables[CONFIGS].scan(batch_id).select("config_id", "seed", "position", ROW_KEY).collect()
        worlds = worlds.join(configs, on="config_id", how="left")
        keys = worlds["row_key"].drop_nulls().to_list()
        if old:
            worlds = worlds.filter(_wanted(old, keys).fill_null(True))
        else:
            worlds = worlds.filter(pl.col("position").is_not_null() | (pl.col("mode") == "import"))
        changed = _changed(old, spec) if old else _DRAWING | {"model"}
        if old and old.premises and spec.premises:
            changed -= {"premises"}  # A change to some rows costs the worlds of those rows alone.
        wanted = _wanted(spec, keys)
        if (
            changed - HARMLESS - _DRAWING - _WRITER
            or (worlds["mode"] != spec.mode).any()
            or (
                changed & _DRAWING
                and not _drawn_alike(worlds.filter(wanted), spec.configs(self.tables, batch_id, keys))
            )
            or (not mix and _another_writer(worlds, spec, changed))
        ):
            return Loss(worlds.height, new_edition=bool(old or worlds.height))
        return Loss(worlds.filter(~wanted).height)

    def to_write(self, batch_id: str, spec: Batch, *, replace: bool = False, mix: bool = False) -> int:
        """Return the most worlds that a run of this definition would ask a model for."""
        current = self.current(batch_id)
        loss = self.loss(batch_id, current, spec, mix)
        if spec.worlds or loss.new_edition or (replace and not loss.worlds):
            return 0 if spec.worlds else spec.size
        return max(
            0,
            spec.size
            - finished(self.tables, batch_id, current.edition if current else FIRST_EDITION).height
            + loss.worlds,
        )

    def adopted(self, batch_id: str, spec: Batch) -> tuple[Batch, dict[str, Any]]:
        """Return the definition and the writer to record for a batch that was run before definitions were stored.

        Its file may have been made smaller since then, so the size is raised to keep every world.
        """
        worlds, size = finished(self.tables, batch_id), self.tables[CONFIGS].count(batch_id)
        writer = worlds.select("model", "revision").row(0, named=True) if worlds.height else {}
        return spec.model_copy(update={"size": size}) if size > spec.size else spec, writer


def _changed(old: Batch, new: Batch) -> set[str]:
    """Return the keys that differ between two definitions, less `max_tokens`, which changes no finished reply."""
    before, after = (batch.model_dump(exclude={"sampling": {"max_tokens"}}) for batch in (old, new))
    return {key for key in before | after if before.get(key) != after.get(key)}


def _wanted(spec: Batch, finished_keys: list[str]) -> pl.Expr:
    """Return a filter for the finished worlds that this definition has a place for."""
    if spec.premises:
        return pl.col("row_key").is_in(row_keys(spec.premises, spec.size, finished_keys))
    return pl.col("position") < spec.size


def _drawn_alike(worlds: pl.DataFrame, configs: Iterable[Config]) -> bool:
    """Return whether the new definition's configs include those of the finished worlds, with the same seeds."""
    kept = set(worlds.select("config_id", "seed").rows())
    return bool(kept) and kept <= {(config.config_id, config.seed) for config in configs}


def _another_writer(worlds: pl.DataFrame, spec: Batch, changed: set[str]) -> bool:
    """Return whether the writer would change. Naming the model that wrote the worlds, or ceasing to, is no change."""
    named = {key: value for key in changed & {"model", "revision"} if (value := getattr(spec, key))}
    return "checkpoint" in changed or any(value not in worlds[key].to_list() for key, value in named.items())


def _of_a_folder(batch_id: str, worlds: pl.DataFrame, folder: Path, moved: bool) -> Loss:
    """Count the imported worlds whose files are gone. A machine that lacks the whole folder keeps them all."""
    from sweepweave_assets.batch.folder import world_ids

    if worlds.is_empty() or not (moved or folder.is_dir()):
        return Loss()
    gone = set(worlds["world_id"]) - world_ids(folder, batch_id).keys()
    return Loss(len(gone), new_edition=bool(gone))
