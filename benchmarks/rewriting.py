"""Quality against cost for two writers and three budgets of rewriting, and where the time of a whole run goes.

Each writer has one run at the largest budget. A smaller budget would have stopped sooner among the same candidates, so
its choice and its cost are known step by step. What a better step does for those after it is not counted.

`python -m benchmarks.rewriting [BATCH ...]` runs these in the present home, and draws the curve of those that it has.
"""

import json
import multiprocessing
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np
import yaml

from branchwork_resources.models.language import DEFAULT_MODEL
from branchwork_resources.storage.tables import Row
from branchwork_resources.web import charts
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.generation import revision
from sweepweave_assets.generation.drafting.planning import OUTLINE, PREMISE
from sweepweave_assets.training.comparison import mean_and_interval
from tests.tools.clients import tables

_HERE = Path(__file__).parent
CURVE = _HERE.parent / "docs" / "images" / "rewriting.svg"
_MEASURED = yaml.safe_load((_HERE / "training" / "measured.yaml").read_bytes())
WRITERS = {"measured": _MEASURED, "smaller": _MEASURED | {"model": DEFAULT_MODEL, "size": 4}}
BUDGETS = range(_MEASURED["rewrites"] + 1)


def _run(batch_id: str) -> dict[str, float]:
    """Seconds by stage. Those of `reader` are within `generations`, and the writer goes on meanwhile."""
    from branchwork.launch import launch
    from branchwork_resources.orchestration.instance import open_instance
    from sweepweave_assets.definitions import defs

    seconds, read = {"reader": 0.0}, revision.read

    def timed(excerpts: Any) -> Any:
        began, marks = time.monotonic(), read(excerpts)
        seconds["reader"] += time.monotonic() - began
        return marks

    WorldBatches(tables).register(batch_id, **WRITERS[batch_id])
    with patch.object(revision, "read", timed):
        launch(defs, "build_corpus", batch_id)
    with open_instance() as instance:
        steps = instance.get_run_step_stats(instance.get_runs(limit=1)[0].run_id)
    return seconds | {step.step_key: step.end_time - step.start_time for step in steps}


def stages(batch_id: str) -> dict[str, str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds = pool.submit(_run, batch_id).result()
    writing = seconds.pop("generations") - seconds["reader"]
    parts = ", ".join(f"{stage} {taken:.0f} s" for stage, taken in seconds.items() if taken >= 1)
    return {
        "what": f"All but the writer in a run of {batch_id}",
        "against": f"the writer alone: {writing:.0f} s",
        "target": "a quarter",
        "measured": f"at most {sum(seconds.values()) / writing:.0%}: {parts}",
    }


def _within(world: Row, budget: int) -> tuple[float, float, int]:
    """The mean mark of a world's passages, the share of them with a flaw, and the tokens that were computed."""
    steps = defaultdict(list)
    for turn in world["turns"]:
        steps[revision.step_of(turn["step"])].append(turn)
    tried = {step: turns[: budget + 1] for step, turns in steps.items()}
    read = ([t for t in turns if t["mark"] is not None] for s, turns in tried.items() if s not in (PREMISE, OUTLINE))
    kept = [max(turns, key=lambda turn: (-len(turn["flaws"]), turn["mark"])) for turns in read if turns]
    tokens = sum(t["prompt_tokens"] - t["cached_tokens"] + t["decoded_tokens"] for ts in tried.values() for t in ts)
    return fmean(turn["mark"] for turn in kept), fmean(bool(turn["flaws"]) for turn in kept), tokens


def curve() -> list[dict[str, str]]:
    """A smaller budget's time is its share of the computed tokens."""
    rows, series = [], {}
    for batch_id in filter(tables[CORPUS].count, WRITERS):
        worlds = [world for world in tables[GENERATIONS].rows(batch_id) if world["status"] == "ok"]
        name, seconds = worlds[0]["model"].rpartition("/")[2], fmean(world["seconds"] for world in worlds)
        figures = np.array([[_within(world, budget) for world in worlds] for budget in BUDGETS])
        marks, flawed, tokens = np.moveaxis(figures, 2, 0)
        costs = seconds * tokens.sum(axis=1) / tokens[-1].sum()
        series[name] = list(zip(costs, marks.mean(axis=1), strict=True))
        corpus = tables[CORPUS].scan(batch_id).select("accepted", "quality").collect()
        for budget in BUDGETS:
            gain, interval = mean_and_interval(marks[budget] - marks[max(budget - 1, 0)])
            said = f"mark {marks[budget].mean():.3f}, {flawed[budget].mean():.0%} flawed, {costs[budget]:.0f} s a world"
            said += f"; {gain:+.3f} {interval}" if budget else ""
            rows.append({"what": f"{name}, rewrites: {budget}", "measured": said})
        accepted = f"{corpus['accepted'].sum()} of {corpus.height} accepted, quality {corpus['quality'].mean():.2f}"
        rows[-1]["measured"] += f"; {accepted}"
    title = "The mean mark of a passage, with 0, 1 and 2 rewrites"
    CURVE.write_text(charts.lines(series, title=title, x_label="seconds for a world of five encounters") + "\n")
    return rows


def measure() -> list[dict[str, str]]:
    return [*map(stages, WRITERS), *curve()]


if __name__ == "__main__":
    from benchmarks import rewriting

    for chosen in sys.argv[1:]:
        print(json.dumps(rewriting.stages(chosen)), flush=True)
    print(*map(json.dumps, curve()), sep="\n")
