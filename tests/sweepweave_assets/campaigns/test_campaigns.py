"""The campaign sensor and the commands, on a real instance and real tables whose runs and rows are made up."""

import re
import time

import pytest
import yaml
from dagster._core.events import DagsterEvent, DagsterEventType
from dagster._core.test_utils import create_run_for_test

from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.runs import PARTITION_TAG
from branchwork_resources.training import Checkpoint
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.campaigns import campaign
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.definitions import defs
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.training.tables import EVALUATIONS, REGISTRY
from tests.conftest import SMALL_MODEL
from tests.sweepweave_assets.training.drafted import store_evaluation
from tests.tools.clients import tables
from tests.tools.programs import ROOT
from tests.tools.sensors import tick


class Bench:
    def __init__(self, instance):
        self.instance, self.cursor, self.runs = instance, None, {}

    def tick(self):
        result = tick(defs, "campaigns", self.instance, self.cursor)
        self.cursor = result.cursor
        for request in result.run_requests or ():
            self.launch(request.job_name, request.partition_key, request.tags)
        return [(request.job_name, request.partition_key) for request in result.run_requests or ()]

    def launch(self, job, batch_id, tags):
        self.instance.add_dynamic_partitions(batches.name, [batch_id])
        self.runs[batch_id] = create_run_for_test(self.instance, job, tags=tags | {PARTITION_TAG: batch_id})
        self._event(batch_id, DagsterEventType.RUN_START)

    def finish(self, batch_id, accepted=None):
        if accepted is not None:
            keys = [{"world_id": str(n), "config_id": str(n), "run_id": self.runs[batch_id].run_id} for n in range(10)]
            cost = {"model": SMALL_MODEL, "backend": "vllm", "prompt_tokens": 900, "decoded_tokens": 100, "seconds": 2}
            tables[CONFIGS].replace(batch_id, [key | {"encounters": 5} for key in keys])
            tables[GENERATIONS].replace(batch_id, [key | cost | {"mode": "draft"} for key in keys])
            tables[CORPUS].replace(batch_id, [key | {"accepted": n < accepted} for n, key in enumerate(keys)])
        self._event(batch_id, DagsterEventType.RUN_SUCCESS)

    def fail(self, batch_id):
        self.instance.report_run_failed(self.runs[batch_id])

    def _event(self, batch_id, kind):
        run = self.runs[batch_id]
        self.instance.report_dagster_event(DagsterEvent(kind.value, run.job_name), run.run_id)


@pytest.fixture
def bench():
    with open_instance() as instance:
        yield Bench(instance)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "big.yaml").write_text(text)
        return tmp_path / "big.yaml"

    return write


def evaluated(batch_id, quality):
    qualities = dict.fromkeys(("base", "sft", "teacher"), [0.5] * 4) | {"grpo": [quality, quality + 0.02] * 2}
    store_evaluation(batch_id, qualities, {"base": [1] * 4, "teacher": [1] * 4})


def test_the_writer_changes_only_when_it_is_beaten(bench, file, cli):
    cli("campaign", "start", file("target: 99\nbatch_size: 10\nretrain_every: 1\nbatch: {model: base}"))
    writers = []
    for quality in (0.4, 0.7, 0.4, 0.7):
        [(_, batch_id)] = bench.tick()
        writers.append((WorldBatches(tables).load(batch_id).model, WorldBatches(tables).load(batch_id).checkpoint))
        bench.finish(batch_id, accepted=5)
        assert bench.tick() == [("train", batch_id)]
        evaluated(batch_id, quality)
        bench.finish(batch_id)
    assert writers == [("base", None)] * 2 + [(None, "big-0002/grpo@ab")] * 2


def test_a_campaign_retrains_writes_with_its_checkpoint_and_stops_at_its_target(bench, file, cli):
    text = "target: 25\nbatch_size: 10\nretrain_every: 2\nbatch: {model: base, training: {preset: h100}}"
    cli("campaign", "start", file(text))
    assert bench.tick() == [("build_corpus", "big-0001"), ("build_corpus", "big-0002")]
    assert (WorldBatches(tables).load("big-0002").size, WorldBatches(tables).load("big-0002").model) == (10, "base")
    bench.finish("big-0002", accepted=9)
    assert bench.tick() == bench.tick() == []
    bench.finish("big-0001", accepted=9)
    assert (bench.tick(), bench.tick()) == ([("train", "big-0002")], [])
    training = WorldBatches(tables).load("big-0002").training
    assert (training.batches, training.preset, training.evaluate_teacher) == (("big-0001", "big-0002"), "h100", True)
    bench.fail("big-0002")
    assert (bench.tick(), campaign.load(tables, "big").reason) == ([], "Training failed on big-0002.")
    cli("campaign", "start", "big")
    assert bench.tick() == [("train", "big-0002")]
    evaluated("big-0002", 0.7)
    bench.finish("big-0002")
    assert bench.tick() == [("build_corpus", "big-0003")]
    assert (WorldBatches(tables).load("big-0003").checkpoint, WorldBatches(tables).load("big-0003").model) == (
        "big-0002/grpo@ab",
        None,
    )
    bench.finish("big-0003", accepted=7)
    assert (bench.tick(), campaign.load(tables, "big").state) == ([], "met")
    # Writing took 30,000 tokens, and the evaluation of the checkpoint took the rest.
    assert (
        "Campaign big, met: 25 of 25 worlds accepted, from 30 in 3 batches and 39,600 tokens." in cli("status").stdout
    )


def test_it_stops_by_itself_or_by_command_and_goes_on_when_started_again(bench, file, cli, home):
    cli("campaign", "start", file("target: 100\nbatch_size: 10\nat_once: 1\npatience: 1"))
    (home / "campaigns" / "a-damaged-one.json").write_text("{")
    bench.tick()
    bench.fail("big-0001")
    assert (bench.tick(), campaign.load(tables, "big").reason) == ([], "Its latest batches failed (big-0001).")
    cli("campaign", "start", "big")
    assert bench.tick() == [("build_corpus", "big-0002")]
    assert cli("campaign", "stop", "big", "--json").lines == [{"campaign": "big", "state": "stopped", "target": 100}]
    bench.finish("big-0002", accepted=5)
    assert bench.tick() == []


def test_the_campaign_in_the_manual_is_valid(bench, file, cli):
    manual = (ROOT / "docs" / "unattended.md").read_text()
    cli("campaign", "start", file(re.search(r"(?s)```yaml\n(.*?)```", manual)[1]))
    assert [WorldBatches(tables).load(batch_id).size for _, batch_id in bench.tick()] == [1000] * 4


def test_it_does_not_adopt_batches_that_bear_its_name(bench, file, cli):
    bench.launch("build_corpus", "big-2024", {})
    assert "already a batch big-2024" in cli("campaign", "start", file("target: 5"), ok=False).output
    assert "no campaign big" in cli("campaign", "stop", "big", ok=False).output


@pytest.mark.parametrize("written", ["100000", "100,000", "100 000", "100_000", "100k", "0.1M", "1e5", "'100000'"])
def test_a_count_is_read_as_people_write_it(written):
    assert campaign.Campaign(target=yaml.safe_load(written)).target == 100_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("batch_size: 10", "target: Field required"),
        ("target: 1,5", "target: Input should be a valid integer"),
        ("target: 100.000", "write 100000 or 100,000"),
        ("target: 9\nbatch: {size: 3}", "as `batch_size`"),
        ("target: 9\nbatch: {worlds: folder}", "writes its own worlds"),
        ("target: 9\nbudget: 3", "did you mean 'token_budget'"),
    ],
)
def test_a_bad_campaign_file_is_refused_with_its_cause(file, cli, text, cause):
    assert cause in cli("campaign", "start", file(text), ok=False).output
    assert campaign.names(tables) == []


def test_the_judges_tokens_and_trainings_count_in_status_plans_and_budgets(bench, file, cli):
    plan = file("target: 30\nbatch_size: 10\nretrain_every: 1\ntoken_budget: 3M\nbatch: {encounters: 5}")
    cli("campaign", "start", plan)
    [(_, batch_id)] = bench.tick()
    bench.finish(batch_id, accepted=10)
    judged = {"judge_prompt_tokens": 1490, "judge_decoded_tokens": 10}
    rewritten = [row | {"rewriting_prompt_tokens": 500} for row in tables[GENERATIONS].rows(batch_id)]
    tables[GENERATIONS].replace(batch_id, rewritten)
    tables[SCORES].replace(batch_id, [{"world_id": str(n)} | judged for n in range(10)])
    spent = {"prompt_tokens": 499_000, "decoded_tokens": 1000, "scoring_tokens": 400_000, "judge_tokens": 100_000}
    tables[EVALUATIONS].replace(batch_id, [spent])
    (folder := REGISTRY.store(tables, batch_id) / "grpo-1").mkdir(parents=True)
    empty = {"data": {}, "settings": {}, "versions": {}, "parent": None, "whole_model": False}
    named = dict.fromkeys(("digest", "base_model", "base_revision"), "a")
    measured = {"metrics": {"tokens": 500_000}, "history": [{"step": 1, "tokens": 100, "judge_tokens": 300}]}
    (checkpoint := Checkpoint(folder=folder, stage="grpo", **measured, **named, **empty)).write(folder)
    REGISTRY.record(tables, batch_id, checkpoint)
    assert "in 1 batch and 3,030,000 tokens" in cli("status").stdout
    assert cli("plan", plan, "--json").lines[0]["tokens"] == 3 * 30_000 + 2 * 3_000_000
    assert bench.tick() == [] and "budget" in campaign.load(tables, "big").reason


def test_a_plan_gives_no_price_for_tokens_that_were_not_counted(bench, file, cli, monkeypatch):
    bench.launch("build_corpus", "trial", {})
    time.sleep(0.05)
    bench.finish("trial", accepted=5)
    uncounted = [row | {"prompt_tokens": 0, "decoded_tokens": 0} for row in tables[GENERATIONS].rows("trial")]
    tables[GENERATIONS].replace("trial", uncounted)
    for name in ("PROMPT", "DECODED"):
        monkeypatch.setenv(f"BRANCHWORK_PRICE_{name}_TOKENS", "1")
    assert "the server counted no tokens" in cli("plan", file("target: 1000")).stdout


def test_a_plan_scales_the_measured_rates(bench, file, cli, monkeypatch):
    plan = file("target: 1000\nbatch_size: 100\ntoken_budget: 3M\nbatch: {encounters: 10}")
    assert "No run has written worlds" in cli("plan", plan, ok=False).output
    bench.launch("build_corpus", "trial", {})
    time.sleep(0.05)
    bench.finish("trial", accepted=0)
    assert "None of the 10 measured worlds was accepted" in cli("plan", plan, ok=False).output
    bench.finish("trial", accepted=5)
    for name, value in {"GPU_SLOTS": "2", "PRICE_PROMPT_TOKENS": "1", "PRICE_DECODED_TOKENS": "10"}.items():
        monkeypatch.setenv(f"BRANCHWORK_{name}", value)
    [figures] = cli("plan", plan, "--json").lines
    # 2,000 worlds of twice the measured length are 400 times the trial.
    assert (figures["worlds"], figures["batches"], figures["at_once"], figures["tokens"]) == (2000, 20, 2, 4_000_000)
    assert (figures["cost"], figures["within_budget"]) == (pytest.approx(3.6 + 4), False)
    assert figures["hours"] == pytest.approx(400 * figures["measured"]["seconds"] / 2 / 3600) != 0
    # Wilson's interval for 5 of 10 is 0.237 to 0.763.
    spread = figures["hours_low"] / figures["hours"], figures["hours_high"] / figures["hours"]
    assert spread == pytest.approx((0.5 / 0.763, 0.5 / 0.237), rel=0.01)
    assert "4,000,000, which is more than the budget allows" in cli("plan", plan).stdout
    assert cli("status", "--target", 105, "--json").lines[1]["to_go"]["worlds"] == 200
    monkeypatch.setenv("BRANCHWORK_MODEL", "another/model")
    assert "No run has written worlds with another/model" in cli("plan", plan, ok=False).output
