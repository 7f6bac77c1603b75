"""A campaign that retrains under a real daemon. A mock server writes and judges; the training is real."""

import pytest
import yaml
from aiohttp import web

from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.campaigns import campaign
from sweepweave_assets.training import checkpoints
from sweepweave_assets.training.comparison import best_stage, compare
from tests.resources.training.lessons import make_tiny_model
from tests.tools.clients import tables
from tests.tools.daemon import daemon
from tests.tools.form_server import MODEL, FormServer, completion

pytestmark = pytest.mark.services


def test_a_campaign_adopts_a_checkpoint_that_beats_its_writer(tmp_path, monkeypatch, cli):
    student, server = make_tiny_model(tmp_path / "tiny"), FormServer()
    server.cards += [server.cards[0] | {"id": name} for name in (student, "maker/judge")]

    async def load(request):
        server.cards.append({"id": (await request.json())["lora_name"], "parent": student})
        return web.Response()

    async def the_teacher_fails_its_evaluation(body):
        trained = any(request["model"].startswith("adapter-") for request in server.requests)
        return completion("", "length") if trained and body["model"] == MODEL else None

    server.app.router.add_post("/v1/load_lora_adapter", load)
    server.fault = the_teacher_fails_its_evaluation
    training = {"model": student, "judge": "maker/judge", "judging": "server", "held_out_steps": 1}
    training |= {"sft": {"max_steps": 1}, "grpo": {"iterations": 1, "prompts": 1, "rollouts": "server"}}
    training |= {"scorer": "batch", "evaluation_worlds": 4}  # So that its lead is always beyond chance.
    batch = {"characters": 2, "encounters": 5, "rewrites": 0, "threshold": 0, "training": training}
    plan = {"target": 3, "batch_size": 2, "retrain_every": 1, "batch": batch}
    (tmp_path / "loop.yaml").write_text(yaml.safe_dump(plan))
    with server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        monkeypatch.setenv("BRANCHWORK_SENSOR_SECONDS", "5")
        cli("campaign", "start", tmp_path / "loop.yaml")
        with daemon("sweepweave") as (_, wait_for):
            wait_for(lambda: campaign.load(tables, "loop").state != "running")
    assert campaign.load(tables, "loop").reason == "It accepted 4 worlds in 2 batches."
    # After one step each, either stage may come out ahead.
    best = best_stage(compare(tables, "loop-0001", 0))
    assert best in ("sft", "grpo")
    adopted = checkpoints.pinned(checkpoints.latest(tables, "loop-0001", best))
    for batch_id, writer in {"loop-0001": (MODEL, None), "loop-0002": (student, adopted)}.items():
        assert {(row["model"], row["checkpoint"]) for row in tables[GENERATIONS].rows(batch_id)} == {writer}
