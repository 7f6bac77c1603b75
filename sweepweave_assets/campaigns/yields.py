"""What batches have produced and cost, from the tables."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Checkpoint
from sweepweave_assets.corpus import CORPUS, cross_batch_duplicates
from sweepweave_assets.generation.cost import JUDGE_TOKENS, TOKENS, spending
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
        """The total of the tokens spent on prompts, replies, judging and training."""
        return self.prompt_tokens + self.decoded_tokens + self.judge_tokens + self.training_tokens


def yields(tables: Tables, batches: Sequence[str]) -> dict[str, Yield]:
    """Count the worlds written and accepted, and the tokens and time spent, for each of these batches."""
    if not batches:
        return {}
    costs = pl.col("prompt_tokens", "decoded_tokens", "seconds").sum()
    judging = pl.sum_horizontal(JUDGE_TOKENS).sum()
    written = spending(tables, batches).group_by("batch_id").agg(costs, judge_tokens=judging, worlds=pl.len()).collect()
    figures = {row.pop("batch_id"): row for row in written.to_dicts()}
    accepted = Counter(dict(tables[CORPUS].scan(batches).group_by("batch_id").agg(pl.sum("accepted")).collect().rows()))
    repeats = Counter(batch for batch, _ in cross_batch_duplicates(tables, batches))
    training = training_tokens(tables, batches)
    return {
        batch: Yield(
            accepted=accepted[batch],
            distinct=accepted[batch] - repeats[batch],
            training_tokens=training[batch],
            **figures.get(batch, {}),
        )
        for batch in batches
    }


def training_tokens(tables: Tables, batches: Sequence[str] | None) -> Counter[str]:
    """Count the tokens of SFT, GRPO and evaluation, the judges' included, for each of these batches or of all."""
    spent = pl.sum_horizontal(*TOKENS, "scoring_tokens", "judge_tokens").sum()
    tokens = Counter(dict(tables[EVALUATIONS].scan(batches).group_by("batch_id").agg(spent).collect().rows()))
    for table in REGISTRY.tables.values():
        for row in tables[table].scan(batches).collect().to_dicts():
            with suppress(BranchworkError):  # Its folder may have been deleted.
                tokens[row["batch_id"]] += _checkpoint_tokens(Checkpoint.read(REGISTRY.folder_of(tables, row)))
    return tokens


def _checkpoint_tokens(checkpoint: Checkpoint) -> int:
    """Count the student's tokens in making a checkpoint, and the judge's in rewarding its replies.

    The history gives the mean of each for one reply, and so the judge's tokens for each of the student's.
    """
    student, judge = (sum(value for _, value in checkpoint.curve(name)) for name in ("tokens", "judge_tokens"))
    return round((checkpoint.metrics.get("tokens") or 0) * (1 + judge / student if student else 1))
