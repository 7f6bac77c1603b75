"""`branchwork backfill` with no daemon. A mock server writes the worlds, and the index is a real Milvus Lite server."""

from dataclasses import replace

import pytest
from aiohttp import web

from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.scoring import calibration
from sweepweave_assets.search.transitions import TRANSITIONS
from tests.tools.clients import tables

pytestmark = pytest.mark.services


def test_failures_are_redone_and_a_new_rubric_reaches_the_index_without_generating(
    tmp_path, form_server, cli, monkeypatch
):
    for name in "abc":
        (tmp_path / f"{name}.yaml").write_text("size: 1\ncharacters: 2\nencounters: 5\nspools: 2")
    assert "There is no batch typo" in cli("backfill", "build_corpus", "typo", ok=False).output

    async def refuse(_body):
        return web.Response(status=401)

    form_server.fault = refuse
    refused = cli("backfill", "build_corpus", tmp_path / "a.yaml", tmp_path / "b.yaml", "--json", ok=False)
    assert [(line["batch_id"], "refused the key" in line["error"]) for line in refused.lines] == [
        ("a", True),
        ("b", True),
    ]
    listed = cli("status").stdout
    assert "failed: generations" in listed and "b: The model server refused the key" in listed

    form_server.fault = None
    cli("batch", "add", tmp_path / "c.yaml")
    assert cli("backfill", "build_corpus", "--failed").stdout == "a: done\nb: done\n"
    assert tables[TRANSITIONS].batches() == ["a", "b"] and cli("search", "a lantern", "--json").lines

    before = tables[GENERATIONS].version(), len(form_server.requests)
    monkeypatch.setattr(calibration, "UNFITTED", replace(calibration.UNFITTED, senseless=1.0))
    assert cli("backfill", "rescore", "--all").stdout == "a: done\nb: done\n"
    assert (tables[GENERATIONS].version(), len(form_server.requests)) == before
    assert (tables[CORPUS].scan().collect()["accepted"].to_list(), tables[TRANSITIONS].batches()) == (
        [False, False],
        [],
    )
    assert [line["vectors"] + line["removed"] for line in cli("reindex", "--json").lines][:2] == [0, 0]
