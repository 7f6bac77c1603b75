"""What evaluation holds out, and which stage it recommends."""

import pytest

from branchwork_resources.batches.files import parse_spec
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.training import Training
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.corpus.splits import Shares, assign_splits, idea_of
from sweepweave_assets.training.comparison import best_stage
from sweepweave_assets.training.evaluation import unseen_configs
from sweepweave_assets.training.worlds import split_worlds
from tests.tools.clients import tables
from tests.tools.stored_batch import judged, store_batch

TRAINING = {"batches": ["b"], "evaluation_worlds": 4, "held_out": 0.3}


def stored(**keys):
    batch = parse_spec(Batch, {"size": 12, "training": TRAINING, **keys}, source="b")
    configs = {f"World {place}": config for place, config in enumerate(batch.configs(tables, "b"))}
    rows = [judged(name, config=config) for name, config in configs.items()]
    store_batch("b", rows)
    premises = {row["world_id"]: row["config"].premise for row in rows}
    return batch, {premises[world.world_id] for world in split_worlds(tables, Training(**TRAINING)).training}


def test_a_sheets_writer_is_evaluated_on_premises_that_it_was_not_trained_on(tmp_path):
    (tmp_path / "ideas.csv").write_text("premise\n" + "".join(f"Otter number {n} loses a boat\n" for n in range(6)))
    batch, learnt = stored(premises=str(tmp_path / "ideas.csv"))
    asked = {config.premise for config in unseen_configs(tables, "b", batch, ["b"])}
    assert len(asked) == 2 and len(learnt) == 4 and not asked & learnt


def test_outlines_are_held_out_too_and_evaluation_worlds_are_made_smaller():
    rows = [{"outline": f"Otter {n} sails; Otter {n} sinks"} for n in range(6)]
    batch, _ = stored(premises=rows, encounters=9, training=TRAINING | {"evaluation_encounters": 5})
    learnt = {world.subject for world in split_worlds(tables, batch.training).training}
    configs = unseen_configs(tables, "b", batch, ["b"])
    assert len(learnt) == 4 and {(len(config.outline), config.encounters) for config in configs} == {(2, 5)}
    assert not learnt & {idea_of(config.brief) for config in configs}


@pytest.mark.parametrize("limits", [{}, {"max_worlds": 2, "evaluation_worlds": 2}])
def test_evaluation_uses_an_exports_validation_premises_and_never_its_test_ones(limits):
    batch, _ = stored(premises=[f"Otter number {n} loses a boat" for n in range(6)], training=TRAINING | limits)
    exported = assign_splits(tables, ["b"], Shares.parse("60/20/20")).world_ids
    asked = {config.config_id for config in unseen_configs(tables, "b", batch, ["b"])}
    evaluated = {row["world_id"] for row in tables[CORPUS].rows("b") if row["config_id"] in asked}
    assert evaluated <= exported["validation"]
    assert len(evaluated) == min(len(exported["validation"]), batch.training.evaluation_worlds)


def test_a_sample_of_a_sheets_worlds_is_spread_over_its_premises():
    stored(premises=[f"Otter number {n} loses a boat" for n in range(6)], size=24)
    few, every = (split_worlds(tables, Training(**TRAINING, max_worlds=most)) for most in (6, None))
    assert len({world.subject for world in few.training + few.held_out}) == 6
    assert len({world.subject for world in every.training[:4]}) == 4


def test_a_batch_that_tells_one_story_is_evaluated_on_others():
    batch, learnt = stored(premise="An otter loses a boat", style={"person": "first"})
    configs = unseen_configs(tables, "b", batch, ["b"])
    assert learnt == {"An otter loses a boat"} and len(configs) == 4
    assert all(not config.premise and config.setting and config.person == "first" for config in configs)


@pytest.mark.parametrize(("grpo", "best"), [(0.4, "sft"), (0.7, "grpo")])
def test_the_stage_with_the_higher_quality_is_recommended(grpo, best):
    comparison = {
        name: {"quality": quality, "score": 5} for name, quality in (("base", 0.9), ("sft", 0.6), ("grpo", grpo))
    }
    assert best_stage(comparison) == best
