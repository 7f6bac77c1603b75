"""What batches have produced and cost, from the tables."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Table, Tables
from branchwork_resources.training import Checkpoint
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS, cross_batch_duplicates
from sweepweave_assets.generation.cost import JUDGING
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.training.tables import EVALUATIONS, REGISTRY


@dataclass(frozen=True)
class Yield:
    """What one batch has produced and cost.

    `distinct` is `accepted` less the worlds that repeat another batch read with it. `prompt_tokens`, `decoded_tokens`
    and `seconds` are the writer's, and `tokens` adds those of judging and training.
    """

    worlds: int = 0
    accepted: int = 0
    distinct: int = 0
    prompt_tokens: int = 0
    decoded_tokens: int = 0
    seconds: float = 0
    judge_tokens: int = 0
    training_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.decoded_tokens + self.judge_tokens + self.training_tokens


def yields(tables: Tables, batches: Sequence[str]) -> dict[str, Yield]:
    if not batches:
        return {}
    costs = pl.col("prompt_tokens", "decoded_tokens", "seconds").sum()
    written = tables[GENERATIONS].scan(batches).group_by("batch_id").agg(costs, worlds=pl.len()).collect()
    figures = {row.pop("batch_id"): row for row in written.to_dicts()}
    accepted = Counter(dict(tables[CORPUS].scan(batches).group_by("batch_id").agg(pl.sum("accepted")).collect().rows()))
    repeats = Counter(batch for batch, _ in cross_batch_duplicates(tables, batches))
    judging, training = _sums(tables, SCORES, batches, JUDGING), training_tokens(tables, batches)
    return {
        batch: Yield(
            accepted=accepted[batch],
            distinct=accepted[batch] - repeats[batch],
            judge_tokens=judging[batch],
            training_tokens=training[batch],
            **figures.get(batch, {}),
        )
        for batch in batches
    }


def training_tokens(tables: Tables, batches: Sequence[str] | None) -> Counter[str]:
    """Return the tokens of SFT, GRPO and their evaluation, for each of these batches, or of all, that was trained."""
    tokens = _sums(tables, EVALUATIONS, batches, ("prompt_tokens", "decoded_tokens"))
    for table in REGISTRY.tables.values():
        for row in tables[table].scan(batches).collect().to_dicts():
            with suppress(BranchworkError):  # Its folder may have been deleted.
                metrics = Checkpoint.read(REGISTRY.folder_of(tables, row)).metrics
                tokens[row["batch_id"]] += int(metrics.get("tokens") or 0)
    return tokens


def _sums(tables: Tables, table: Table, batches: Sequence[str] | None, columns: Sequence[str]) -> Counter[str]:
    sums = tables[table].scan(batches).group_by("batch_id").agg(pl.sum_horizontal(columns).sum())
    return Counter(dict(sums.collect().rows()))
