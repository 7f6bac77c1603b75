import pytest
import yaml

from benchmarks.training import teacher
from branchwork_resources.batches.files import parse_spec, read_spec
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.defaults import JUDGE_MODEL
from branchwork_resources.models.language import WRITER_MODEL
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.batch.training import PRESETS
from sweepweave_assets.training.plan import plan_training
from tests.ferry import ferry
from tests.sweepweave_assets.scoring.test_reading_age import ferry_in_french
from tests.tools.clients import models, tables
from tests.tools.stored_batch import judged, store_batch


def plan(text):
    return plan_training(tables, models, "mine", parse_spec(Batch, yaml.safe_load(text), source="mine.yaml"))


@pytest.fixture(autouse=True)
def cpu_and_no_chosen_model(monkeypatch, home):
    monkeypatch.setenv("BRANCHWORK_DEVICE", "cpu")
    monkeypatch.delenv("BRANCHWORK_MODEL")


def test_a_gpu_gets_the_standard_settings_and_the_default_writer(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_DEVICE", "cuda")
    settled = plan("size: 4")
    assert (settled.model, settled.batches, settled.sft.method) == (WRITER_MODEL, ("mine",), "lora")
    standard = {"kl": 0.05, "clip": 0.2, "learning_rate": 1e-5, "accumulation": 4, "prompts": 16, "iterations": 100}
    assert settled.grpo.model_dump().items() >= (standard | {"temperature": 0.4, "top_p": 0.9}).items()


def test_a_cpu_trains_as_a_laptop_and_keeps_a_chosen_writer():
    assert plan("size: 4").model_dump(exclude={"preset"}) == plan("training: {preset: laptop}").model_dump(
        exclude={"preset"}
    )
    assert plan("model: maker/writer").model == "maker/writer"
    other = plan("{model: maker/writer, revision: abc, training: {model: maker/student}}")
    assert (other.model, other.revision) == ("maker/student", None)


def test_a_cpu_does_not_try_to_train_a_writer_that_is_on_a_server(form_server):
    assert plan("model: maker/giant").model == PRESETS["laptop"]["model"]


def test_the_batch_file_overrides_its_preset_key_by_key():
    settled = plan("Training: {Preset: 4 x H100, batches: [a, 7, a], GRPO: {learning-rate: 3e-6}}")
    assert (settled.processes, settled.batches) == (4, ("a", "7"))
    assert (settled.grpo.learning_rate, settled.grpo.prompts) == (3e-6, 64)


def test_rollouts_are_drawn_as_the_batch_samples():
    assert plan("sampling: {temperature: 1.1}").grpo.temperature == 1.1
    assert plan("sampling: {temperature: 0}").grpo.temperature == 0.8
    assert plan("{sampling: {top_p: 0.5}, training: {grpo: {top_p: 0.7}}}").grpo.top_p == 0.7


def test_the_second_judge_is_large_and_is_never_the_scorers(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_DEVICE", "cuda")
    assert plan("size: 4").judge == "Qwen/Qwen3-8B"
    monkeypatch.setenv("BRANCHWORK_JUDGE_MODEL", "qwen/qwen3-8b")
    assert plan("size: 4").judge == plan("training: {preset: 24gb}").judge == JUDGE_MODEL
    with pytest.raises(BranchworkError, match="in the reward"):
        plan("training: {judge: Qwen/Qwen3-8B}")


def test_a_laptop_has_a_second_judge_only_to_compare_with_the_teacher_and_a_small_one_is_not_used(caplog):
    store_batch("mine", [judged("Ferry")])
    assert plan("size: 4").judge is None
    assert plan("training: {evaluate_teacher: true}").judge == "Qwen/Qwen3-8B"
    assert plan("training: {evaluate_teacher: true, judge: None}").judge is None
    assert plan("training: {judge: HuggingFaceTB/SmolLM3-3B}").judge is None and "too small to judge" in caplog.text


@pytest.mark.parametrize(
    ("text", "scorer"),
    [
        ("size: 4", "quick"),
        ("premises: [{premise: A ferry sinks., language: English}]", "quick"),
        ("training: {preset: h100}", "batch"),
        ("training: {scorer: batch}", "batch"),
        ("criteria: Every scene has dialogue.", "batch"),
        ("forbid: ghosts", "batch"),
        ("scorer: tales", "batch"),
        ("audience: children", "batch"),
        ("premises: [{premise: A ferry sinks., audience: children}]", "batch"),
        ("language: French", "batch"),
        ("premises: [{premise: A ferry sinks., language: French}]", "batch"),
        ("{language: French, training: {scorer: quick}}", "quick"),
    ],
)
def test_a_laptop_uses_the_quick_scorer_unless_the_batch_asks_for_what_that_cannot_see(text, scorer):
    configs = parse_spec(Batch, yaml.safe_load(text), source="mine.yaml").configs(tables, "mine")
    tables[CONFIGS].replace("mine", [config.to_row() for config in configs])
    assert plan(text).scorer == scorer


@pytest.mark.parametrize(("world", "scorer"), [(ferry, "quick"), (ferry_in_french, "batch")])
def test_an_imported_worlds_language_is_told_from_its_prose(world, scorer):
    store_batch("mine", [judged("Ferry", world=world(), config=None, mode="import")])
    assert plan("size: 4").scorer == scorer


def test_a_missing_teacher_is_named_before_any_training():
    with pytest.raises(BranchworkError, match="No model has written worlds for mine"):
        plan("training: {evaluate_teacher: true}")


def test_full_fine_tuning_does_not_inherit_an_adapters_rate():
    assert plan("training: {preset: laptop, sft: {method: full}}").sft.rate == 2e-5


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_whole(preset):
    settled = plan(f"training: {{preset: {preset}}}")
    assert settled.model
    assert settled.grpo.parts(settled.processes)[0] == settled.grpo.accumulation


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{preset: a100}", "'laptop'"), ("{grpo: {iteration: 3}}", "'iterations'"), ("{held_out: 10}", "0.5")],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(BranchworkError, match=cause):
        plan(f"training: {text}")


def test_the_measured_runs_teacher_has_a_reply_to_every_request():
    batch = read_spec(Batch, teacher.FOLDER / "measured.yaml")
    assert batch.size * batch.training.held_out >= batch.training.evaluation_worlds >= 12
    assert len(teacher.replies_by_prompt()) == batch.size * (batch.encounters[0] + 2)
