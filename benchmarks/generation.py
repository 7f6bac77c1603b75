"""What a world costs in each mode, with the model in the settings, and what a million would cost at that rate.

On a GPU machine, `BRANCHWORK_VLLM=1 BRANCHWORK_MODEL=NAME python -m benchmarks.generation --size 1000 --full` replaces
the projection in the docs with a measurement.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass

import polars as pl

from resources.compute.vllm_server import call_step
from sweepweave_assets.batch import Batch
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.generation.stages import generate_batch, write_configs, write_prompts
from sweepweave_assets.scoring.stage import score_batch
from sweepweave_assets.tables import GENERATIONS

SMALLEST = {"characters": 2, "properties": 2, "encounters": 5, "spools": 2}
"""The only worlds whose whole file fits the default model's context, so the only fair ground for `json` mode."""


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


def write(batch: Batch) -> Result:
    """One batch ID serves every mode, so that they are given the same configs."""
    write_configs("benchmark", batch, "benchmark")
    write_prompts("benchmark", batch, "benchmark")
    arguments = {"batch_id": "benchmark", "run_id": "benchmark", "sampling": {}, "model": batch.model}
    done = call_step("generation", generate_batch, arguments)
    score_batch("benchmark", "benchmark")
    chosen = build_corpus("benchmark", batch.threshold, "benchmark")
    rows = GENERATIONS.scan("benchmark").filter(pl.col("status") == "ok")
    totals = rows.select(pl.col("^.*_tokens$").sum(), worlds=pl.len()).collect().row(0, named=True)
    return Result(done["model"], chosen.accepted, done["seconds"], chosen.rejections, totals)


def _tokens(draft: Result) -> dict:
    each = {name: count / draft.finished["worlds"] for name, count in draft.finished.items()}
    return {
        "what": "Tokens decoded for a world",
        "against": f"its file as minified JSON: {each['file_tokens']:,.0f}",
        "target": "5x fewer",
        "measured": f"{each['decoded_tokens']:,.0f}, {each['file_tokens'] / each['decoded_tokens']:.1f}x fewer, "
        f"{each['forced_tokens']:,.0f} of them forced; {each['prompt_tokens']:,.0f} prompt tokens, "
        f"{each['cached_tokens'] / each['prompt_tokens']:.0%} from the cache",
    }


def measure(size: int = 4) -> list[dict]:
    draft, whole = (write(Batch(size=size, mode=mode, **SMALLEST)) for mode in ("draft", "json"))
    ratio = f"{draft.hourly / whole.hourly:.1f}x" if whole.accepted else "`json` accepts none"
    return [
        _tokens(draft),
        {
            "what": f"Accepted worlds an hour, {draft.model}",
            "against": f"`json` mode: {whole.accepted} of {size} in {whole.seconds:.0f} s {whole.rejections or ''}",
            "target": "10x",
            "measured": f"{draft.hourly:.0f} ({draft.accepted} of {size} in {draft.seconds:.0f} s); {ratio}",
        },
    ]


def _million(size: int, dollars_an_hour: float) -> str:
    draft = write(Batch(size=size))
    if not draft.accepted:
        return f"{draft.model} had no world accepted: {draft.rejections}"
    hours = 1e6 / draft.hourly
    return (
        f"{draft.model}: {draft.accepted} of {size} accepted in {draft.seconds:.0f} s, {draft.hourly:,.0f} an hour.\n"
        f"Tokens decoded for a world: {_tokens(draft)['measured']}.\n"
        f"A million at this rate: {hours:,.0f} hours, ${hours * dollars_an_hour:,.0f}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4)
    parser.add_argument("--full", action="store_true", help="draw from the whole config space, in draft mode only")
    parser.add_argument("--price", type=float, default=3.0, help="dollars an hour for this machine")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["BRANCHWORK_HOME"]:
        os.environ.pop("BRANCHWORK_TABLES_URI", None)
        print(_million(given.size, given.price) if given.full else measure(given.size))
