import asyncio

import branchwork
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation import commits
from sweepweave_assets.generation.stages import write_configs, write_prompts
from sweepweave_assets.generation.writing import generate_batch
from tests.tools.clients import models, tables, vectors


def prepare(size):
    batch = Batch(size=size, encounters=5, characters=2)
    write_configs(tables, "tales", batch, "run")
    write_prompts(tables, models, vectors, "tales", batch, "run")


def test_worlds_do_not_depend_on_the_number_of_shards(form_server, tmp_path, monkeypatch):
    found = []
    for shards in (1, 3):
        monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / str(shards)))
        prepare(4)
        assert generate_batch(tables, models, "tales", "run", {}, shards=shards)["generated"] == 4
        found.append(
            tables[GENERATIONS].scan("tales").select("config_id", "world_id", "world").sort("config_id").collect()
        )
    assert found[0].equals(found[1]) and len(list(tables.home.glob("journals/*/*.sqlite"))) == 3


def test_finished_worlds_can_be_seen_while_the_others_are_written(form_server, monkeypatch):
    async def wait_for_a_commit(_body):
        """The model answers nothing more once a world is finished, until that world is in the table."""
        for _ in range(600 * bool(added and not seen)):
            if await asyncio.to_thread(tables[GENERATIONS].count, "tales"):
                return seen.append(await asyncio.to_thread(branchwork.worlds, "tales"))
            await asyncio.sleep(0.1)

    added, seen, add = [], [], commits.Commits.add
    monkeypatch.setattr(commits.Commits, "add", lambda self, row: (add(self, row), added.append(row)))
    monkeypatch.setattr(commits, "COMMIT_SECONDS", 0.05)
    monkeypatch.setenv("BRANCHWORK_MODEL_CONCURRENCY", "1")
    form_server.fault = wait_for_a_commit
    prepare(4)
    generate_batch(tables, models, "tales", "run", {})
    assert seen[0].height < 4 == tables[GENERATIONS].count("tales") and set(seen[0]["rejection"]) == {"unscored"}
