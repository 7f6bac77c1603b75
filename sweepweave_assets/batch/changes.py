"""What a change of definition would cost a storyworld batch."""

from pathlib import Path
from typing import Any

import polars as pl

from branchwork_resources.batches.store import Batches, Loss, Version
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.batch.definition import Batch
from sweepweave_assets.batch.finished import FIRST_EDITION, finished
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import ConfigSpace

HARMLESS = {"size", "rewrites", "training", *Acceptance.model_fields}
"""Keys that have no say in what a finished world is. Every other key has."""
_DRAWING = {"seed", "configs_from", *ConfigSpace.model_fields}
_WRITER = {"model", "revision", "checkpoint"}


class WorldBatches(Batches[Batch]):
    """The definitions of storyworld batches."""

    pipeline, spec, built_in, first_table = "sweepweave", Batch, Path(__file__).parent / "builtin", GENERATIONS

    def completed(self, spec: Batch) -> Batch:
        """A batch that borrows another's configs, and gives no size, borrows all of them."""
        if (
            spec.configs_from
            and "size" not in spec.model_fields_set
            and (size := self.tables[CONFIGS].count(spec.configs_from))
        ):
            return spec.model_copy(update={"size": size})
        return spec

    def loss(self, batch_id: str, current: Version | None, spec: Batch, mix: bool) -> Loss:
        old = self.parse(batch_id, current) if current else None
        if old == spec and not spec.worlds:
            return Loss()
        if old == spec:
            self.output.discard_damaged(batch_id)  # The files in the folder are the other copy.
        worlds = finished(self.tables, batch_id, current.edition if current else FIRST_EDITION)
        if spec.worlds:
            return _of_a_folder(batch_id, worlds, spec.worlds, moved=not old or old.worlds != spec.worlds)
        configs = self.tables[CONFIGS].scan(batch_id).select("config_id", "seed", "position").collect()
        worlds = worlds.join(configs, on="config_id", how="left")
        if old:
            worlds = worlds.filter(pl.col("position").fill_null(0) < old.size)
        else:
            worlds = worlds.filter(pl.col("position").is_not_null() | (pl.col("mode") == "import"))
        changed = _changed(old, spec) if old else _DRAWING | {"model"}
        if (
            changed - HARMLESS - _DRAWING - _WRITER
            or (worlds["mode"] != spec.mode).any()
            or (changed & _DRAWING and not _drawn_alike(self.tables, batch_id, worlds, spec))
            or (not mix and _another_writer(worlds, spec, changed))
        ):
            return Loss(worlds.height, new_edition=bool(old or worlds.height))
        return Loss(int((worlds["position"] >= spec.size).sum()))

    def to_write(self, batch_id: str, spec: Batch, *, replace: bool = False, mix: bool = False) -> int:
        """How many worlds a run of this definition would ask a model for, at most."""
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
        """The file may have been made smaller since it was run, which must cost no world."""
        worlds, size = finished(self.tables, batch_id), self.tables[CONFIGS].count(batch_id)
        writer = worlds.select("model", "revision").row(0, named=True) if worlds.height else {}
        return spec.model_copy(update={"size": size}) if size > spec.size else spec, writer


def _changed(old: Batch, new: Batch) -> set[str]:
    """A reply that ended by itself owes nothing to `max_tokens`."""
    before, after = (batch.model_dump(exclude={"sampling": {"max_tokens"}}) for batch in (old, new))
    return {key for key in after if before[key] != after[key]}


def _drawn_alike(tables: Tables, batch_id: str, worlds: pl.DataFrame, spec: Batch) -> bool:
    """Whether the new keys give the finished worlds the configs that they have."""
    kept = set(worlds.filter(pl.col("position") < spec.size).select("config_id", "seed").rows())
    return bool(kept) and kept <= {(c.config_id, c.seed) for c in spec.configs(tables, batch_id)}


def _another_writer(worlds: pl.DataFrame, spec: Batch, changed: set[str]) -> bool:
    """Naming the model that wrote them, or no longer naming it, changes nothing."""
    named = {key: value for key in changed & {"model", "revision"} if (value := getattr(spec, key))}
    return "checkpoint" in changed or any(value not in worlds[key].to_list() for key, value in named.items())


def _of_a_folder(batch_id: str, worlds: pl.DataFrame, folder: Path, moved: bool) -> Loss:
    """A machine that has the tables and not the folder keeps what was imported."""
    from sweepweave_assets.batch.folder import world_ids

    if worlds.is_empty() or not (moved or folder.is_dir()):
        return Loss()
    gone = set(worlds["world_id"]) - world_ids(folder, batch_id).keys()
    return Loss(len(gone), new_edition=bool(gone))
