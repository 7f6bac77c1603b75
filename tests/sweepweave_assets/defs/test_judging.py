import json

import dagster as dg

from branchwork_resources.orchestration.services import RESOURCES
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import Config
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.defs.judging import corpus
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.defs.scoring import scores
from sweepweave_assets.scoring.table import SCORES
from tests.ferry import FERRY, ferry
from tests.tools.clients import tables

LARGER = Config(2, 14, 2, ("Trust",), ("smuggling",), "a flooded river")
GOOD = {"world_id": "good", "status": "ok", "world": FERRY.read_text()}
ROWS = [
    GOOD,
    GOOD | {"world_id": "small", "config_id": LARGER.config_id, "world": json.dumps(ferry())},
    GOOD | {"world_id": "cut", "status": "truncated", "error": "the reply ran past 8,000 tokens"},
    {"world_id": "lost", "status": "error", "error": "the server refused", "world": None},
]


def judge(rows):
    tables[CONFIGS].replace("b", [LARGER.to_row()])
    tables[GENERATIONS].replace("b", [row | {"decoded_tokens": 10, "file_tokens": 90} for row in rows])
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions(batches.name, ["b"])
        result = dg.materialize([scores, corpus], partition_key="b", instance=instance, resources=RESOURCES)
    found = {name: result.asset_materializations_for_node(name)[0] for name in ("scores", "corpus")}
    metadata = {name: {key: entry.value for key, entry in m.metadata.items()} for name, m in found.items()}
    failed = {check.check_name for check in result.get_asset_check_evaluations() if not check.passed}
    return metadata, failed


def test_a_batch_is_scored_and_filtered_and_a_new_threshold_scores_nothing_again(monkeypatch):
    metadata, failed = judge(ROWS)
    rejections = {row["world_id"]: row["rejection"] for row in tables[CORPUS].rows("b")}
    assert rejections == {
        "good": "near duplicate",  # It scores higher, but has no config and so was imported.
        "small": None,
        "cut": "failed generation",
        "lost": "failed generation",
    }
    assert {row["world_id"]: row["components"]["structure"] for row in tables[SCORES].rows("b")}["small"] == 0.875
    assert metadata["corpus"]["accepted"] == 1 and metadata["corpus"]["decoded_tokens"] == 10
    assert metadata["scores"]["score_min"] == 0 and failed == {"few_duplicates"}

    monkeypatch.setattr(type(WorldBatches(tables)), "load", lambda *_: Batch(threshold=6))
    metadata, failed = judge(ROWS)
    assert metadata["scores"]["reused"] == 4 and tables[SCORES].count("b") == 4 and failed == {"accepts_some"}
    assert "under the threshold of 6" in metadata["corpus"]["why"]


def test_a_world_that_does_not_load_fails_a_check():
    metadata, failed = judge([GOOD | {"world": json.dumps(ferry() | {"sweepweave_version": "9"})}])
    assert metadata["scores"]["faults"] == {"does not load whole": 1} and "finished_worlds_play" in failed


def test_a_batch_with_no_generations_succeeds_and_says_why():
    metadata, failed = judge([])
    assert metadata["corpus"]["why"] == "The batch has no generations." and failed == {"accepts_some"}
