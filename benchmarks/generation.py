"""What a world costs with the model in the settings, and what a million would cost at that rate.

On a GPU machine, `BRANCHWORK_VLLM=1 BRANCHWORK_MODEL=NAME python -m benchmarks.generation --size 1000` replaces the
projection in the docs with a measurement over the whole config space.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from branchwork_resources.compute.vllm_server import call_step
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.generation.stages import write_configs, write_prompts
from sweepweave_assets.generation.writing import generate_batch
from sweepweave_assets.scoring.stage import score_batch
from tests.tools.clients import models, tables, vectors


@dataclass(frozen=True)
class Result:
    """`finished` sums the token counts of the worlds that did not fail. `seconds` includes loading the model."""

    model: str
    accepted: int
    seconds: float
    rejections: dict[str, int]
    finished: dict[str, int]

    @property
    def hourly(self) -> float:
        return 3600 * self.accepted / self.seconds


def _beside_vllm(step: Callable[..., Any], shards: list[dict[str, Any]], **arguments: Any) -> list[dict[str, Any]]:
    return [call_step("generation", step, arguments | shard) for shard in shards]


def write(batch_id: str, batch: Batch) -> Result:
    write_configs(tables, batch_id, batch, "benchmark")
    write_prompts(tables, models, vectors, batch_id, batch, "benchmark")
    arguments = {
        "batch_id": batch_id,
        "run_id": "benchmark",
        "sampling": {},
        "model": batch.model,
        "rewrites": batch.rewrites,
    }
    done = generate_batch(tables, models, **arguments, run_shards=_beside_vllm)
    score_batch(tables, models, batch_id, "benchmark")
    chosen = build_corpus(tables, batch_id, batch.threshold, "benchmark")
    rows = tables[GENERATIONS].scan(batch_id)
    seconds = rows.select(pl.col("seconds").sum()).collect().item()
    totals = rows.filter(pl.col("status") == "ok").select(pl.col("^.*_tokens$").sum(), worlds=pl.len())
    return Result(done["model"], chosen.accepted, seconds, chosen.rejections, totals.collect().row(0, named=True))


def _tokens(draft: Result) -> str:
    each = {name: count / draft.finished["worlds"] for name, count in draft.finished.items()}
    return (
        f"{each['decoded_tokens']:,.0f} decoded, {each['forced_tokens']:,.0f} of them forced; "
        f"{each['prompt_tokens']:,.0f} of prompts, {each['cached_tokens'] / each['prompt_tokens']:.0%} from the cache"
    )


def _million(size: int, dollars_an_hour: float) -> str:
    draft = write("million", Batch(size=size))
    if not draft.accepted:
        return f"{draft.model} had no world accepted: {draft.rejections}"
    hours = 1e6 / draft.hourly
    return (
        f"{draft.model}: {draft.accepted} of {size} accepted in {draft.seconds:.0f} s, {draft.hourly:,.0f} an hour.\n"
        f"Tokens for a world: {_tokens(draft)}.\n"
        f"A million at this rate: {hours:,.0f} hours, ${hours * dollars_an_hour:,.0f}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--price", type=float, default=3.0, help="dollars an hour for this machine")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["BRANCHWORK_HOME"]:
        os.environ.pop("BRANCHWORK_TABLES_URI", None)
        print(_million(given.size, given.price))
