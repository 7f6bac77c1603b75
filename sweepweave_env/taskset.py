"""A task is one config, and its reward is the rubric's score for the world that was written from it."""

import asyncio
import atexit
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Literal

import verifiers.v1 as vf
from pydantic import Field

from branchwork_resources.batches.files import read_spec
from branchwork_resources.models.client import Models
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.premises import row_configs, row_keys
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring.scorer import Scorer, open_scorer
from sweepweave_assets.scoring.verdict import THRESHOLD, WEIGHTS


class StoryworldData(vf.TaskData):
    world_config: Config
    mode: Literal["draft", "json"]
    rules: Rules = Rules()


@cache
def _scorer(rules: Rules) -> Scorer:
    """Open the scorer that the BRANCHWORK_ settings select. It serves every rollout, and closes with the process."""
    opened = ExitStack()
    atexit.register(opened.close)
    return opened.enter_context(open_scorer(Models(), rules))


class StoryworldTask(vf.Task[StoryworldData]):
    @vf.reward
    async def rubric(self, trace: vf.Trace) -> float:
        """Score the world that the episode wrote, out of 6.0, and record each part of the rubric as a metric."""
        if "world" not in trace.info:
            raise ValueError("No world was written; leave the agent's harness unset, so that it is sweepweave-env.")
        world, failure = trace.info["world"], trace.info["failure"]
        verdict = await asyncio.wrap_future(
            _scorer(self.data.rules).submit_world(world, self.data.world_config, failure)
        )
        shares = {
            "schema_valid_share": float(verdict.components["schema_valid"] == WEIGHTS["schema_valid"]),
            "passing_share": float(verdict.score >= THRESHOLD),
        }
        trace.record_metrics(verdict.components | shares | {"quality": verdict.quality})
        trace.info["problems"] = verdict.problems
        return verdict.score


class StoryworldTasksetConfig(vf.TasksetConfig):
    batch: Path | None = None
    """A batch file, for its mode, its audience and rules, and the sizes, themes, settings and cast to draw from."""
    size: int = Field(default=1000, gt=0)
    """The most configs to draw."""
    seed: int = 0


class StoryworldTaskset(vf.Taskset[StoryworldTask, StoryworldTasksetConfig]):
    def load(self) -> Iterator[StoryworldTask]:
        """Yield a task for each config drawn from the batch file, or from the default ranges."""
        batch = read_spec(Batch, self.config.batch) if self.config.batch else Batch()
        rules = Rules(**batch.model_dump(include=set(Rules.model_fields)))
        if batch.premises:
            keys = row_keys(batch.premises, self.config.size)
            configs = list(row_configs(batch, batch.premises, keys, self.config.seed, "verifiers"))
        else:
            configs = list(batch.draw(min(self.config.size, batch.count()), self.config.seed, "verifiers"))
        for config in configs:
            place = config.setting and f" set in {config.setting},"
            brief = f"A storyworld{place} about {' and '.join(config.topics).rstrip('.')}."
            data = StoryworldData(id=config.config_id, prompt=brief, world_config=config, mode=batch.mode, rules=rules)
            yield StoryworldTask(data, self.config.task)


class StoryworldEnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """The harness runs no code, so it needs none of the hosted sandboxes that verifiers would use by default."""


class StoryworldEnv(vf.Env[StoryworldEnvConfig]):
    async def run(self, task: vf.Task, agents: vf.Agents) -> None:
        """Have the agent write the task's world."""
        await agents.agent.run(task)
