import pytest

from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.generation.cost import USUAL_JUDGING, likely_cost
from sweepweave_assets.scoring.table import SCORES
from tests.tools.clients import models, tables


def test_the_estimate_goes_by_this_models_worlds_once_there_are_some(monkeypatch):
    batch = Batch(encounters=[8, 12], model="paid")
    first = likely_cost(tables, models, batch, 100)
    assert first.cost is None and first.prompt_tokens > 0 and "the usual rate" in first.sentence

    world = {
        "config_id": "a",
        "world_id": "w",
        "mode": "draft",
        "status": "ok",
        "prompt_tokens": 5000,
        "decoded_tokens": 500,
    }
    tables[CONFIGS].replace("earlier", [{"config_id": "a", "encounters": 5}])
    tables[GENERATIONS].replace("earlier", [world | {"model": "paid"}, world | {"model": "other", "decoded_tokens": 9}])
    tables[SCORES].replace("earlier", [{"world_id": "w", "judge_prompt_tokens": 2000, "judge_decoded_tokens": 100}])
    for name, value in {"PRICE_PROMPT_TOKENS": 2, "PRICE_DECODED_TOKENS": 10, "CAP_COST": 1}.items():
        monkeypatch.setenv(f"BRANCHWORK_{name}", str(value))
    second = likely_cost(tables, models, batch, 100)
    assert (second.prompt_tokens, second.decoded_tokens, second.cost) == (1_400_000, 120_000, pytest.approx(4))
    assert second.sentence.endswith(
        "(420,000 of them the judge's), costing about 4.00. It will stop at BRANCHWORK_CAP_COST of 1."
    )


def test_a_full_world_is_taken_to_cost_three_light_ones():
    light, full = (Batch(model="paid", encounters=10, density=density) for density in ("light", "full"))
    assert (
        likely_cost(tables, models, full, 1).decoded_tokens == 3 * likely_cost(tables, models, light, 1).decoded_tokens
    )
    tables[CONFIGS].replace("earlier", [{"config_id": "a", "encounters": 10, "brief": '{"density": "full"}'}])
    world = {"config_id": "a", "world_id": "w", "mode": "draft", "status": "ok", "model": "paid", "prompt_tokens": 1}
    tables[GENERATIONS].replace("earlier", [world | {"decoded_tokens": 9000}])
    judging = 10 * USUAL_JUDGING[1]
    decoded = [likely_cost(tables, models, batch, 1).decoded_tokens for batch in (light, full)]
    assert decoded == [3000 + judging, 9000 + 3 * judging]
