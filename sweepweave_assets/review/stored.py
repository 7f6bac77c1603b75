"""One world, with what each table holds about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import ReviewState, review_logs, review_state
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import current_corpus
from sweepweave_assets.publishing.lookup import find_world
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import parse_world
from sweepweave_assets.storyworld.passages import Passage, Passages


@dataclass(frozen=True)
class StoredWorld:
    """One stored world, whose rows are each read when first used. Its scores are None until it is scored."""

    tables: Tables
    batch_id: str
    world_id: str

    @classmethod
    def named(cls, tables: Tables, prefix: str) -> Self:
        """Find the world whose ID starts with `prefix`."""
        return cls(tables, *find_world(tables, prefix))

    def _row(self, rows: pl.LazyFrame, *columns: str) -> Row:
        """Return some columns of this world's row in a table."""
        return _first(rows.filter(world_id=self.world_id).select(columns))

    @cached_property
    def generation(self) -> Row:
        """The world's row in the table of generations."""
        columns = "world", "story", "status", "config_id", "source_file", "approximations", "model"
        return self._row(self.tables[GENERATIONS].scan(self.batch_id), *columns)

    @cached_property
    def config(self) -> Row:
        """The setting and themes that the world was written from."""
        configs = self.tables[CONFIGS].scan(self.batch_id)
        return _first(configs.filter(config_id=self.generation["config_id"] or "").select("setting", "themes"))

    @cached_property
    def scored(self) -> Row:
        """The world's flaws and problems, from the table of scores."""
        return self._row(self.tables[SCORES].scan(self.batch_id), "flaws", "problems", "digest", "signature")

    @cached_property
    def verdict(self) -> Row:
        """The world's row of the corpus, with the latest reviews applied."""
        columns = "title", "score", "quality", "accepted", "rejection", "reasons", "threshold"
        return self._row(current_corpus(self.tables, [self.batch_id]), *columns)

    @property
    def unscored(self) -> bool:
        """Whether no run has accepted or rejected this world yet."""
        return self.verdict["accepted"] is None

    @property
    def score_outdated(self) -> bool:
        """Whether the world has been edited since it was scored."""
        return not self.unscored and self.text is not None and self.scored["digest"] != digest(self.text)

    @cached_property
    def log(self) -> list[Row]:
        """The world's rows in the table of reviews."""
        return review_logs(self.tables, self.batch_id, self.world_id).get(self.world_id, [])

    @property
    def original(self) -> str:
        """The digest of the text as it was generated."""
        return digest(self.generation["world"])

    @property
    def review(self) -> ReviewState:
        """The world's latest decision and edits."""
        return review_state(self.log)

    @property
    def text(self) -> str | None:
        """The world's file, with any edits."""
        return self.review.world or self.generation["world"]

    @cached_property
    def passages(self) -> Passages:
        """The world's passages. This raises an error for a world that cannot be edited."""
        world = parse_world(self.text or "", f"The world {self.world_id}")
        if self.generation["status"] != "ok" or not world.loads_whole:
            raise BranchworkError(f"{self.world_id} is not a whole storyworld, so it cannot be edited; reject it.")
        if any(problem.kind == "duplicate_id" for problem in world.problems):
            raise BranchworkError(f"Passages of {self.world_id} share their IDs, so it cannot be edited; reject it.")
        return Passages(world)

    def passage(self, name: str) -> Passage:
        """Return the passage with this name or ID, and raise an error if there is none."""
        if found := self.passages.get(name):
            return found
        raise BranchworkError(f"There is no passage {name!r}; `branchwork review {self.world_id}` lists them.")


def _first(rows: pl.LazyFrame) -> Row:
    """Return the first row, or None for each column if there is no row."""
    found = rows.head(1).collect()
    return found.row(0, named=True) if found.height else dict.fromkeys(found.columns)
