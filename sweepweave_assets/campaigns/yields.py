"""What batches have produced and cost, from the tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS, cross_batch_duplicates


@dataclass(frozen=True)
class Yield:
    """`distinct` is `accepted` less the worlds that repeat another batch read with it. `seconds` is of generation."""

    worlds: int = 0
    accepted: int = 0
    distinct: int = 0
    prompt_tokens: int = 0
    decoded_tokens: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.decoded_tokens


def yields(tables: Tables, batches: Sequence[str]) -> dict[str, Yield]:
    if not batches:
        return {}
    costs = pl.col("prompt_tokens", "decoded_tokens", "seconds").sum()
    written = tables[GENERATIONS].scan(batches).group_by("batch_id").agg(costs, worlds=pl.len()).collect()
    figures = {row.pop("batch_id"): row for row in written.to_dicts()}
    accepted = Counter(dict(tables[CORPUS].scan(batches).group_by("batch_id").agg(pl.sum("accepted")).collect().rows()))
    repeats = Counter(batch for batch, _ in cross_batch_duplicates(tables, batches))
    return {
        batch: Yield(accepted=accepted[batch], distinct=accepted[batch] - repeats[batch], **figures.get(batch, {}))
        for batch in batches
    }
