"""One world, gathered from every table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Row, Table, Tables
from sweepweave_assets.batch.reviews import Standing, logs, standing
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.publishing.lookup import find_world
from sweepweave_assets.storyworld import parse_world
from sweepweave_assets.storyworld.passages import Passage, Passages


@dataclass(frozen=True)
class StoredWorld:
    tables: Tables
    batch_id: str
    world_id: str

    @classmethod
    def named(cls, tables: Tables, prefix: str) -> Self:
        return cls(tables, *find_world(tables, prefix))

    def row(self, table: Table, *columns: str) -> Row:
        rows = (
            self.tables[table].scan(self.batch_id).filter(pl.col("world_id") == self.world_id).select(columns).collect()
        )
        if rows.is_empty():
            raise BranchworkError(f"{self.world_id} is not judged yet; finish `branchwork run {self.batch_id}` first.")
        return rows.row(0, named=True)

    @cached_property
    def generation(self) -> Row:
        return self.row(GENERATIONS, "world", "status", "config_id", "source_file", "approximations", "model")

    @cached_property
    def judged(self) -> Row:
        return self.row(CORPUS, "title", "accepted", "rejection", "reasons", "threshold")

    @cached_property
    def log(self) -> list[Row]:
        return logs(self.tables, self.batch_id, self.world_id).get(self.world_id, [])

    @property
    def original(self) -> str:
        return digest(self.generation["world"])

    @property
    def standing(self) -> Standing:
        return standing(self.log)

    @property
    def text(self) -> str | None:
        return self.standing.world or self.generation["world"]

    @cached_property
    def passages(self) -> Passages:
        """Only of a world whose passages can be changed."""
        world = parse_world(self.text or "", f"The world {self.world_id}")
        if self.generation["status"] != "ok" or not world.loads_whole:
            raise BranchworkError(f"{self.world_id} is not a whole storyworld, so it cannot be edited; reject it.")
        if any(problem.kind == "duplicate_id" for problem in world.problems):
            raise BranchworkError(f"Passages of {self.world_id} share their IDs, so it cannot be edited; reject it.")
        return Passages(world)

    def passage(self, name: str) -> Passage:
        if found := self.passages.get(name):
            return found
        raise BranchworkError(f"There is no passage {name!r}; `branchwork review {self.world_id}` lists them.")
